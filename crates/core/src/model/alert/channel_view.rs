//! What each channel knows, so that it hears each thing once.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Health, Notice};
use crate::model::finding::{Severity, TrackedFinding};

/// What one channel knows of one workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChannelView {
    /// Those that it takes to be open, by id.
    pub findings: BTreeMap<i64, AnnouncedFinding>,
    /// `failing` or `stale`.
    pub trouble: Option<Notice>,
    /// Incidents whose end the channel has refused.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unclosed_incidents: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnnouncedFinding {
    pub episode: u32,
    pub growth: u32,
    pub severity: Severity,
    pub incident: String,
    pub at: Timestamp,
    pub is_flapping: bool,
    pub is_attributed: bool,
    pub is_snoozed: bool,
    /// News of it that the channel has refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<Notice>,
}

/// All that a channel takes to be wrong in one workspace, for those that show a state and not a stream.
#[derive(Default)]
pub struct Board {
    pub workspace: String,
    pub labels: BTreeMap<String, String>,
    /// Each with the severity that was told.
    pub findings: Vec<(TrackedFinding, Severity)>,
    pub health: Option<Health>,
    pub thread: Option<Thread>,
}

/// A Slack message that is kept up to date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub channel: String,
    pub ts: String,
}
