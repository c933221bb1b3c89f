//! What the service has stored, as the API publishes it.

use std::collections::BTreeMap;

use anchorwatch_core::model::finding::{
    Diagnostic, FailedCheck, Finding, FindingId, Fix, FixOutcome, Noise, Resolution, Severity, Strategy, Transition,
};
use anchorwatch_core::model::job::Effort;
use anchorwatch_core::model::workspace::Revision;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use strum::{Display, EnumString};
use utoipa::ToSchema;

use super::columns::{Millis, OptionalMillis, OptionalNumber, OptionalWord, Word};
use super::{CheckId, DeliveryId, FixId, SnapshotId};

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct WorkspaceRecord {
    pub name: String,
    #[sqlx(try_from = "Word")]
    pub status: WorkspaceStatus,
    /// Its checks are overdue, so `status` may be out of date.
    pub is_stale: bool,
    /// Its alerts are held back until then.
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(rename = "running_pause", try_from = "OptionalMillis")]
    pub paused_until: Option<Timestamp>,
    /// It is no longer watched, and only its history is kept.
    pub is_archived: bool,
    #[sqlx(json)]
    pub labels: BTreeMap<String, String>,
    /// Whose workers check it.
    pub pool: Option<String>,
    /// The pipeline that applies its approved reverts.
    pub pipeline: Option<String>,
    /// Why the last check failed.
    pub error: Option<String>,
    pub schedule: String,
    /// How many there are of each severity.
    #[sqlx(json)]
    pub open_findings: BTreeMap<Severity, u32>,
    #[schema(value_type = Option<i64>)]
    pub last_check_id: Option<CheckId>,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(try_from = "OptionalMillis")]
    pub last_check_at: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(try_from = "OptionalMillis")]
    pub last_success_at: Option<Timestamp>,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(rename = "due_at", try_from = "Millis")]
    pub next_check_at: Timestamp,
    #[schema(value_type = Option<i64>)]
    pub snapshot_id: Option<SnapshotId>,
    /// Leads to a finding's source, once `{file}` and `{line}` are filled in.
    pub source_url: Option<String>,
}

/// How many findings there are of each severity.
pub type Tally = BTreeMap<Severity, u32>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WorkspaceStatus {
    /// No check has finished yet.
    Unchecked,
    Clean,
    Drifted,
    Failed,
}

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct CheckRecord {
    #[schema(value_type = i64)]
    pub id: CheckId,
    pub workspace: String,
    #[sqlx(try_from = "Word")]
    pub trigger: Trigger,
    #[sqlx(try_from = "Word")]
    pub status: CheckStatus,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(try_from = "Millis")]
    pub queued_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(try_from = "OptionalMillis")]
    pub started_at: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(try_from = "OptionalMillis")]
    pub finished_at: Option<Timestamp>,
    pub error: Option<String>,
    #[sqlx(json)]
    pub diagnostics: Vec<Diagnostic>,
    #[sqlx(json(nullable))]
    pub effort: Option<Effort>,
    /// Present if the check was partial: the resources that it read. It says nothing about any other.
    #[sqlx(json(nullable))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<Vec<String>>,
    /// What it is doing, while it runs.
    #[sqlx(skip)]
    pub progress: Option<String>,
    /// The commit that was planned, if the code was one.
    #[sqlx(json(nullable))]
    pub revision: Option<Revision>,
    /// In the workspace, once the check had finished.
    pub open_findings: Option<u32>,
    /// Checks that saw the same share one snapshot. A failed check has none.
    #[schema(value_type = Option<i64>)]
    pub snapshot_id: Option<SnapshotId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trigger {
    Schedule,
    Manual,
    /// Another workspace's check concerned a cloud object that the two share.
    Neighbour,
    /// A push touched its code.
    Push,
    /// A cloud's event named one of its objects.
    Event,
    /// The run of a revert has ended.
    Revert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckStatus {
    Queued,
    Running,
    Succeeded,
    Failed,
}

/// The masked result of a successful check.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    /// How many managed resources the workspace has.
    pub resources: usize,
    pub findings: Vec<Finding>,
    pub noise: Vec<Noise>,
    pub failed_checks: Vec<FailedCheck>,
}

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct SnapshotRecord {
    #[schema(value_type = i64)]
    pub id: SnapshotId,
    pub workspace: String,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(try_from = "Millis")]
    pub created_at: Timestamp,
    #[serde(flatten)]
    #[sqlx(rename = "body", json)]
    pub snapshot: Snapshot,
}

/// One stretch in which a finding was open.
#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct Episode {
    pub number: u32,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(try_from = "Millis")]
    pub opened_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(try_from = "OptionalMillis")]
    pub resolved_at: Option<Timestamp>,
    #[sqlx(try_from = "OptionalWord")]
    pub resolution: Option<Resolution>,
}

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct EventRecord {
    pub id: i64,
    #[sqlx(try_from = "Word")]
    pub event: Transition,
    pub episode: u32,
    #[schema(value_type = Option<i64>)]
    pub check_id: Option<CheckId>,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(try_from = "Millis")]
    pub at: Timestamp,
    /// As it was then.
    #[sqlx(rename = "body", json)]
    pub finding: Finding,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct DeliveryRecord {
    #[schema(value_type = i64)]
    pub id: DeliveryId,
    /// The same in every attempt.
    pub message_id: String,
    pub channel: String,
    /// `findings`, `health` or `summary`.
    pub subject: String,
    pub workspace: Option<String>,
    #[sqlx(try_from = "Word")]
    pub status: DeliveryStatus,
    pub attempts: u32,
    pub last_error: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(try_from = "Millis")]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(rename = "pending_until", try_from = "OptionalMillis")]
    pub next_attempt_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    /// The receiver accepted it.
    Delivered,
    /// The receiver refused it. What still matters of it goes out in a later message.
    Failed,
    /// It went out as a part of a summary.
    Merged,
}

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct FixRecord {
    #[schema(value_type = i64)]
    pub id: FixId,
    pub workspace: String,
    /// Null, like `episode`, for a fix of the whole workspace.
    finding_id: Option<i64>,
    pub episode: Option<u32>,
    #[sqlx(try_from = "Word")]
    pub strategy: Strategy,
    #[sqlx(try_from = "Word")]
    pub status: CheckStatus,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(try_from = "Millis")]
    pub queued_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    #[sqlx(try_from = "OptionalMillis")]
    pub finished_at: Option<Timestamp>,
    /// Why the finding could not be examined.
    pub error: Option<String>,
    #[sqlx(json(nullable))]
    pub result: Option<Fix>,
    pub pull_request_url: Option<String>,
}

impl FixRecord {
    pub fn finding_id(&self) -> Option<FindingId> {
        self.finding_id.map(FindingId)
    }

    pub fn is_outdated(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.outcome == FixOutcome::Outdated)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema, FromRow)]
pub struct PullRequest {
    /// The fix whose patch it holds.
    #[schema(value_type = i64)]
    pub fix_id: FixId,
    pub url: String,
}

#[derive(Debug, Serialize, ToSchema, FromRow)]
pub struct AuditEntry {
    pub id: i64,
    #[schema(value_type = String, format = DateTime)]
    #[sqlx(try_from = "Millis")]
    pub at: Timestamp,
    pub actor: String,
    pub action: String,
    pub workspace: Option<String>,
    #[sqlx(try_from = "OptionalNumber")]
    #[schema(value_type = Option<i64>)]
    pub finding_id: Option<FindingId>,
    /// The resource that it is about.
    pub address: Option<String>,
    pub note: String,
}
