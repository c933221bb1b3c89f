//! What follows when a delivery fails: the channel counts as not having heard it, and is told again later.

use std::collections::HashMap;

use anchorwatch_core::routing::unheard;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::server::store::Transaction;

const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(15);

/// Of one channel. A restart forgets them, and reviews every workspace anyway.
#[derive(Default)]
pub struct Refusals {
    /// Since when each workspace's news has been refused. The digest belongs to no workspace.
    since: HashMap<Option<String>, Timestamp>,
    has_just_refused: bool,
}

impl Refusals {
    /// Has the channel told again, after as long as it has been refusing.
    pub async fn take_back(&mut self, transaction: &mut Transaction, channel: &str, now: Timestamp) -> Result<()> {
        for (id, message) in transaction.take_back_failed(channel).await? {
            let subject = message.workspace().map(str::to_owned);
            if let Some(workspace) = &subject {
                let (workspace_id, mut told) = transaction.channel_view(workspace, channel).await?;
                let (later_ids, mut later) = transaction.pending_after(id, channel, workspace).await?;
                unheard::take_back(&mut told, &message, &mut later);
                transaction.put_channel_view(workspace_id, channel, &told).await?;
                for (id, message) in later_ids.into_iter().zip(&later) {
                    transaction.rewrite_delivery(id, Some(message).filter(|it| !unheard::is_void(it))).await?;
                }
            }
            let is_merged_news = subject.is_none() && transaction.has_parts(id).await?;
            transaction.forget_older_failures(channel, subject.as_deref()).await?;
            if !is_merged_news {
                let since = *self.since.entry(subject.clone()).or_insert(now);
                let pause = now.duration_since(since).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                tell_again(transaction, channel, subject.as_deref(), now + pause).await?;
            }
            self.has_just_refused = true;
        }
        Ok(())
    }

    /// A channel that works again need not wait for the rest.
    pub async fn note_delivery(
        &mut self,
        transaction: &mut Transaction,
        channel: &str,
        workspace: Option<&str>,
        now: Timestamp,
    ) -> Result<()> {
        self.since.remove(&workspace.map(str::to_owned));
        if std::mem::take(&mut self.has_just_refused) {
            for subject in self.since.keys() {
                tell_again(transaction, channel, subject.as_deref(), now).await?;
            }
        }
        Ok(())
    }
}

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
