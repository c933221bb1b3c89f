//! The masked facts of one check, before any verdict.
//!
//! Facts are gathered where Terraform runs and judged where history and the other workspaces are known. They
//! hold only the attributes that differ, and no value from the source code.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Claim, Inventory};
use crate::model::finding::{FailedCheck, Location, Locator};
use crate::model::value::{Digest, DigestKey, Path, Shape, Step, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    /// From a normal plan, which says what the next apply does.
    pub planned: bool,
    /// Every managed resource in the state or the code.
    pub addresses: BTreeSet<String>,
    /// Those that Terraform did not refresh, about which this check says nothing.
    pub unchecked: BTreeSet<String>,
    /// Sorted by address.
    pub cases: Vec<Case>,
    /// The workspace's own resources that point at a drifted one.
    pub claims: Vec<Claim>,
    pub inventory: Inventory,
    pub changed_outputs: Vec<String>,
    pub failed_checks: Vec<FailedCheck>,
    /// Changes when the code, the variables or the provider versions do.
    pub code: Digest,
    /// Changes when the state is written.
    pub state: Digest,
    /// Tells which key its secrets were masked under.
    pub masked_under: Digest,
}

/// A resource instance about which the state, the cloud and the code do not all agree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    pub address: String,
    pub type_name: String,
    pub previous_address: Option<String>,
    /// The address under which it has an open finding.
    pub known_as: Option<String>,
    pub deposed: bool,
    pub deleted: bool,
    pub importing: bool,
    pub action: Action,
    pub action_reason: Option<String>,
    pub replace_paths: Vec<Path>,
    pub attributes: BTreeMap<String, Attribute>,
    /// Unchanged attributes that a knowledge table asks about.
    pub context: BTreeMap<String, Value>,
    /// `ignore_changes`, each entry as its steps. An empty entry is `all`.
    pub ignored: Vec<Vec<String>>,
    /// What other resources call it by: its id, ARN and name.
    pub handles: Vec<Digest>,
    pub id: Digest,
    pub identity: Option<Digest>,
    pub locator: Option<Locator>,
    /// What defers a data source, or triggers a replacement.
    pub origin: Origin,
    /// For a standalone rule or route: the parent that also writes that collection inline.
    pub inline_parent: Option<String>,
    pub source: Option<Location>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// No normal plan reached this resource.
    #[default]
    Unplanned,
    Nothing,
    Create,
    Update,
    Replace,
    Destroy,
    Forget,
    Read,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribute {
    pub stored: Value,
    pub cloud: Value,
    /// Present when an update or a replacement is planned.
    pub planned: Option<Value>,
    pub shape: Option<Shape>,
    pub declared: Declared,
    /// The code is known to say what the cloud says.
    pub code_agrees: bool,
    /// The planned value holds the absolute path of the folder that was planned.
    pub holds_folder: bool,
    pub origin: Origin,
}

/// Which parts of a value the code sets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Declared {
    #[default]
    Unset,
    /// By an expression that may be null.
    Unsure,
    Set,
    Fields(BTreeMap<String, Declared>),
}

/// What an expression depends on, through locals, variables and module outputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// A function that gives a new result on every run, and where it is called.
    pub unstable: Option<(String, Option<Location>)>,
    pub upstream: Vec<Upstream>,
    /// A data source, read during the plan, that holds the planned value.
    pub looked_up_in: Option<String>,
}

/// A resource or data source that has drifted or has something planned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub address: String,
    pub attribute: Option<String>,
}

impl Action {
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Replace | Self::Destroy | Self::Read)
    }
}

impl Case {
    pub fn cloud_digest<'a>(&self, key: &DigestKey, names: impl Iterator<Item = &'a String>) -> Digest {
        key.of_parts(names.map(|name| self.cloud(name).map(|value| key.of(value)).unwrap_or_default()))
    }

    pub fn object_keys(&self) -> impl Iterator<Item = Digest> {
        self.handles.iter().copied().chain(self.identity)
    }

    /// An attribute's value in the cloud, if the case holds it.
    pub fn cloud(&self, name: &str) -> Option<&Value> {
        self.attributes.get(name).map(|attribute| &attribute.cloud).or_else(|| self.context.get(name))
    }
}

impl Declared {
    /// What the code says about a path into the attribute, and the index of the step that decided it.
    pub fn at(&self, path: &Path) -> (&Self, usize) {
        let mut found = (self, 0);
        for (depth, step) in path.0.iter().enumerate().skip(1) {
            if let (Self::Fields(fields), Step::Key(key)) = (found.0, step) {
                found = (fields.get(key).unwrap_or(&Self::Unset), depth);
            }
        }
        found
    }

    pub fn is_set(&self) -> bool {
        matches!(self, Self::Set | Self::Fields(_))
    }
}
