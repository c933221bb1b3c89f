//! Runs the due lookups one at a time, since audit logs allow few calls.

use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::finding::Attribution;
use anchorwatch_core::model::job::{JobResult, Task};
use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::timeout;

use super::Scheduler;

/// A pool without workers must not hold up the lookups of all others.
const PATIENCE: Duration = Duration::from_secs(3 * 60);

impl Scheduler {
    pub(super) async fn start_lookup(self: &Arc<Self>) -> Result<()> {
        let Ok(slot) = self.slot_for_lookups.clone().try_acquire_owned() else { return Ok(()) };
        let Some(lookup) = self.store.due_lookup(Timestamp::now()).await? else { return Ok(()) };
        let (this, workspace) = (self.clone(), self.workspace(&lookup.workspace)?);
        self.tasks.spawn(async move {
            let asked = this.ask(&workspace, Task::Lookup(lookup.question.clone()), false, watch::Sender::default());
            let answer = match this.worker.cancel.run_until_cancelled(timeout(PATIENCE, asked)).await {
                Some(Ok(Ok(Some(JobResult::LookedUp(answer))))) => answer,
                Some(Ok(Ok(Some(other)))) => Attribution::Failed { error: other.into_error() },
                Some(Ok(Err(error))) => Attribution::Failed { error: format!("{error:#}") },
                Some(Err(_)) => Attribution::Failed { error: "no answer came in time".into() },
                Some(Ok(Ok(None))) | None => return,
            };
            this.until_stored(&lookup.workspace, || this.ingest.record_attribution(&lookup, &answer, Timestamp::now()))
                .await;
            drop(slot);
        });
        Ok(())
    }
}
