//! What sending has in common for all channels: the HTTP client, and shortening a message that is too large.

use std::time::Duration;

use anchorwatch_core::model::alert::{Board, Message, Thread};
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::render::Length;
use anchorwatch_core::render::card::{self, Card};
use anchorwatch_runner::host;
use anyhow::{Context, Result};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use secrecy::ExposeSecret;

use super::http::{self, RefusedBy};
use super::{Channel, SendFailure};

const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Sender {
    client: Client,
    /// Where the links in messages lead.
    pub(super) public_url: String,
    /// Tells this installation's incidents from those of another that pages the same service.
    pub(super) installation: String,
}

/// One attempt at one message.
pub struct Outgoing<'a> {
    pub sender: &'a Sender,
    /// The channel's URL, which no error may quote.
    pub url: &'a str,
    /// It is the same in every attempt, so that the receiver can drop a duplicate.
    pub message_id: &'a str,
    pub message: &'a Message,
    /// Only a receiver that needs a board gets one, and only with a message about one workspace.
    pub board: Option<&'a Board>,
    pub length: Length,
}

impl Outgoing<'_> {
    /// The message as people read it, cut to this attempt's length.
    pub fn card(&self) -> Card {
        card::of_message(self.message, &self.sender.public_url).cut_to(self.length)
    }
}

impl Sender {
    pub fn new(public_url: String, installation: String) -> Result<Self> {
        let client = host::http_client(TIMEOUT).context("cannot set up HTTPS. Install the system's CA certificates")?;
        Ok(Self { client, public_url, installation })
    }

    /// Returns the thread that the board's workspace has from now on. A message that is too large goes again, shorter.
    pub async fn send(
        &self,
        channel: &Channel,
        message_id: &str,
        message: &Message,
        board: Option<&Board>,
    ) -> Result<Option<Thread>, SendFailure> {
        let url = channel.url.expose_secret();
        let mut outgoing = Outgoing { sender: self, url, message_id, message, board, length: Length::Full };
        loop {
            let sent = channel.receiver.send(&outgoing).await;
            let is_too_large = sent.as_ref().is_err_and(SendFailure::is_too_large);
            match outgoing.length.shorter() {
                Some(shorter) if is_too_large => outgoing.length = shorter,
                _ => return sent,
            }
            tokio::time::sleep(channel.receiver.pause_between_messages()).await;
        }
    }

    /// Tells the channel again of all that is open on these boards.
    pub async fn repeat(&self, channel: &Channel, boards: &[Board]) -> Result<(), SendFailure> {
        channel.receiver.repeat(self, channel.url.expose_secret(), boards).await
    }

    /// Calls a dead man's switch.
    pub async fn beat(&self, url: &Secret) -> Result<(), SendFailure> {
        http::send(self.client.get(url.expose_secret()), RefusedBy::AnyLastingError).await?;
        Ok(())
    }

    pub(super) fn post_json(&self, url: &str, body: String) -> RequestBuilder {
        self.client.post(url).header(CONTENT_TYPE, "application/json").body(body)
    }
}
