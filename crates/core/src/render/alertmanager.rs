//! Findings and failing workspaces as Alertmanager's alerts, whose labels are their identity.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use super::card::{self, Item};
use crate::model::alert::{Board, Health, Message, Notice};
use crate::model::finding::{Severity, TrackedFinding};

/// An alert that expires reads as resolved, so it has to outlast an outage of ours.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

struct Alerts<'a> {
    workspace: &'a str,
    labels: &'a BTreeMap<String, String>,
    site: &'a str,
    now: Timestamp,
}

pub fn of_message(message: &Message, site: &str, now: Timestamp) -> Vec<Json> {
    match message {
        Message::Findings(news) => {
            let alerts = Alerts { workspace: &news.workspace, labels: &news.labels, site, now };
            let each = news.events.iter().flat_map(|event| {
                let current = (event.call.event != Notice::Resolved).then_some(event.finding.finding.severity);
                let ended = event.call.former_severity.filter(|former| Some(*former) != current);
                let both = ended.map(|it| (it, false)).into_iter().chain(current.map(|it| (it, true)));
                both.map(|(severity, is_firing)| alerts.finding(&event.finding, severity, is_firing))
            });
            each.collect()
        }
        Message::Health(health) => {
            vec![Alerts { workspace: &health.workspace, labels: &health.labels, site, now }.health(health)]
        }
        Message::Summary(_) => Vec::new(),
    }
}

pub fn of_board(board: &Board, site: &str, now: Timestamp) -> Vec<Json> {
    let alerts = Alerts { workspace: &board.workspace, labels: &board.labels, site, now };
    let findings = board.findings.iter().map(|(finding, severity)| alerts.finding(finding, *severity, true));
    findings.chain(board.health.iter().map(|health| alerts.health(health))).collect()
}

impl Alerts<'_> {
    fn finding(&self, tracked: &TrackedFinding, severity: Severity, is_firing: bool) -> Json {
        let own = [
            ("alertname", "TerraformDrift".into()),
            ("finding", tracked.id.to_string()),
            ("severity", severity.to_string()),
        ];
        self.alert(
            &own,
            &card::of_finding(tracked, (!is_firing).then_some(Notice::Resolved), self.site),
            tracked.opened_at,
            is_firing,
        )
    }

    fn health(&self, health: &Health) -> Json {
        let own = [("alertname", "TerraformDriftUnchecked".into()), ("severity", Severity::High.to_string())];
        self.alert(&own, &card::of_health(health, self.site), health.at, health.event != Notice::Recovered)
    }

    fn alert(&self, own: &[(&str, String)], item: &Item, since: Timestamp, is_firing: bool) -> Json {
        let valid = |name: &str| {
            let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
            if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("label_{name}") }
        };
        let all = self.labels.iter().map(|(name, value)| (valid(name), value.as_str()));
        let own = own.iter().map(|(name, value)| (*name, value.as_str())).chain([("workspace", self.workspace)]);
        let labels: BTreeMap<String, &str> = all.chain(own.map(|(name, value)| (name.into(), value))).collect();
        let description = item.sentences.iter().chain(&item.values).cloned().collect::<Vec<_>>().join("\n");
        json!({
            "labels": labels, "generatorURL": item.link,
            "annotations": {"summary": format!("{}: {}", item.subject, item.heading), "description": description},
            // Without a start, Alertmanager takes the end for it.
            "startsAt": since.min(self.now),
            "endsAt": if is_firing { self.now + LIFETIME } else { self.now },
        })
    }
}
