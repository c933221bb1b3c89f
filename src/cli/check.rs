//! `anchorwatch check`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anchorwatch_core::diagnose::{self, Context};
use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::facts::Neighbour;
use anchorwatch_core::model::finding::{Report, Severity, Status, WorkspaceReport};
use anchorwatch_core::model::job::{CheckJob, CheckOutcome, Seen};
use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::{Mode, Tool, Workspace};
use anchorwatch_core::observe::shared_secrets;
use anchorwatch_core::render;
use anchorwatch_runner::host;
use anchorwatch_runner::jobs::{Runner, read_plan_file};
use anchorwatch_runner::terraform::{detect_tool, is_stack};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use indicatif::MultiProgress;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::output::{print, write_to};
use super::plan_flags::PlanFlags;
use super::progress;
use super::unmanaged::{Listed, Listings, States};
use crate::config::{Config, FolderWorkspace};

const EXIT_CODE_FOR_FINDINGS: u8 = 2;

#[derive(Args)]
pub struct CheckArguments {
    /// Root modules, or folders with some below them. They are also compared with each other
    #[arg(value_name = "DIR", required_unless_present_any = ["plan", "config"])]
    folders: Vec<PathBuf>,
    /// Report on a saved `show -json`, with its code in DIR if given
    #[arg(long, value_name = "FILE", conflicts_with = "refresh_only")]
    plan: Option<PathBuf>,
    /// Compare the state with the cloud, and do not ask what an apply would do
    #[arg(long)]
    refresh_only: bool,
    /// Also report the objects that the providers list and none of the checked states holds
    #[arg(long, conflicts_with = "plan")]
    unmanaged: bool,
    /// List only these types, such as aws_iam_* or !aws_s3_*; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', requires = "unmanaged")]
    types: Vec<String>,
    #[arg(long, default_value = "text")]
    format: ReportFormat,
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
    flags: PlanFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Markdown,
    Sarif,
}

struct CheckedWorkspace {
    name: String,
    /// The folder or the plan file, as the user wrote it.
    folder: String,
    outcome: CheckOutcome,
    listed: Option<Listed>,
}

fn parse_severity(text: &str) -> Result<Severity, &'static str> {
    text.parse().map_err(|_| "choose low, medium, high or critical")
}

pub async fn run(arguments: CheckArguments, cancel: CancellationToken) -> Result<ExitCode> {
    let config = arguments.flags.config()?;
    let key = MaskKey::new(host::random_bytes());
    let checked = match &arguments.plan {
        Some(file) => vec![check_plan_file(file, &arguments, &config, &key)?],
        None => check_folders(&arguments, &config, &key, cancel).await?,
    };

    let report = judge(checked, &config.knowledge(), &key);
    match arguments.format {
        ReportFormat::Text => write_to(anstream::stdout(), &render::text::render(&report, arguments.show_noise))?,
        ReportFormat::Json => print(&(serde_json::to_string_pretty(&report)? + "\n"))?,
        ReportFormat::Markdown => print(&render::markdown::render(&report))?,
        ReportFormat::Sarif => print(&format!("{:#}\n", render::sarif::render(&report)))?,
    }
    Ok(exit_code(&report, arguments.fail_on))
}

fn exit_code(report: &Report, fail_on: Severity) -> ExitCode {
    let mut findings = report.workspaces.iter().flat_map(|workspace| &workspace.findings);
    if report.workspaces.iter().any(|workspace| workspace.status == Status::Failed) {
        ExitCode::FAILURE
    } else if findings.any(|finding| finding.severity >= fail_on) {
        ExitCode::from(EXIT_CODE_FOR_FINDINGS)
    } else {
        ExitCode::SUCCESS
    }
}

fn check_plan_file(
    file: &Path,
    arguments: &CheckArguments,
    config: &Config,
    key: &MaskKey,
) -> Result<CheckedWorkspace> {
    ensure!(arguments.folders.len() <= 1, "a plan belongs to one folder. Name one DIR, or none");
    let found = config.workspaces_in(&arguments.folders)?.into_iter().next();

    let tool_for = |folder: &Path| arguments.flags.tool.unwrap_or_else(|| detect_tool(folder));
    let code = arguments.folders.first().map(|folder| (folder.as_path(), tool_for(folder)));
    let outcome = read_plan_file(file, code, key, &config.knowledge());
    Ok(match found {
        Some(FolderWorkspace { workspace, folder }) => {
            CheckedWorkspace { name: workspace.name, folder, outcome, listed: None }
        }
        None => CheckedWorkspace {
            name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            folder: file.to_string_lossy().into_owned(),
            outcome,
            listed: None,
        },
    })
}

