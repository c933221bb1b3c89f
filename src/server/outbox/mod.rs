//! Delivers the stored alerts, at least once and in order. Each channel has its own task, so a dead one holds up no
//! other.

pub mod heartbeat;
mod refusals;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anchorwatch_core::model::alert::{Board, Message, Thread};
use anchorwatch_core::routing::storm::{self, Move};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::refusals::Refusals;
use crate::server::channel::{self, Channel, Failure, FailureKind, Receiver, Sender};
use crate::server::metrics::Metrics;
use crate::server::store::{Delivery, DeliveryEnd, Store};

const REPEAT_EVERY: Duration = Duration::from_secs(60);
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(72);
/// Time alone is not enough, since the service may have been down or the clock may have jumped.
const FEWEST_ATTEMPTS: u32 = 50;
const PAUSE_FOR_THE_STORE: Duration = Duration::from_secs(5);
/// Lets a message that is on its way be recorded, so that a restart does not repeat it.
const TIME_TO_FINISH: Duration = Duration::from_secs(5);

pub struct Outbox {
    pub channel: Channel,
    pub store: Store,
    pub sender: Sender,
    pub metrics: Arc<Metrics>,
    pub cancel: CancellationToken,
}

impl Outbox {
    pub async fn run(self, mut woken: watch::Receiver<()>) -> Result<()> {
        let overtime = async {
            self.cancel.cancelled().await;
            sleep(TIME_TO_FINISH).await;
        };
        let deliver = async {
            let mut repeated_at = None;
            let mut refusals = Refusals::default();
            while let Err(error) = self.take_back_earlier_failures(&mut refusals).await {
                self.wait_for_the_store(&error).await;
            }
            while !self.cancel.is_cancelled() {
                match self.next(&mut repeated_at).await {
                    Ok(Some((delivery, board))) => self.deliver(&delivery, board.as_ref(), &mut refusals).await,
                    Ok(None) => _ = self.cancel.run_until_cancelled(woken.changed()).await,
                    Err(error) => self.wait_for_the_store(&error).await,
                }
            }
        };
        tokio::select! { () = overtime => {}, () = deliver => {} }
        Ok(())
    }

    /// The first release left a failed delivery at that.
    async fn take_back_earlier_failures(&self, refusals: &mut Refusals) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        refusals.take_back(&mut transaction, &self.channel.name, Timestamp::now()).await?;
        transaction.commit().await
    }

    /// What to send now, with the board that a Slack bot needs for it.
    async fn next(&self, repeated_at: &mut Option<Instant>) -> Result<Option<(Delivery, Option<Board>)>> {
        let (Channel { name, receiver, .. }, now) = (&self.channel, Timestamp::now());
        let Some(delivery) = self.store.next_delivery(name).await? else {
            if matches!(receiver, Receiver::Alertmanager { .. })
                && repeated_at.is_none_or(|at| at.elapsed() >= REPEAT_EVERY)
            {
                *repeated_at = Some(Instant::now());
                let repeated = self.sender.repeat(&self.channel, &self.store.boards(name, None, now).await?).await;
                repeated.unwrap_or_else(|failure| {
                    tracing::warn!(channel = name, error = failure.message, "alerts not repeated")
                });
            }
            return Ok(None);
        };
        let Some(workspace) = delivery.message.workspace().filter(|_| is_due(&delivery, now)) else {
            return Ok(is_due(&delivery, now).then_some((delivery, None)));
        };
        let board = match receiver {
            Receiver::SlackBot { .. } => self.store.boards(name, Some(workspace), now).await?.pop(),
            _ => None,
        };
        // One that has been tried may have arrived, and keeps its id.
        let may_merge = receiver.is_read_by_people()
            && delivery.attempts == 0
            && board.as_ref().is_none_or(|it| it.thread.is_none());
        if may_merge && !self.goes_alone(now).await? {
            return Ok(None);
        }
        Ok(Some((delivery, board)))
    }

    /// Otherwise it waits, or has been merged with the others.
    async fn goes_alone(&self, now: Timestamp) -> Result<bool> {
        let (recent, waiting) = self.store.traffic(&self.channel.name, now - storm::WINDOW, now).await?;
        let next_move = storm::next_move(&recent, &waiting, now);
        if next_move == Move::MergeAll {
            let mut transaction = self.store.begin().await?;
            let (ids, messages) = transaction.take_for_merging(&self.channel.name).await?;
            let summary = Message::Summary(storm::summarise(&messages, now));
            let summary_id = transaction.add_delivery(&self.channel.name, &summary, now).await?;
            transaction.note_merge(&ids, summary_id).await?;
            transaction.commit().await?;
        }
        Ok(next_move == Move::SendNext)
    }

    async fn deliver(&self, delivery: &Delivery, board: Option<&Board>, refusals: &mut Refusals) {
        let sent = self.sender.send(&self.channel, &delivery.message_id, &delivery.message, board).await;
        let thread = board.zip(sent.as_ref().ok().cloned());
        let end = decide(delivery, sent.map(drop), Timestamp::now());
        // Sending again because the store is full would flood the channel.
        while let Err(error) = self.record(delivery, &end, thread.as_ref(), refusals).await {
            self.wait_for_the_store(&error).await;
        }
        let (channel, workspace) = (&self.channel.name, delivery.message.workspace());
        self.metrics.count_attempt(channel, (&end).into());
        match end {
            DeliveryEnd::Delivered => tracing::info!(channel, workspace, "alert delivered"),
            DeliveryEnd::Retry { at, error } => {
                tracing::warn!(channel, workspace, error, retry_at = %at, "alert not delivered yet")
            }
            DeliveryEnd::Failed { error } => {
                tracing::error!(channel, workspace, error, "alert refused, to be told again")
            }
        }
        self.cancel.run_until_cancelled(sleep(channel::pause_after(&self.channel.receiver))).await;
    }

    async fn record(
        &self,
        delivery: &Delivery,
        end: &DeliveryEnd,
        thread: Option<&(&Board, Option<Thread>)>,
        refusals: &mut Refusals,
    ) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        if let Some((board, thread)) = thread {
            transaction.put_thread(&board.workspace, &self.channel.name, thread.as_ref()).await?;
        }
        let channel = &self.channel.name;
        let now = Timestamp::now();
        transaction.record_attempt(delivery.id, end, now).await?;
        match end {
            DeliveryEnd::Delivered => {
                refusals.note_delivery(&mut transaction, channel, delivery.message.workspace(), now).await?
            }
            DeliveryEnd::Failed { .. } => refusals.take_back(&mut transaction, channel, now).await?,
            DeliveryEnd::Retry { .. } => {}
        }
        transaction.commit().await
    }

    async fn wait_for_the_store(&self, error: &anyhow::Error) {
        tracing::error!(channel = self.channel.name, error = format!("{error:#}"), "cannot use the outbox");
        sleep(PAUSE_FOR_THE_STORE).await;
    }
}

