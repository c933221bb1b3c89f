//! Push webhooks from GitHub and GitLab. They are open to all, so nothing is believed before the signature is.

use std::collections::{BTreeMap, HashMap};

use anchorwatch_core::model::text::{hex, sha256};
use anchorwatch_core::model::workspace::{Push, Repository, Secret};
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use ring::hmac;
use secrecy::ExposeSecret;
use serde::Deserialize;
use tokio::sync::mpsc;

use super::App;
use super::problem::Problem;

pub const MAX_BODY_BYTES: usize = 25 << 20;
const MAX_WAITING: usize = 100;

#[derive(Default)]
pub struct Hooks(HashMap<String, (Secret, mpsc::Sender<Push>)>);

#[derive(Deserialize)]
struct GithubForm {
    payload: String,
}

impl Hooks {
    /// Also returns where each repository's pushes come out.
    pub fn new(
        repositories: &[Repository],
        mut secrets: BTreeMap<String, Secret>,
    ) -> (Self, Vec<mpsc::Receiver<Push>>) {
        let mut hooks = Self::default();
        let mut receivers = Vec::new();
        for repository in repositories {
            let (sender, receiver) = mpsc::channel(MAX_WAITING);
            if let Some(secret) = secrets.remove(&repository.name) {
                hooks.0.insert(repository.name.clone(), (secret, sender));
            }
            receivers.push(receiver);
        }
        (hooks, receivers)
    }
}

pub async fn receive(
    State(app): State<App>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<StatusCode, Problem> {
    let hook = app.hooks.0.get(&name).filter(|(secret, _)| is_signed(secret.expose_secret(), &headers, &body));
    let Some((_, pushes)) = hook else {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "No repository of that name has the `webhook_secret` that this was signed with.",
        ));
    };
    // GitHub sends a form unless it is told otherwise.
    let json = match serde_urlencoded::from_bytes::<GithubForm>(&body) {
        Ok(form) if body.starts_with(b"payload=") => form.payload.into(),
        _ => body,
    };
    let Ok(push) = serde_json::from_slice::<Push>(&json) else { return Ok(StatusCode::NO_CONTENT) };
    match pushes.try_send(push) {
        Ok(()) => Ok(StatusCode::ACCEPTED),
        Err(_) => Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "Too many pushes are waiting.")),
    }
}

/// Hashes are compared, so the time that it takes tells nothing.
fn is_signed(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let holds = |name: &str, wanted: &str| {
        headers.get(name).and_then(|it| it.to_str().ok()).is_some_and(|given| sha256(given) == sha256(wanted))
    };
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body);
    holds("x-hub-signature-256", &format!("sha256={}", hex(signature))) || holds("x-gitlab-token", secret)
}
