//! What a channel knows is written down when a message is queued. If that message then fails, this sets it back, and
//! the next review tells the channel whatever still matters.

use std::collections::BTreeSet;

use super::FIRST_CHECK;
use crate::model::alert::{AnnouncedFinding, ChannelView, Event, Health, Message, News, Notice};

/// Sets the view back to before the failed message. Also takes out of the `later` messages, which are still queued,
/// what builds on it.
pub fn take_back(view: &mut ChannelView, failed: &Message, later: &mut [Message]) {
    match failed {
        Message::Findings(news) => take_back_news(view, news, later),
        Message::Health(health) => take_back_health(view, health, later),
        Message::Summary(_) => {}
    }
}

/// Whether [`take_back`] has left nothing of a queued message.
pub fn is_void(message: &Message) -> bool {
    matches!(message, Message::Findings(news) if news.events.is_empty() && news.ended_incidents.is_empty())
}

/// Writes a failed message into the view once more, when a person sends it again.
pub fn restate(view: &mut ChannelView, message: &Message) {
    match message {
        Message::Findings(news) => {
            view.unclosed_incidents.retain(|incident| !news.ended_incidents.contains(incident));
            for event in &news.events {
                if event.announcement.event == Notice::Resolved {
                    view.findings.remove(&event.finding.id);
                } else {
                    view.findings.insert(event.finding.id, as_announced(event, news));
                }
            }
        }
        Message::Health(health) if health.event == Notice::Recovered => view.trouble = None,
        Message::Health(health) => view.trouble = Some(health.event),
        Message::Summary(_) => {}
    }
}

fn take_back_health(view: &mut ChannelView, health: &Health, later: &mut [Message]) {
    view.trouble = match health.former {
        // A message that an earlier release queued does not say what the workspace recovered from.
        None if health.event == Notice::Recovered => Some(Notice::Failing),
        former => former,
    };
    for message in later.iter_mut().filter(|message| matches!(message, Message::Health(_))) {
        *message = Message::Findings(News::default());
    }
}

fn take_back_news(view: &mut ChannelView, news: &News, later: &mut [Message]) {
    // PagerDuty is told of an incident's end in a message of its own.
    if news.events.is_empty() {
        view.unclosed_incidents.extend(news.ended_incidents.iter().cloned());
    }

    let mut never_heard_of = BTreeSet::new();
    let mut never_opened = BTreeSet::new();
    for event in &news.events {
        let Event { finding: tracked, announcement } = event;
        let notice = announcement.event;
        if notice == Notice::Resolved {
            // The channel still takes it to be open.
            let severity = announcement.former_severity.unwrap_or(tracked.finding.severity);
            view.findings.entry(tracked.id).or_insert(AnnouncedFinding { severity, ..as_announced(event, news) });
            continue;
        }

        let known = view.findings.get_mut(&tracked.id).filter(|known| known.episode == tracked.episodes);
        if let Some(former_severity) = announcement.former_severity {
            // The channel knows the finding, and has missed only this news of it.
            if let Some(known) = known {
                known.missed = Some(known.missed.map_or(notice, |earlier| earlier.min(notice)));
                known.severity = former_severity;
            }
        } else {
            if known.is_some() {
                view.findings.remove(&tracked.id);
            }
            never_heard_of.insert(tracked.id);
            let opens_incident =
                announcement.incident == FIRST_CHECK || announcement.incident == tracked.id.to_string();
            if opens_incident {
                never_opened.insert(&announcement.incident);
            }
        }
    }

    for message in later {
        let Message::Findings(queued) = message else { continue };
        for event in queued.events.extract_if(.., |event| never_heard_of.contains(&event.finding.id)) {
            view.findings.remove(&event.finding.id);
        }
        queued.ended_incidents.retain(|incident| !never_opened.contains(incident));
    }
}

fn as_announced(Event { finding: tracked, announcement }: &Event, news: &News) -> AnnouncedFinding {
    AnnouncedFinding {
        episode: tracked.episodes,
        growth: announcement.growth,
        severity: tracked.finding.severity,
        incident: announcement.incident.clone(),
        at: news.at,
        is_flapping: announcement.is_flapping,
        is_attributed: tracked.attribution.as_ref().is_some_and(|attribution| attribution.is_likely()),
        is_snoozed: false,
        missed: None,
    }
}
