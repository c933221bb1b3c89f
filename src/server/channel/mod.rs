//! Sends one message to one channel, and says whether a failure is worth another attempt. No error holds a URL or
//! a token.

mod email;
mod http;
mod reach;
mod settings;
mod slack;

use std::time::Duration;

use anchorwatch_core::model::alert::{Board, Message, Thread};
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::render::{self, Length, card};
use anchorwatch_runner::host;
use anyhow::{Context, Result};
use jiff::Timestamp;
use reqwest::Client;
use secrecy::ExposeSecret;
use serde_json::Value as Json;
use standardwebhooks::Webhook;

pub use self::email::check_settings;
use self::http::{ALL_BUT_PASSING, ONLY_THE_MESSAGE};
pub use self::reach::reach;
pub use self::settings::{Channel, Receiver};

const TIMEOUT: Duration = Duration::from_secs(15);
const ALERTS_PER_REQUEST: usize = 500;

#[derive(Clone)]
pub struct Sender {
    client: Client,
    /// Where links lead.
    site: String,
    installation: String,
}

#[derive(Debug, Default)]
pub struct Failure {
    pub message: String,
    pub kind: FailureKind,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FailureKind {
    /// The same message may get through later.
    #[default]
    Passing,
    Refused,
    TooLarge,
}

impl Sender {
    pub fn new(site: String, installation: String) -> Result<Self> {
        let client = host::http_client(TIMEOUT).context("cannot set up HTTPS. Install the system's CA certificates")?;
        Ok(Self { client, site, installation })
    }

    /// `board` is for a Slack bot, and the answer is the thread that its workspace has from now on. A message that is
    /// too large goes again at once, shorter.
    pub async fn send(
        &self,
        channel: &Channel,
        id: &str,
        message: &Message,
        board: Option<&Board>,
    ) -> Result<Option<Thread>, Failure> {
        let mut length = Length::Full;
        loop {
            match (self.send_at(length, channel, id, message, board).await, length.shorter()) {
                (Err(failure), Some(shorter)) if failure.kind == FailureKind::TooLarge => length = shorter,
                (sent, _) => return sent,
            }
            tokio::time::sleep(pause_after(&channel.receiver)).await;
        }
    }

    async fn send_at(
        &self,
        length: Length,
        channel: &Channel,
        id: &str,
        message: &Message,
        board: Option<&Board>,
    ) -> Result<Option<Thread>, Failure> {
        let url = channel.url.expose_secret();
        let card = || card::of_message(message, &self.site).cut_to(length);
        let post = |body: &Json| self.post(url, body.to_string());
        match &channel.receiver {
            Receiver::SlackBot { token, channel } => {
                return slack::Bot { sender: self, url, token, channel }.send(message, board, length).await;
            }
            Receiver::Slack => drop(http::send(post(&render::slack::render(&card())), ALL_BUT_PASSING).await?),
            Receiver::Teams => drop(http::send(post(&render::teams::render(&card())), ALL_BUT_PASSING).await?),
            Receiver::PagerDuty { routing_key } => {
                if let Some(mut event) = render::pagerduty::render(message, &card(), &self.installation) {
                    event["routing_key"] = routing_key.expose_secret().into();
                    http::send(post(&event), ONLY_THE_MESSAGE).await?;
                }
            }
            Receiver::Alertmanager { .. } => {
                self.alert(channel, &render::alertmanager::of_message(message, &self.site, Timestamp::now())).await?
            }
            Receiver::Email { from, to } => email::send(url, (from, to), id, render::email::render(&card())).await?,
            Receiver::Webhook { secret } => {
                let body = render::webhook::render(message, &self.site, length);
                self.webhook_in_parts(url, secret.as_ref(), id, body, length == Length::Shortest).await?
            }
        }
        Ok(None)
    }

    /// Alertmanager keeps alerts in memory only, and has to be told again.
    pub async fn repeat(&self, channel: &Channel, boards: &[Board]) -> Result<(), Failure> {
        let alerts =
            boards.iter().flat_map(|board| render::alertmanager::of_board(board, &self.site, Timestamp::now()));
        self.alert(channel, &alerts.collect::<Vec<_>>()).await
    }

    pub async fn beat(&self, url: &Secret) -> Result<(), Failure> {
        http::send(self.client.get(url.expose_secret()), ALL_BUT_PASSING).await.map(drop)
    }

    async fn alert(&self, channel: &Channel, alerts: &[Json]) -> Result<(), Failure> {
        let url = format!(
            "{}/api/v2/alerts",
            channel.url.expose_secret().trim_end_matches('/').trim_end_matches("/api/v2/alerts")
        );
        let mut waiting: Vec<&[Json]> = alerts.chunks(ALERTS_PER_REQUEST).rev().collect();
        while let Some(some) = waiting.pop() {
            let mut request = self.post(&url, Json::from(some).to_string());
            if let Receiver::Alertmanager { token: Some(token) } = &channel.receiver {
                request = request.bearer_auth(token.expose_secret());
            }
            match http::send(request, ONLY_THE_MESSAGE).await {
                Err(failure) if failure.kind == FailureKind::TooLarge && some.len() > 1 => {
                    let (first, second) = some.split_at(some.len() / 2);
                    waiting.extend([second, first]);
                }
                sent => drop(sent?),
            }
        }
        Ok(())
    }

    /// A program needs every event, so one message becomes several rather than lose any.
    async fn webhook_in_parts(
        &self,
        url: &str,
        secret: Option<&Secret>,
        id: &str,
        body: Json,
        may_split: bool,
    ) -> Result<(), Failure> {
        let mut waiting = vec![(id.to_owned(), body)];
        while let Some((id, body)) = waiting.pop() {
            let Err(failure) = self.webhook(url, secret, &id, body.to_string()).await else { continue };
            match render::webhook::halves(&body) {
                Some([first, second]) if may_split && failure.kind == FailureKind::TooLarge => {
                    waiting.extend([(format!("{id}_2"), second), (format!("{id}_1"), first)]);
                }
                _ => return Err(failure),
            }
        }
        Ok(())
    }

    /// Signed as Standard Webhooks describes, afresh for each attempt.
    async fn webhook(&self, url: &str, secret: Option<&Secret>, id: &str, body: String) -> Result<(), Failure> {
        let now = Timestamp::now().as_second();
        let sign = |secret: &Secret| Webhook::new(secret.expose_secret())?.sign(id, now, body.as_bytes());
        let signature = secret.map(sign).transpose().map_err(|_| Failure::passing("the secret cannot sign it"))?;
        let request = self.post(url, body).header("webhook-id", id).header("webhook-timestamp", now);
        let request =
            signature.into_iter().fold(request, |request, signature| request.header("webhook-signature", signature));
        http::send(request, ONLY_THE_MESSAGE).await.map(drop)
    }

    fn post(&self, url: &str, body: String) -> reqwest::RequestBuilder {
        self.client.post(url).header(reqwest::header::CONTENT_TYPE, "application/json").body(body)
    }
}

/// The least time between two messages, from each service's rate limit.
pub fn pause_after(receiver: &Receiver) -> Duration {
    match receiver {
        Receiver::Slack | Receiver::SlackBot { .. } => slack::PAUSE,
        Receiver::Teams | Receiver::PagerDuty { .. } => Duration::from_millis(500),
        Receiver::Alertmanager { .. } | Receiver::Email { .. } | Receiver::Webhook { .. } => Duration::ZERO,
    }
}

impl Failure {
    fn passing(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}
