//! The body of the generic webhook.

use serde_json::{Value as Json, json};

use super::card::workspace_link;
use super::{Length, shorten};
use crate::model::alert::{Event, Message, Notice};

const MAX_SHORT_CHARACTERS: usize = 200;

pub fn render(message: &Message, site: &str, length: Length) -> Json {
    let (kind, at, mut data) = match message {
        Message::Findings(news) => {
            let event = |Event { finding, call }: &Event| json!({"event": call.event, "finding": finding, "flapping": call.is_flapping, "url": format!("{site}/findings/{}", finding.id)});
            let is_attribution = news.events.iter().all(|event| event.call.event == Notice::Attributed);
            let data = json!({
                "workspace": news.workspace, "labels": news.labels, "check_id": news.check_id,
                "first_check": news.is_first_check, "archived": news.is_archived,
                "events": news.events.iter().map(event).collect::<Json>(),
            });
            (format!("findings.{}", if is_attribution { "attributed" } else { "updated" }), news.at, data)
        }
        Message::Health(health) => {
            let data = json!({
                "workspace": health.workspace, "labels": health.labels, "error": health.error, "archived": health.is_archived,
                "last_success_at": health.last_success_at, "url": workspace_link(site, &health.workspace),
            });
            (format!("workspace.{}", health.event), health.at, data)
        }
        Message::Summary(summary) => {
            ("digest".into(), summary.at, json!({"title": summary.title, "groups": summary.groups}))
        }
    };
    if length != Length::Full {
        leave_out_details(&mut data);
    }
    json!({"type": kind, "timestamp": at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(), "data": data})
}

/// Every field keeps its type. The API has the whole finding.
fn leave_out_details(data: &mut Json) {
    data["shortened"] = true.into();
    let cut = |text: &mut Json| *text = text.as_str().map(|text| shorten(text, MAX_SHORT_CHARACTERS)).into();
    data.get_mut("error").into_iter().for_each(cut);
    for event in data.get_mut("events").and_then(Json::as_array_mut).into_iter().flatten() {
        let finding = &mut event["finding"];
        cut(&mut finding["summary"]);
        for list in ["changes", "planned", "evidence", "chain", "knock_ons"] {
            finding.get_mut(list).into_iter().for_each(|items| *items = json!([]));
        }
    }
}

/// Two bodies that hold the events or the groups of this one, if it has several.
pub fn halves(body: &Json) -> Option<[Json; 2]> {
    let list = ["events", "groups"].into_iter().find(|list| body["data"][list].get(1).is_some())?;
    let items = body["data"][list].as_array()?;
    let (first, second) = items.split_at(items.len() / 2);
    Some([first, second].map(|some| {
        let mut half = body.clone();
        half["data"][list] = some.into();
        half
    }))
}
