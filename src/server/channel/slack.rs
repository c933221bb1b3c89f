//! Slack. An incoming webhook gets each message as it comes. A bot keeps one message for each workspace up to date,
//! and posts the news in its thread.

use std::time::Duration;

use anchorwatch_core::model::alert::{Board, Message, News, Notice, Thread};
use anchorwatch_core::model::finding::Severity;
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::render;
use anchorwatch_core::render::card::{self, Card};
use anyhow::Result;
use async_trait::async_trait;
use secrecy::ExposeSecret;
use serde_json::Value as Json;

use super::http::{self, RefusedBy};
use super::settings::required;
use super::{FromSettings, Outgoing, Receiver, ReceiverSettings, SendFailure, SendFailureKind};

/// Other codes, such as `not_in_channel` or `invalid_auth`, end once somebody mends the app.
const REFUSAL_CODES: [&str; 4] = ["invalid_arguments", "is_archived", "is_inactive", "channel_not_found"];
/// After these a new message is worth a try. That holds even if the old message's channel is gone, since the
/// configuration may name another by now.
const CANNOT_EDIT_CODES: [&str; 7] = [
    "message_not_found",
    "edit_window_closed",
    "cant_update_message",
    "is_inactive",
    "is_archived",
    "channel_is_archived",
    "channel_not_found",
];

pub enum Slack {
    IncomingWebhook,
    Bot(Bot),
}

pub struct Bot {
    token: Secret,
    channel: String,
}

impl FromSettings for Slack {
    const KEYS: &[&str] = &["token", "channel", "digest"];

    fn default_url(given_keys: &[&str]) -> Option<&'static str> {
        if given_keys.contains(&"token") { Some("https://slack.com/api") } else { None }
    }

    fn from_settings(settings: ReceiverSettings) -> Result<Self> {
        if settings.token.is_none() && settings.channel.is_none() {
            return Ok(Self::IncomingWebhook);
        }
        let token = required(settings.token, "token")?;
        let channel = required(settings.channel, "channel")?;
        Ok(Self::Bot(Bot { token, channel }))
    }
}

#[async_trait]
impl Receiver for Slack {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure> {
        match self {
            Self::Bot(bot) => bot.send(outgoing).await,
            Self::IncomingWebhook => {
                let body = render::slack::render(&outgoing.card());
                let request = outgoing.sender.post_json(outgoing.url, body.to_string());
                http::send(request, RefusedBy::AnyLastingError).await?;
                Ok(None)
            }
        }
    }

    fn is_read_by_people(&self) -> bool {
        true
    }

    fn pause_between_messages(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn needs_board(&self) -> bool {
        matches!(self, Self::Bot(_))
    }

    fn wants_attributions(&self) -> bool {
        matches!(self, Self::Bot(_))
    }
}

impl Bot {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure> {
        if let Message::Findings(news) = outgoing.message
            && let Some(board) = outgoing.board
        {
            let thread = self.send_news(outgoing, news, board).await?;
            // A thread ends with the workspace's last finding, and the next drift starts a new one.
            return Ok(if board.findings.is_empty() { None } else { thread });
        }
        self.post(outgoing, &outgoing.card()).await?;
        Ok(outgoing.board.and_then(|board| board.thread.clone()))
    }

    /// Brings the workspace's message up to date and replies to it, or else starts a new thread.
    async fn send_news(
        &self,
        outgoing: &Outgoing<'_>,
        news: &News,
        board: &Board,
    ) -> Result<Option<Thread>, SendFailure> {
        let news_card = outgoing.card();
        let board_card = card::of_board(board, &outgoing.sender.public_url).cut_to(outgoing.length);

        if let Some(thread) = &board.thread {
            match self.edit(outgoing, thread, &board_card).await {
                Ok(()) => {
                    self.reply(outgoing, thread, &news_card, is_urgent(news)).await?;
                    return Ok(Some(thread.clone()));
                }
                Err(failure) if cannot_edit(&failure) => {}
                Err(failure) => return Err(failure),
            }
        }

        let news_says_it_all = board.findings.is_empty() || board.findings.len() == news.events.len();
        self.post(outgoing, if news_says_it_all { &news_card } else { &board_card }).await
    }

    /// Returns the thread that the new message starts.
    async fn post(&self, outgoing: &Outgoing<'_>, card: &Card) -> Result<Option<Thread>, SendFailure> {
        let mut body = render::slack::render(card);
        body["channel"] = self.channel.as_str().into();
        let answer = self.call(outgoing, "chat.postMessage", &body).await?;
        Ok(serde_json::from_value(answer).ok())
    }

    async fn edit(&self, outgoing: &Outgoing<'_>, thread: &Thread, card: &Card) -> Result<(), SendFailure> {
        let mut body = render::slack::render(card);
        body["channel"] = thread.channel.as_str().into();
        body["ts"] = thread.ts.as_str().into();
        self.call(outgoing, "chat.update", &body).await?;
        Ok(())
    }

    /// Nobody sees a reply in an old thread, so an urgent one is shown in the channel too.
    async fn reply(
        &self,
        outgoing: &Outgoing<'_>,
        thread: &Thread,
        card: &Card,
        is_urgent: bool,
    ) -> Result<(), SendFailure> {
        let mut body = render::slack::render(card);
        body["channel"] = thread.channel.as_str().into();
        body["thread_ts"] = thread.ts.as_str().into();
        body["reply_broadcast"] = is_urgent.into();
        self.call(outgoing, "chat.postMessage", &body).await?;
        Ok(())
    }

    /// Calls a method of Slack's Web API, which reports most errors inside a 200.
    async fn call(&self, outgoing: &Outgoing<'_>, method: &str, body: &Json) -> Result<Json, SendFailure> {
        let url = format!("{}/{method}", outgoing.url.trim_end_matches('/'));
        let request = outgoing.sender.post_json(&url, body.to_string()).bearer_auth(self.token.expose_secret());
        let response = http::send(request, RefusedBy::AnyLastingError).await?;
        let bytes = response.bytes().await.map_err(http::connection_failure)?;
        let answer: Json = serde_json::from_slice(&bytes).unwrap_or_default();
        if answer["ok"] == true {
            return Ok(answer);
        }

        let code = answer["error"].as_str().and_then(http::as_code);
        let kind = match code {
            Some(code) if http::TOO_LARGE_CODES.contains(&code) => SendFailureKind::TooLarge,
            Some(code) if REFUSAL_CODES.contains(&code) => SendFailureKind::Refused,
            _ => SendFailureKind::Temporary,
        };
        let message = format!("{method} failed ({})", code.unwrap_or("an answer that is not Slack's"));
        Err(SendFailure { message, kind, code: code.map(str::to_owned), retry_after: None })
    }
}

fn cannot_edit(failure: &SendFailure) -> bool {
    failure.code.as_deref().is_some_and(|code| CANNOT_EDIT_CODES.contains(&code))
}

fn is_urgent(news: &News) -> bool {
    news.events.iter().any(|event| {
        let is_bad_news =
            matches!(event.announcement.event, Notice::New | Notice::Recurring | Notice::Changed | Notice::Reminder);
        is_bad_news && event.finding.finding.severity >= Severity::High
    })
}
