//! Deletes the history that has outlived its retention.

use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;

use super::clock::ClockReading;
use super::store::{Retention, Store};

/// Lets checks have the writer in between.
const BETWEEN_BATCHES: Duration = Duration::from_millis(50);

/// `started` is a reading from the service's start.
pub async fn prune(store: Store, retention: Retention, started: ClockReading) {
    match prune_in_batches(&store, retention, started).await {
        Ok(0) => {}
        Ok(rows) => tracing::info!(rows, "history pruned"),
        Err(error) => tracing::warn!(error = format!("{error:#}"), "cannot prune the history"),
    }
}

async fn prune_in_batches(store: &Store, retention: Retention, started: ClockReading) -> Result<u64> {
    // A clock that is wrongly years ahead must not cost the history.
    let reading = ClockReading::take();
    let now = reading.time - reading.jump_since(&started).max(SignedDuration::ZERO);
    let mut rows = 0;
    loop {
        let mut transaction = store.begin().await?;
        let deleted = transaction.prune(retention, now).await?;
        transaction.commit().await?;
        if deleted == 0 {
            return Ok(rows);
        }
        rows += deleted;
        tokio::time::sleep(BETWEEN_BATCHES).await;
    }
}