async fn check_folders(
    arguments: &CheckArguments,
    config: &Config,
    key: &MaskKey,
    cancel: CancellationToken,
) -> Result<Vec<CheckedWorkspace>> {
    let folders = if arguments.folders.is_empty() { configured_folders(config)? } else { arguments.folders.clone() };
    ensure!(!folders.is_empty(), "the configuration has no workspace. Add one, or name a folder");
    let runner = Arc::new(Runner::for_one_run(key.clone(), cancel)?);
    let knowledge = config.knowledge();
    let slots = Arc::new(Semaphore::new(arguments.concurrency.map_or(config.concurrency, usize::from)));
    let lines = MultiProgress::new();

    let job_for = |workspace: &Arc<Workspace>| CheckJob::new(workspace.clone(), knowledge.clone(), true);

    // With only some of the watched states, the objects of the others would read as unmanaged.
    let reads_every_state = arguments.folders.is_empty() && config.repositories.is_empty();
    let mut listings = Listings::default();
    let mut waiting = Vec::new();
    let named = tokio::task::block_in_place(|| config.workspaces_in_or_below(&folders))?;
    for FolderWorkspace { mut workspace, folder } in with_units_of_stacks(named, &runner, &knowledge).await {
        // A flag that does not suit this folder fails this check alone.
        let flags_applied = arguments.flags.apply_to(&mut workspace);
        if arguments.refresh_only {
            workspace.mode = Mode::RefreshOnly;
        }
        workspace.unmanaged_types.extend_from_slice(&arguments.types);
        let workspace = Arc::new(workspace);
        let mut listed = None;
        if (arguments.unmanaged || (workspace.unmanaged && reads_every_state)) && flags_applied.is_ok() {
            listed = Some(listings.list(&runner, job_for(&workspace), &lines).await?);
        }
        waiting.push((job_for(&workspace), folder, flags_applied, listed));
    }

    let mut running = Vec::new();
    for (job, folder, flags_applied, listed) in waiting {
        let slot = slots.clone().acquire_owned().await?;
        let line = progress::line(&lines, &job.workspace.name);
        let runner = runner.clone();
        running.push(tokio::spawn(async move {
            let outcome = match flags_applied {
                Ok(()) => runner.check(&job, &|step| line.set_message(step.to_owned())).await,
                Err(error) => CheckOutcome::failed(format!("{error:#}")),
            };
            drop(slot);
            CheckedWorkspace { name: job.workspace.name.clone(), folder, outcome, listed }
        }));
    }

    let mut checked = Vec::new();
    for check in running {
        checked.push(check.await?);
    }
    Ok(checked)
}

/// A stack stands for its units. One that yields none stays, and its check says why.
async fn with_units_of_stacks(
    named: Vec<FolderWorkspace>,
    runner: &Runner,
    knowledge: &Arc<Knowledge>,
) -> Vec<FolderWorkspace> {
    let mut taken: BTreeSet<PathBuf> = named.iter().map(|found| found.workspace.path.clone()).collect();
    let mut all = Vec::new();
    for found in named {
        let stack = &found.workspace;
        let mut units = Vec::new();
        if stack.tool == Tool::Terragrunt && is_stack(&stack.path) {
            units = runner
                .explore(&CheckJob::new(Arc::new(stack.clone()), knowledge.clone(), false))
                .await
                .unwrap_or_default();
        }
        for unit in units.iter().filter(|unit| taken.insert(stack.path.join(unit))) {
            let workspace =
                Workspace { name: format!("{}/{unit}", stack.name), path: stack.path.join(unit), ..stack.clone() };
            all.push(FolderWorkspace { workspace, folder: format!("{}/{unit}", found.folder) });
        }
        if units.is_empty() {
            all.push(found);
        }
    }
    all
}

/// A folder beneath the current one is given as a relative path, since the report shows it.
fn configured_folders(config: &Config) -> Result<Vec<PathBuf>> {
    let here = std::env::current_dir()?;
    let paths = config.workspaces.iter().map(|workspace| &workspace.path);
    Ok(paths.map(|path| path.strip_prefix(&here).unwrap_or(path).to_owned()).collect())
}

/// Judges each workspace with all the others as its neighbours.
fn judge(checked: Vec<CheckedWorkspace>, knowledge: &Knowledge, key: &MaskKey) -> Report {
    let mut neighbours = Vec::new();
    let mut states = States::default();
    let has_listings = checked.iter().any(|workspace| workspace.listed.is_some());
    for workspace in &checked {
        if has_listings {
            states.add(&workspace.name, &workspace.outcome);
        }
        if let Some(facts) = workspace.outcome.facts() {
            neighbours.push(Neighbour { name: workspace.name.clone(), inventory: facts.inventory.clone() });
        }
    }
    let report_of = |mut workspace: CheckedWorkspace| {
        let listed = workspace.listed.take();
        let mut report = judge_one(workspace, &neighbours, knowledge, key);
        if let Some(listed) = listed {
            states.judge(listed, &mut report, knowledge, key);
        }
        report
    };
    Report::new(checked.into_iter().map(report_of).collect())
}

fn judge_one(
    checked: CheckedWorkspace,
    neighbours: &[Neighbour],
    knowledge: &Knowledge,
    key: &MaskKey,
) -> WorkspaceReport {
    let CheckedWorkspace { name, folder, mut outcome, .. } = checked;
    if let Seen::Facts(facts) = &mut outcome.seen {
        let others: Vec<&Neighbour> = neighbours.iter().filter(|neighbour| neighbour.name != name).collect();
        shared_secrets::mask(facts, &mut BTreeMap::new(), &others, key);
    }

    let context = Context { workspace: &name, key, knowledge, memories: &BTreeMap::new(), neighbours, accepted: &[] };
    let diagnosis = outcome.facts().map(|facts| diagnose::diagnose(facts, &context)).unwrap_or_default();
    WorkspaceReport {
        status: Status::of(!outcome.has_succeeded(), !diagnosis.verdicts.is_empty()),
        failed_checks: outcome.facts().map(|facts| facts.failed_checks.clone()).unwrap_or_default(),
        findings: diagnosis.verdicts.into_iter().map(|verdict| verdict.finding).collect(),
        noise: diagnosis.noise,
        error: outcome.failure.map(|failure| failure.message),
        diagnostics: outcome.diagnostics,
        coverage: None,
        name,
        folder,
    }
}
