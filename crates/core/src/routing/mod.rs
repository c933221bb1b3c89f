//! Decides what a channel is told, by comparing how a workspace stands with what that channel already knows.
//!
//! So whatever holds an alert back (a pause, quiet hours, too few checks) loses nothing: it is told once the hold ends,
//! if it still matters. And a finding is resolved in exactly the channels that heard of it.

pub mod digest;
pub mod storm;
#[cfg(test)]
mod tests;
pub mod unheard;

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use crate::model::alert::{
    AnnouncedFinding, Announcement, ChannelView, FindingCondition, Notice, Route, WorkspaceCondition,
};
use crate::model::finding::{Severity, TriageStatus};

pub const FIRST_CHECK: &str = "first-check";

#[derive(Default)]
pub struct Review {
    /// By the finding's id.
    pub calls: Vec<(i64, Announcement)>,
    pub ended_incidents: BTreeSet<String>,
    pub health: Option<Notice>,
    /// When the clock alone could change the answer.
    pub again_at: Option<Timestamp>,
}

struct Reviewer<'a> {
    route: &'a Route,
    is_archived: bool,
    now: Timestamp,
    quiet_until: Option<Timestamp>,
    review: Review,
}

/// A root cause with its knock-ons, which are routed as one.
#[derive(Clone, Copy)]
struct Family {
    root: i64,
    is_wanted: bool,
    severity: Severity,
}

/// Brings `told` up to date.
pub fn review(route: &Route, condition: &WorkspaceCondition, told: &mut ChannelView, now: Timestamp) -> Review {
    if let Some(until) = condition.paused_until.filter(|until| *until > now && !condition.is_archived) {
        return Review { again_at: Some(until), ..Review::default() };
    }
    let quiet_until = route.quiet_hours.as_ref().and_then(|hours| hours.end(now));
    let mut reviewer =
        Reviewer { route, is_archived: condition.is_archived, now, quiet_until, review: Review::default() };
    let incidents = |told: &ChannelView| told.findings.values().map(|it| it.incident.clone()).collect::<BTreeSet<_>>();
    let (before, is_covered) = (incidents(told), route.covers(&condition.labels));
    let existing: BTreeSet<i64> = condition.findings.iter().map(|finding| finding.id).collect();
    told.findings.retain(|id, _| existing.contains(id));
    for (finding, family) in condition.findings.iter().zip(families(route, &condition.findings)) {
        let family = Family { is_wanted: family.is_wanted && is_covered, ..family };
        let known = told.findings.remove(&finding.id);
        told.findings.extend(reviewer.finding(finding, family, known).map(|known| (finding.id, known)));
    }
    if is_covered || told.trouble.is_some() {
        reviewer.health(condition, told);
    }
    let before = &before | &std::mem::take(&mut told.unclosed_incidents);
    let ended = if route.events.contains(&Notice::Resolved) { &before - &incidents(told) } else { BTreeSet::new() };
    Review { ended_incidents: ended, ..reviewer.review }
}

fn families(route: &Route, findings: &[FindingCondition]) -> Vec<Family> {
    let open = || findings.iter().filter(|finding| finding.resolved_at.is_none());
    let by_address: HashMap<&String, i64> = open().map(|finding| (&finding.address, finding.id)).collect();
    let alone = |it: &FindingCondition| Family {
        root: it.root.as_ref().and_then(|root| by_address.get(root)).copied().unwrap_or(it.id),
        is_wanted: route.wants(it.kind, it.severity),
        severity: it.severity,
    };
    let mut by_root: HashMap<i64, Family> = HashMap::new();
    for member in open().map(alone) {
        let family = by_root.entry(member.root).or_insert(member);
        (family.is_wanted, family.severity) =
            (family.is_wanted || member.is_wanted, family.severity.max(member.severity));
    }
    findings.iter().map(alone).map(|member| by_root.get(&member.root).copied().unwrap_or(member)).collect()
}

