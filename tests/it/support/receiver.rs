//! Receives alerts. Under `/slack`, `/teams` and `/pagerduty` it enforces the limits that those services document.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};

use super::{eventually, items, rows};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub status: u16,
    pub at: Instant,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    /// The answer to give in place of 200.
    refusal: Option<u16>,
    /// Whether Slack's channel is archived, or has not invited the bot.
    slack_trouble: Option<&'static str>,
    max_bytes: Option<usize>,
}

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Receiver {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let receive = async move |uri: Uri, headers: HeaderMap, body: String| {
            let mut state = shared.lock().unwrap();
            let path = uri.path().to_owned();
            let message: Value = serde_json::from_str(&body).unwrap_or_default();
            let is_valid = match path.split('/').nth(1).unwrap() {
                "slack" => is_valid_for_slack(&message),
                "teams" => is_valid_for_teams(&message),
                "pagerduty" => is_valid_for_pagerduty(&message),
                _ => true,
            };
            let is_too_large = state.max_bytes.is_some_and(|most| body.len() > most);
            let (status, slack_error) = match state.slack_trouble {
                _ if !is_valid => (400, "invalid_blocks"),
                _ if is_too_large => (413, "msg_blocks_too_long"),
                Some("is_archived") if path.ends_with("chat.update") => (410, "is_inactive"),
                Some(error) => (410, error),
                None => (state.refusal.unwrap_or(200), "not_in_channel"),
            };
            let (sent_status, text) = match status {
                _ if !path.contains("/chat.") => (status, if is_valid { "ok" } else { "invalid_payload" }.into()),
                200 => (200, json!({"ok": true, "channel": "C1", "ts": state.requests.len().to_string()}).to_string()),
                _ => (200, json!({"ok": false, "error": slack_error}).to_string()),
            };
            state.requests.push(Request { path, headers, body, status, at: Instant::now() });
            (StatusCode::from_u16(sent_status).unwrap(), [("retry-after", if status == 429 { "3" } else { "0" })], text)
        };
        Self { url: super::serve(axum::Router::new().fallback(receive)), state }
    }

    pub fn table(&self, name: &str, kind: &str) -> String {
        format!("[[channel]]\nname = {name:?}\ntype = {kind:?}\nurl = \"{}/{kind}/T0KEN-IN-THE-URL\"\n", self.url)
    }

    pub fn refuse_with(&self, status: Option<u16>) {
        self.state.lock().unwrap().refusal = status;
    }

    pub fn refuse_as_slack(&self, error: Option<&'static str>) {
        self.state.lock().unwrap().slack_trouble = error;
    }

    pub fn take_at_most(&self, bytes: usize) {
        self.state.lock().unwrap().max_bytes = Some(bytes);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn accepted(&self) -> Vec<Value> {
        let accepted = self.requests().into_iter().filter(|request| request.status == 200);
        accepted.map(|request| serde_json::from_str(&request.body).unwrap_or_default()).collect()
    }

    /// The accepted message of this number, counted from one.
    pub fn wait_for(&self, number: usize) -> Value {
        eventually("an alert", || self.accepted().into_iter().nth(number - 1))
    }

    /// Each accepted webhook about findings, as its events.
    pub fn events(&self) -> Vec<String> {
        let about_findings = self.accepted().into_iter().filter(|body| body["type"] == "findings.updated");
        about_findings.map(|body| rows(&body["data"]["events"], &["event", "finding/address"]).join(", ")).collect()
    }
}

fn length(text: &Value) -> usize {
    text.as_str().map_or(0, |text| text.chars().count())
}

fn is_valid_for_slack(message: &Value) -> bool {
    let fits = |block: &Value| match block["type"].as_str() {
        Some("header") => (1..=150).contains(&length(&block["text"]["text"])),
        Some("section") => (1..=3000).contains(&length(&block["text"]["text"])),
        other => other == Some("context"),
    };
    let blocks = items(&message["blocks"]);
    (1..=4000).contains(&length(&message["text"]))
        && blocks.len() <= 50
        && blocks.iter().all(fits)
        && message.to_string().len() < 13_000
}

fn is_valid_for_teams(message: &Value) -> bool {
    let attachment = &message["attachments"][0];
    message["type"] == "message"
        && attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        && attachment["content"]["type"] == "AdaptiveCard"
        && 2 * message.to_string().encode_utf16().count() < 28_000
}

fn is_valid_for_pagerduty(event: &Value) -> bool {
    let payload = &event["payload"];
    let is_trigger = event["event_action"] == "trigger"
        && (1..=1024).contains(&length(&payload["summary"]))
        && length(&payload["source"]) > 0
        && ["critical", "error", "warning", "info"].iter().any(|severity| payload["severity"] == *severity);
    length(&event["routing_key"]) == 32
        && (1..=255).contains(&length(&event["dedup_key"]))
        && event.to_string().len() < 512_000
        && (is_trigger || event["event_action"] == "resolve")
}
