//! Tells a dead man's switch that checks are still being scheduled.

use std::time::Duration;

use anchorwatch_core::model::workspace::Secret;
use anyhow::Result;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::server::channel::Sender;

const EVERY: Duration = Duration::from_secs(60);

/// `ticked` changes whenever the scheduler has done a round without an error.
pub async fn run(
    url: Secret,
    sender: Sender,
    mut ticked: watch::Receiver<()>,
    cancel: CancellationToken,
) -> Result<()> {
    let beat = async {
        while ticked.changed().await.is_ok() {
            if let Err(failure) = sender.beat(&url).await {
                tracing::warn!(error = failure.message, "heartbeat not delivered");
            }
            tokio::time::sleep(EVERY).await;
            ticked.mark_unchanged();
        }
    };
    cancel.run_until_cancelled(beat).await;
    Ok(())
}
