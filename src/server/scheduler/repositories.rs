//! Keeps the roster in step with a repository, and has the workspaces checked that a push touches.

use std::sync::Arc;

use anchorwatch_core::model::job::Freshness;
use anchorwatch_core::model::workspace::Push;
use anchorwatch_runner::catalog::{Checkout, WatchedRepository};
use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

use super::Roster;
use crate::server::store::Store;
use crate::server::store::records::Trigger;

struct Follower {
    watched: Arc<WatchedRepository>,
    roster: Arc<Roster>,
    store: Store,
    cancel: CancellationToken,
}

/// Looks at the repository at each `poll`, after a push, and when a check's own fetch has brought a new commit.
pub async fn follow_repository(
    watched: Arc<WatchedRepository>,
    mut pushes: mpsc::Receiver<Push>,
    roster: Arc<Roster>,
    store: Store,
    cancel: CancellationToken,
) -> Result<()> {
    let mut poll = interval(watched.repository.poll);
    poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut latest = watched.latest.subscribe();
    let follower = Follower { watched, roster, store, cancel };
    let follow = async {
        loop {
            let looked = tokio::select! {
                _ = poll.tick() => follower.look_for_workspaces(true).await.map(drop),
                _ = latest.changed() => follower.look_for_workspaces(false).await.map(drop),
                Some(push) = pushes.recv() => follower.take_push(push).await,
            };
            if let Err(error) = looked {
                let repository = &follower.watched.repository.name;
                tracing::warn!(repository, error = format!("{error:#}"), "cannot look for workspaces");
            }
        }
    };
    follower.cancel.run_until_cancelled(follow).await;
    Ok(())
}

impl Follower {
    async fn look_for_workspaces(&self, must_fetch: bool) -> Result<Arc<Checkout>> {
        let name = &self.watched.repository.name;
        let checkout = self.watched.checkout(&Freshness { must_fetch, commit: None }).await;
        let roots = match &checkout {
            Ok(checkout) => checkout.roots.as_slice(),
            Err(_) => {
                // An outage of git archives nothing. A repository that was never read gets a placeholder.
                let was_ever_read = self.store.read().await?.roots().await?.contains_key(name);
                if was_ever_read || self.cancel.is_cancelled() {
                    return checkout;
                }
                &[]
            }
        };
        let mut transaction = self.store.begin().await?;
        if transaction.put_roots(name, roots).await? {
            self.roster.enrol(transaction).await?;
        }
        checkout
    }

    async fn take_push(&self, push: Push) -> Result<()> {
        let checkout = self.look_for_workspaces(true).await?;
        if push.reference != format!("refs/heads/{}", checkout.revision.branch) {
            return Ok(());
        }
        let touched = self.watched.touched_since(&push.before, &checkout).await?;
        let repository = &self.watched.repository.name;
        let mut transaction = self.store.begin().await?;
        for root in &touched {
            transaction
                .request_check(&format!("{repository}{}", root.suffix()), Trigger::Push, Timestamp::now())
                .await?;
        }
        transaction.commit_and_wake().await?;
        tracing::info!(repository, commit = checkout.revision.commit, workspaces = touched.len(), "push received");
        Ok(())
    }
}
