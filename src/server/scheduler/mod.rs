//! The service's round: it queues the checks and listings that are due, starts jobs, and sends the alerts that time brings about.
//! Due times and jobs are in the store, so a restart loses neither.

mod explorer;
mod repositories;
mod roster;
mod timetable;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub use self::repositories::follow_repository;
pub use self::roster::Roster;
use super::alerts::Alerts;
use super::clock::ClockReading;
use super::events::LONGEST_WAIT_FOR_QUIET;
use super::jobs::{Performer, Queue};
use super::store::records::Trigger;
use super::store::{Store, Urgency};
use super::triage;

/// A pause between rounds lets the news of many checks share one, and leaves the writer to the checks.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const SMALLEST_JUMP: SignedDuration = SignedDuration::from_secs(60);

pub struct Scheduler<P> {
    pub store: Store,
    pub roster: Arc<Roster>,
    pub alerts: Alerts,
    pub queue: Queue,
    pub performer: Arc<P>,
    /// Changes with each round that had no error.
    pub good_rounds: watch::Sender<()>,
}

impl<P: Performer> Scheduler<P> {
    /// Does a round whenever the store is woken, until `cancel`.
    pub async fn run(self, cancel: CancellationToken) -> Result<()> {
        let mut wakeups = self.store.wakeups();
        let mut last_reading = ClockReading::take();
        while !cancel.is_cancelled() {
            let began = Instant::now();
            match self.round(&mut last_reading).await {
                Ok(()) => self.good_rounds.send_replace(()),
                Err(error) => tracing::error!(error = format!("{error:#}"), "cannot schedule checks"),
            }
            sleep((began.elapsed() * 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            cancel.run_until_cancelled(wakeups.changed()).await;
        }
        self.queue.close().await
    }

    /// A step that fails does not keep the next from running.
    async fn round(&self, last_reading: &mut ClockReading) -> Result<()> {
        let now = self.follow_the_clock(last_reading).await?;
        let results = [
            self.queue_due_checks(now).await,
            self.queue_due_listings(now).await,
            self.queue.start_due(&self.performer).await,
            triage::end_snoozes(&self.alerts, now).await,
            self.alerts.send_due(now).await,
        ];
        results.into_iter().collect()
    }

    /// A jump is taken like a restart: due times are worked out anew, and nothing is stale before it had its turn.
    async fn follow_the_clock(&self, last_reading: &mut ClockReading) -> Result<Timestamp> {
        let reading = ClockReading::take();
        let jump = reading.jump_since(last_reading);
        if jump.abs() >= SMALLEST_JUMP {
            self.roster.enrol(self.store.begin().await?).await?;
            tracing::warn!(seconds = jump.as_secs(), "the clock has jumped");
        }
        *last_reading = reading;
        Ok(reading.time)
    }

    async fn queue_due_checks(&self, now: Timestamp) -> Result<()> {
        let due = self.store.due_workspaces(now).await?;
        let prompted = self.store.prompted_workspaces(now, LONGEST_WAIT_FOR_QUIET).await?;
        if due.is_empty() && prompted.is_empty() {
            return Ok(());
        }
        let mut transaction = self.store.begin().await?;
        for name in prompted {
            transaction.request_check(&name, Trigger::Event, now).await?;
        }
        for name in due {
            transaction.request_check(&name, Trigger::Schedule, now).await?;
            transaction.set_due(&name, self.roster.workspace(&name)?.next_turn(now)).await?;
        }
        transaction.commit().await
    }

    async fn queue_due_listings(&self, now: Timestamp) -> Result<()> {
        let to_list = self.store.due_listings(now).await?;
        let to_judge = self.store.due_judgements(now).await?;
        if to_list.is_empty() && to_judge.is_empty() {
            return Ok(());
        }
        let mut transaction = self.store.begin().await?;
        for name in to_list {
            transaction.request_listing(&name, Urgency::Routine).await?;
        }
        for workspace_id in to_judge {
            transaction.queue_judgement(workspace_id).await?;
        }
        transaction.commit().await
    }
}
