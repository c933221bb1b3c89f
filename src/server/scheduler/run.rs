//! One check, from the queue to the store. Whatever goes wrong on the way, it ends as failed or is queued again.

use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::lifecycle;
use anchorwatch_core::model::job::{CheckOutcome, FailureKind, JobResult, Task};
use anchorwatch_core::model::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

use super::Scheduler;
use super::lanes::Slot;
use crate::server::store::records::Trigger;
use crate::server::store::{Claimed, Store};

/// A data source or `timestamp()` can change the plan while all that the fingerprint covers stays the same.
const FULL_CHECK_EVERY: SignedDuration = SignedDuration::from_hours(23);
const MAX_CRASHES: u32 = 3;
const PAUSE_FOR_THE_STORE: Duration = Duration::from_secs(5);

impl Scheduler {
    pub(super) async fn run_check(self: Arc<Self>, check: Claimed, workspace: Arc<Workspace>, slot: Slot) {
        // In a task of its own, so that a panic fails this check alone.
        let ended = tokio::spawn(self.clone().check_and_record(check.clone(), workspace.clone(), slot)).await;
        self.ingest.progress.end(check.id);
        let Err(error) = ended.context("anchorwatch has a bug. Please report it").flatten() else { return };
        let outcome = CheckOutcome::failed(format!("the check could not be completed: {error:#}"));
        self.until_stored(&check.workspace, || self.record(&check, &outcome, &workspace)).await;
    }

    /// The workspace stays busy until its job's end is stored.
    pub(super) async fn until_stored<F: Future<Output = Result<()>>>(&self, workspace: &str, store: impl Fn() -> F) {
        while let Err(error) = store().await
            && self.pause_for_the_store(workspace, &error).await
        {}
    }

    /// Whether to try again.
    async fn pause_for_the_store(&self, workspace: &str, error: &anyhow::Error) -> bool {
        tracing::error!(workspace, error = format!("{error:#}"), "cannot record a result");
        self.worker.cancel.run_until_cancelled(tokio::time::sleep(PAUSE_FOR_THE_STORE)).await.is_some()
    }

    async fn check_and_record(
        self: Arc<Self>,
        mut check: Claimed,
        workspace: Arc<Workspace>,
        slot: Slot,
    ) -> Result<()> {
        ensure!(
            check.crashes < MAX_CRASHES,
            "the service died {MAX_CRASHES} times while it ran. See whether it has enough memory"
        );
        let (task, (step, mut steps)) = (self.task(&check).await?, watch::channel(String::new()));
        self.ingest.progress.follow(check.id, steps.clone());
        let answer = self.ask(&workspace, task, check.trigger == Trigger::Manual, step);
        tokio::pin!(answer);
        let answer = tokio::select! {
            answer = &mut answer => answer,
            Ok(()) = steps.changed(), if workspace.pool.is_some() => {
                check.started_at = Timestamp::now();
                let (answer, noted) = tokio::join!(answer, self.note_start(&check));
                noted.and(answer)
            }
        };
        let outcome = match answer? {
            Some(JobResult::Checked(outcome)) => *outcome,
            Some(other) => CheckOutcome::failed(other.into_error()),
            None => return Ok(()),
        };
        if outcome.failure_kind() == Some(FailureKind::Throttled) {
            self.lanes.note_throttling(&workspace, Timestamp::now());
        }
        drop(slot);
        self.ingest.wake.send_replace(());
        self.ingest.progress.follow(check.id, watch::channel("recording".into()).1);
        let store = || async {
            let consulted =
                self.worker.cancel.run_until_cancelled(self.ingest.consult_neighbours(&check, &outcome)).await;
            match consulted.transpose()? {
                Some(()) => self.record(&check, &outcome, &workspace).await,
                None => Ok(()),
            }
        };
        // A full disk passes, and must not cost what the check saw. Any other error would come again.
        loop {
            match store().await {
                Err(error)
                    if Store::is_unavailable(&error) && self.pause_for_the_store(&check.workspace, &error).await => {}
                stored => return stored,
            }
        }
    }

    async fn note_start(&self, check: &Claimed) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        transaction.start_check(check.id, check.started_at).await?;
        transaction.commit().await
    }

    async fn task(&self, check: &Claimed) -> Result<Task> {
        let mut transaction = self.store.begin().await?;
        let previous = transaction.fingerprint(check.workspace_id).await?;
        // A failed check may have opened findings that the stored facts know nothing of.
        let previous = previous.filter(|(_, at)| {
            check.failures_in_a_row == 0 && check.started_at.duration_since(*at).abs() < FULL_CHECK_EVERY
        });
        Ok(Task::Check {
            previous: previous.map(|(fingerprint, _)| fingerprint),
            memories: lifecycle::memories(&transaction.followed(check.workspace_id).await?),
        })
    }

    async fn record(&self, check: &Claimed, outcome: &CheckOutcome, workspace: &Workspace) -> Result<()> {
        let events = self.ingest.record(check, outcome, workspace).await?;
        let seconds = Timestamp::now().duration_since(check.started_at).as_millis() as f64 / 1000.0;
        self.metrics.count_check(outcome, seconds);
        let (workspace, check) = (check.workspace.as_str(), check.id);
        match outcome.error() {
            Some(error) => tracing::warn!(workspace, check, seconds, error, "check failed"),
            None => tracing::info!(workspace, check, seconds, "check succeeded"),
        }
        for (event, finding) in events {
            let (id, severity) = (finding.id, finding.finding.severity);
            tracing::info!(workspace, check, id, address = finding.finding.address, %severity, "finding is {event}");
        }
        Ok(())
    }
}
