//! What each channel knows, so that it hears each thing once.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Health, Notice};
use crate::model::finding::{FindingId, Severity, TrackedFinding};

/// What one channel knows of one workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChannelView {
    /// The findings that the channel takes to be open, by id.
    pub findings: BTreeMap<FindingId, AnnouncedFinding>,
    /// Set while the channel takes the workspace's checks to be failing or stale.
    pub trouble: Option<Notice>,
    /// Incidents whose end the channel has refused.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unclosed_incidents: BTreeSet<String>,
}

/// A finding as it was when the channel last heard of it.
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
    /// News of this finding that could not be delivered, and has to be told again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<Notice>,
}

/// All that a channel takes to be wrong in one workspace. It is for channels that show a state and not a stream.
#[derive(Default)]
pub struct Board {
    pub workspace: String,
    pub labels: BTreeMap<String, String>,
    /// Each finding comes with the severity under which the channel knows it.
    pub findings: Vec<(TrackedFinding, Severity)>,
    pub health: Option<Health>,
    pub thread: Option<Thread>,
}

/// A Slack message that is kept up to date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub channel: String,
    /// Slack's id of the message, which is its timestamp.
    pub ts: String,
}
