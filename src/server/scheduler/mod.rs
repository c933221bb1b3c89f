//! Queues the workspaces that are due, and runs the queue, here or through a pool. Due times and the queue are in
//! the store, so a restart loses neither.

mod fix;
mod lanes;
mod limit_group;
mod lookups;
mod roster;
mod run;
mod timetable;
mod upkeep;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::job::{Freshness, JobRequest, JobResult, Task};
use anchorwatch_core::model::workspace::{Push, Workspace};
use anchorwatch_runner::catalog::Catalog;
use anchorwatch_runner::jobs::Runner;
use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_cron_scheduler::{Job, JobScheduler};
use tokio_util::task::TaskTracker;

pub use self::lanes::Lanes;
pub use self::limit_group::LimitGroup;
use self::upkeep::Clocks;
use crate::pool::Dispatcher;
use crate::server::ingest::Ingest;
use crate::server::metrics::Metrics;
use crate::server::store::records::Trigger;
use crate::server::store::{Retention, Store};

const TICK: Duration = Duration::from_secs(1);
/// Lets the news of many checks share one round, and keeps rounds from crowding out the checks' own writes.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(20);
const MAX_CLAIMS_AT_ONCE: usize = 100;

pub struct Scheduler {
    store: Store,
    ingest: Ingest,
    worker: Runner,
    catalog: Catalog,
    dispatcher: Option<Dispatcher>,
    lanes: Arc<Lanes>,
    metrics: Arc<Metrics>,
    workspaces: watch::Sender<HashMap<String, Arc<Workspace>>>,
    slot_for_lookups: Arc<Semaphore>,
    tasks: TaskTracker,
    /// Changes with each round that had no error.
    pub ticked: watch::Sender<()>,
}

impl Scheduler {
    /// Brings the store in line with the configuration, and takes up what the last run left unfinished.
    pub async fn open(
        (catalog, worker): (Catalog, Runner),
        (lanes, dispatcher): (Arc<Lanes>, Option<Dispatcher>),
        ingest: Ingest,
        metrics: Arc<Metrics>,
    ) -> Result<Self> {
        let scheduler = Self {
            store: ingest.store.clone(),
            ingest,
            worker,
            catalog,
            dispatcher,
            lanes,
            metrics,
            workspaces: watch::Sender::default(),
            slot_for_lookups: Arc::new(Semaphore::new(1)),
            tasks: TaskTracker::new(),
            ticked: watch::Sender::new(()),
        };
        let mut transaction = scheduler.store.begin().await?;
        transaction.requeue_checks(true).await?;
        transaction.fail_running_fixes(Timestamp::now()).await?;
        scheduler.enrol(transaction).await?;
        Ok(scheduler)
    }

    /// Until the worker's token is cancelled. The checks that this interrupts go back into the queue. `pushes` has
    /// one receiver for each repository, in their order.
    pub async fn run(self: Arc<Self>, pushes: Vec<mpsc::Receiver<Push>>, retention: Retention) -> Result<()> {
        self.tasks.spawn(self.worker.cancel.clone().run_until_cancelled_owned(self.clone().prune_forever(retention)));
        for (followed, pushes) in self.catalog.repositories.iter().zip(pushes) {
            self.tasks.spawn(
                self.worker.cancel.clone().run_until_cancelled_owned(self.clone().follow(followed.clone(), pushes)),
            );
        }
        let (mut woken, wake) = (self.ingest.wake.subscribe(), self.ingest.wake.clone());
        let mut ticker = JobScheduler::new().await?;
        ticker.add(Job::new_repeated(TICK, move |_, _| wake.send_replace(()))?).await?;
        ticker.start().await?;
        let mut clocks = Clocks::read();
        while !self.worker.cancel.is_cancelled() {
            let began = tokio::time::Instant::now();
            if let Err(error) = self.tick(&mut clocks).await {
                tracing::error!(error = format!("{error:#}"), "cannot schedule checks");
            }
            tokio::time::sleep((began.elapsed() * 4).clamp(BETWEEN_ROUNDS, TICK / 2)).await;
            // The ticker goes by the wall clock, and pauses for as long as that is set back.
            if let Some(Err(_)) =
                self.worker.cancel.run_until_cancelled(tokio::time::timeout(TICK * 2, woken.changed())).await
            {
                self.ingest.wake.send_replace(());
            }
        }
        ticker.shutdown().await?;
        self.tasks.close();
        self.tasks.wait().await;
        let mut transaction = self.store.begin().await?;
        transaction.requeue_checks(false).await?;
        transaction.commit().await
    }

    async fn tick(self: &Arc<Self>, clocks: &mut Clocks) -> Result<()> {
        let now = self.follow_clock(clocks).await?;
        let steps =
            [self.queue_due().await, self.start_queued().await, self.ingest.tick(now).await, self.start_lookup().await];
        steps.into_iter().collect::<Result<()>>().map(|()| self.ticked.send_replace(()))
    }

    async fn queue_due(&self) -> Result<()> {
        let now = Timestamp::now();
        let due = self.store.due_workspaces(now).await?;
        if due.is_empty() {
            return Ok(());
        }
        let mut transaction = self.store.begin().await?;
        for name in due {
            transaction.request_check(&name, Trigger::Schedule, now).await?;
            transaction.set_due(&name, self.workspace(&name)?.next_turn(now)).await?;
        }
        transaction.commit().await
    }

    async fn start_queued(self: &Arc<Self>) -> Result<()> {
        if !self.store.has_queued_work().await? {
            return Ok(());
        }
        let (mut transaction, now) = (self.store.begin().await?, Timestamp::now());
        let (mut fixes, mut checks) = (Vec::new(), Vec::new());
        while let Some(fix) = transaction.claim_fix(&self.lanes.full(now)).await? {
            let workspace = self.workspace(&fix.workspace)?;
            fixes.push((self.lanes.take(&workspace, false), fix, workspace));
        }
        while checks.len() < MAX_CLAIMS_AT_ONCE
            && let Some(check) =
                transaction.claim_check(&self.lanes.full(now), checks.last().map(|(_, check, _)| check), now).await?
        {
            let workspace = self.workspace(&check.workspace)?;
            checks.push((self.lanes.take(&workspace, check.failures_in_a_row > 0), check, workspace));
        }
        transaction.commit().await?;
        for (slot, fix, workspace) in fixes {
            self.tasks.spawn(self.clone().run_fix(fix, workspace, slot));
        }
        for (slot, check, workspace) in checks {
            self.tasks.spawn(self.clone().run_check(check, workspace, slot));
        }
        Ok(())
    }

    /// Nothing, if the service stops first.
    async fn ask(
        &self,
        workspace: &Workspace,
        task: Task,
        must_fetch: bool,
        steps: watch::Sender<String>,
    ) -> Result<Option<JobResult>> {
        let followed = self.catalog.repository_of(&workspace.name);
        let commit = followed.and_then(|it| Some(it.latest.borrow().as_ref()?.revision.commit.clone()));
        let order = JobRequest {
            workspace: workspace.name.clone(),
            freshness: Freshness { must_fetch, commit },
            tables: self.worker.own_tables.clone(),
            task,
        };
        let cancel = &self.worker.cancel;
        let Some(pool) = &workspace.pool else {
            let answer =
                self.worker.answer(order, None, &self.catalog, &|step| drop(steps.send_replace(step.into()))).await;
            return Ok((!cancel.is_cancelled()).then_some(answer));
        };
        let dispatcher = self.dispatcher.as_ref().context("a pool needs a [queue]")?;
        cancel.run_until_cancelled(dispatcher.ask(pool, &order, steps)).await.transpose()
    }
}
