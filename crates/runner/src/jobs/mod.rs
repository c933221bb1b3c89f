//! Turns a job into its result, with one module for each kind of job. Whatever is returned from here is masked.

mod check;
mod explore;
mod fix;
mod import;
mod list;
mod lookup;
mod plan_file;
mod tables;

use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::finding::{Fix, MadeFix};
use anchorwatch_core::model::job::{CheckJob, CheckOutcome, FixJob, JobRequest, JobResult, ListJob, Task};
use anchorwatch_core::model::value::{DigestKey, MaskKey};
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::check::Reader;
pub use self::plan_file::{read_plan_file, read_plan_text};
pub use self::tables::SharedTables;
use crate::catalog::Catalog;
use crate::process::Limits;
use crate::terraform::{Cache, OnProgress};

/// What all jobs on one machine share.
#[derive(Clone)]
pub struct Runner {
    pub cache: Cache,
    /// The key that secret values are masked under.
    pub key: MaskKey,
    /// The key that the facts of a check will be judged under.
    pub match_key: DigestKey,
    /// The tables in this machine's configuration. See [`Knowledge::for_job`].
    pub own_tables: Knowledge,
    pub shared_tables: SharedTables,
    /// The service's own secrets, which are masked wherever they turn up.
    pub secrets: Secrets,
    pub reader: Reader,
    pub cancel: CancellationToken,
}

impl Runner {
    /// A runner for a single command, which judges its own facts and keeps nothing.
    pub fn for_one_run(key: MaskKey, cancel: CancellationToken) -> anyhow::Result<Self> {
        Ok(Self {
            cache: Cache::open()?,
            match_key: DigestKey::clone(&key),
            key,
            own_tables: Knowledge::default(),
            shared_tables: SharedTables::default(),
            secrets: Secrets::default(),
            reader: Reader::CommandLine,
            cancel,
        })
    }

    /// Runs a job of any kind. The catalog has to have its workspace, and must not put that in another `pool`.
    pub async fn answer(
        &self,
        request: JobRequest,
        pool: Option<&str>,
        catalog: &Catalog,
        progress: OnProgress<'_>,
    ) -> JobResult {
        // This has to live until the job has ended, since it keeps the checkout in place.
        let located = match catalog.find(&request.workspace, &request.freshness, pool).await {
            Ok(located) => located,
            Err(error) => {
                let message = self.cache.explain_full_disk(&error).unwrap_or_else(|| format!("{error:#}"));
                return JobResult::Failed(self.secrets.scrubber().scrub(&message));
            }
        };
        let workspace = located.workspace.clone();
        let revision = located.revision.clone();
        let knowledge = self.shared_tables.for_job(request.tables, &self.own_tables);
        let check = CheckJob {
            reads_per_second: request.reads_per_second,
            ..CheckJob::new(workspace.clone(), knowledge, request.freshness.must_fetch)
        };

        match request.task {
            Task::Check { previous, memories, focus, wants_handles } => {
                let job = CheckJob { previous, memories, focus, wants_handles, ..check };
                let outcome = self.check(&job, progress).await;
                JobResult::Checked(CheckOutcome { revision, ..outcome }.into())
            }
            Task::Fix { address, strategy, memories, neighbours, accepted } => {
                let check = CheckJob { memories, ..check };
                match self.fix(&FixJob { check, neighbours, accepted }, address.as_ref(), strategy, progress).await {
                    Ok(mut made) => {
                        made.fix.revision = revision;
                        JobResult::Fixed(made.into())
                    }
                    Err(error) => JobResult::Failed(format!("{error:#}")),
                }
            }
            Task::List { taken, expected, only_types } => {
                match self.list(&ListJob { check, taken, expected, only_types }, progress).await {
                    Ok(listing) => JobResult::Listed(listing.into()),
                    Err(error) => JobResult::Failed(format!("{error:#}")),
                }
            }
            Task::Import { objects, memories, neighbours, accepted } => {
                let check = CheckJob { memories, ..check };
                match self.import(&FixJob { check, neighbours, accepted }, &objects, progress).await {
                    Ok(fix) => JobResult::Fixed(MadeFix::from(Fix { revision, ..fix }).into()),
                    Err(error) => JobResult::Failed(format!("{error:#}")),
                }
            }
            Task::Explore => self
                .explore(&check)
                .await
                .map_or_else(|error| JobResult::Failed(format!("{error:#}")), JobResult::Explored),
            Task::Poll(_) => JobResult::Failed("a poll is no job of a workspace".into()),
            Task::Lookup(question) => JobResult::LookedUp(self.look_up(&workspace, &question).await),
        }
    }

    /// The limits of a job that starts now.
    fn limits(&self, workspace: &Workspace) -> Limits {
        Limits { deadline: Instant::now() + workspace.timeout, cancel: self.cancel.clone() }
    }
}
