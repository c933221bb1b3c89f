//! What follows when a delivery fails: the channel counts as not having heard it, and is told again later.

use std::collections::HashMap;

use anchorwatch_core::model::alert::Message;
use anchorwatch_core::routing::unheard;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::server::store::{DeliveryId, Transaction};

const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(15);

/// What one channel has refused. It is not stored, since a restart reviews every workspace anyway.
#[derive(Default)]
pub struct Refusals {
    /// Since when each workspace's news has been refused. The key `None` stands for the digest.
    refused_since: HashMap<Option<String>, Timestamp>,
    has_just_refused: bool,
}

impl Refusals {
    /// Takes back each failed delivery, and has the channel told again after as long as it has been refusing.
    pub async fn take_back(&mut self, transaction: &mut Transaction, channel: &str, now: Timestamp) -> Result<()> {
        for (id, message) in transaction.take_back_failed(channel).await? {
            let workspace = message.workspace();
            if let Some(workspace) = workspace {
                count_as_unheard(transaction, channel, workspace, id, &message).await?;
            }
            // A summary of merged messages is not told again itself. Its parts are, each for its workspace.
            let is_merged_news = workspace.is_none() && transaction.has_parts(id).await?;
            transaction.forget_older_failures(channel, workspace).await?;
            if !is_merged_news {
                let since = *self.refused_since.entry(workspace.map(str::to_owned)).or_insert(now);
                let pause = now.duration_since(since).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                tell_again(transaction, channel, workspace, now + pause).await?;
            }
            self.has_just_refused = true;
        }
        Ok(())
    }

    /// A delivery that follows a refusal shows that the channel works again, so all that it refused is told at once.
    pub async fn note_delivery(
        &mut self,
        transaction: &mut Transaction,
        channel: &str,
        workspace: Option<&str>,
        now: Timestamp,
    ) -> Result<()> {
        self.refused_since.remove(&workspace.map(str::to_owned));
        if self.has_just_refused {
            self.has_just_refused = false;
            for refused in self.refused_since.keys() {
                tell_again(transaction, channel, refused.as_deref(), now).await?;
            }
        }
        Ok(())
    }
}

/// Takes the message out of what the channel knows, and rewrites or drops the pending messages that build on it.
async fn count_as_unheard(
    transaction: &mut Transaction,
    channel: &str,
    workspace: &str,
    delivery_id: DeliveryId,
    message: &Message,
) -> Result<()> {
    let (workspace_id, mut view) = transaction.channel_view(workspace, channel).await?;
    let (later_ids, mut later_messages) = transaction.pending_after(delivery_id, channel, workspace).await?;
    unheard::take_back(&mut view, message, &mut later_messages);

    transaction.put_channel_view(workspace_id, channel, &view).await?;
    for (id, later) in later_ids.into_iter().zip(&later_messages) {
        let rewritten = if unheard::is_void(later) { None } else { Some(later) };
        transaction.rewrite_delivery(id, rewritten).await?;
    }
    Ok(())
}

/// Schedules a review of the workspace or, without one, the digest.
async fn tell_again(
    transaction: &mut Transaction,
    channel: &str,
    workspace: Option<&str>,
    at: Timestamp,
) -> Result<()> {
    match workspace {
        Some(workspace) => transaction.review_by(workspace, at).await,
        None => transaction.owe_digest(channel, at).await,
    }
}
