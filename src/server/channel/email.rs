//! Mail, over SMTP.

use anyhow::{Context, Result, ensure};
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::AsyncSmtpTransportBuilder;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};

use super::{Failure, FailureKind, TIMEOUT};

/// A login is never sent in the clear, except to this machine.
fn server(url: &str) -> Result<AsyncSmtpTransportBuilder> {
    let wrong = "the url is not a mail server's. Write it as in \"smtps://user:password@host\" or \"smtp://host:587?tls=required\"";
    let parsed = url::Url::parse(url).ok().context(wrong)?;
    let is_private = parsed.scheme() == "smtps"
        || parsed.query_pairs().any(|(name, value)| name == "tls" && value == "required")
        || parsed.host_str().is_some_and(crate::server::access::is_loopback_host);
    ensure!(
        is_private || parsed.password().is_none(),
        "the password would be sent in the clear. Use smtps://, or add ?tls=required"
    );
    AsyncSmtpTransport::<Tokio1Executor>::from_url(url).ok().context(wrong)
}

fn mailbox(text: &str) -> Result<Mailbox> {
    text.parse().ok().with_context(|| format!("{text:?} is not a mail address"))
}

pub fn check_settings(url: &str, from: &str, to: &[String]) -> Result<()> {
    ensure!(!to.is_empty(), "`to` names nobody. Write it as in [\"ops@example.com\"]");
    server(url)?;
    to.iter().map(String::as_str).chain([from]).try_for_each(|address| mailbox(address).map(drop))
}

pub async fn send(
    url: &str,
    (from, to): (&str, &[String]),
    id: &str,
    (subject, body): (String, String),
) -> Result<(), Failure> {
    let prepare = || {
        let from = mailbox(from)?;
        let mail =
            Message::builder().message_id(Some(format!("<{id}@{}>", from.email.domain()))).from(from).subject(subject);
        let mail = to.iter().try_fold(mail, |mail, address| mailbox(address).map(|address| mail.to(address)))?;
        anyhow::Ok((server(url)?.build::<Tokio1Executor>(), mail.header(ContentType::TEXT_PLAIN).body(body)?))
    };
    let (server, mail) = prepare().map_err(|error| Failure::passing(error.to_string()))?;
    let sent = tokio::time::timeout(4 * TIMEOUT, server.send(mail))
        .await
        .map_err(|_| Failure::passing("the mail server did not answer"))?;
    sent.map(drop).map_err(|error| match error.status() {
        // 53x is about the login, which passes once it is mended. The server's own words could quote it.
        Some(code) => Failure {
            kind: match u16::from(code) {
                552 => FailureKind::TooLarge,
                500..530 | 540.. => FailureKind::Refused,
                _ => FailureKind::Passing,
            },
            ..Failure::passing(format!("the mail server answered {code}"))
        },
        None => Failure::passing(error.to_string()),
    })
}
