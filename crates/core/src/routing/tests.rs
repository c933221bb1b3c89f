//! Timelines on an injected clock. As in the service, a review happens only on a change, or when it asked to.

use std::time::Duration;

use jiff::SignedDuration;
use jiff::tz::TimeZone;

use super::*;
use crate::model::finding::Kind;
use crate::model::workspace::Hours;

/// A Monday.
const START: &str = "2027-01-04T00:00:00Z";

struct Timeline {
    route: Route,
    condition: WorkspaceCondition,
    view: ChannelView,
    now: Timestamp,
    again_at: Option<Timestamp>,
    heard: Vec<String>,
}

fn hour(hours: i64) -> Timestamp {
    START.parse::<Timestamp>().unwrap() + SignedDuration::from_hours(hours)
}

impl Timeline {
    fn of(route: Route) -> Self {
        let condition = WorkspaceCondition {
            stale_at: hour(10_000),
            labels: [("env".into(), "prod".into())].into(),
            ..WorkspaceCondition::default()
        };
        Self { route, condition, view: ChannelView::default(), now: hour(0), again_at: None, heard: Vec::new() }
    }

    fn review(&mut self) -> &mut Self {
        let review = review(&self.route, &self.condition, &mut self.view, self.now);
        let flapping = |announcement: &Announcement| if announcement.is_flapping { " flapping" } else { "" };
        let announced = review
            .announcements
            .iter()
            .map(|(id, announcement)| format!("{} {id}{}", announcement.event, flapping(announcement)));
        let said: Vec<String> = announced.chain(review.health.map(|event| event.to_string())).collect();
        let hours = self.now.duration_since(hour(0)).as_hours();
        if !said.is_empty() {
            self.heard.push(format!("{hours}h {}", said.join(", ")));
        }
        self.again_at = review.again_at;
        self
    }

    fn at(&mut self, hours: i64) -> &mut Self {
        while let Some(next) = self.again_at.filter(|next| *next <= hour(hours)) {
            assert!(next > self.now);
            self.now = next;
            self.review();
        }
        self.now = hour(hours);
        self
    }

    fn appears(&mut self, id: i64, severity: Severity) -> &mut Self {
        if self.condition.findings.iter().all(|finding| finding.id != FindingId(id)) {
            self.condition.findings.push(FindingCondition {
                id: FindingId(id),
                address: id.to_string().into(),
                root: None,
                kind: Kind::Changed,
                severity,
                resolved_at: None,
                episode: 0,
                growth: 0,
                sightings: 0,
                openings: Vec::new(),
                is_from_first_check: false,
                triage: TriageStatus::Untriaged,
                is_attributed: false,
            });
        }
        let now = self.now;
        let finding = self.finding(id);
        finding.episode += 1;
        finding.sightings = 1;
        finding.resolved_at = None;
        finding.severity = severity;
        finding.openings.insert(0, now);
        self
    }

    fn finding(&mut self, id: i64) -> &mut FindingCondition {
        self.condition.findings.iter_mut().find(|finding| finding.id == FindingId(id)).unwrap()
    }

    fn opens(&mut self, id: i64, severity: Severity) -> &mut Self {
        self.appears(id, severity).review()
    }

    fn edit(&mut self, id: i64, edit: impl FnOnce(&mut FindingCondition)) -> &mut Self {
        edit(self.finding(id));
        self.review()
    }

    fn resolves(&mut self, id: i64) -> &mut Self {
        let now = self.now;
        self.edit(id, |finding| finding.resolved_at = Some(now))
    }

    fn workspace(&mut self, edit: impl FnOnce(&mut WorkspaceCondition)) -> &mut Self {
        edit(&mut self.condition);
        self.review()
    }

    #[track_caller]
    fn has_heard(&mut self, expected: &[&str]) {
        assert_eq!(self.heard, expected);
    }
}

use Severity::{Critical, High, Low};

#[test]
fn a_channel_hears_what_its_filters_allow_and_the_end_of_whatever_it_heard() {
    let mut line = Timeline::of(Route { min_severity: High, kinds: Some(vec![Kind::Changed]), ..Route::default() });
    line.opens(1, Low).opens(2, High).appears(3, Critical).edit(3, |it| it.kind = Kind::Unapplied);
    line.at(1).finding(1).severity = Critical;
    line.edit(1, |it| it.growth = 1).edit(2, |it| it.severity = Low);
    line.at(2).resolves(2).resolves(3).has_heard(&["0h new 2", "1h new 1", "2h resolved 2"]);

    let labelled = |value: &str| Route { labels: [("env".into(), vec![value.into()])].into(), ..Route::default() };
    Timeline::of(labelled("prod")).opens(1, Low).has_heard(&["0h new 1"]);
    Timeline::of(labelled("dev")).opens(1, Low).workspace(|it| it.failures_in_a_row = 9).has_heard(&[]);

    let mut line = Timeline::of(Route { events: [Notice::Recurring].into(), ..Route::default() });
    line.opens(1, Low).resolves(1).at(1).opens(1, Low).has_heard(&["1h recurring 1"]);
}

#[test]
fn reminders_go_on_until_someone_takes_it_and_a_snooze_ends_with_one() {
    let mut line = Timeline::of(Route { remind_every: Some(Duration::from_hours(24)), ..Route::default() });
    line.opens(1, Low).at(50).edit(1, |it| it.triage = TriageStatus::Acknowledged).at(200);
    line.finding(1).triage = TriageStatus::Untriaged;
    line.edit(1, |it| it.growth = 1).at(230);
    line.has_heard(&["0h new 1", "24h reminder 1", "48h reminder 1", "200h changed 1", "224h reminder 1"]);

    let mut line = Timeline::of(Route::default());
    line.opens(1, Low)
        .edit(1, |it| it.triage = TriageStatus::Snoozed)
        .at(5)
        .edit(1, |it| it.triage = TriageStatus::Untriaged);
    line.at(500).review().has_heard(&["0h new 1", "5h reminder 1"]);
}

