//! Slack by bot token: one message for each workspace, kept up to date, with the news in its thread.

use std::time::Duration;

use anchorwatch_core::model::alert::{Board, Message, Notice, Thread};
use anchorwatch_core::model::finding::Severity;
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::render::card::{self, Card};
use anchorwatch_core::render::{Length, slack};
use secrecy::ExposeSecret;
use serde_json::Value as Json;

use super::{Failure, FailureKind, Sender, http};

/// Slack takes one message a second.
pub const PAUSE: Duration = Duration::from_secs(1);
/// The rest, such as `not_in_channel` or `invalid_auth`, pass once somebody mends the app.
const REFUSALS: [&str; 4] = ["invalid_arguments", "is_archived", "is_inactive", "channel_not_found"];
/// The configuration may name another channel by now, so even then a new message is worth a try.
const CANNOT_EDIT: [&str; 6] = [
    "message_not_found",
    "edit_window_closed",
    "cant_update_message",
    "is_inactive",
    "is_archived",
    "channel_not_found",
];

pub struct Bot<'a> {
    pub sender: &'a Sender,
    pub url: &'a str,
    pub token: &'a Secret,
    pub channel: &'a str,
}

impl Bot<'_> {
    pub async fn send(
        &self,
        message: &Message,
        board: Option<&Board>,
        length: Length,
    ) -> Result<Option<Thread>, Failure> {
        let site = &self.sender.site;
        let news = card::of_message(message, site).cut_to(length);
        let (Message::Findings(findings), Some(board)) = (message, board) else {
            self.post(&news, None, false).await?;
            return Ok(board.and_then(|board| board.thread.clone()));
        };
        let (state, is_open) = (card::of_board(board, site).cut_to(length), !board.findings.is_empty());
        if let Some(thread) = &board.thread {
            let mut edit = slack::render(&state);
            (edit["channel"], edit["ts"]) = (thread.channel.as_str().into(), thread.ts.as_str().into());
            match self.call("chat.update", &edit).await {
                Err(failure) if CANNOT_EDIT.iter().any(|code| failure.message.contains(code)) => {}
                edited => {
                    edited?;
                    // Nobody sees a reply in an old thread.
                    let is_loud = findings.events.iter().any(|event| {
                        event.call.event <= Notice::Reminder && event.finding.finding.severity >= Severity::High
                    });
                    self.post(&news, Some(thread), is_loud).await?;
                    return Ok(is_open.then(|| thread.clone()));
                }
            }
        }
        let is_all = board.findings.len() == findings.events.len();
        Ok(self.post(if is_open && !is_all { &state } else { &news }, None, false).await?.filter(|_| is_open))
    }

    async fn post(&self, card: &Card, thread: Option<&Thread>, is_loud: bool) -> Result<Option<Thread>, Failure> {
        let mut body = slack::render(card);
        body["channel"] = thread.map_or(self.channel, |thread| &thread.channel).into();
        if let Some(thread) = thread {
            (body["thread_ts"], body["reply_broadcast"]) = (thread.ts.as_str().into(), is_loud.into());
        }
        Ok(serde_json::from_value(self.call("chat.postMessage", &body).await?).ok())
    }

    /// Most errors come inside a 200.
    async fn call(&self, method: &str, body: &Json) -> Result<Json, Failure> {
        let request = self.sender.post(&format!("{}/{method}", self.url.trim_end_matches('/')), body.to_string());
        let response = http::send(request.bearer_auth(self.token.expose_secret()), http::ALL_BUT_PASSING).await?;
        let answer: Json =
            serde_json::from_slice(&response.bytes().await.map_err(http::unreachable)?).unwrap_or_default();
        if answer["ok"] == true {
            return Ok(answer);
        }
        let code = answer["error"].as_str().and_then(http::as_code).unwrap_or("an answer that is not Slack's");
        let kind = match code {
            code if http::TOO_LARGE.contains(&code) => FailureKind::TooLarge,
            code if REFUSALS.contains(&code) => FailureKind::Refused,
            _ => FailureKind::Passing,
        };
        Err(Failure { kind, ..Failure::passing(format!("{method} failed ({code})")) })
    }
}
