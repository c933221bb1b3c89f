//! Turns a job into an outcome. It needs no database, and whatever it returns is masked.

mod check;
mod failure;
mod fix;
mod lookup;
mod overlap;
mod plan_file;
mod refresh;

use std::sync::Arc;

use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::finding::PatchedFile;
use anchorwatch_core::model::job::{CheckJob, CheckOutcome, FixJob, JobRequest, JobResult, Task};
use anchorwatch_core::model::value::{DigestKey, MaskKey};
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::check::Check;
use crate::catalog::Catalog;
use crate::process::Limits;
use crate::terraform::{Cache, Progress, Session};

#[derive(Clone)]
pub struct Runner {
    pub cache: Cache,
    pub key: MaskKey,
    /// The one that its facts will be judged under.
    pub match_key: DigestKey,
    /// The tables in this machine's configuration. See [`Knowledge::for_job`].
    pub own_tables: Knowledge,
    /// The service's own, which are masked wherever they turn up.
    pub secrets: Secrets,
    pub cancel: CancellationToken,
}

pub use plan_file::read_plan_file;

impl Runner {
    /// For one command, which judges its own facts and keeps nothing.
    pub fn for_one_run(key: MaskKey, cancel: CancellationToken) -> anyhow::Result<Self> {
        Ok(Self {
            cache: Cache::open()?,
            match_key: DigestKey::clone(&key),
            key,
            own_tables: Knowledge::default(),
            secrets: Secrets::default(),
            cancel,
        })
    }

    /// Runs only what the catalog has for that pool, or for none.
    pub async fn answer(
        &self,
        request: JobRequest,
        pool: Option<&str>,
        catalog: &Catalog,
        progress: Progress<'_>,
    ) -> JobResult {
        let found = match catalog.find(&request.workspace, &request.freshness, pool).await {
            Ok(found) => found,
            Err(error) => return JobResult::Failed(self.secrets.scrubber().scrub(&format!("{error:#}"))),
        };
        let (workspace, revision) = (found.workspace.clone(), found.revision.clone());
        let knowledge = Arc::new(Knowledge::for_job(request.tables, &self.own_tables));
        match request.task {
            Task::Check { previous, memories } => {
                let outcome = self.check(&CheckJob { workspace, knowledge, previous, memories }, progress).await;
                JobResult::Checked(CheckOutcome { revision, ..outcome }.into())
            }
            Task::Fix { address, strategy, memories, neighbours } => {
                let job = FixJob {
                    check: CheckJob { workspace, knowledge, previous: None, memories },
                    address,
                    strategy,
                    neighbours,
                };
                match self.fix(&job, progress).await {
                    Ok(mut made) => {
                        made.fix.revision = revision;
                        JobResult::Fixed(made.into())
                    }
                    Err(error) => JobResult::Failed(format!("{error:#}")),
                }
            }
            Task::Lookup(question) => JobResult::LookedUp(self.attribute(&workspace, &question).await),
        }
    }

    pub async fn check(&self, job: &CheckJob, progress: Progress<'_>) -> CheckOutcome {
        match self.open(job, &[], progress).await {
            Ok(mut check) => {
                check.settle = job.workspace.settle;
                check.run().await
            }
            Err(failed) => *failed,
        }
    }

    async fn check_patched(&self, job: &CheckJob, patched: &[PatchedFile], progress: Progress<'_>) -> CheckOutcome {
        match self.open(job, patched, progress).await {
            Ok(check) => check.run().await,
            Err(failed) => *failed,
        }
    }

    fn limits(&self, workspace: &Workspace) -> Limits {
        Limits { deadline: Instant::now() + workspace.timeout, cancel: self.cancel.clone() }
    }

    async fn open<'a>(
        &'a self,
        job: &'a CheckJob,
        patched: &[PatchedFile],
        progress: Progress<'a>,
    ) -> Result<Check<'a>, Box<CheckOutcome>> {
        let (workspace, mut secrets) = (&job.workspace, self.secrets.clone());
        match Session::open(
            workspace,
            patched,
            &self.cache,
            &job.knowledge.writes,
            self.limits(workspace),
            progress,
            &mut secrets,
        )
        .await
        {
            Ok(session) => Ok(Check::new(self, job, session, secrets)),
            Err(error) => {
                let prefix = self.cache.mirror_prefix_of(&workspace.name);
                Err(failure::Words::new(&secrets, &prefix).outcome(job, Some(error), Vec::new(), Clone::clone).into())
            }
        }
    }
}
