//! What one check hands on to the next.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::value::{Digest, Path, Value};

/// What earlier checks saw of an open finding. Terraform forgets drift once it is written into the state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub id: Digest,
    pub deleted: bool,
    /// Each drifted attribute's value from before the drift.
    pub baseline: BTreeMap<String, Value>,
    pub drifted_paths: BTreeSet<Path>,
    /// Of what the cloud last had in those attributes.
    pub cloud: Digest,
    /// The digests of a planned diff, and of the code and the state when it was last seen.
    pub diff: Option<Digest>,
    pub code: Digest,
    pub state: Digest,
    /// Differences between the state and the cloud that any apply of this resource would have stored.
    pub unstored: Option<Digest>,
    pub outlived_apply: bool,
    pub masked_under: Digest,
}
