//! How a receiver is made from its `[[channel]]` table.

use anchorwatch_core::model::workspace::Secret;
use anyhow::{Context, Result};

use super::Receiver;

/// The URL, and the keys that only some types of channel take. Secrets have already been read.
pub struct ReceiverSettings {
    pub url: Secret,
    pub secret: Option<Secret>,
    pub token: Option<Secret>,
    pub routing_key: Option<Secret>,
    pub channel: Option<String>,
    pub from: Option<String>,
    pub to: Option<Vec<String>>,
}

pub trait FromSettings: Receiver + Sized + 'static {
    /// Which keys of [`ReceiverSettings`] this type takes besides `url`, and `digest` if it can show one. The
    /// configuration refuses the others.
    const KEYS: &[&str];

    /// Whether the configuration insists that `url` begins with `https://` or `http://`.
    const HAS_HTTP_URL: bool = true;

    /// The URL of a hosted service, for a table that has these keys and no `url`.
    fn default_url(_given_keys: &[&str]) -> Option<&'static str> {
        None
    }

    /// An error is shown with the line of the table's `type`.
    fn from_settings(settings: ReceiverSettings) -> Result<Self>;
}

/// The value of a key that the channel cannot do without.
pub fn required<T>(value: Option<T>, key: &str) -> Result<T> {
    value.with_context(|| format!("the channel needs `{key}`"))
}
