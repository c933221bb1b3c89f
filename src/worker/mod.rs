//! Turns a job into an outcome. It needs no database, and whatever it returns is masked.

mod attribution;
mod check;
mod failure;
mod fix;
mod plan_file;
mod refresh;

use std::sync::Arc;

use tokio::task::block_in_place;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::check::Check;
use crate::git::Git;
use crate::knowledge::Knowledge;
use crate::model::{Job, MaskKey, Outcome, PatchedFile, Revision};
use crate::plan::Secrets;
use crate::process::Limits;
use crate::terraform::{Cache, Progress, Session};

#[derive(Clone)]
pub struct Worker {
    pub cache: Cache,
    pub key: MaskKey,
    pub knowledge: Arc<Knowledge>,
    /// The service's own, which are masked wherever they turn up.
    pub secrets: Secrets,
    pub cancel: CancellationToken,
}

pub use plan_file::read_plan_file;

impl Worker {
    pub async fn check(&self, job: &Job, progress: Progress<'_>) -> Outcome {
        match self.open(job, &[], progress) {
            Ok(check) => check.run().await,
            Err(failed) => *failed,
        }
    }

    /// Also notes which commit it saw.
    pub async fn check_for_service(&self, job: &Job, progress: Progress<'_>) -> Outcome {
        let revision = self.revision_of(job).await;
        Outcome { revision, ..self.check(job, progress).await }
    }

    async fn revision_of(&self, job: &Job) -> Option<Revision> {
        Git::start(&self.cancel).ok()?.revision_of(&job.workspace.path).await
    }

    fn open<'a>(
        &'a self,
        job: &'a Job,
        patched: &[PatchedFile],
        progress: Progress<'a>,
    ) -> Result<Check<'a>, Box<Outcome>> {
        let (workspace, mut secrets) = (&job.workspace, self.secrets.clone());
        let limits = Limits { deadline: Instant::now() + workspace.timeout, cancel: self.cancel.clone() };
        match block_in_place(|| Session::open(workspace, patched, &self.cache, limits, progress, &mut secrets)) {
            Ok(session) => Ok(Check::new(self, job, session, secrets)),
            Err(error) => Err(failure::Words::new(&secrets, "").outcome(workspace, Some(error), Vec::new()).into()),
        }
    }
}
