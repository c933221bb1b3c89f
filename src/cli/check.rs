//! `anchorwatch check`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anchorwatch_core::diagnose::{self, Context};
use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::facts::Neighbour;
use anchorwatch_core::model::finding::{Report, Severity, Status, WorkspaceReport};
use anchorwatch_core::model::job::{CheckJob, CheckOutcome, Seen};
use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::Mode;
use anchorwatch_core::observe::shared_secrets;
use anchorwatch_core::render;
use anchorwatch_runner::host;
use anchorwatch_runner::jobs::{Runner, read_plan_file};
use anchorwatch_runner::terraform::detect_tool;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use indicatif::MultiProgress;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::target::Target;
use super::{print, progress, write_to};
use crate::config::Config;

#[derive(Args)]
pub struct Arguments {
    /// Root modules. They are also compared with each other
    #[arg(value_name = "DIR", required_unless_present_any = ["plan", "config"])]
    folders: Vec<PathBuf>,
    /// Report on a saved `show -json`, with its code in DIR if given
    #[arg(long, value_name = "FILE", conflicts_with = "refresh_only")]
    plan: Option<PathBuf>,
    /// Compare the state with the cloud, and do not ask what an apply would do
    #[arg(long)]
    refresh_only: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    /// The lowest severity that gives exit code 2: low, medium, high or critical
    #[arg(long, value_name = "SEVERITY", default_value = "low", value_parser = parse_severity)]
    fail_on: Severity,
    /// In text, also list what was set aside
    #[arg(long)]
    show_noise: bool,
    /// How many folders to check at once [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    concurrency: Option<u8>,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
}

struct Checked {
    name: String,
    folder: String,
    outcome: CheckOutcome,
}

fn parse_severity(text: &str) -> Result<Severity, &'static str> {
    text.parse().map_err(|_| "choose low, medium, high or critical")
}

pub async fn run(arguments: Arguments, cancel: CancellationToken) -> Result<ExitCode> {
    let (config, key) = (arguments.target.config()?, MaskKey::new(host::random_bytes()));
    let checked = match &arguments.plan {
        Some(file) => vec![check_plan_file(file, &arguments, &config, &key)?],
        None => check_folders(&arguments, &config, &key, cancel).await?,
    };
    let report = judge(checked, &config.knowledge(), &key);
    match arguments.format {
        Format::Text => write_to(anstream::stdout(), &render::text::render(&report, arguments.show_noise))?,
        Format::Json => print(&(serde_json::to_string_pretty(&report)? + "\n"))?,
        Format::Markdown => print(&render::markdown::render(&report))?,
        Format::Sarif => print(&format!("{:#}\n", render::sarif::render(&report)))?,
    }
    let mut findings = report.workspaces.iter().flat_map(|workspace| &workspace.findings);
    Ok(ExitCode::from(match () {
        () if report.workspaces.iter().any(|workspace| workspace.status == Status::Failed) => 1,
        () if findings.any(|finding| finding.severity >= arguments.fail_on) => 2,
        () => 0,
    }))
}

fn check_plan_file(file: &Path, arguments: &Arguments, config: &Config, key: &MaskKey) -> Result<Checked> {
    ensure!(arguments.folders.len() <= 1, "a plan belongs to one folder. Name one DIR, or none");
    let (name, folder) = match config.workspaces_in(&arguments.folders)?.into_iter().next() {
        Some((workspace, folder)) => (workspace.name, folder),
        None => {
            (file.file_stem().unwrap_or_default().to_string_lossy().into_owned(), file.to_string_lossy().into_owned())
        }
    };
    let source = arguments
        .folders
        .first()
        .map(|path| (path.as_path(), arguments.target.tool.unwrap_or_else(|| detect_tool(path))));
    Ok(Checked { name, folder, outcome: read_plan_file(file, source, key, &config.knowledge()) })
}

async fn check_folders(
    arguments: &Arguments,
    config: &Config,
    key: &MaskKey,
    cancel: CancellationToken,
) -> Result<Vec<Checked>> {
    let mut folders = arguments.folders.clone();
    if folders.is_empty() {
        let here = std::env::current_dir()?;
        folders.extend(config.workspaces.iter().map(|it| it.path.strip_prefix(&here).unwrap_or(&it.path).to_owned()));
    }
    ensure!(!folders.is_empty(), "the configuration has no workspace. Add one, or name a folder");
    let worker = Arc::new(Runner::for_one_run(key.clone(), cancel)?);
    let knowledge = config.knowledge();
    let slots = Arc::new(Semaphore::new(arguments.concurrency.map_or(config.concurrency, usize::from)));
    let (lines, mut running) = (MultiProgress::new(), Vec::new());
    for (mut workspace, folder) in config.workspaces_in(&folders)? {
        let adjusted = arguments.target.adjust(&mut workspace);
        if arguments.refresh_only {
            workspace.mode = Mode::RefreshOnly;
        }
        let slot = slots.clone().acquire_owned().await?;
        let (worker, line) = (worker.clone(), progress::line(&lines, &workspace.name));
        let knowledge = knowledge.clone();
        running.push(tokio::spawn(async move {
            let job = CheckJob { workspace: Arc::new(workspace), knowledge, previous: None, memories: BTreeMap::new() };
            let outcome = match adjusted {
                Ok(()) => worker.check(&job, &|step| line.set_message(step.to_owned())).await,
                Err(error) => CheckOutcome::failed(format!("{error:#}")),
            };
            drop(slot);
            Checked { name: job.workspace.name.clone(), folder, outcome }
        }));
    }
    let mut checked = Vec::new();
    for check in running {
        checked.push(check.await?);
    }
    Ok(checked)
}

fn judge(checked: Vec<Checked>, knowledge: &Knowledge, key: &MaskKey) -> Report {
    let neighbour =
        |one: &Checked| Some(Neighbour { name: one.name.clone(), inventory: one.outcome.facts()?.inventory.clone() });
    let (neighbours, memories) = (&checked.iter().filter_map(neighbour).collect::<Vec<_>>(), &BTreeMap::new());
    let report = |Checked { name, folder, mut outcome }| {
        if let Seen::Facts(facts) = &mut outcome.seen {
            let others: Vec<&Neighbour> = neighbours.iter().filter(|neighbour| neighbour.name != name).collect();
            shared_secrets::mask(facts, &mut BTreeMap::new(), &others, key);
        }
        let context = Context { workspace: &name, key, knowledge, memories, neighbours };
        let diagnosis = outcome.facts().map(|facts| diagnose::diagnose(facts, &context)).unwrap_or_default();
        WorkspaceReport {
            status: Status::of(!outcome.has_succeeded(), !diagnosis.verdicts.is_empty()),
            failed_checks: outcome.facts().map(|facts| facts.failed_checks.clone()).unwrap_or_default(),
            findings: diagnosis.verdicts.into_iter().map(|verdict| verdict.finding).collect(),
            noise: diagnosis.noise,
            error: outcome.failure.map(|failure| failure.message),
            diagnostics: outcome.diagnostics,
            name,
            folder,
        }
    };
    Report::new(checked.into_iter().map(report).collect())
}
