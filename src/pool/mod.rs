//! Work queues on NATS JetStream. Each pool has a stream of jobs and a stream of reports, under subjects of its own,
//! so that NATS permissions can keep pools apart. Nothing here is the truth: a lost message is sent again, and a
//! report that nobody waits for is dropped.

mod dispatcher;
mod queue;
mod settings;
mod wire;
mod worker;

use std::time::Duration;

use anchorwatch_core::model::workspace::Secret;
use anyhow::{Context, Result};
use async_nats::{Client, ConnectOptions, Event};
use secrecy::ExposeSecret;

pub use self::dispatcher::Dispatcher;
pub use self::queue::{Lease, PoolQueue};
pub use self::settings::{Queue, QueueLogin};
pub use self::worker::serve_pool;

const CONSUMER: &str = "main";
const PAUSE_AFTER_TROUBLE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Flow {
    Jobs,
    Reports,
    /// Not stored.
    Progress,
}

impl Flow {
    fn stream(self, pool: &str) -> String {
        format!("anchorwatch_{self}_{pool}")
    }

    /// A ticket is random, and stands for one order.
    fn subject(self, pool: &str, ticket: &str) -> String {
        format!("anchorwatch.{self}.{pool}.{ticket}")
    }
}

fn ticket_of(subject: &str) -> &str {
    subject.rsplit('.').next().unwrap_or_default()
}

fn options_from_credentials(text: &Secret) -> Result<ConnectOptions> {
    ConnectOptions::with_credentials(text.expose_secret())
        .ok()
        .context("`credentials` is not the text of a .creds file")
}

pub fn check_credentials(text: &Secret) -> Result<()> {
    options_from_credentials(text).map(drop)
}

/// Returns at once, and keeps trying for as long as NATS is away.
async fn connect(queue: &Queue, inbox: &str) -> Result<Client> {
    let mut options = match &queue.login {
        QueueLogin::None => ConnectOptions::new(),
        QueueLogin::Password { user, password } => {
            ConnectOptions::with_user_and_password(user.clone(), password.expose_secret().into())
        }
        QueueLogin::Credentials(text) => options_from_credentials(text)?,
    };
    if let Some(file) = &queue.ca_file {
        options = options.add_root_certificates(file.clone()).require_tls(true);
    }
    if let Some((certificate, key)) = &queue.client_certificate {
        options = options.add_client_certificate(certificate.clone(), key.clone());
    }
    let log = |event: Event| async move {
        match event {
            Event::Connected => tracing::info!("connected to NATS"),
            Event::Closed | Event::Draining => {}
            trouble => tracing::warn!("NATS: {trouble}"),
        }
    };
    let options = options.name("anchorwatch").custom_inbox_prefix(inbox).retry_on_initial_connect().event_callback(log);
    options.connect(&queue.urls).await.context("cannot use the [queue]")
}

/// Whether NATS lets us in, and has JetStream.
pub async fn probe(queue: &Queue, pool: Option<&str>) -> Result<()> {
    let client = connect(queue, &pool.map_or("_INBOX".into(), queue::inbox)).await?;
    let flushed = tokio::time::timeout(Duration::from_secs(5), client.flush()).await;
    flushed.context("NATS does not let us in. See `nats_url`, the login and `ca_file`")??;
    anyhow::ensure!(client.server_info().jetstream, "NATS has no JetStream. Start it with config/nats-server.conf");
    Ok(())
}
