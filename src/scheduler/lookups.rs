//! Runs the due lookups one at a time, since audit logs allow few calls.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Scheduler;

impl Scheduler {
    pub(super) async fn start_lookup(self: &Arc<Self>) -> Result<()> {
        let Ok(slot) = self.slot_for_lookups.clone().try_acquire_owned() else { return Ok(()) };
        let Some(lookup) = self.store.due_lookup(Timestamp::now()).await? else { return Ok(()) };
        let (workspace, _) = self.workspaces.get(&lookup.workspace).context("the workspace is not configured")?;
        let (this, workspace) = (self.clone(), workspace.clone());
        self.tasks.spawn(async move {
            if let Some(answer) =
                this.worker.cancel.run_until_cancelled(this.worker.attribute(&workspace, &lookup.question)).await
            {
                this.until_stored(&lookup.workspace, || {
                    this.ingest.record_attribution(&lookup, &answer, Timestamp::now())
                })
                .await;
            }
            drop(slot);
        });
        Ok(())
    }
}
