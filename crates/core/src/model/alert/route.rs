//! Which news a channel wants, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Notice;
use crate::model::finding::{Kind, Severity};
use crate::model::workspace::{Hours, Schedule};

#[derive(Clone, Debug)]
pub struct Route {
    /// Each of these labels must have one of its values.
    pub labels: BTreeMap<String, Vec<String>>,
    pub min_severity: Severity,
    pub kinds: Option<Vec<Kind>>,
    pub events: BTreeSet<Notice>,
    /// A finding is told once this many checks in a row have shown it.
    pub after_checks: u32,
    /// A workspace is told as failing once this many checks in a row have failed.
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

impl Route {
    pub fn covers(&self, labels: &BTreeMap<String, String>) -> bool {
        self.labels.iter().all(|(key, wanted)| labels.get(key).is_some_and(|value| wanted.contains(value)))
    }

    pub fn wants(&self, kind: Kind, severity: Severity) -> bool {
        severity >= self.min_severity && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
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
