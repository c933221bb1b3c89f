//! Keeps the roster in step with a repository, and has the workspaces checked that a push touches.

use std::sync::Arc;

use anchorwatch_core::model::job::Freshness;
use anchorwatch_core::model::workspace::{Explored, Push, Root};
use anchorwatch_runner::catalog::{Checkout, WatchedRepository};
use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::explorer::Explorer;
use crate::server::jobs::Context;
use crate::server::store::records::Trigger;

struct Follower {
    watched: Arc<WatchedRepository>,
    context: Arc<Context>,
    explored: watch::Receiver<Explored>,
    cancel: CancellationToken,
}

/// Looks at the repository at each `poll`, after a push, when a check's own fetch has brought a new commit, and when the
/// branches of a root have changed.
pub async fn follow_repository(
    watched: Arc<WatchedRepository>,
    mut pushes: mpsc::Receiver<Push>,
    context: Arc<Context>,
    cancel: CancellationToken,
) -> Result<()> {
    let mut poll = interval(watched.repository.poll);
    poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut latest = watched.latest.subscribe();
    let (found, mut explored) = watch::channel(Explored::new());
    let explorer = Explorer::new(watched.clone(), context.clone(), found);
    let follower = Follower { watched, context, explored: explored.clone(), cancel };
    let follow = async {
        loop {
            let looked = tokio::select! {
                _ = poll.tick() => follower.look_for_workspaces(true).await.map(drop),
                _ = latest.changed() => follower.look_for_workspaces(false).await.map(drop),
                _ = explored.changed() => follower.look_for_workspaces(false).await.map(drop),
                Some(push) = pushes.recv() => follower.take_push(push).await,
            };
            if let Err(error) = looked {
                let repository = &follower.watched.repository.name;
                tracing::warn!(repository, error = format!("{error:#}"), "cannot look for workspaces");
            }
        }
    };
    // In a task of its own, since it runs tools and must not hold up a push.
    let _exploring = AbortOnDropHandle::new(tokio::spawn(explorer.run()));
    follower.cancel.run_until_cancelled(follow).await;
    Ok(())
}

impl Follower {
    /// Also returns the roots that are watched now.
    async fn look_for_workspaces(&self, must_fetch: bool) -> Result<(Arc<Checkout>, Vec<Root>)> {
        let repository = &self.watched.repository;
        let store = &self.context.store;
        let checkout = self.watched.checkout(&Freshness { must_fetch, commit: None }).await;
        let earlier = store.read().await?.roots().await?.remove(&repository.name);
        let found = checkout.as_ref().map_or(&[][..], |checkout| &checkout.roots);
        let (roots, is_exploring) = {
            let explored = self.explored.borrow();
            let is_exploring =
                found.iter().any(|root| root.branching.is_some() && !explored.contains_key(&root.suffix()));
            (repository.roots_with_branches(found, &explored, earlier.as_deref().unwrap_or_default()), is_exploring)
        };

        // An outage archives nothing. A repository that was never read, or that yields nothing, gets a placeholder.
        let is_an_outage = checkout.is_err() && (earlier.is_some() || self.cancel.is_cancelled());
        let is_too_early = roots.is_empty() && is_exploring;
        if !is_an_outage && !is_too_early {
            let mut transaction = store.begin().await?;
            if transaction.put_roots(&repository.name, &roots).await? {
                self.context.handover.roster.enrol(transaction).await?;
            }
        }
        Ok((checkout?, roots))
    }

    async fn take_push(&self, push: Push) -> Result<()> {
        let (checkout, roots) = self.look_for_workspaces(true).await?;
        let Some(revision) =
            checkout.revision().filter(|revision| push.reference == format!("refs/heads/{}", revision.branch))
        else {
            return Ok(());
        };
        let repository = &self.watched.repository.name;
        let mut touched = Vec::new();
        for root in self.watched.touched_since(&push.before, &checkout).await? {
            match root.branching {
                Some(_) => touched.extend(roots.iter().filter(|other| root.stands_for(other))),
                None => touched.push(root),
            }
        }
        let mut transaction = self.context.store.begin().await?;
        for root in &touched {
            transaction
                .request_check(&format!("{repository}{}", root.suffix()), Trigger::Push, Timestamp::now())
                .await?;
        }
        transaction.commit_and_wake().await?;
        tracing::info!(repository, commit = revision.commit, workspaces = touched.len(), "push received");
        Ok(())
    }
}
