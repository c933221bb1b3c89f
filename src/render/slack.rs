//! News as one Block Kit message, worst first and within Slack's limits.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{count, on_apply, one_line, path, shorten, value};
use crate::model::{Event, News, TrackedFinding, Transition};

/// Slack allows 50, and one goes to the header and one to the remainder.
const MAX_EVENTS: usize = 48;
/// Slack refuses blocks of about 13,000 bytes in all.
const MAX_BLOCK_BYTES: usize = 10_500;
const MAX_HEADER_CHARACTERS: usize = 140;
const MAX_CHANGES: usize = 3;

pub fn render(news: &News) -> Json {
    let mut tally: BTreeMap<Transition, usize> = BTreeMap::new();
    news.events.iter().for_each(|event| *tally.entry(event.event).or_default() += 1);
    let tally: Vec<String> = tally.iter().map(|(transition, number)| format!("{number} {transition}")).collect();
    let title = shorten(&format!("{}: {}", one_line(&news.workspace), tally.join(", ")), MAX_HEADER_CHARACTERS);

    let mut events: Vec<&Event> = news.events.iter().collect();
    events.sort_by_key(|event| (event.event == Transition::Resolved, Reverse(event.finding.finding.severity)));
    let mut blocks =
        vec![json!({"type": "header", "text": {"type": "plain_text", "text": escape(&title, 150), "emoji": false}})];
    let mut bytes = 0;
    let fits = |block: &Json| {
        bytes += block.to_string().len();
        bytes <= MAX_BLOCK_BYTES
    };
    blocks.extend(events.iter().take(MAX_EVENTS).map(|event| section(event)).take_while(fits));
    let left_out = events.len() + 1 - blocks.len();
    if left_out > 0 {
        let text = format!("and {}, listed in the API", count(left_out, "more finding"));
        blocks.push(json!({"type": "context", "elements": [{"type": "plain_text", "text": text}]}));
    }
    let worst = events.first().map(|event| format!(" ({})", event.finding.finding.address)).unwrap_or_default();
    json!({"text": escape(&(title + &worst), 400), "mrkdwn": false, "parse": "none", "unfurl_links": false, "blocks": blocks})
}

fn section(Event { event, finding: tracked }: &Event) -> Json {
    let TrackedFinding { finding, resolution, episodes, .. } = tracked;
    let address = escape(&finding.address, 300);
    let text = match resolution {
        Some(resolution) => format!("*resolved* `{address}`\n{}", resolution.sentence()),
        None => {
            let times =
                if *event == Transition::Recurring { format!(", seen {episodes} times") } else { String::new() };
            let mut text = format!("*{event}{times} · {}* `{address}` ({})\n", finding.severity, on_apply(finding));
            text += &escape(&finding.summary, 900);
            for change in finding.changes.iter().take(MAX_CHANGES) {
                let line = format!(
                    "{}: {} → {}",
                    shorten(&path(change), 100),
                    value(&change.before, 150),
                    value(&change.after, 150)
                );
                text += &format!("\n`{}`", escape(&line, 450));
            }
            text
        }
    };
    json!({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": true}})
}

/// At most `max_bytes` once escaped. Slack has no escape for a backtick, so a look-alike stands in.
fn escape(text: &str, max_bytes: usize) -> String {
    let mut escaped = String::new();
    for character in one_line(text).chars() {
        if escaped.len() + "&amp;…".len() > max_bytes {
            return escaped + "…";
        }
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '`' => escaped.push('ˋ'),
            other => escaped.push(other),
        }
    }
    escaped
}
