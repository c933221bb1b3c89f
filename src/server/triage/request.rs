//! What a person asks to be done about findings.

use anchorwatch_core::model::finding::TriageStatus;
use jiff::Timestamp;
use serde::Deserialize;
use strum::{Display, EnumString};
use utoipa::ToSchema;

#[derive(Clone, Debug, Deserialize, ToSchema)]
pub struct TriageRequest {
    pub action: TriageAction,
    /// Needed for `snooze`.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    #[serde(default)]
    pub note: String,
    /// When the findings were looked at. The request is refused if one has changed since.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub as_of: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TriageAction {
    Acknowledge,
    Snooze,
    Accept,
    Clear,
}

impl TriageAction {
    pub fn status(self) -> TriageStatus {
        match self {
            Self::Acknowledge => TriageStatus::Acknowledged,
            Self::Snooze => TriageStatus::Snoozed,
            Self::Accept => TriageStatus::Accepted,
            Self::Clear => TriageStatus::Untriaged,
        }
    }
}
