//! `anchorwatch doctor`: tries what the service would do, changes nothing, and sends no alert.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::event::Feed;
use anchorwatch_core::model::job::{CheckJob, Failure, FailureKind, Freshness};
use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::{Explored, Mode, Repository, Workspace};
use anchorwatch_core::plan::Secrets;
use anchorwatch_core::render::count;
use anchorwatch_runner::catalog::{Catalog, Checkout, WatchedRepository};
use anchorwatch_runner::events::Poller;
use anchorwatch_runner::host;
use anchorwatch_runner::jobs::Runner;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::output::print;
use crate::config::{Config, DEFAULT_FILE};
use crate::pool::{self, NatsSettings};
use crate::server::store::event_sources_in;

#[derive(Args)]
pub struct DoctorArguments {
    /// Only these workspaces [default: all]
    #[arg(value_name = "WORKSPACE")]
    names: Vec<String>,
    #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE)]
    config: PathBuf,
    /// Try what a worker of this pool would do, and not the server
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
}

/// The name of each workspace, with its pool if it has one.
type PoolsByWorkspace = BTreeMap<String, Option<String>>;

/// Prints a line for each thing that was tried.
#[derive(Default)]
struct Checklist {
    has_failures: bool,
}

impl Checklist {
    fn note(&mut self, subject: &str, result: Result<String>) -> Result<()> {
        match result {
            Ok(text) => print(&format!("ok    {subject}: {text}\n")),
            Err(error) => {
                self.has_failures = true;
                let indented = format!("{error:#}").replace('\n', "\n      ");
                print(&format!("FAIL  {subject}: {indented}\n"))
            }
        }
    }
}

/// What the tasks that try workspaces share.
struct Doctor {
    runner: Runner,
    catalog: Catalog,
    knowledge: Arc<Knowledge>,
    /// The pool whose worker is played. Without one, the server is.
    pool: Option<String>,
}

