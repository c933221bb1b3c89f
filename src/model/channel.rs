//! Where alerts go.

use serde::Deserialize;

use super::Secret;

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub kind: ChannelKind,
    /// Whoever knows a Slack webhook's URL can post to it.
    pub url: Secret,
    /// Signs a webhook.
    pub secret: Option<Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChannelKind {
    Slack,
    Webhook,
}
