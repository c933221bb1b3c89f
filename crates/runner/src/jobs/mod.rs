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
use anchorwatch_core::model::job::{Answer, FixJob, Job, Order, Outcome, Task};
use anchorwatch_core::model::value::MaskKey;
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
    pub match_key: MaskKey,
    pub knowledge: Arc<Knowledge>,
    /// The service's own, which are masked wherever they turn up.
    pub secrets: Secrets,
    pub cancel: CancellationToken,
}

pub use plan_file::read_plan_file;

impl Runner {
    /// For one command, which judges its own facts and keeps nothing.
    pub fn for_one_run(knowledge: Knowledge, key: MaskKey, cancel: CancellationToken) -> anyhow::Result<Self> {
        let (knowledge, match_key) = (Arc::new(knowledge), key.clone());
        Ok(Self { cache: Cache::open()?, key, match_key, knowledge, secrets: Secrets::default(), cancel })
    }

    /// Runs only what the catalog has for that pool, or for none.
    pub async fn answer(&self, order: Order, pool: Option<&str>, catalog: &Catalog, progress: Progress<'_>) -> Answer {
        let found = match catalog.find(&order.workspace, &order.freshness, pool).await {
            Ok(found) => found,
            Err(error) => return Answer::Failed(self.secrets.scrubber().scrub(&format!("{error:#}"))),
        };
        let (workspace, revision) = (found.workspace.clone(), found.revision.clone());
        match order.task {
            Task::Check { previous, memories } => {
                let outcome = self.check(&Job { workspace, previous, memories }, progress).await;
                Answer::Checked(Outcome { revision, ..outcome }.into())
            }
            Task::Fix { address, strategy, memories, neighbours } => {
                let job = FixJob { check: Job { workspace, previous: None, memories }, address, strategy, neighbours };
                match self.fix(&job, progress).await {
                    Ok(mut made) => {
                        made.fix.revision = revision;
                        Answer::Fixed(made.into())
                    }
                    Err(error) => Answer::Failed(format!("{error:#}")),
                }
            }
            Task::Lookup(question) => Answer::LookedUp(self.attribute(&workspace, &question).await),
        }
    }

    pub async fn check(&self, job: &Job, progress: Progress<'_>) -> Outcome {
        match self.open(job, &[], progress).await {
            Ok(mut check) => {
                check.settle = job.workspace.settle;
                check.run().await
            }
            Err(failed) => *failed,
        }
    }

    async fn check_patched(&self, job: &Job, patched: &[PatchedFile], progress: Progress<'_>) -> Outcome {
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
        job: &'a Job,
        patched: &[PatchedFile],
        progress: Progress<'a>,
    ) -> Result<Check<'a>, Box<Outcome>> {
        let (workspace, mut secrets) = (&job.workspace, self.secrets.clone());
        match Session::open(
            workspace,
            patched,
            &self.cache,
            &self.knowledge.writes,
            self.limits(workspace),
            progress,
            &mut secrets,
        )
        .await
        {
            Ok(session) => Ok(Check::new(self, job, session, secrets)),
            Err(error) => {
                let prefix = self.cache.mirror_prefix_of(&workspace.name);
                Err(failure::Words::new(&secrets, &prefix).outcome(workspace, Some(error), Vec::new()).into())
            }
        }
    }
}
