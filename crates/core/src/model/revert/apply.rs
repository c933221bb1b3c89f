//! All that the apply of a revert does, and how to plan it again.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::finding::{OnApply, ShownChange};
use crate::model::value::Address;
use crate::model::workspace::Tool;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlannedApply {
    pub resources: Vec<PlannedResource>,
    /// Attributes whose values the digest does not cover, such as secrets. Each follows its resource's address.
    pub uncovered: Vec<String>,
    /// It puts back what was changed outside Terraform, and does nothing else.
    pub only_undoes_drift: bool,
    pub settings: ApplySettings,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlannedResource {
    #[schema(value_type = String)]
    pub address: Address,
    pub action: OnApply,
    /// Cloud, then code. Nothing is set aside as noise.
    pub changes: Vec<ShownChange>,
}

/// Paths start at the workspace's folder.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ApplySettings {
    #[schema(value_type = String)]
    pub tool: Tool,
    pub terraform_workspace: Option<String>,
    #[schema(value_type = Vec<String>)]
    pub targets: Vec<Address>,
    pub var_files: Vec<String>,
    pub backend_config_files: Vec<String>,
}

impl PlannedApply {
    /// What an approver has to know about the digest, if it does not cover every value.
    pub fn warning(&self) -> Option<String> {
        (!self.uncovered.is_empty()).then(|| {
            format!(
                "The digest does not cover the values of {}, which hold a secret or the folder's path. The guard passes any value there.",
                self.uncovered.join(", ")
            )
        })
    }
}
