//! Where alerts go, and which.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Hours, Kind, Notice, Schedule, Secret, Severity};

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

#[derive(Clone, Debug)]
pub struct Route {
    /// Each of these labels must have one of its values.
    pub labels: BTreeMap<String, Vec<String>>,
    pub min_severity: Severity,
    pub kinds: Option<Vec<Kind>>,
    pub events: BTreeSet<Notice>,
    pub after_checks: u32,
    pub after_failures: u32,
    pub remind_every: Option<Duration>,
    pub quiet_hours: Option<Hours>,
    /// What is at least this severe does not wait for quiet hours to end.
    pub wake_for: Option<Severity>,
    /// This many episodes within `flap_window` are flapping. Zero turns that off.
    pub flap_after: u8,
    pub flap_window: Duration,
    pub digest: Option<Schedule>,
}

impl Receiver {
    /// People read these, so many messages are merged into one.
    pub fn is_read_by_people(&self) -> bool {
        matches!(self, Self::Slack | Self::SlackBot { .. } | Self::Teams | Self::Email { .. })
    }
}

impl Default for Route {
    fn default() -> Self {
        use Notice::{Changed, Failing, New, Recovered, Recurring, Reminder, Resolved, Stale};
        Self {
            labels: BTreeMap::new(),
            min_severity: Severity::Low,
            kinds: None,
            events: [New, Recurring, Changed, Reminder, Resolved, Failing, Stale, Recovered].into(),
            after_checks: 1,
            after_failures: 2,
            remind_every: None,
            quiet_hours: None,
            wake_for: None,
            flap_after: 4,
            flap_window: Duration::from_hours(6),
            digest: None,
        }
    }
}

impl Route {
    pub fn covers(&self, labels: &BTreeMap<String, String>) -> bool {
        self.labels.iter().all(|(key, wanted)| labels.get(key).is_some_and(|value| wanted.contains(value)))
    }

    pub fn wants(&self, kind: Kind, severity: Severity) -> bool {
        severity >= self.min_severity && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }
}
