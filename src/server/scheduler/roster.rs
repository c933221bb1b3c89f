//! Which workspaces are watched: those of the configuration, and those found in its repositories.

use std::collections::HashMap;
use std::sync::Arc;

use anchorwatch_core::model::job::Freshness;
use anchorwatch_core::model::workspace::{Push, Root, Workspace};
use anchorwatch_runner::catalog::WatchedRepository;
use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};

use super::{Scheduler, timetable};
use crate::server::store::Transaction;
use crate::server::store::records::Trigger;

impl Scheduler {
    /// Brings the store in line. What has disappeared is archived, and keeps its history.
    pub(super) async fn enrol(&self, mut transaction: Transaction) -> Result<()> {
        let (mut roots, now) = (transaction.roots().await?, Timestamp::now());
        let mut all: Vec<Arc<Workspace>> = self.catalog.workspaces.values().cloned().collect();
        for repository in self.catalog.repositories.iter().map(|it| &it.repository) {
            // A repository that yields nothing must not be silent, so it gets one workspace, whose checks say why.
            let roots = roots
                .remove(&repository.name)
                .map(|roots| if roots.is_empty() { vec![Root::default()] } else { roots });
            all.extend(roots.iter().flatten().map(|root| Arc::new(repository.workspace(root))));
        }
        all.sort_by(|left, right| left.name.cmp(&right.name));
        for workspace in &mut all {
            if let Some(hours) = workspace.group.as_ref().and_then(|name| self.lanes.groups[name].hours.clone()) {
                Arc::make_mut(workspace).schedule.hours = Some(hours);
            }
        }
        let stored = transaction.unwatch_all().await?;
        let timetables = timetable::at_start(all.iter().map(|it| (it.name.as_str(), &it.schedule)), &stored, now);
        for (workspace, (_, timetable)) in all.iter().zip(timetables) {
            transaction.watch(workspace, &timetable, workspace.stale_after(now)).await?;
        }
        for name in self.catalog.repositories.iter().map(|it| &it.repository.name) {
            if transaction.end_trouble_of_archived(name, now + jiff::SignedDuration::from_mins(1)).await? {
                self.ingest.review(&mut transaction, name, None, now).await?;
            }
        }
        transaction.review_archived().await?;
        transaction.drop_work_of_unwatched(now).await?;
        transaction.add_tally(now).await?;
        // While the transaction is open, nobody can claim a check of a workspace that is not in here yet.
        self.workspaces.send_modify(|known| known.extend(all.into_iter().map(|it| (it.name.clone(), it))));
        self.ingest.commit(transaction).await
    }

    /// Polls a repository, hears of pushes, and notices what the checks' own fetches bring.
    pub(super) async fn follow(self: Arc<Self>, followed: Arc<WatchedRepository>, mut pushes: mpsc::Receiver<Push>) {
        let (mut poll, mut latest) = (interval(followed.repository.poll), followed.latest.subscribe());
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let (must_fetch, push) = tokio::select! {
                _ = poll.tick() => (true, None),
                Some(push) = pushes.recv() => (true, Some(push)),
                _ = latest.changed() => (false, None),
            };
            if let Err(error) = self.survey(&followed, must_fetch, push).await {
                tracing::warn!(
                    repository = followed.repository.name,
                    error = format!("{error:#}"),
                    "cannot look for workspaces"
                );
            }
        }
    }

    async fn survey(&self, followed: &WatchedRepository, must_fetch: bool, push: Option<Push>) -> Result<()> {
        let (repository, checkout) =
            (&followed.repository, followed.checkout(&Freshness { must_fetch, commit: None }).await);
        let mut transaction = self.store.begin().await?;
        let has_changed = match &checkout {
            Ok(checkout) => transaction.put_roots(&repository.name, &checkout.roots).await?,
            Err(_)
                if self.worker.cancel.is_cancelled() || transaction.roots().await?.contains_key(&repository.name) =>
            {
                false
            }
            Err(_) => transaction.put_roots(&repository.name, &[]).await?,
        };
        if has_changed {
            self.enrol(transaction).await?
        } else {
            drop(transaction)
        }
        let checkout = checkout?;
        let Some(push) = push.filter(|push| push.reference == format!("refs/heads/{}", checkout.revision.branch))
        else {
            return Ok(());
        };
        let touched = followed.touched_since(&push.before, &checkout).await?;
        let (mut transaction, now) = (self.store.begin().await?, Timestamp::now());
        for root in &touched {
            transaction.request_check(&format!("{}{}", repository.name, root.suffix()), Trigger::Push, now).await?;
        }
        self.ingest.commit(transaction).await?;
        tracing::info!(
            repository = repository.name,
            commit = checkout.revision.commit,
            workspaces = touched.len(),
            "push received"
        );
        Ok(())
    }

    /// Also one that has been archived since its job was queued.
    pub(super) fn workspace(&self, name: &str) -> Result<Arc<Workspace>> {
        let known: &HashMap<_, _> = &self.workspaces.borrow();
        known.get(name).cloned().ok_or_else(|| anyhow::anyhow!("the workspace {name:?} is not configured"))
    }
}