#[test]
fn quiet_hours_hold_all_but_the_urgent_and_drop_what_came_and_went() {
    let quiet_hours = Some(Hours::parse("22:00-07:00", TimeZone::UTC).unwrap());
    let mut line = Timeline::of(Route { quiet_hours, wake_for: Some(Critical), ..Route::default() });
    line.at(21)
        .opens(1, Low)
        .at(23)
        .resolves(1)
        .opens(2, High)
        .opens(3, Low)
        .opens(4, Critical)
        .at(26)
        .resolves(3)
        .at(40);
    line.has_heard(&["21h new 1", "23h new 4", "31h resolved 1, new 2"]);
}

#[test]
fn a_finding_can_be_made_to_last_several_checks_first() {
    let mut line = Timeline::of(Route { after_checks: 3, ..Route::default() });
    line.opens(1, High)
        .opens(2, High)
        .at(1)
        .edit(1, |it| it.sightings = 2)
        .resolves(2)
        .at(2)
        .edit(1, |it| it.sightings = 3);
    line.has_heard(&["2h new 1"]);
}

#[test]
fn flapping_is_told_once_and_its_end_only_when_it_lasts() {
    let mut line = Timeline::of(Route::default());
    for hours in 0..20 {
        line.at(hours).opens(1, Low).resolves(1);
    }
    line.at(100);
    assert_eq!(line.heard[5..], ["2h resolved 1", "3h recurring 1 flapping", "25h resolved 1"]);

    let mut line = Timeline::of(Route { flap_after: 2, ..Route::default() });
    line.opens(1, Low).resolves(1).opens(1, Low).resolves(1).at(1).opens(1, Low).resolves(1).at(2).opens(1, Critical);
    line.at(20).review().resolves(1);
    assert_eq!(line.heard[2..], ["0h recurring 1 flapping", "2h recurring 1 flapping", "20h resolved 1"]);
}

#[test]
fn another_value_is_told_even_while_it_flaps() {
    let mut line = Timeline::of(Route { flap_after: 2, ..Route::default() });
    line.opens(1, Low).resolves(1).opens(1, Low).resolves(1).at(1).appears(1, Low).edit(1, |it| it.growth = 1);
    line.at(2).edit(1, |it| it.growth = 2).resolves(1);
    assert_eq!(
        line.heard[2..],
        ["0h recurring 1 flapping", "1h recurring 1 flapping", "2h changed 1", "2h resolved 1"]
    );
}

#[test]
fn a_pause_holds_everything_until_it_ends() {
    let mut line = Timeline::of(Route::default());
    line.workspace(|it| it.paused_until = Some(hour(8))).opens(1, Critical).opens(2, Low).resolves(2);
    line.workspace(|it| it.failures_in_a_row = 5).at(9).has_heard(&["8h new 1, failing"]);
}

#[test]
fn a_knock_on_travels_with_its_root_as_one_incident() {
    let mut line = Timeline::of(Route { min_severity: Critical, ..Route::default() });
    line.appears(1, Low).appears(2, Critical).edit(2, |it| it.root = Some("1".into())).has_heard(&["0h new 1, new 2"]);
    let ended_by = |line: &mut Timeline, id| {
        line.finding(id).resolved_at = Some(hour(0));
        Vec::from_iter(review(&line.route, &line.condition, &mut line.view, hour(0)).ended_incidents)
    };
    assert_eq!([ended_by(&mut line, 1), ended_by(&mut line, 2)], [vec![], vec!["1"]]);
}

#[test]
fn the_watchers_silence_is_news_and_so_is_its_end() {
    let mut line = Timeline::of(Route::default());
    for (hours, failures) in [(0, 1), (1, 0), (2, 1), (3, 2), (4, 3), (5, 0)] {
        line.at(hours).condition.stale_at = hour(hours + 3);
        line.workspace(|it| it.failures_in_a_row = failures);
    }
    line.at(20).condition.stale_at = hour(99);
    line.workspace(|it| it.failures_in_a_row = 1).at(21).workspace(|it| it.failures_in_a_row = 0);
    line.has_heard(&["3h failing", "5h recovered", "8h stale", "21h recovered"]);
}

#[test]
fn two_hundred_workspaces_make_a_handful_of_messages_and_none_is_left_out() {
    let mut sent: Vec<(Timestamp, BTreeSet<String>)> = Vec::new();
    let mut waiting = BTreeSet::new();
    for second in 0..1500 {
        let now = hour(0) + SignedDuration::from_secs(second);
        if second % 4 == 0 && second < 800 {
            waiting.insert(second.to_string());
        }
        let lately = || sent.iter().filter(|(at, _)| now.duration_since(*at) < storm::WINDOW);
        let recent = storm::Recent {
            workspaces: lately().filter(|(_, all)| all.len() == 1).flat_map(|(_, all)| all.clone()).collect(),
            last_at: lately().map(|(at, _)| *at).max(),
            last_summary_at: lately().filter(|(_, all)| all.len() > 1).map(|(at, _)| *at).max(),
        };
        match storm::next_move(&recent, &waiting, now) {
            storm::Move::SendNext => sent.extend(waiting.pop_first().map(|one| (now, [one].into()))),
            storm::Move::MergeAll => sent.push((now, std::mem::take(&mut waiting))),
            storm::Move::Wait => {}
        }
    }
    assert_eq!(sent.iter().map(|(_, all)| all.len()).collect::<Vec<_>>(), [1, 1, 1, 1, 1, 75, 75, 45]);
}
