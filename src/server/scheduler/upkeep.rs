//! What keeps a service of many months in order: pruning, and noticing that the clock has jumped.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tokio::time::sleep;

use super::Scheduler;
use crate::server::store::Retention;

const PRUNE_EVERY: Duration = Duration::from_secs(60 * 60);
const BETWEEN_BATCHES: Duration = Duration::from_millis(50);
const SMALLEST_JUMP: SignedDuration = SignedDuration::from_secs(60);

/// The wall clock beside one that cannot be set.
pub struct Clocks(Timestamp, Instant);

impl Clocks {
    pub fn read() -> Self {
        Self(Timestamp::now(), Instant::now())
    }

    fn jump_since(&self, earlier: &Self) -> SignedDuration {
        self.0.duration_since(earlier.0) - SignedDuration::try_from(self.1 - earlier.1).unwrap_or_default()
    }
}

impl Scheduler {
    /// A jump is taken like a restart: due times are worked out anew, and nothing is stale before it had its turn.
    pub(super) async fn follow_clock(&self, last: &mut Clocks) -> Result<Timestamp> {
        let now = Clocks::read();
        let jump = now.jump_since(last);
        if jump.abs() >= SMALLEST_JUMP {
            self.enrol(self.store.begin().await?).await?;
            tracing::warn!(seconds = jump.as_secs(), "the clock has jumped");
        }
        *last = now;
        Ok(last.0)
    }

    pub(super) async fn prune_forever(self: Arc<Self>, retention: Retention) {
        let started = Clocks::read();
        loop {
            // A clock that is wrongly years ahead must not cost the history.
            let now = Clocks::read();
            let pruned = self.prune(retention, now.0 - now.jump_since(&started).max(SignedDuration::ZERO)).await;
            pruned.unwrap_or_else(|error| tracing::warn!(error = format!("{error:#}"), "cannot prune the history"));
            sleep(PRUNE_EVERY).await;
        }
    }

    async fn prune(&self, retention: Retention, now: Timestamp) -> Result<()> {
        let mut rows = 0;
        loop {
            let mut transaction = self.store.begin().await?;
            let deleted = transaction.prune(retention, now).await?;
            transaction.commit().await?;
            if deleted == 0 {
                break;
            }
            rows += deleted;
            sleep(BETWEEN_BATCHES).await;
        }
        if rows > 0 {
            tracing::info!(rows, "history pruned");
        }
        Ok(())
    }
}
