//! Connects to NATS.

use std::time::Duration;

use anchorwatch_core::model::workspace::Secret;
use anyhow::{Context, Result, ensure};
use async_nats::{Client, ConnectOptions, Event};
use secrecy::ExposeSecret;

use super::subjects::{SERVER_INBOX, pool_inbox};
use super::{NatsLogin, NatsSettings};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns at once. The client keeps trying for as long as NATS is away.
pub async fn connect(settings: &NatsSettings, inbox: &str) -> Result<Client> {
    let mut options = match &settings.login {
        NatsLogin::None => ConnectOptions::new(),
        NatsLogin::Password { user, password } => {
            ConnectOptions::with_user_and_password(user.clone(), password.expose_secret().into())
        }
        NatsLogin::Credentials(text) => options_from_credentials(text)?,
    };
    if let Some(file) = &settings.ca_file {
        options = options.add_root_certificates(file.clone()).require_tls(true);
    }
    if let Some(certificate) = &settings.client_certificate {
        options = options.add_client_certificate(certificate.cert_file.clone(), certificate.key_file.clone());
    }
    options
        .name("anchorwatch")
        .custom_inbox_prefix(inbox)
        .retry_on_initial_connect()
        .event_callback(log_event)
        .connect(&settings.urls)
        .await
        .context("cannot use the [queue]")
}

/// Tests whether NATS has JetStream, and lets in a worker of this pool or, without one, the server.
pub async fn probe(settings: &NatsSettings, pool: Option<&str>) -> Result<()> {
    let inbox = pool.map_or(SERVER_INBOX.into(), pool_inbox);
    let client = connect(settings, &inbox).await?;
    let flushed = tokio::time::timeout(PROBE_TIMEOUT, client.flush()).await;
    flushed.context("NATS does not let us in. See `nats_url`, the login and `ca_file`")??;
    ensure!(client.server_info().jetstream, "NATS has no JetStream. Start it with config/nats-server.conf");
    Ok(())
}

pub fn check_credentials(text: &Secret) -> Result<()> {
    options_from_credentials(text)?;
    Ok(())
}

/// The library's error could quote the secret, and is dropped.
fn options_from_credentials(text: &Secret) -> Result<ConnectOptions> {
    ConnectOptions::with_credentials(text.expose_secret())
        .ok()
        .context("`credentials` is not the text of a .creds file")
}

async fn log_event(event: Event) {
    match event {
        Event::Connected => tracing::info!("connected to NATS"),
        Event::Closed | Event::Draining => {}
        trouble => tracing::warn!("NATS: {trouble}"),
    }
}
