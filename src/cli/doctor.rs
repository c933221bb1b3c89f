//! `anchorwatch doctor`: tries what the service would do, changes nothing, and sends no alert.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::job::{CheckJob, Failure, FailureKind, Freshness};
use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::{Mode, Workspace};
use anchorwatch_runner::catalog::Catalog;
use anchorwatch_runner::host;
use anchorwatch_runner::jobs::Runner;
use anyhow::{Context, Result, bail};
use clap::Args;
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::print;
use crate::config::{Config, DEFAULT_FILE};
use crate::pool;
use crate::server::channel;

#[derive(Args)]
pub struct Arguments {
    /// Only these workspaces [default: all]
    #[arg(value_name = "WORKSPACE")]
    names: Vec<String>,
    #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE)]
    config: PathBuf,
    /// Try what a worker of this pool would do, and not the server
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
}

#[derive(Default)]
struct Tally {
    problems: usize,
}

impl Tally {
    fn note(&mut self, subject: &str, result: Result<String>) -> Result<()> {
        self.problems += usize::from(result.is_err());
        print(&match result {
            Ok(text) => format!("ok    {subject}: {text}\n"),
            Err(error) => format!("FAIL  {subject}: {}\n", format!("{error:#}").replace('\n', "\n      ")),
        })
    }
}

pub async fn run(arguments: Arguments, cancel: CancellationToken) -> Result<ExitCode> {
    let (config, pool, mut tally) = (Config::load(&arguments.config)?, arguments.pool.as_deref(), Tally::default());
    let (queue, secrets) = match pool {
        Some(_) => config.for_worker().map(|(queue, _, secrets)| (Some(queue), secrets))?,
        None => {
            let secrets = config.service_secrets()?;
            tally.note("data folder", try_folder(config.data_dir.as_deref().unwrap_or(Path::new("."))))?;
            for channel in &secrets.channels {
                let reached = channel::reach(channel)
                    .await
                    .map(|()| format!("reachable. `anchorwatch channel test {}` sends a sample", channel.name));
                tally.note(&format!("channel {}", channel.name), reached)?;
            }
            (secrets.queue, secrets.to_mask)
        }
    };
    if let Some(settings) = queue {
        tally
            .note("queue", pool::probe(&settings, pool).await.map(|()| "NATS lets us in, and has JetStream".into()))?;
    }

    let knowledge = config.knowledge();
    let worker =
        Arc::new(Runner { secrets, ..Runner::for_one_run(MaskKey::new(host::random_bytes()), cancel.clone())? });
    let catalog = Arc::new(Catalog::new(config.workspaces, config.repositories, &worker.cache, &cancel));
    let mut pools: BTreeMap<String, Option<String>> =
        catalog.workspaces.values().map(|it| (it.name.clone(), it.pool.clone())).collect();
    for followed in &catalog.repositories {
        let found = followed.checkout(&Freshness::default()).await.and_then(|checkout| {
            anyhow::ensure!(
                !checkout.roots.is_empty(),
                "it has no root module to watch. `anchorwatch discover` says why"
            );
            pools.extend(
                checkout.roots.iter().map(|root| followed.repository.workspace(root)).map(|it| (it.name, it.pool)),
            );
            Ok(format!(
                "{} at {:.12}",
                anchorwatch_core::render::count(checkout.roots.len(), "workspace"),
                checkout.revision.commit
            ))
        });
        tally.note(&format!("repository {}", followed.repository.name), found)?;
    }
    if let Some(unknown) = arguments.names.iter().find(|name| !pools.contains_key(*name)) {
        bail!("there is no workspace {unknown:?}");
    }
    pools.retain(|name, _| arguments.names.is_empty() || arguments.names.contains(name));
    let try_one = |(name, own): (String, Option<String>)| {
        let (worker, catalog, elsewhere) =
            (worker.clone(), catalog.clone(), own.filter(|own| Some(own.as_str()) != pool));
        let knowledge = knowledge.clone();
        tokio::spawn(async move {
            let result = match elsewhere {
                Some(own) => Ok(format!("not tried here. Run `anchorwatch doctor --pool {own}` on one of its workers")),
                None => try_workspace(&name, &worker, &catalog, knowledge).await,
            };
            (name, result)
        })
    };
    let mut results = stream::iter(pools).map(try_one).buffered(config.concurrency);
    while let Some((name, result)) = results.next().await.transpose()? {
        tally.note(&format!("workspace {name}"), result)?;
    }
    Ok(if tally.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn try_folder(folder: &Path) -> Result<String> {
    let existing = folder.ancestors().find(|it| it.exists()).unwrap_or(folder);
    tempfile::tempfile_in(existing)
        .with_context(|| format!("cannot write in {}. Mend its owner, or set data_dir", existing.display()))?;
    Ok(format!("{} can be written", folder.display()))
}

/// One refresh-only plan needs the tool, the backend and the cloud's credentials, in that order.
async fn try_workspace(name: &str, worker: &Runner, catalog: &Catalog, knowledge: Arc<Knowledge>) -> Result<String> {
    let found = catalog.find(name, &Freshness::default(), None).await?;
    let workspace = Arc::new(Workspace {
        mode: Mode::RefreshOnly,
        lock: false,
        settle: Duration::ZERO,
        ..(*found.workspace).clone()
    });
    let outcome = worker
        .check(
            &CheckJob { workspace: workspace.clone(), knowledge, previous: None, memories: BTreeMap::new() },
            &|_| {},
        )
        .await;
    let resources =
        anchorwatch_core::render::count(outcome.facts().map_or(0, |facts| facts.addresses.len()), "resource");
    let Some(Failure { kind, message }) = outcome.failure else {
        return Ok(format!("{} read the state, and refreshed {resources}", workspace.tool));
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
