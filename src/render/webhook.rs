//! The body of the generic webhook.

use serde_json::{Value as Json, json};

use crate::model::News;

pub fn render(news: &News) -> Json {
    json!({
        "type": "findings.updated",
        "timestamp": news.at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "data": {"workspace": news.workspace, "check_id": news.check_id, "events": news.events},
    })
}
