//! What becomes of a finding from one check to the next.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use utoipa::ToSchema;

use super::{Attribution, Digest, Finding, Memory, Triage};

/// A finding, followed across checks by its workspace and address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrackedFinding {
    pub id: i64,
    pub workspace: String,
    pub state: FindingState,
    /// How many times it has been opened.
    pub episodes: u32,
    #[schema(value_type = String, format = DateTime)]
    pub first_seen_at: Timestamp,
    /// When its latest episode began.
    #[schema(value_type = String, format = DateTime)]
    pub opened_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub resolved_at: Option<Timestamp>,
    pub resolution: Option<Resolution>,
    #[serde(default)]
    pub triage: Option<Triage>,
    /// Who made the latest change, once the cloud's audit log has been asked.
    #[serde(default)]
    pub attribution: Option<Attribution>,
    #[serde(flatten)]
    pub finding: Finding,
}

/// A stored finding that the next check has to take into account.
#[derive(Clone, Debug)]
pub struct Followed {
    pub id: i64,
    pub state: FindingState,
    pub finding: Finding,
    pub trail: Trail,
}

/// What the next check compares a finding with. It is stored, but never published.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trail {
    pub marks: BTreeSet<Digest>,
    pub memory: Memory,
    /// Nothing but this trail still shows it.
    pub can_be_accepted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FindingState {
    Open,
    Resolved,
}

/// News about a finding. One that merely goes on has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Transition {
    New,
    Recurring,
    Changed,
    Resolved,
}

/// How an episode ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Resolution {
    Reverted,
    Recreated,
    Replaced,
    Adopted,
    Ignored,
    Applied,
    CodeChanged,
    Cleared,
    Unmanaged,
    Accepted,
}

impl TrackedFinding {
    pub fn with_recurrence(mut self) -> Self {
        if self.episodes > 1 {
            let (times, since) = (self.episodes, self.first_seen_at.strftime("%Y-%m-%d"));
            self.finding.evidence.push(format!("It keeps coming back: this has happened {times} times since {since}."));
        }
        self
    }
}

impl Resolution {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Reverted => "The cloud has its earlier value again.",
            Self::Recreated => "The resource exists again.",
            Self::Replaced => "The resource was replaced.",
            Self::Adopted => "The code now declares what the cloud has.",
            Self::Ignored => "It still differs, but is now ignored.",
            Self::Applied => "The planned change was applied.",
            Self::CodeChanged => "The code no longer plans it.",
            Self::Cleared => "The plan no longer shows it.",
            Self::Unmanaged => "The workspace no longer manages the resource.",
            Self::Accepted => "A person accepted it.",
        }
    }
}
