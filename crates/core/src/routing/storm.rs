//! Keeps one cause in many workspaces from becoming as many messages.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use crate::model::alert::{Message, Notice, Summary, SummaryGroup};
use crate::model::finding::Severity;
use crate::model::value::Address;

pub const WINDOW: SignedDuration = SignedDuration::from_mins(15);
const MAX_WORKSPACES: usize = 5;
const BETWEEN_SUMMARIES: SignedDuration = SignedDuration::from_mins(5);

/// What a channel has sent within the window.
#[derive(Default)]
pub struct Recent {
    pub workspaces: BTreeSet<String>,
    pub last_at: Option<Timestamp>,
    pub last_summary_at: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub enum Move {
    SendNext,
    MergeAll,
    Wait,
}

/// `waiting` are the workspaces of the pending messages.
pub fn next_move(recent: &Recent, waiting: &BTreeSet<String>, now: Timestamp) -> Move {
    let is_storm = recent.workspaces.union(waiting).count() > MAX_WORKSPACES;
    let has_room = recent.workspaces.len() < MAX_WORKSPACES && recent.last_summary_at.is_none();
    let is_rested = recent.last_at.is_none_or(|last| now.duration_since(last).abs() >= BETWEEN_SUMMARIES);
    match () {
        () if waiting.is_subset(&recent.workspaces) || !(is_storm || recent.last_summary_at.is_some()) => {
            Move::SendNext
        }
        () if !(has_room || is_rested) => Move::Wait,
        () if waiting.len() == 1 => Move::SendNext,
        () => Move::MergeAll,
    }
}

/// Groups what happened by its kind, whatever the workspace and the resource's name.
pub fn summarise(messages: &[Message], now: Timestamp) -> Summary {
    let mut groups: BTreeMap<_, SummaryGroup> = BTreeMap::new();
    let mut add =
        |notice: Notice, severity: Severity, heading: String, what: String, text: &str, workspace: &String| {
            let key =
                (matches!(notice, Notice::Resolved | Notice::Recovered), Reverse(severity), heading.clone(), what);
            let group = groups.entry(key).or_insert_with(|| SummaryGroup {
                heading,
                text: text.into(),
                workspaces: BTreeSet::new(),
            });
            group.workspaces.insert(workspace.clone());
        };
    for message in messages {
        match message {
            Message::Findings(news) => {
                for (event, tracked) in news.events.iter().map(|event| (event.call.event, &event.finding)) {
                    let finding = &tracked.finding;
                    let type_name =
                        Address::parse(&finding.address).map(|address| address.type_name).unwrap_or_default();
                    let paths: BTreeSet<_> =
                        finding.changes.iter().filter_map(|change| change.path.first()?.as_str()).collect();
                    let text = if event == Notice::Resolved { tracked.closing_sentence() } else { &finding.summary };
                    let heading = format!("{event} · {} · {type_name}", finding.severity);
                    add(event, finding.severity, heading, format!("{} {paths:?}", finding.kind), text, &news.workspace);
                }
            }
            Message::Health(health) => {
                let text = health.error.as_deref().unwrap_or_default();
                add(health.event, Severity::High, health.event.to_string(), String::new(), text, &health.workspace);
            }
            Message::Summary(_) => {}
        }
    }
    let workspaces: BTreeSet<_> = messages.iter().filter_map(Message::workspace).collect();
    Summary {
        at: now,
        title: format!("News from {} workspaces", workspaces.len()),
        groups: groups.into_values().collect(),
    }
}
