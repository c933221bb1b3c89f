//! Reads Terraform's machine output. Whatever leaves this module is masked, except the plan's copy of the source
//! code, which only the `hcl` module reads.

pub mod conceal;
mod credentials;
mod document;
pub mod listed;
mod mask;
mod mirror;
mod open_yaml;
mod parse;
mod raw;
mod resource;
pub mod schema;
mod secrets;
pub mod stream;
#[cfg(test)]
mod tests;
pub mod withheld;
pub mod yaml;

use std::collections::{BTreeMap, BTreeSet};

pub use credentials::is_credential_name;
pub use document::value_of;
pub use mirror::{MirrorPaths, Mirrored};
pub use open_yaml::tree_of_yaml;
pub use parse::{Masking, PlanError, parse};
pub use secrets::{Scrubber, Secrets};

use crate::model::facts::Action;
use crate::model::finding::FailedCheck;
use crate::model::value::{Address, Digest, InstanceAddress, MaskKey, Path, Value};

/// This is far above real use: 50,000 resources make about 400 MB.
pub const MAX_PLAN_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct Plan {
    pub errored: bool,
    /// Terraform left part of the workspace out, as `-target` does.
    pub partial: bool,
    /// It says what an apply would do, which a refresh-only plan does not.
    pub has_actions: bool,
    pub resources: Vec<Resource>,
    pub variables: BTreeMap<String, Value>,
    pub changed_outputs: Vec<String>,
    /// The addresses of the `action` blocks that an apply would trigger.
    pub invoked_actions: BTreeSet<String>,
    pub failed_checks: Vec<FailedCheck>,
    /// The root module's code as the plan records it. It is not masked.
    pub configuration: Option<Box<serde_json::value::RawValue>>,
}

pub struct Resource {
    pub address: Address,
    /// The parts of the address. A deposed object shares them with the object that replaces it.
    pub instance: InstanceAddress,
    pub provider: String,
    /// Where a `moved` block takes it from.
    pub previous_address: Option<Address>,
    pub deposed: bool,
    pub importing: bool,
    /// The state's values, where the refresh changed them.
    pub drifted_from: Option<Value>,
    /// The values after the refresh. They are null for an object that does not exist.
    pub cloud: Value,
    /// Present when the resource is created, updated or replaced.
    pub planned: Option<Value>,
    /// The provider's resource identity, where it reports one.
    pub identity: Value,
    pub action: Action,
    /// A replacement makes the new object before the old one goes.
    pub is_created_first: bool,
    pub action_reason: Option<String>,
    pub replace_paths: Vec<Path>,
    pub mirrored: Mirrored,
}

impl Resource {
    pub fn stored(&self) -> &Value {
        self.drifted_from.as_ref().unwrap_or(&self.cloud)
    }

    /// All of its values that can hold a secret.
    fn versions_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        [&mut self.cloud, &mut self.identity].into_iter().chain(&mut self.drifted_from).chain(&mut self.planned)
    }

    pub fn is_deleted(&self) -> bool {
        self.drifted_from.is_some() && self.cloud == Value::Null
    }

    pub fn is_in_state(&self) -> bool {
        !self.instance.is_data && !self.importing && *self.stored() != Value::Null
    }
}

impl Plan {
    /// The digest of the managed resources, as stored and as refreshed, and of the failed checks. Data sources are left
    /// out, since one may answer differently on every run.
    pub fn digest(&self, key: &MaskKey) -> Digest {
        let mut parts = Vec::new();
        for resource in self.in_state() {
            parts.extend([key.of_text(&resource.address), key.of(resource.stored()), key.of(&resource.cloud)]);
        }
        parts.extend(self.failed_checks.iter().map(|check| key.of_text(&check.address)));
        key.of_parts(parts)
    }

    /// All resources but the data sources.
    pub fn managed(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| !resource.instance.is_data)
    }

    pub fn in_state(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.is_in_state())
    }
}
