//! Prometheus Alertmanager. It keeps alerts in memory only, and so has to be told again of those that are open.

use anchorwatch_core::model::alert::{Board, Thread};
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::render;
use anyhow::Result;
use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::Value as Json;

use super::http::{self, RefusedBy};
use super::{FromSettings, Outgoing, Receiver, ReceiverSettings, SendFailure, Sender};

const ALERTS_PATH: &str = "/api/v2/alerts";
const ALERTS_PER_REQUEST: usize = 500;

pub struct Alertmanager {
    token: Option<Secret>,
}

impl FromSettings for Alertmanager {
    const KEYS: &[&str] = &["token"];

    fn from_settings(settings: ReceiverSettings) -> Result<Self> {
        Ok(Self { token: settings.token })
    }
}

#[async_trait]
impl Receiver for Alertmanager {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure> {
        let sender = outgoing.sender;
        let alerts = render::alertmanager::of_message(outgoing.message, &sender.public_url, Timestamp::now());
        self.post_alerts(sender, outgoing.url, &alerts).await?;
        Ok(None)
    }

    fn is_read_by_people(&self) -> bool {
        false
    }

    fn keeps_alerts_open(&self) -> bool {
        true
    }

    fn must_be_told_again(&self) -> bool {
        true
    }

    async fn repeat(&self, sender: &Sender, url: &str, boards: &[Board]) -> Result<(), SendFailure> {
        let mut alerts = Vec::new();
        for board in boards {
            alerts.extend(render::alertmanager::of_board(board, &sender.public_url, Timestamp::now()));
        }
        self.post_alerts(sender, url, &alerts).await
    }
}

impl Alertmanager {
    /// Posts the alerts in order and in batches. A batch that is too large is halved.
    async fn post_alerts(&self, sender: &Sender, url: &str, alerts: &[Json]) -> Result<(), SendFailure> {
        // The configured URL may or may not end in the API's path.
        let server = url.trim_end_matches('/').trim_end_matches(ALERTS_PATH);
        let url = format!("{server}{ALERTS_PATH}");

        let mut stack: Vec<&[Json]> = alerts.chunks(ALERTS_PER_REQUEST).rev().collect();
        while let Some(batch) = stack.pop() {
            let mut request = sender.post_json(&url, Json::from(batch).to_string());
            if let Some(token) = &self.token {
                request = request.bearer_auth(token.expose_secret());
            }
            match http::send(request, RefusedBy::ErrorAboutTheMessage).await {
                Ok(_) => {}
                Err(failure) if failure.is_too_large() && batch.len() > 1 => {
                    let (first, second) = batch.split_at(batch.len() / 2);
                    stack.extend([second, first]);
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }
}