pub async fn run(arguments: DoctorArguments, cancel: CancellationToken) -> Result<ExitCode> {
    let config = Config::load(&arguments.config)?;
    let mut checklist = Checklist::default();
    let secrets = match &arguments.pool {
        Some(pool) => try_worker_setup(&config, pool, &mut checklist).await?,
        None => try_server_setup(&config, &mut checklist).await?,
    };

    try_event_sources(&config, arguments.pool.as_deref(), &secrets, &cancel, &mut checklist).await?;

    let knowledge = config.knowledge();
    let runner = Runner { secrets, ..Runner::for_one_run(MaskKey::new(host::random_bytes()), cancel.clone())? };
    let catalog = Catalog::new(config.workspaces, config.repositories, &runner.cache, &cancel);
    let doctor = Arc::new(Doctor { runner, catalog, knowledge, pool: arguments.pool });
    let mut workspaces = list_workspaces(&doctor, &mut checklist).await?;
    if let Some(unknown) = arguments.names.iter().find(|name| !workspaces.contains_key(*name)) {
        bail!("there is no workspace {unknown:?}");
    }
    if !arguments.names.is_empty() {
        workspaces.retain(|name, _| arguments.names.contains(name));
    }

    let start = |(name, pool): (String, Option<String>)| {
        let doctor = doctor.clone();
        tokio::spawn(async move {
            let result = try_workspace(&doctor, &name, pool.as_deref()).await;
            (name, result)
        })
    };
    let mut results = stream::iter(workspaces).map(start).buffered(config.concurrency);
    while let Some((name, result)) = results.next().await.transpose()? {
        checklist.note(&format!("workspace {name}"), result)?;
    }
    Ok(if checklist.has_failures { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Returns the secrets to mask.
async fn try_worker_setup(config: &Config, pool: &str, checklist: &mut Checklist) -> Result<Secrets> {
    let secrets = config.worker_secrets()?;
    checklist.note("queue", try_nats(&secrets.nats, Some(pool)).await)?;
    Ok(secrets.to_mask)
}

/// Returns the secrets to mask.
async fn try_server_setup(config: &Config, checklist: &mut Checklist) -> Result<Secrets> {
    let secrets = config.service_secrets()?;
    checklist.note("data folder", try_folder(config.data_dir.as_deref().unwrap_or(Path::new("."))))?;
    for channel in &secrets.channels {
        let name = &channel.name;
        let reached =
            channel.probe().await.map(|()| format!("reachable. `anchorwatch channel test {name}` sends a sample"));
        checklist.note(&format!("channel {name}"), reached)?;
    }
    for pipeline in &secrets.pipelines {
        checklist.note(&format!("pipeline {}", pipeline.name), pipeline.api.probe().await.map(Into::into))?;
    }
    if let Some(nats) = &secrets.nats {
        checklist.note("queue", try_nats(nats, None).await)?;
    }
    Ok(secrets.to_mask)
}

async fn try_event_sources(
    config: &Config,
    pool: Option<&str>,
    secrets: &Secrets,
    cancel: &CancellationToken,
    checklist: &mut Checklist,
) -> Result<()> {
    // Only a server that has run has a database, and only that knows when the last event came.
    let known = event_sources_in(config.data_dir.as_deref().unwrap_or(Path::new(".")), Timestamp::now())
        .await
        .unwrap_or_default();
    for source in &config.event_sources {
        let result = async {
            let mut text = "not tried here. Run `anchorwatch doctor` where it is asked for events";
            if matches!(source.feed, Feed::Http) {
                text = "events are posted to it";
            } else if source.pool.as_deref() == pool {
                Poller::new(source.clone(), secrets.clone(), cancel.clone()).probe().await?;
                text = "it answers";
            }
            let is_silent = known.iter().any(|record| record.name == source.name && record.is_silent);
            ensure!(
                !is_silent,
                "it has been silent for longer than its `silent_after`. See that events are still sent to it"
            );
            Ok(text.to_owned())
        };
        checklist.note(&format!("event source {}", source.name), result.await)?;
    }
    Ok(())
}

async fn try_nats(settings: &NatsSettings, pool: Option<&str>) -> Result<String> {
    pool::probe(settings, pool).await?;
    Ok("NATS lets us in, and has JetStream".into())
}

/// A folder that does not exist yet is not made. Its nearest ancestor is tried instead.
fn try_folder(folder: &Path) -> Result<String> {
    let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
    tempfile::tempfile_in(existing)
        .with_context(|| format!("cannot write in {}. Mend its owner, or set data_dir", existing.display()))?;
    Ok(format!("{} can be written", folder.display()))
}

/// The configured workspaces, and those that are found by trying each repository.
async fn list_workspaces(doctor: &Doctor, checklist: &mut Checklist) -> Result<PoolsByWorkspace> {
    let mut workspaces = PoolsByWorkspace::new();
    for workspace in doctor.catalog.workspaces.values() {
        workspaces.insert(workspace.name.clone(), workspace.pool.clone());
    }
    for watched in &doctor.catalog.repositories {
        let repository = &watched.repository;
        let subject = format!(
            "{} {}",
            if repository.hcp_host.is_some() { "organization" } else { "repository" },
            repository.name
        );
        let checkout = match try_repository(watched).await {
            Ok(checkout) => checkout,
            Err(error) => {
                checklist.note(&subject, Err(error))?;
                continue;
            }
        };
        let roots = repository.roots_with_branches(
            &checkout.roots,
            &explore(doctor, repository, &checkout, checklist).await?,
            &[],
        );
        let at = checkout.revision().map(|revision| format!(" at {:.12}", revision.commit)).unwrap_or_default();
        checklist.note(&subject, Ok(count(roots.len(), "workspace") + &at))?;
        workspaces.extend(
            roots.iter().map(|root| repository.workspace(root)).map(|workspace| (workspace.name, workspace.pool)),
        );
    }
    Ok(workspaces)
}

async fn try_repository(watched: &WatchedRepository) -> Result<Arc<Checkout>> {
    let checkout = watched.checkout(&Freshness::default()).await?;
    checkout.ensure_any_root()?;
    Ok(checkout)
}

/// The branches of a root in another pool cannot be found here, so the root stands for them.
async fn explore(
    doctor: &Doctor,
    repository: &Repository,
    checkout: &Checkout,
    checklist: &mut Checklist,
) -> Result<Explored> {
    let mut explored = Explored::new();
    for root in checkout.roots.iter().filter(|root| root.branching.is_some()) {
        let workspace = repository.workspace(root);
        let mut names = None;
        if workspace.pool.is_none() || workspace.pool == doctor.pool {
            let found = async {
                let located = doctor.catalog.find(&workspace.name, &Freshness::default(), None).await?;
                doctor.runner.explore(&CheckJob::new(located.workspace.clone(), doctor.knowledge.clone(), false)).await
            };
            match found.await {
                Ok(found) => names = Some(found),
                Err(error) => checklist.note(&format!("the further workspaces of {}", workspace.name), Err(error))?,
            }
        }
        explored.insert(root.suffix(), names);
    }
    Ok(explored)
}

/// Runs one refresh-only plan, which needs the tool, the backend and the cloud's credentials, in that order.
async fn try_workspace(doctor: &Doctor, name: &str, pool: Option<&str>) -> Result<String> {
    if let Some(pool) = pool
        && doctor.pool.as_deref() != Some(pool)
    {
        return Ok(format!("not tried here. Run `anchorwatch doctor --pool {pool}` on one of its workers"));
    }

    let found = doctor.catalog.find(name, &Freshness::default(), None).await?;
    let workspace =
        Workspace { mode: Mode::RefreshOnly, lock: false, settle: Duration::ZERO, ..(*found.workspace).clone() };
    let job = CheckJob::new(Arc::new(workspace), doctor.knowledge.clone(), false);
    let outcome = doctor.runner.check(&job, &|_| {}).await;

    let resources = count(outcome.facts().map_or(0, |facts| facts.addresses.len()), "resource");
    let Some(Failure { kind, message }) = outcome.failure else {
        return Ok(format!("{} read the state, and refreshed {resources}", job.workspace.tool));
    };
    match kind {
        FailureKind::Init => bail!(
            "{message}\nSee to the backend's settings and credentials, and to the sources of modules and providers"
        ),
        FailureKind::Plan => {
            bail!("{message}\nSee to the variables, and that the cloud's credentials may read every resource")
        }
        FailureKind::Throttled | FailureKind::MetAnApply | FailureKind::Other => bail!(message),
    }
}
