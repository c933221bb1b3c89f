//! How long the store keeps what has ended. What is open, pending or a workspace's latest always stays.

use jiff::SignedDuration;

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Also alerts that have gone out. Nothing means for ever.
    pub checks: Option<SignedDuration>,
    /// Resolved findings, episodes, snapshots and the audit trail.
    pub history: Option<SignedDuration>,
}

impl Default for Retention {
    fn default() -> Self {
        let days = |count: i64| Some(SignedDuration::from_hours(24 * count));
        Self { checks: days(30), history: days(400) }
    }
}
