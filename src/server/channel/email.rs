//! Mail, over SMTP.

use std::time::Duration;

use anchorwatch_core::model::alert::Thread;
use anchorwatch_core::render;
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::{self, AsyncSmtpTransportBuilder};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::ExposeSecret;
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::Url;

use super::settings::required;
use super::{FromSettings, Outgoing, Receiver, ReceiverSettings, SendFailure, SendFailureKind};
use crate::server::access::is_loopback_host;

const SEND_TIMEOUT: Duration = Duration::from_secs(60);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const WRONG_URL: &str = "the url is not a mail server's. \
    Write it as in \"smtps://user:password@host\" or \"smtp://host:587?tls=required\"";

pub struct Email {
    from: Mailbox,
    to: Vec<Mailbox>,
}

impl FromSettings for Email {
    const KEYS: &[&str] = &["from", "to", "digest"];
    const HAS_HTTP_URL: bool = false;

    fn from_settings(settings: ReceiverSettings) -> Result<Self> {
        let from = required(settings.from, "from")?;
        let to = required(settings.to, "to")?;
        ensure!(!to.is_empty(), "`to` names nobody. Write it as in [\"ops@example.com\"]");
        transport(settings.url.expose_secret())?;

        let to = to.iter().map(|address| mailbox(address)).collect::<Result<_>>()?;
        Ok(Self { from: mailbox(&from)?, to })
    }
}

#[async_trait]
impl Receiver for Email {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure> {
        let unprepared = |error: anyhow::Error| SendFailure::temporary(error.to_string());
        let server = transport(outgoing.url).map_err(unprepared)?.build::<Tokio1Executor>();
        let mail = self.compose(outgoing).map_err(unprepared)?;

        match timeout(SEND_TIMEOUT, server.send(mail)).await {
            Ok(Ok(_)) => Ok(None),
            Ok(Err(error)) => Err(failure_of(&error)),
            Err(_) => Err(SendFailure::temporary("the mail server did not answer")),
        }
    }

    fn is_read_by_people(&self) -> bool {
        true
    }

    async fn probe(&self, url: &Url) -> Result<()> {
        let usual_port = match url.scheme() {
            "smtps" => 465,
            _ if url.query().is_some_and(|query| query.contains("tls")) => 587,
            _ => 25,
        };
        // A URL puts an IPv6 address in brackets.
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let port = url.port().unwrap_or(usual_port);
        timeout(PROBE_TIMEOUT, TcpStream::connect((host, port))).await??;
        Ok(())
    }
}

impl Email {
    fn compose(&self, outgoing: &Outgoing<'_>) -> Result<Message> {
        let (subject, body) = render::email::render(&outgoing.card());
        let message_id = format!("<{}@{}>", outgoing.message_id, self.from.email.domain());
        let mut mail = Message::builder().message_id(Some(message_id)).from(self.from.clone()).subject(subject);
        for recipient in &self.to {
            mail = mail.to(recipient.clone());
        }
        Ok(mail.header(ContentType::TEXT_PLAIN).body(body)?)
    }
}

/// A login is never sent in the clear, except to this machine. The libraries' errors could quote it, and are dropped.
fn transport(url: &str) -> Result<AsyncSmtpTransportBuilder> {
    let parsed = Url::parse(url).ok().context(WRONG_URL)?;
    let is_private = parsed.scheme() == "smtps"
        || parsed.query_pairs().any(|(name, value)| name == "tls" && value == "required")
        || parsed.host_str().is_some_and(is_loopback_host);
    ensure!(
        is_private || parsed.password().is_none(),
        "the password would be sent in the clear. Use smtps://, or add ?tls=required"
    );
    AsyncSmtpTransport::<Tokio1Executor>::from_url(url).ok().context(WRONG_URL)
}

fn mailbox(text: &str) -> Result<Mailbox> {
    text.parse().ok().with_context(|| format!("{text:?} is not a mail address"))
}

/// Of the server's answer only the status is kept, since its words could quote the login.
fn failure_of(error: &smtp::Error) -> SendFailure {
    let Some(status) = error.status() else { return SendFailure::temporary(error.to_string()) };
    let kind = match u16::from(status) {
        552 => SendFailureKind::TooLarge,
        // These are about the login, so the same message goes through once that is mended.
        530..540 => SendFailureKind::Temporary,
        500.. => SendFailureKind::Refused,
        _ => SendFailureKind::Temporary,
    };
    SendFailure::new(kind, format!("the mail server answered {status}"))
}
