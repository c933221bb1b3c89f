//! Delivers the stored alerts, at least once and in order. Each channel has its own task, so a dead one holds up no
//! other.

pub mod heartbeat;
mod refusals;
mod repeat;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anchorwatch_core::model::alert::{Board, Message, Thread};
use anchorwatch_core::routing::storm::{self, Move};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::refusals::Refusals;
use crate::server::channel::{Channel, SendFailure, SendFailureKind, Sender};
use crate::server::metrics::Metrics;
use crate::server::store::{Delivery, DeliveryEnd, Store};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(72);
/// Time alone is no reason to give up, since the service may have been down or the clock may have jumped.
const FEWEST_ATTEMPTS: u32 = 50;
const PAUSE_FOR_THE_STORE: Duration = Duration::from_secs(5);
/// Lets a message that is on its way be recorded, so that a restart does not repeat it.
const TIME_TO_FINISH: Duration = Duration::from_secs(5);

pub struct Outbox {
    pub channel: Channel,
    pub store: Store,
    pub sender: Sender,
    pub metrics: Arc<Metrics>,
    /// Set whenever a receiver that forgets its alerts is due to hear them again.
    pub is_repeat_due: Arc<AtomicBool>,
    pub cancel: CancellationToken,
}

struct DueDelivery {
    delivery: Delivery,
    /// Only a receiver that needs a board gets one.
    board: Option<Board>,
}

/// The thread that a workspace has on this channel from now on.
struct ThreadUpdate {
    workspace: String,
    thread: Option<Thread>,
}

impl Outbox {
    /// Delivers until the service stops. `woken` changes whenever there may be something to send.
    pub async fn run(self, woken: watch::Receiver<()>) -> Result<()> {
        let overtime = async {
            self.cancel.cancelled().await;
            sleep(TIME_TO_FINISH).await;
        };
        tokio::select! {
            () = overtime => {},
            () = self.deliver_until_cancelled(woken) => {},
        }
        Ok(())
    }

    async fn deliver_until_cancelled(&self, mut woken: watch::Receiver<()>) {
        let mut refusals = Refusals::default();
        while let Err(error) = self.take_back_earlier_failures(&mut refusals).await {
            self.wait_for_the_store(&error).await;
        }
        while !self.cancel.is_cancelled() {
            match self.next_due().await {
                Ok(Some(due)) => self.deliver(due, &mut refusals).await,
                Ok(None) if self.is_repeat_due.swap(false, Ordering::Relaxed) => {
                    repeat::repeat_open_alerts(&self.channel, &self.sender, &self.store).await;
                }
                Ok(None) => {
                    self.cancel.run_until_cancelled(woken.changed()).await;
                }
                Err(error) => self.wait_for_the_store(&error).await,
            }
        }
    }

