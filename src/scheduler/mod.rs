//! Queues the workspaces that are due, and runs the queue. Due times and the queue are in the store, so a restart
//! loses neither.

mod fix;
mod lookups;
mod run;
mod timetable;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_cron_scheduler::{Job, JobScheduler};
use tokio_util::task::TaskTracker;

use crate::ingest::Ingest;
use crate::metrics::Metrics;
use crate::model::{Schedule, Trigger, Workspace};
use crate::store::Store;
use crate::worker::Worker;

const TICK: Duration = Duration::from_secs(1);

pub struct Scheduler {
    store: Store,
    ingest: Ingest,
    worker: Worker,
    metrics: Arc<Metrics>,
    workspaces: BTreeMap<String, (Arc<Workspace>, Schedule)>,
    slots: Arc<Semaphore>,
    /// Workspaces whose last check failed may hang again, so they get only half of the slots.
    slots_for_failing: Arc<Semaphore>,
    slot_for_lookups: Arc<Semaphore>,
    tasks: TaskTracker,
    /// Changes with each round that had no error.
    pub ticked: watch::Sender<()>,
}

/// Held while Terraform runs.
type Slot = (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>);

impl Scheduler {
    /// Brings the store in line with the configuration, and takes up what the last run left unfinished.
    pub async fn open(
        workspaces: Vec<(Workspace, Schedule)>,
        concurrency: usize,
        ingest: Ingest,
        worker: Worker,
        metrics: Arc<Metrics>,
    ) -> Result<Self> {
        let (mut transaction, now) = (ingest.store.begin().await?, Timestamp::now());
        let stored = transaction.unwatch_all().await?;
        let schedules = workspaces.iter().map(|(workspace, schedule)| (workspace.name.as_str(), schedule));
        for ((workspace, schedule), (_, timetable)) in
            workspaces.iter().zip(timetable::at_start(schedules, &stored, now))
        {
            transaction.watch(workspace, &timetable, schedule.stale_after(now, workspace)).await?;
        }
        transaction.add_tally(now).await?;
        transaction.requeue_checks(true, now).await?;
        transaction.fail_running_fixes(now).await?;
        transaction.commit().await?;
        let by_name = |(workspace, schedule): (Workspace, _)| (workspace.name.clone(), (Arc::new(workspace), schedule));
        Ok(Self {
            store: ingest.store.clone(),
            ingest,
            worker,
            metrics,
            workspaces: workspaces.into_iter().map(by_name).collect(),
            slots: Arc::new(Semaphore::new(concurrency)),
            slots_for_failing: Arc::new(Semaphore::new(concurrency.div_ceil(2))),
            slot_for_lookups: Arc::new(Semaphore::new(1)),
            tasks: TaskTracker::new(),
            ticked: watch::Sender::new(()),
        })
    }

    /// Until the worker's token is cancelled. The checks that this interrupts go back into the queue.
    pub async fn run(self: Arc<Self>) -> Result<()> {
        let (mut woken, wake) = (self.ingest.wake.subscribe(), self.ingest.wake.clone());
        let mut ticker = JobScheduler::new().await?;
        ticker.add(Job::new_repeated(TICK, move |_, _| wake.send_replace(()))?).await?;
        ticker.start().await?;
        while !self.worker.cancel.is_cancelled() {
            if let Err(error) = self.tick().await {
                tracing::error!(error = format!("{error:#}"), "cannot schedule checks");
            }
            self.worker.cancel.run_until_cancelled(woken.changed()).await;
        }
        ticker.shutdown().await?;
        self.tasks.close();
        self.tasks.wait().await;
        let mut transaction = self.store.begin().await?;
        transaction.requeue_checks(false, Timestamp::now()).await?;
        transaction.commit().await
    }

    async fn tick(self: &Arc<Self>) -> Result<()> {
        let steps = [
            self.queue_due().await,
            self.start_queued().await,
            self.ingest.tick(Timestamp::now()).await,
            self.start_lookup().await,
        ];
        steps.into_iter().collect::<Result<()>>().map(|()| self.ticked.send_replace(()))
    }

    async fn queue_due(&self) -> Result<()> {
        let now = Timestamp::now();
        let due = self.store.due_workspaces(now).await?;
        if due.is_empty() {
            return Ok(());
        }
        let mut transaction = self.store.begin().await?;
        for (name, (_, schedule)) in due.iter().filter_map(|name| self.workspaces.get_key_value(name)) {
            transaction.request_check(name, Trigger::Schedule, now).await?;
            transaction.set_due(name, schedule.next_after(now, name)).await?;
        }
        transaction.commit().await
    }

    async fn start_queued(self: &Arc<Self>) -> Result<()> {
        while let Ok(slot) = self.slots.clone().try_acquire_owned()
            && self.store.has_queued_work().await?
        {
            let for_failing = self.slots_for_failing.clone().try_acquire_owned().ok();
            let mut transaction = self.store.begin().await?;
            if let Some(fix) = transaction.claim_fix().await? {
                transaction.commit().await?;
                self.tasks.spawn(self.clone().run_fix(fix, (slot, None)));
                continue;
            }
            let Some(check) = transaction.claim_check(for_failing.is_some(), Timestamp::now()).await? else { break };
            transaction.commit().await?;
            let slot = (slot, for_failing.filter(|_| check.is_failing));
            self.tasks.spawn(self.clone().run_check(check, slot));
        }
        Ok(())
    }
}