impl Reviewer<'_> {
    fn has_come(&mut self, time: Timestamp) -> bool {
        if time > self.now {
            self.review.again_at = Some(self.review.again_at.map_or(time, |other| other.min(time)));
        }
        time <= self.now
    }

    fn may_speak(&mut self, severity: Option<Severity>) -> bool {
        let is_urgent = self.route.wake_for.zip(severity).is_some_and(|(least, severity)| severity >= least);
        self.quiet_until.is_none_or(|until| is_urgent || self.has_come(until))
    }

    /// What the channel knows afterwards.
    fn finding(
        &mut self,
        finding: &FindingCondition,
        family: Family,
        known: Option<AnnouncedFinding>,
    ) -> Option<AnnouncedFinding> {
        let is_flapping = usize::from(self.route.flap_after).checked_sub(1).and_then(|back| finding.openings.get(back));
        let is_flapping = is_flapping.is_some_and(|opened| *opened + self.route.flap_window > self.now);
        let known = known.map(|known| self.follow_silently(finding, known));
        let Some(event) = self.event(finding, family, known.as_ref()) else { return known };
        if !self.may_speak(Some(family.severity)) {
            return known;
        }
        let incident = match (&known, event) {
            (None, _) if finding.is_from_first_check => FIRST_CHECK.into(),
            (Some(known), Notice::Reminder | Notice::Attributed | Notice::Resolved) => known.incident.clone(),
            _ => family.root.to_string(),
        };
        let is_flapping = match (&known, event) {
            (_, Notice::Recurring) => is_flapping,
            // A further change is not the one that flaps.
            (_, Notice::Changed | Notice::Resolved) => false,
            (known, _) => known.as_ref().is_some_and(|known| known.is_flapping),
        };
        if self.route.events.contains(&event) {
            let former_severity = known.as_ref().map(|known| known.severity);
            self.review.calls.push((
                finding.id,
                Announcement {
                    event,
                    is_flapping,
                    incident: incident.clone(),
                    former_severity,
                    growth: finding.growth,
                },
            ));
        }
        let FindingCondition { episode, growth, severity, is_attributed, .. } = *finding;
        let at = known.filter(|_| event == Notice::Attributed).map_or(self.now, |known| known.at);
        self.route.remind_every.filter(|_| event != Notice::Resolved).map(|every| self.has_come(at + every));
        let is_snoozed = finding.triage == TriageStatus::Snoozed;
        let told = AnnouncedFinding {
            episode,
            growth,
            severity,
            incident,
            at,
            is_flapping,
            is_attributed,
            is_snoozed,
            missed: None,
        };
        (event != Notice::Resolved).then_some(told)
    }

    /// Takes in what needs no message.
    fn follow_silently(&self, finding: &FindingCondition, mut known: AnnouncedFinding) -> AnnouncedFinding {
        known.is_snoozed =
            finding.triage == TriageStatus::Snoozed || (known.is_snoozed && finding.triage == TriageStatus::Untriaged);
        if known.is_flapping && known.growth == finding.growth && finding.severity <= known.severity {
            let has_settled =
                finding.openings.first().is_some_and(|opened| *opened + self.route.flap_window <= self.now);
            (known.episode, known.is_attributed) = (finding.episode, true);
            known.is_flapping = !has_settled || finding.resolved_at.is_some();
        }
        known
    }

    fn event(
        &mut self,
        finding: &FindingCondition,
        family: Family,
        known: Option<&AnnouncedFinding>,
    ) -> Option<Notice> {
        if self.is_archived {
            return known.map(|_| Notice::Resolved);
        }
        if let Some(resolved_at) = finding.resolved_at {
            return (!known?.is_flapping || self.has_come(resolved_at + self.route.flap_window))
                .then_some(Notice::Resolved);
        }
        let is_untriaged = finding.triage == TriageStatus::Untriaged;
        let is_confirmed = is_untriaged && finding.sightings >= self.route.after_checks;
        match known {
            None if finding.episode == 1 => (family.is_wanted && is_confirmed).then_some(Notice::New),
            None => (family.is_wanted && is_confirmed).then_some(Notice::Recurring),
            Some(known) if known.episode != finding.episode => is_confirmed.then_some(Notice::Recurring),
            Some(known) if known.growth != finding.growth && is_untriaged => Some(Notice::Changed),
            Some(known) if known.missed.is_some() && is_untriaged => known.missed,
            Some(known) if finding.is_attributed && !known.is_attributed => Some(Notice::Attributed),
            Some(known) if is_untriaged => {
                let is_due = self.route.remind_every.is_some_and(|every| self.has_come(known.at + every));
                (is_due || known.is_snoozed).then_some(Notice::Reminder)
            }
            Some(_) => None,
        }
    }

    fn health(&mut self, condition: &WorkspaceCondition, told: &mut ChannelView) {
        let is_failing = condition.failures_in_a_row >= self.route.after_failures;
        // One failure is too few to tell of, but it is no recovery either.
        let is_stale = !self.is_archived && self.has_come(condition.stale_at);
        let trouble = match (is_stale, condition.failures_in_a_row) {
            _ if self.is_archived => None,
            _ if is_failing => Some(Notice::Failing),
            (true, _) => Some(Notice::Stale),
            (false, 0) => None,
            (false, _) => told.trouble,
        };
        if trouble != told.trouble && self.may_speak(None) {
            let was_heard = told.trouble.is_some_and(|trouble| self.route.events.contains(&trouble));
            let event = trouble.or(was_heard.then_some(Notice::Recovered));
            (told.trouble, self.review.health) = (trouble, event.filter(|event| self.route.events.contains(event)));
        }
    }
}