    /// A database of release 0.1.0 can hold failed deliveries that the channel still counts as having heard.
    async fn take_back_earlier_failures(&self, refusals: &mut Refusals) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        refusals.take_back(&mut transaction, &self.channel.name, Timestamp::now()).await?;
        transaction.commit().await
    }

    /// The oldest pending delivery, if it is to be sent now.
    async fn next_due(&self) -> Result<Option<DueDelivery>> {
        let Channel { name, receiver, .. } = &self.channel;
        let now = Timestamp::now();
        let Some(delivery) = self.store.next_delivery(name).await? else { return Ok(None) };
        if !is_due(&delivery, now) {
            return Ok(None);
        }
        // A summary is about no single workspace. It has no board, and is not merged again.
        let Some(workspace) = delivery.message.workspace() else {
            return Ok(Some(DueDelivery { delivery, board: None }));
        };

        let board =
            if receiver.needs_board() { self.store.boards(name, Some(workspace), now).await?.pop() } else { None };
        let has_thread = board.as_ref().is_some_and(|board| board.thread.is_some());
        // A message that has been tried may have arrived, and so has to keep its id.
        let may_merge = receiver.is_read_by_people() && delivery.attempts == 0 && !has_thread;
        if may_merge && self.hold_back_in_a_storm(now).await? {
            return Ok(None);
        }
        Ok(Some(DueDelivery { delivery, board }))
    }

    /// Returns whether the next message is held back: it either waits for more, or has been merged with the others.
    async fn hold_back_in_a_storm(&self, now: Timestamp) -> Result<bool> {
        let (recent, waiting) = self.store.traffic(&self.channel.name, now - storm::WINDOW, now).await?;
        let next_move = storm::next_move(&recent, &waiting, now);
        if next_move == Move::MergeAll {
            self.merge_into_a_summary(now).await?;
        }
        Ok(next_move != Move::SendNext)
    }

    async fn merge_into_a_summary(&self, now: Timestamp) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        let (ids, messages) = transaction.take_for_merging(&self.channel.name).await?;
        let summary = Message::Summary(storm::summarise(&messages, now));
        let summary_id = transaction.add_delivery(&self.channel.name, &summary, now).await?;
        transaction.note_merge(&ids, summary_id).await?;
        transaction.commit().await
    }

    async fn deliver(&self, due: DueDelivery, refusals: &mut Refusals) {
        let DueDelivery { delivery, board } = due;
        let sent = self.sender.send(&self.channel, &delivery.message_id, &delivery.message, board.as_ref()).await;
        let thread_update = match (board, &sent) {
            (Some(board), Ok(thread)) => Some(ThreadUpdate { workspace: board.workspace, thread: thread.clone() }),
            _ => None,
        };
        let end = decide(&delivery, sent.err(), Timestamp::now());

        // Only the recording is tried again. Sending again because the store is full would flood the channel.
        while let Err(error) = self.record(&delivery, &end, thread_update.as_ref(), refusals).await {
            self.wait_for_the_store(&error).await;
        }
        self.count_and_log(&delivery, &end);
        self.cancel.run_until_cancelled(sleep(self.channel.receiver.pause_between_messages())).await;
    }

    async fn record(
        &self,
        delivery: &Delivery,
        end: &DeliveryEnd,
        thread_update: Option<&ThreadUpdate>,
        refusals: &mut Refusals,
    ) -> Result<()> {
        let channel = &self.channel.name;
        let mut transaction = self.store.begin().await?;
        if let Some(update) = thread_update {
            transaction.put_thread(&update.workspace, channel, update.thread.as_ref()).await?;
        }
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

    fn count_and_log(&self, delivery: &Delivery, end: &DeliveryEnd) {
        let channel = &self.channel.name;
        let workspace = delivery.message.workspace();
        self.metrics.count_attempt(channel, end.into());
        match end {
            DeliveryEnd::Delivered => tracing::info!(channel, workspace, "alert delivered"),
            DeliveryEnd::Retry { at, error } => {
                tracing::warn!(channel, workspace, error, retry_at = %at, "alert not delivered yet")
            }
            DeliveryEnd::Failed { error } => {
                tracing::error!(channel, workspace, error, "alert refused, to be told again")
            }
        }
    }

    async fn wait_for_the_store(&self, error: &anyhow::Error) {
        tracing::error!(channel = self.channel.name, error = format!("{error:#}"), "cannot use the outbox");
        sleep(PAUSE_FOR_THE_STORE).await;
    }
}

/// A time further off than any backoff was written by a clock that ran ahead, and is not waited for.
fn is_due(delivery: &Delivery, now: Timestamp) -> bool {
    delivery.next_attempt_at <= now || delivery.next_attempt_at > now + 2 * LONGEST_RETRY_AFTER
}

/// Decides what becomes of a delivery after one attempt.
fn decide(delivery: &Delivery, failure: Option<SendFailure>, now: Timestamp) -> DeliveryEnd {
    let Some(failure) = failure else { return DeliveryEnd::Delivered };

    let is_old = delivery.first_attempt_at.is_some_and(|first| now.duration_since(first) >= GIVE_UP_AFTER);
    let has_tried_enough = is_old && delivery.attempts >= FEWEST_ATTEMPTS;
    if failure.kind != SendFailureKind::Temporary || has_tried_enough {
        return DeliveryEnd::Failed { error: failure.message };
    }

    let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(delivery.attempts)).min(LONGEST_BACKOFF);
    let retry_after = failure.retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
    DeliveryEnd::Retry { at: now + backoff.max(retry_after), error: failure.message }
}

#[cfg(test)]
mod tests {
    use anchorwatch_core::model::alert::News;

    use super::*;

    fn seconds_to_retry(attempts: u32, hours_tried: i64, retry_after: Option<u64>) -> Option<i64> {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let delivery = Delivery {
            id: crate::server::store::DeliveryId(1),
            message_id: String::new(),
            attempts,
            first_attempt_at: Some(now - SignedDuration::from_hours(hours_tried)),
            next_attempt_at: now,
            message: Message::Findings(News::default()),
        };
        let failure = SendFailure {
            message: String::new(),
            kind: SendFailureKind::Temporary,
            code: None,
            retry_after: retry_after.map(Duration::from_secs),
        };
        match decide(&delivery, Some(failure), now) {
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
