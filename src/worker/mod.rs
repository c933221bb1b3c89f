//! Turns a job into an outcome. It needs no database, and whatever it returns is masked.

mod check;
mod failure;
mod plan_file;
mod refresh;

use std::sync::Arc;

use tokio::task::block_in_place;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::check::Check;
use crate::knowledge::Knowledge;
use crate::model::{Job, MaskKey, Outcome, Workspace};
use crate::plan::Secrets;
use crate::terraform::{Cache, Limits, Progress, Session};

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
        let mut secrets = self.secrets.clone();
        match self.open(&job.workspace, progress, &mut secrets) {
            Ok(session) => Check::new(self, job, session, secrets).run().await,
            Err(error) => failure::Words::new(&secrets, "").outcome(&job.workspace, Some(error), Vec::new()),
        }
    }

    fn open<'a>(
        &'a self,
        workspace: &'a Workspace,
        progress: Progress<'a>,
        secrets: &mut Secrets,
    ) -> anyhow::Result<Session<'a>> {
        let limits = Limits { deadline: Instant::now() + workspace.timeout, cancel: self.cancel.clone() };
        block_in_place(|| Session::open(workspace, &self.cache, limits, progress, secrets))
    }
}
