//! Reads Terraform's machine output. Whatever leaves this module is masked, except the plan's copy of the source
//! code, which only the `hcl` module reads.

mod checkout;
pub mod conceal;
mod credentials;
mod document;
mod mask;
mod parse;
mod raw;
pub mod schema;
mod secrets;
pub mod stream;
#[cfg(test)]
mod tests;
pub mod withheld;

use std::collections::BTreeMap;

pub use checkout::{Checkout, Mirrored};
pub use credentials::is_credential_name;
pub use document::value_of;
pub use parse::{Masking, PlanError, parse};
pub use secrets::{Scrubber, Secrets};

use crate::model::facts::Action;
use crate::model::finding::FailedCheck;
use crate::model::value::{Address, Digest, MaskKey, Path, Value};

/// Far above real use: 50,000 resources make about 400 MB.
pub const MAX_PLAN_BYTES: usize = 1 << 30;

pub struct Plan {
    pub errored: bool,
    /// Terraform left part of the workspace out, as `-target` does.
    pub partial: bool,
    /// It says what an apply would do, which a refresh-only plan does not.
    pub has_actions: bool,
    pub resources: Vec<Resource>,
    pub variables: BTreeMap<String, Value>,
    pub changed_outputs: Vec<String>,
    pub failed_checks: Vec<FailedCheck>,
    /// The root module's code as the plan records it. Not masked.
    pub configuration: Option<Box<serde_json::value::RawValue>>,
}

pub struct Resource {
    /// As Terraform prints it; a deposed object has its key appended.
    pub label: String,
    pub address: Address,
    pub provider: String,
    pub previous_address: Option<String>,
    pub deposed: bool,
    pub importing: bool,
    /// The state's values, where the refresh changed them.
    pub drifted_from: Option<Value>,
    /// Null for what does not exist.
    pub cloud: Value,
    /// Present when the resource is created, updated or replaced.
    pub planned: Option<Value>,
    /// The provider's resource identity, where it reports one.
    pub identity: Value,
    pub action: Action,
    pub action_reason: Option<String>,
    pub replace_paths: Vec<Path>,
    pub mirrored: Mirrored,
}

impl Resource {
    pub fn stored(&self) -> &Value {
        self.drifted_from.as_ref().unwrap_or(&self.cloud)
    }

    pub fn is_deleted(&self) -> bool {
        self.drifted_from.is_some() && self.cloud == Value::Null
    }

    pub fn is_in_state(&self) -> bool {
        !self.address.is_data && !self.importing && *self.stored() != Value::Null
    }
}

impl Plan {
    /// Of the managed resources as stored and as refreshed. A data source may answer differently on every run.
    pub fn digest(&self, key: &MaskKey) -> Digest {
        let values = self.in_state().flat_map(|it| [key.of_text(&it.label), key.of(it.stored()), key.of(&it.cloud)]);
        key.of_parts(values.chain(self.failed_checks.iter().map(|check| key.of_text(&check.address))))
    }

    pub fn in_state(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.is_in_state())
    }
}
