//! One fix, from the queue to the store.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Scheduler, Slot};
use crate::lifecycle;
use crate::model::{Fix, FixJob, Job};
use crate::store::{ClaimedFix, KeyRole};

impl Scheduler {
    pub(super) async fn run_fix(self: Arc<Self>, fix: ClaimedFix, slot: Slot) {
        let ended = tokio::spawn(self.clone().make_fix(fix.clone())).await;
        drop(slot);
        let result =
            ended.context("anchorwatch has a bug. Please report it").flatten().map_err(|error| format!("{error:#}"));
        let outcome = result.as_ref().map_or_else(Clone::clone, |fix| fix.outcome.to_string());
        tracing::info!(workspace = fix.workspace, fix = fix.id, address = fix.address, outcome, "fix ended");
        let record = || async {
            let mut transaction = self.store.begin().await?;
            transaction.finish_fix(fix.id, &result, Timestamp::now()).await?;
            transaction.commit().await
        };
        self.until_stored(&fix.workspace, record).await;
        self.ingest.wake.send_replace(());
    }

    async fn make_fix(self: Arc<Self>, fix: ClaimedFix) -> Result<Fix> {
        let (workspace, _) = self.workspaces.get(&fix.workspace).context("the workspace is not configured")?;
        let mut transaction = self.store.begin().await?;
        let memories = lifecycle::memories(&transaction.followed(fix.workspace_id).await?);
        let keys = transaction.keys(fix.workspace_id, KeyRole::Finding).await?;
        let neighbours = transaction.neighbours(fix.workspace_id, &keys).await?;
        drop(transaction);
        let check = Job { workspace: workspace.clone(), previous: None, memories };
        self.worker.fix(&FixJob { check, address: fix.address, strategy: fix.strategy, neighbours }, &|_| {}).await
    }
}
