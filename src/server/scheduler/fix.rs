//! One fix, from the queue to the store.

use std::sync::Arc;

use anchorwatch_core::lifecycle;
use anchorwatch_core::model::finding::MadeFix;
use anchorwatch_core::model::job::{JobResult, Task};
use anchorwatch_core::model::workspace::Workspace;
use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use tokio::sync::watch;

use super::Scheduler;
use super::lanes::Slot;
use crate::server::store::{ClaimedFix, KeyRole};

impl Scheduler {
    pub(super) async fn run_fix(self: Arc<Self>, fix: ClaimedFix, workspace: Arc<Workspace>, slot: Slot) {
        let ended = tokio::spawn(self.clone().make_fix(fix.clone(), workspace)).await;
        drop(slot);
        let result =
            ended.context("anchorwatch has a bug. Please report it").flatten().map_err(|error| format!("{error:#}"));
        let outcome = result.as_ref().map_or_else(Clone::clone, |made| made.fix.outcome.to_string());
        tracing::info!(workspace = fix.workspace, fix = fix.id, address = fix.address, outcome, "fix ended");
        let record = || async {
            let mut transaction = self.store.begin().await?;
            transaction.finish_fix(fix.id, &result, Timestamp::now()).await?;
            transaction.commit().await
        };
        self.until_stored(&fix.workspace, record).await;
        self.ingest.wake.send_replace(());
    }

    async fn make_fix(self: Arc<Self>, fix: ClaimedFix, workspace: Arc<Workspace>) -> Result<MadeFix> {
        let mut transaction = self.store.begin().await?;
        let memories = lifecycle::memories(&transaction.followed(fix.workspace_id).await?);
        let keys = transaction.keys(fix.workspace_id, KeyRole::Finding).await?;
        let neighbours = transaction.neighbours(fix.workspace_id, &keys).await?;
        drop(transaction);
        let task = Task::Fix { address: fix.address, strategy: fix.strategy, memories, neighbours };
        match self.ask(&workspace, task, true, watch::Sender::default()).await? {
            Some(JobResult::Fixed(fix)) => Ok(*fix),
            Some(other) => bail!(other.into_error()),
            None => bail!("the service stopped while it ran. Ask again"),
        }
    }
}
