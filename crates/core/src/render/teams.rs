//! A card as an Adaptive Card. Text runs, unlike text blocks, are never read as Markdown.

use serde_json::{Value as Json, json};

use super::card::{Card, Item};
use super::{one_line, shorten};

/// Teams takes about 28 kB, which it counts in UTF-16.
const MAX_BODY_BYTES: usize = 12_000;

pub fn render(card: &Card) -> Json {
    let title = paragraph(vec![run(&card.title, json!({"size": "Large", "weight": "Bolder"}))]);
    let (items, rest) = card.fitted(MAX_BODY_BYTES, container);
    let body: Vec<Json> =
        [title].into_iter().chain(items).chain(rest.map(|rest| paragraph(vec![run(&rest, json!({}))]))).collect();
    let content = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.4",
        "body": body, "actions": [{"type": "Action.OpenUrl", "title": "Open in anchorwatch", "url": card.link}],
    });
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}]})
}

fn container(item: &Item) -> Json {
    let link = json!({"selectAction": {"type": "Action.OpenUrl", "url": item.link}});
    let mut parts = vec![paragraph(vec![
        run(&format!("{} ", item.heading), json!({"weight": "Bolder"})),
        run(&item.subject, link),
    ])];
    parts.extend(item.sentences.iter().map(|sentence| paragraph(vec![run(sentence, json!({}))])));
    parts.extend(item.values.iter().map(|value| paragraph(vec![run(value, json!({"fontType": "Monospace"}))])));
    json!({"type": "Container", "separator": true, "items": parts})
}

fn paragraph(runs: Vec<Json>) -> Json {
    json!({"type": "RichTextBlock", "inlines": runs})
}

/// Teams fills in `{{DATE(…)}}` wherever it stands.
fn run(text: &str, mut style: Json) -> Json {
    (style["type"], style["text"]) =
        ("TextRun".into(), shorten(&one_line(text), 800).replace("{{", "{\u{2060}{").into());
    style
}
