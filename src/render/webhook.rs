//! The body of the generic webhook.

use serde_json::{Value as Json, json};

use super::card::workspace_link;
use crate::model::{Event, Message, Notice};

pub fn render(message: &Message, site: &str) -> Json {
    let (kind, at, data) = match message {
        Message::Findings(news) => {
            let event = |Event { finding, call }: &Event| json!({"event": call.event, "finding": finding, "flapping": call.is_flapping, "url": format!("{site}/findings/{}", finding.id)});
            let is_attribution = news.events.iter().all(|event| event.call.event == Notice::Attributed);
            let data = json!({
                "workspace": news.workspace, "labels": news.labels, "check_id": news.check_id,
                "first_check": news.is_first_check, "events": news.events.iter().map(event).collect::<Json>(),
            });
            (format!("findings.{}", if is_attribution { "attributed" } else { "updated" }), news.at, data)
        }
        Message::Health(health) => {
            let data = json!({
                "workspace": health.workspace, "labels": health.labels, "error": health.error,
                "last_success_at": health.last_success_at, "url": workspace_link(site, &health.workspace),
            });
            (format!("workspace.{}", health.event), health.at, data)
        }
        Message::Summary(summary) => {
            ("digest".into(), summary.at, json!({"title": summary.title, "groups": summary.groups}))
        }
    };
    json!({"type": kind, "timestamp": at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(), "data": data})
}
