//! What people do about findings. It is kept apart from what checks see.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use utoipa::ToSchema;

/// Holds for the values that the person saw: it ends when the finding changes further or is resolved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Triage {
    pub status: TriageStatus,
    /// When a snooze ends.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    pub note: String,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TriageStatus {
    Untriaged,
    Acknowledged,
    Snoozed,
    Accepted,
}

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

#[derive(Debug, Serialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub actor: String,
    pub action: String,
    pub workspace: Option<String>,
    pub finding_id: Option<i64>,
    pub note: String,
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
