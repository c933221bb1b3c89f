//! Events that are posted to the service. The route is open to all, so nothing is believed before the signature is.

use std::collections::BTreeMap;

use anchorwatch_core::events::{self, Malformed};
use anchorwatch_core::model::event::Polled;
use anchorwatch_core::model::text::sha256;
use anchorwatch_core::model::workspace::Secret;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use standardwebhooks::Webhook;

use super::App;
use super::problem::Problem;
use crate::server::events::Intake;

pub struct PostedEvents {
    /// By the source's name.
    pub secrets: BTreeMap<String, Secret>,
    pub intake: Intake,
}

pub async fn receive(
    State(app): State<App>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<StatusCode, Problem> {
    let posted = &app.posted_events;
    if !posted.secrets.get(&name).is_some_and(|secret| is_signed(secret.expose_secret(), &headers, &body)) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "No event source of that name has the `secret` that this was signed with.",
        ));
    }
    let json = serde_json::from_slice(&body).unwrap_or_default();
    let events = events::read_posted(&json, Timestamp::now()).map_err(|Malformed| {
        let detail = "Send JSON with a `workspace` or `objects`, a Kubernetes `EventList`, or EventBridge's envelope.";
        Problem::new(StatusCode::BAD_REQUEST, detail)
    })?;
    for event in &events {
        app.ensure_known(event.workspace.as_deref()).await?;
    }
    posted.intake.take_in(&name, &Polled { events, ..Polled::default() }).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Kubernetes cannot sign, and sends the secret as a token. Hashes are compared, so the time that it takes tells nothing.
pub(super) fn is_signed(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    token.is_some_and(|token| sha256(token) == sha256(secret))
        || Webhook::new(secret).is_ok_and(|it| it.verify(body, headers).is_ok())
}
