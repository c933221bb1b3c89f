//! What a channel knows is written down when a message is queued. If that message then fails, this sets it back, and
//! the next review tells the channel whatever still matters.

use std::collections::BTreeSet;

use super::FIRST_CHECK;
use crate::model::alert::{AnnouncedFinding, ChannelView, Event, Health, Message, News, Notice};

/// Also takes out of the `later` messages, which are still queued, what builds on the failed one.
pub fn take_back(told: &mut ChannelView, failed: &Message, later: &mut [Message]) {
    match failed {
        Message::Findings(news) => take_back_news(told, news, later),
        Message::Health(Health { event, former, .. }) => {
            told.trouble = former.or((*event == Notice::Recovered).then_some(Notice::Failing));
            for message in later.iter_mut().filter(|message| matches!(message, Message::Health(_))) {
                *message = Message::Findings(News::default());
            }
        }
        Message::Summary(_) => {}
    }
}

/// Nothing is left of it.
pub fn is_void(message: &Message) -> bool {
    matches!(message, Message::Findings(news) if news.events.is_empty() && news.ended_incidents.is_empty())
}

fn take_back_news(told: &mut ChannelView, news: &News, later: &mut [Message]) {
    // PagerDuty is told of an incident's end in a message of its own.
    if news.events.is_empty() {
        told.unclosed_incidents.extend(news.ended_incidents.iter().cloned());
    }
    let mut never_heard_of = BTreeSet::new();
    let mut never_opened = BTreeSet::new();
    for event @ Event { finding, call } in &news.events {
        let known = told.findings.get_mut(&finding.id).filter(|known| known.episode == finding.episodes);
        match (call.event, call.former_severity, known) {
            (Notice::Resolved, severity, _) => {
                let severity = severity.unwrap_or(finding.finding.severity);
                told.findings.entry(finding.id).or_insert(AnnouncedFinding { severity, ..as_told(event, news) });
            }
            (_, None, known) => {
                if known.is_some() {
                    told.findings.remove(&finding.id);
                }
                never_heard_of.insert(finding.id);
                let opens_incident = call.incident == FIRST_CHECK || call.incident == finding.id.to_string();
                never_opened.extend(opens_incident.then_some(&call.incident));
            }
            (notice, Some(severity), Some(known)) => {
                known.missed = Some(known.missed.map_or(notice, |earlier| earlier.min(notice)));
                known.severity = severity;
            }
            (_, Some(_), None) => {}
        }
    }
    for message in later {
        let Message::Findings(queued) = message else { continue };
        for event in queued.events.extract_if(.., |event| never_heard_of.contains(&event.finding.id)) {
            told.findings.remove(&event.finding.id);
        }
        queued.ended_incidents.retain(|incident| !never_opened.contains(incident));
    }
}

/// For a failed message that a person sends again.
pub fn restate(told: &mut ChannelView, message: &Message) {
    match message {
        Message::Findings(news) => {
            told.unclosed_incidents.retain(|incident| !news.ended_incidents.contains(incident));
            for event in &news.events {
                match event.call.event {
                    Notice::Resolved => told.findings.remove(&event.finding.id),
                    _ => told.findings.insert(event.finding.id, as_told(event, news)),
                };
            }
        }
        Message::Health(health) => told.trouble = Some(health.event).filter(|event| *event != Notice::Recovered),
        Message::Summary(_) => {}
    }
}

fn as_told(Event { finding, call }: &Event, news: &News) -> AnnouncedFinding {
    AnnouncedFinding {
        episode: finding.episodes,
        growth: call.growth,
        severity: finding.finding.severity,
        incident: call.incident.clone(),
        at: news.at,
        is_flapping: call.is_flapping,
        is_attributed: finding.attribution.as_ref().is_some_and(|it| it.is_likely()),
        is_snoozed: false,
        missed: None,
    }
}
