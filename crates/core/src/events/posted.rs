//! What is posted to the service: our own small form, Kubernetes' audit events, or EventBridge's envelope.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Author, Malformed, aws, digest_of, made_by, text_at, time_at};
use crate::model::event::{CloudEvent, MadeBy};
use crate::model::value::DigestKey;

const WRITING_VERBS: [&str; 4] = ["create", "update", "patch", "delete"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnForm {
    workspace: Option<String>,
    #[serde(default)]
    objects: Vec<String>,
    account: Option<String>,
    region: Option<String>,
    author: Option<String>,
    action: Option<String>,
}

pub fn read(body: &Json, now: Timestamp) -> Result<Vec<CloudEvent>, Malformed> {
    if body["kind"] == "EventList" {
        let items = body["items"].as_array().ok_or(Malformed)?;
        return Ok(items.iter().filter_map(of_a_cluster).collect());
    }
    if body["detail"].is_object() {
        return Ok(Vec::from_iter(aws::read(body)?));
    }

    let form = OwnForm::deserialize(body).map_err(|_| Malformed)?;
    if form.workspace.is_none() && form.objects.is_empty() {
        return Err(Malformed);
    }
    let action = form.action.as_deref().unwrap_or("a change");
    let author = Author {
        principal: form.author.as_deref(),
        action,
        at: now,
        source: Some("a posted event"),
        made_by: MadeBy::Unknown,
    };
    Ok(vec![CloudEvent {
        id: DigestKey::PUBLIC.of_parts([body.to_string(), now.to_string()]),
        texts: form.objects.iter().map(|text| digest_of(text)).collect(),
        author: author.attribution(),
        account: form.account,
        region: form.region,
        workspace: form.workspace,
        ..CloudEvent::default()
    }])
}

/// A controller's report of its object's status changes nothing that code declares.
fn of_a_cluster(event: &Json) -> Option<CloudEvent> {
    let verb = text_at(event, "/verb").filter(|verb| WRITING_VERBS.contains(verb))?;
    let has_failed = event["responseStatus"]["code"].as_u64().is_some_and(|code| code >= 300);
    if event["stage"] != "ResponseComplete" || has_failed || event["objectRef"]["subresource"] == "status" {
        return None;
    }
    let name = text_at(event, "/objectRef/name")?;
    let id = text_at(event, "/objectRef/namespace")
        .map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"));
    let author = Author {
        principal: text_at(event, "/user/username"),
        action: &format!("{verb} {}", text_at(event, "/objectRef/resource").unwrap_or_default()),
        at: time_at(event, "/stageTimestamp").ok()?,
        source: text_at(event, "/sourceIPs/0"),
        made_by: made_by(text_at(event, "/userAgent")),
    };
    Some(CloudEvent {
        id: DigestKey::PUBLIC.of_text(&event.to_string()),
        texts: vec![digest_of(&id)],
        author: author.attribution(),
        made_by: author.made_by,
        ..CloudEvent::default()
    })
}
