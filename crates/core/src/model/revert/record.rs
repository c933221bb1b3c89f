//! One revert, from its request to its outcome.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::model::finding::{FindingId, Fix};
use crate::model::value::Address;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Revert {
    #[schema(value_type = i64)]
    pub finding_id: FindingId,
    pub episode: u32,
    pub workspace: String,
    #[schema(value_type = String)]
    pub address: Address,
    pub status: RevertStatus,
    /// How it ended, or else what holds it up.
    pub note: Option<String>,
    pub pipeline: String,
    pub requested_by: String,
    /// The rule that asked for it, if no person did.
    pub rule: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub requested_at: Timestamp,
    /// What it changes is in `apply`, and an approval names its `digest`.
    pub plan: Option<Fix>,
    pub approvals: Vec<Approval>,
    /// Nothing is applied after this.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// When the pipeline was last asked to start.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub started_at: Option<Timestamp>,
    pub run: Option<Run>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub run_ended_at: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RevertStatus {
    Planning,
    /// It needs an approval.
    Waiting,
    /// Its pipeline has not been asked yet, or has asked us to come back.
    Approved,
    /// Its pipeline has been asked, and no run is known yet.
    Starting,
    Running,
    /// The run has ended, and a check has yet to show what it did.
    Checking,
    Succeeded,
    Failed,
    Expired,
    Cancelled,
    /// The finding has changed or ended since the plan.
    Outdated,
    /// A rule would have asked for it, but the drift keeps returning.
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    /// The forge's number for it. A webhook's run has none.
    pub id: Option<u64>,
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RunEnd {
    Succeeded,
    /// `guard` found another plan than the approved one.
    Refused,
    /// With the pipeline's own word for it, such as `cancelled`.
    Failed(String),
}

impl Revert {
    pub fn digest(&self) -> Option<&str> {
        self.plan.as_ref()?.digest.as_deref()
    }

    /// Until then it can be called off, since no pipeline knows of it.
    pub fn is_before_its_run(&self) -> bool {
        matches!(self.status, RevertStatus::Planning | RevertStatus::Waiting | RevertStatus::Approved)
    }

    pub fn is_with_its_pipeline(&self) -> bool {
        matches!(self.status, RevertStatus::Starting | RevertStatus::Running)
    }
}
