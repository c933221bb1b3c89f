//! Sends one message to one channel, and says whether a failure is worth another attempt. No error holds the URL.

mod slack;
mod webhook;

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response, redirect};
use secrecy::ExposeSecret;

use crate::model::{Channel, ChannelKind, News};

const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Sender(Client);

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub is_permanent: bool,
    pub retry_after: Option<Duration>,
}

impl Sender {
    pub fn new() -> Result<Self> {
        // A redirect would turn the POST into a GET, or hand the message to a host that nobody configured.
        let client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none());
        Ok(Self(client.user_agent(concat!("anchorwatch/", env!("CARGO_PKG_VERSION"))).build()?))
    }

    pub async fn send(&self, channel: &Channel, message_id: &str, news: &News) -> Result<(), Failure> {
        let request = self.0.post(channel.url.expose_secret()).header(CONTENT_TYPE, "application/json");
        match channel.kind {
            ChannelKind::Slack => slack::send(request, news).await,
            ChannelKind::Webhook => webhook::send(request, channel, message_id, news).await,
        }
    }
}

/// The least time between two messages.
pub fn pause_after(kind: ChannelKind) -> Duration {
    match kind {
        ChannelKind::Slack => slack::PAUSE,
        ChannelKind::Webhook => Duration::ZERO,
    }
}

async fn answer(request: RequestBuilder) -> Result<Response, Failure> {
    request.send().await.map_err(|error| Failure {
        message: format!("{:#}", anyhow::Error::from(error.without_url())),
        is_permanent: false,
        retry_after: None,
    })
}

impl Failure {
    fn of(response: &Response, is_permanent: bool) -> Self {
        let wait = |text: &str| {
            let until =
                || Timestamp::now().duration_until(DateTimeParser::new().parse_timestamp(text).ok()?).try_into().ok();
            text.trim().parse().ok().map(Duration::from_secs).or_else(until)
        };
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| wait(value.to_str().ok()?));
        Self { message: format!("the answer was {}", response.status()), is_permanent, retry_after }
    }
}
