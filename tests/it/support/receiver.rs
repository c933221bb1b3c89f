//! A webhook receiver. Under `/slack` it enforces the limits that Slack documents for incoming webhooks.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;

use super::{eventually, items, rows};

#[derive(Clone)]
pub struct Request {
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
            let is_invalid = uri.path().starts_with("/slack") && !is_valid_for_slack(&body);
            let (status, text) =
                if is_invalid { (400, "invalid_payload") } else { (state.refusal.unwrap_or(200), "ok") };
            state.requests.push(Request { headers, body, status, at: Instant::now() });
            (StatusCode::from_u16(status).unwrap(), [("retry-after", if status == 429 { "3" } else { "0" })], text)
        };
        Self { url: super::serve(axum::Router::new().fallback(receive)), state }
    }

    pub fn table(&self, name: &str, kind: &str) -> String {
        format!("[[channel]]\nname = {name:?}\ntype = {kind:?}\nurl = \"{}/{kind}/T0KEN-IN-THE-URL\"\n", self.url)
    }

    pub fn refuse_with(&self, status: Option<u16>) {
        self.state.lock().unwrap().refusal = status;
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn accepted(&self) -> Vec<Value> {
        let accepted = self.requests().into_iter().filter(|request| request.status == 200);
        accepted.map(|request| serde_json::from_str(&request.body).unwrap()).collect()
    }

    /// The accepted message of this number, counted from one.
    pub fn wait_for(&self, number: usize) -> Value {
        eventually("an alert", || self.accepted().into_iter().nth(number - 1))
    }

    /// Each accepted webhook as its events.
    pub fn events(&self) -> Vec<String> {
        self.accepted()
            .iter()
            .map(|body| rows(&body["data"]["events"], &["event", "finding/address"]).join(", "))
            .collect()
    }
}

fn is_valid_for_slack(body: &str) -> bool {
    let message: Value = serde_json::from_str(body).unwrap();
    let fits = |block: &Value| {
        let length = block["text"]["text"].as_str().map_or(0, |text| text.chars().count());
        match block["type"].as_str() {
            Some("header") => (1..=150).contains(&length),
            Some("section") => (1..=3000).contains(&length),
            other => other == Some("context"),
        }
    };
    let blocks = items(&message["blocks"]);
    message["text"].is_string() && blocks.len() <= 50 && blocks.iter().all(fits) && body.len() < 13_000
}
