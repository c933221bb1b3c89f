//! Where alerts go, and which.

use anchorwatch_core::model::alert::Route;
use anchorwatch_core::model::workspace::Secret;

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    /// Whoever knows a webhook's URL can post to it, and a mail server's holds its password.
    pub url: Secret,
    pub receiver: Receiver,
    pub route: Route,
}

#[derive(Clone, Debug)]
pub enum Receiver {
    Slack,
    SlackBot { token: Secret, channel: String },
    Teams,
    PagerDuty { routing_key: Secret },
    Alertmanager { token: Option<Secret> },
    Email { from: String, to: Vec<String> },
    Webhook { secret: Option<Secret> },
}

impl Receiver {
    /// People read these, so many messages are merged into one.
    pub fn is_read_by_people(&self) -> bool {
        matches!(self, Self::Slack | Self::SlackBot { .. } | Self::Teams | Self::Email { .. })
    }
}
