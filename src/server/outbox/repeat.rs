//! Repeats the open alerts to a receiver that would forget them, as Alertmanager does.

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use crate::server::channel::{Channel, Sender};
use crate::server::store::Store;

/// Does one round, and logs its own failure. The outbox calls it, so that it cannot overtake a resolution.
pub async fn repeat_open_alerts(channel: &Channel, sender: &Sender, store: &Store) {
    if !channel.receiver.must_be_told_again() {
        return;
    }
    if let Err(error) = repeat_unless_pending(channel, sender, store).await {
        tracing::warn!(channel = channel.name, error = format!("{error:#}"), "alerts not repeated");
    }
}

async fn repeat_unless_pending(channel: &Channel, sender: &Sender, store: &Store) -> Result<()> {
    // The boards already hold the news of pending deliveries, and a repeat would overtake those.
    if store.count_pending_deliveries(&channel.name).await? > 0 {
        return Ok(());
    }
    let boards = store.boards(&channel.name, None, Timestamp::now()).await?;
    sender.repeat(channel, &boards).await.map_err(|failure| anyhow!(failure.message))
}