/// A time further off than any backoff was written by a clock that ran ahead.
fn is_due(delivery: &Delivery, now: Timestamp) -> bool {
    delivery.next_attempt_at <= now || delivery.next_attempt_at > now + 2 * LONGEST_RETRY_AFTER
}

fn decide(delivery: &Delivery, sent: Result<(), Failure>, now: Timestamp) -> DeliveryEnd {
    let Err(Failure { message: error, kind, retry_after }) = sent else { return DeliveryEnd::Delivered };
    let is_old = delivery.first_attempt_at.is_some_and(|first| now.duration_since(first) >= GIVE_UP_AFTER);
    if kind != FailureKind::Passing || (is_old && delivery.attempts >= FEWEST_ATTEMPTS) {
        return DeliveryEnd::Failed { error };
    }
    let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(delivery.attempts)).min(LONGEST_BACKOFF);
    DeliveryEnd::Retry { at: now + backoff.max(retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER)), error }
}

#[cfg(test)]
mod tests {
    use anchorwatch_core::model::alert::News;

    use super::*;

    fn seconds_to_retry(attempts: u32, hours_tried: i64, retry_after: Option<u64>) -> Option<i64> {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let delivery = Delivery {
            id: 1,
            message_id: String::new(),
            attempts,
            first_attempt_at: Some(now - SignedDuration::from_hours(hours_tried)),
            next_attempt_at: now,
            message: Message::Findings(News::default()),
        };
        let failure = Failure {
            message: String::new(),
            kind: FailureKind::Passing,
            retry_after: retry_after.map(Duration::from_secs),
        };
        match decide(&delivery, Err(failure), now) {
            DeliveryEnd::Retry { at, .. } => Some(at.duration_since(now).as_secs()),
            _ => None,
        }
    }

    #[test]
    fn the_backoff_doubles_up_to_a_quarter_of_an_hour_for_three_days() {
        assert_eq!(
            [0, 1, 5, 10, 300].map(|attempts| seconds_to_retry(attempts, 71, None).unwrap()),
            [1, 2, 32, 900, 900]
        );
        assert_eq!([300, 3].map(|attempts| seconds_to_retry(attempts, 72, None)), [None, Some(8)]);
    }

    #[test]
    fn retry_after_is_honoured_up_to_an_hour() {
        assert_eq!([0, 30, u64::MAX].map(|wait| seconds_to_retry(1, 0, Some(wait)).unwrap()), [2, 30, 3600]);
    }
}
