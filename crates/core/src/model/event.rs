//! A cloud's own word that something has changed, and where such words come from.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::finding::Attribution;
use crate::model::value::{Address, Digest};
use crate::model::workspace::Workspace;

/// What is kept of one event. Its texts may be secret, so only their digests leave the place where it was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CloudEvent {
    /// The same for each delivery of it.
    pub id: Digest,
    pub account: Option<String>,
    pub region: Option<String>,
    /// The cloud's service that was called, such as `logs`.
    pub service: Option<String>,
    /// Any of these may be an id or a name of the object that it changed.
    pub texts: Vec<Digest>,
    pub author: Option<Attribution>,
    pub made_by: MadeBy,
    /// What a person has created, in lower case and without spaces, such as `loggroup`.
    pub creates: Option<String>,
    /// It asks for a check of this whole workspace.
    pub workspace: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MadeBy {
    Terraform,
    /// It is known not to be a part of an apply.
    SomethingElse,
    #[default]
    Unknown,
}

/// A text by which an event can name one of a workspace's resources.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Handle {
    pub digest: Digest,
    pub address: Address,
    /// These two are empty where the text alone is enough, or where they are not known.
    pub account: String,
    pub region: String,
    /// The cloud's service that has the resource. It is empty where that is not known.
    pub service: String,
}

#[derive(Clone, Debug)]
pub struct EventSource {
    pub name: String,
    pub feed: Feed,
    pub pool: Option<String>,
    /// Without an event for this long, it counts as silent.
    pub silent_after: Duration,
    /// Says how it gets its environment and its credentials, as for a workspace.
    pub access: Workspace,
}

#[derive(Clone, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Feed {
    Sqs {
        url: String,
    },
    Azure {
        url: String,
        subscriptions: Vec<String>,
        token_command: Vec<String>,
    },
    Google {
        url: String,
        projects: Vec<String>,
        token_command: Vec<String>,
    },
    /// Events are posted to the service.
    Http,
}

/// A request for the next events of a source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Poll {
    pub source: String,
    pub cursor: Option<Cursor>,
    /// The receipts of the messages whose checks are stored, so that they can now be deleted.
    pub done: Vec<String>,
}

/// How far a feed without receipts has been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub since: Timestamp,
    /// The next page of the query from that time, and when that query began.
    pub page: Option<(String, Timestamp)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Polled {
    pub events: Vec<CloudEvent>,
    /// How many messages were no events of that feed.
    pub malformed: u32,
    pub receipts: Vec<String>,
    pub cursor: Option<Cursor>,
    /// More events are waiting than one answer takes.
    pub is_cut_short: bool,
}

impl CloudEvent {
    pub fn at(&self) -> Option<Timestamp> {
        match self.author {
            Some(Attribution::Likely { at, .. }) => Some(at),
            _ => None,
        }
    }
}
