//! Tells a dead man's switch that checks are still being scheduled.

use anchorwatch_core::model::workspace::Secret;
use tokio::sync::watch;

use crate::server::channel::Sender;

/// Waits for the scheduler's next good round first, so a scheduler that is stuck or failing sends none.
pub async fn send(url: Secret, sender: Sender, mut good_rounds: watch::Receiver<()>) {
    if good_rounds.changed().await.is_ok()
        && let Err(failure) = sender.beat(&url).await
    {
        tracing::warn!(error = failure.message, "heartbeat not delivered");
    }
}
