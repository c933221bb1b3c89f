//! Hands a task to whoever holds its workspace's credentials: the runner in this process, or a pool.

use std::sync::Arc;

use anchorwatch_core::model::job::{Freshness, JobRequest, JobResult, Task};
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_runner::jobs::Runner;
use anyhow::{Context, Result, bail};
use tokio::sync::watch;

use super::Attempt;
use crate::pool::Dispatcher;
use crate::server::ignore_rules;
use crate::server::scheduler::Roster;
use crate::server::store::Store;

pub struct Handover {
    pub store: Store,
    pub roster: Arc<Roster>,
    pub runner: Runner,
    pub dispatcher: Option<Dispatcher>,
}

impl Handover {
    pub(super) fn workspace_of(&self, attempt: &Attempt) -> Result<Arc<Workspace>> {
        self.roster.workspace(&attempt.job.workspace)
    }

    /// With `must_fetch`, a repository is fetched first, since the person who asked may just have pushed.
    pub(super) async fn ask(&self, attempt: &Attempt, task: Task, must_fetch: bool) -> Result<JobResult> {
        let workspace = attempt.job.workspace.clone();
        let freshness = Freshness { must_fetch, commit: self.latest_commit(&workspace) };
        let rules = self.store.read().await?.ignore_rules(attempt.job.workspace_id).await?;
        let mut tables = self.runner.own_tables.clone();
        tables.ignore.extend(ignore_rules::rows(&rules)?);
        let request = JobRequest { workspace, freshness, tables, reads_per_second: attempt.reads_per_second(), task };
        self.send(attempt.job.pool.as_deref(), request, attempt.step.clone()).await
    }

    /// The names of the branches of the root that this workspace stands for.
    pub async fn explore(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let request = JobRequest {
            workspace: workspace.name.clone(),
            freshness: Freshness { must_fetch: false, commit: self.latest_commit(&workspace.name) },
            tables: self.runner.own_tables.clone(),
            reads_per_second: None,
            task: Task::Explore,
        };
        match self.send(workspace.pool.as_deref(), request, watch::Sender::default()).await? {
            JobResult::Explored(names) => Ok(names),
            other => bail!(other.into_error()),
        }
    }

    async fn send(&self, pool: Option<&str>, request: JobRequest, step: watch::Sender<String>) -> Result<JobResult> {
        match pool {
            Some(pool) => self.dispatcher.as_ref().context("a pool needs a [queue]")?.ask(pool, &request, step).await,
            None => {
                let report_step = |text: &str| {
                    step.send_replace(text.to_owned());
                };
                Ok(self.runner.answer(request, None, &self.roster.catalog, &report_step).await)
            }
        }
    }

    fn latest_commit(&self, workspace: &str) -> Option<String> {
        let latest = self.roster.catalog.repository_of(workspace)?.latest.borrow();
        Some(latest.as_ref()?.revision()?.commit.clone())
    }
}
