//! Keeps asking for the branches of a repository's roots: the units of its stacks, and the workspaces of its backends.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::workspace::{Branching, Explored, Root};
use anchorwatch_runner::catalog::{Checkout, WatchedRepository};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::server::jobs::Context;

/// These run beside the checks, and outside their slots.
const AT_ONCE: usize = 2;
/// For roots whose branches rarely change without a commit.
const RARELY: Duration = Duration::from_hours(1);

pub struct Explorer {
    watched: Arc<WatchedRepository>,
    context: Arc<Context>,
    found: watch::Sender<Explored>,
    /// By the root's suffix.
    last_turns: HashMap<String, Turn>,
}

struct Turn {
    at: Instant,
    commit: Option<String>,
    error: Option<String>,
}

impl Explorer {
    pub fn new(watched: Arc<WatchedRepository>, context: Arc<Context>, found: watch::Sender<Explored>) -> Self {
        Self { watched, context, found, last_turns: HashMap::new() }
    }

    pub async fn run(mut self) {
        let mut latest = self.watched.latest.subscribe();
        loop {
            let checkout = latest.borrow_and_update().clone();
            if let Some(checkout) = checkout {
                self.explore(&checkout).await;
            }
            let _ = timeout(self.watched.repository.poll, latest.changed()).await;
        }
    }

    async fn explore(&mut self, checkout: &Checkout) {
        let commit = checkout.revision().map(|revision| revision.commit.clone());
        let roots: HashMap<String, &Root> =
            checkout.roots.iter().filter(|root| root.branching.is_some()).map(|root| (root.suffix(), root)).collect();
        self.last_turns.retain(|suffix, _| roots.contains_key(suffix));
        self.found.send_if_modified(|found| {
            found.retain(|suffix, _| roots.contains_key(suffix));
            false
        });
        let mut due: Vec<Root> = roots.into_values().filter(|root| self.is_due(root, &commit)).cloned().collect();
        // These are watched already, so they can wait.
        due.sort_by_key(|root| root.branching == Some(Branching::MaybeWorkspaces));

        let (repository, handover) = (&self.watched.repository, &self.context.handover);
        let ask = |root: Root| async move { (root.suffix(), handover.explore(&repository.workspace(&root)).await) };
        let mut answers = stream::iter(due).map(ask).buffer_unordered(AT_ONCE);
        while let Some((suffix, answer)) = answers.next().await {
            let error = answer.as_ref().err().map(|error| format!("{error:#}"));
            let before = self
                .last_turns
                .insert(suffix.clone(), Turn { at: Instant::now(), commit: commit.clone(), error: error.clone() });
            if let Some(error) = error.filter(|error| before.is_none_or(|turn| turn.error.as_ref() != Some(error))) {
                tracing::warn!(
                    workspace = format!("{}{suffix}", repository.name),
                    error,
                    "cannot look for its further workspaces"
                );
            }
            let names = answer.ok();
            self.found.send_if_modified(|found| found.insert(suffix, names.clone()) != Some(names));
        }
    }

    fn is_due(&self, root: &Root, commit: &Option<String>) -> bool {
        let Some(turn) = self.last_turns.get(&root.suffix()) else { return true };
        let poll = self.watched.repository.poll;
        let is_volatile = turn.error.is_some() || root.branching == Some(Branching::Workspaces);
        let has_new_code = turn.commit != *commit && root.branching != Some(Branching::MaybeWorkspaces);
        has_new_code || turn.at.elapsed() >= if is_volatile { poll } else { poll.max(RARELY) }
    }
}
