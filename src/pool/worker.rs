//! A worker of a pool: takes orders from the queue, one for each free slot.

use std::sync::Arc;

use anchorwatch_core::model::job::JobResult;
use anchorwatch_runner::catalog::Catalog;
use anchorwatch_runner::jobs::Runner;
use anyhow::Result;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::pool::{Lease, PoolQueue};

/// Until the worker's token is cancelled. The orders that this interrupts go back into the queue.
pub async fn serve_pool(worker: Runner, catalog: Catalog, queue: PoolQueue, slots: usize) -> Result<()> {
    let (shared, mut running) = (Arc::new((worker, catalog, queue)), JoinSet::new());
    for shared in std::iter::repeat_n(shared, slots) {
        running.spawn(async move {
            let (worker, _, queue) = &*shared;
            while let Some(lease) = worker.cancel.run_until_cancelled(queue.take()).await {
                work_on(lease, shared.clone()).await;
            }
        });
    }
    running.join_all().await;
    Ok(())
}

async fn work_on(lease: Lease, shared: Arc<(Runner, Catalog, PoolQueue)>) {
    let ((worker, _, queue), (step, steps)) = (&*shared, watch::channel("starting".to_owned()));
    let order = match lease.order() {
        Ok(order) => order,
        Err(error) => return queue.finish(&lease, JobResult::Failed(format!("{error:#}")), &worker.cancel).await,
    };
    let (workspace, own) = (order.workspace.clone(), shared.clone());
    tracing::info!(workspace, "job started");
    // In a task of its own, so that a panic fails this order alone.
    let work = tokio::spawn(async move {
        let (worker, catalog, queue) = &*own;
        worker.answer(order, Some(&queue.pool), catalog, &|text| drop(step.send_replace(text.to_owned()))).await
    });
    let work_and_report = async {
        let answer = work
            .await
            .unwrap_or_else(|error| JobResult::Failed(format!("anchorwatch has a bug. Please report it: {error}")));
        if !worker.cancel.is_cancelled() {
            queue.finish(&lease, answer, &worker.cancel).await;
        }
    };
    tokio::select! {
        () = work_and_report => tracing::info!(workspace, "job ended"),
        never = queue.keep_alive(&lease, steps) => match never {},
    }
    if worker.cancel.is_cancelled() {
        queue.give_back(&lease).await;
    }
}
