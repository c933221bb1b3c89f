//! When each workspace is due once the service has started.

use std::collections::HashMap;

use anchorwatch_core::model::workspace::Schedule;
use jiff::{SignedDuration, Timestamp};

use crate::server::store::Timetable;

const GAP: SignedDuration = SignedDuration::from_millis(500);
const LONGEST_SPREAD: SignedDuration = SignedDuration::from_mins(5);

/// A workspace that is new or overdue gets one check, however many it missed, and those checks start one by one.
pub fn at_start<'a>(
    schedules: impl Iterator<Item = (&'a str, &'a Schedule)>,
    stored: &HashMap<String, Timetable>,
    now: Timestamp,
) -> Vec<(&'a str, Timetable)> {
    let due = |(name, schedule): (&'a str, &Schedule)| {
        let next = schedule.next_after(now, name);
        let due_at = match stored.get(name) {
            None => now,
            Some(old) if old.due_at <= now => old.due_at,
            // One that lies beyond the next two was written by a clock that ran ahead.
            Some(old) if old.schedule == schedule.text && old.due_at <= schedule.next_after(next, name) => old.due_at,
            Some(_) => next,
        };
        (name, Timetable { schedule: schedule.text.clone(), due_at })
    };
    let mut all: Vec<_> = schedules.map(due).collect();
    let mut waiting: Vec<_> =
        all.iter_mut().map(|(_, timetable)| &mut timetable.due_at).filter(|at| **at <= now).collect();
    waiting.sort();
    let gap = GAP.min(LONGEST_SPREAD / (waiting.len() as i32).max(1));
    for (due_at, place) in waiting.into_iter().zip(0..) {
        *due_at = now + gap * place;
    }
    all
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    fn seconds_until_due(stored: &[(&str, &str, i64)], names: &[&str]) -> Vec<f64> {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let hourly = Schedule::parse("1h", TimeZone::UTC).unwrap();
        let stored = stored.iter().map(|(name, schedule, seconds)| {
            (
                name.to_string(),
                Timetable { schedule: schedule.to_string(), due_at: now + SignedDuration::from_secs(*seconds) },
            )
        });
        let due = at_start(names.iter().map(|name| (*name, &hourly)), &stored.collect(), now);
        due.iter().map(|(_, timetable)| timetable.due_at.duration_since(now).as_secs_f64()).collect()
    }

    #[test]
    fn a_restart_keeps_due_times_and_starts_the_overdue_one_by_one() {
        let stored = [("ahead", "1h", 600), ("late", "1h", -60), ("later", "1h", -90_000)];
        assert_eq!(seconds_until_due(&stored, &["ahead", "new", "late", "later"]), [600.0, 1.0, 0.5, 0.0]);
    }

    #[test]
    fn a_changed_schedule_or_a_wrong_clock_does_not_put_a_check_off() {
        let due = seconds_until_due(&[("a", "7d", 7000), ("b", "1h", 9_000_000)], &["a", "b"]);
        assert!(due.iter().all(|seconds| (1.0..=5400.0).contains(seconds)), "{due:?}");
    }
}
