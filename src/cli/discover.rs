//! `anchorwatch discover`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anchorwatch_core::model::workspace::{Branching, Globs, Repository, Workspace};
use anchorwatch_core::render::count;
use anchorwatch_runner::discovery::{Discovery, discover};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::{Value as Json, json};

use super::output::{TextOrJson, print};
use crate::config::Config;

#[derive(Args)]
pub struct DiscoverArguments {
    /// A checkout of the repository
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Only these folders; may be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Not these folders; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Take the globs and overrides of a [[repository]] from this configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Which one, if it has several
    #[arg(long, value_name = "NAME", requires = "config")]
    repository: Option<String>,
    #[arg(long, default_value = "text")]
    format: TextOrJson,
}

pub fn run(arguments: DiscoverArguments) -> Result<ExitCode> {
    let top = arguments.folder.canonicalize().ok().filter(|top| top.is_dir());
    let top = top.with_context(|| format!("there is no folder {}", arguments.folder.display()))?;
    let mut repository = choose_repository(&arguments, &top)?;
    if !arguments.include.is_empty() {
        repository.selection.include = Some(Globs::new(&arguments.include)?);
    }
    if !arguments.exclude.is_empty() {
        repository.selection.exclude = Some(Globs::new(&arguments.exclude)?);
    }

    let found = tokio::task::block_in_place(|| discover(&top, &repository))?;
    match arguments.format {
        TextOrJson::Json => print(&format!("{:#}\n", as_json(&found, &repository)))?,
        TextOrJson::Text => {
            print(&as_text(&found, &repository))?;
            for (folder, reason) in &found.skipped {
                eprintln!("skipped {}: {reason}", printable(folder));
            }
            eprintln!("{} to watch.", count(found.roots.len(), "workspace"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The configured repository or, without a configuration, one with default settings.
fn choose_repository(arguments: &DiscoverArguments, top: &Path) -> Result<Repository> {
    let Some(path) = &arguments.config else {
        return Ok(Repository::of_folder(top.file_name().unwrap_or_default().to_string_lossy().into()));
    };
    let mut repositories = Config::load(path)?.repositories;
    repositories.retain(|repository| repository.hcp_host.is_none());
    if let Some(name) = &arguments.repository {
        repositories.retain(|repository| repository.name == *name);
    }
    ensure!(repositories.len() == 1, "name one [[repository]] of {} with --repository", path.display());
    Ok(repositories.remove(0))
}

fn as_json(found: &Discovery, repository: &Repository) -> Json {
    let mut workspaces = Vec::new();
    for root in &found.roots {
        let workspace = repository.workspace(root);
        workspaces.push(json!({
            "name": workspace.name,
            "path": if root.folder.is_empty() { "." } else { &root.folder },
            "tool": workspace.tool,
            "terraform_workspace": workspace.terraform_workspace,
            "var_files": workspace.var_files,
            "backend_config_files": workspace.backend_config_files,
            "labels": workspace.labels,
            "pool": workspace.pool,
            "group": workspace.group,
            "stands_for": root.branching.and_then(meaning_of),
        }));
    }
    let skipped: Vec<Json> =
        found.skipped.iter().map(|(path, reason)| json!({"path": path, "reason": reason})).collect();
    json!({"workspaces": workspaces, "skipped": skipped})
}

fn as_text(found: &Discovery, repository: &Repository) -> String {
    let workspaces: Vec<_> = found.roots.iter().map(|root| repository.workspace(root)).collect();
    let width = workspaces.iter().map(|workspace| workspace.name.chars().count()).max().unwrap_or_default();
    let mut text = String::new();
    for (workspace, root) in workspaces.iter().zip(&found.roots) {
        let more =
            root.branching.and_then(meaning_of).map(|branches| format!(", stands for {branches}")).unwrap_or_default();
        text += &format!("{:width$}  {}{more}\n", printable(&workspace.name), printable(&details(workspace)));
    }
    text
}

/// This command runs no tool, so it cannot name them.
fn meaning_of(branching: Branching) -> Option<&'static str> {
    match branching {
        Branching::Stack => Some("the units of its stack"),
        Branching::Workspaces => Some("the workspaces of its backend"),
        Branching::MaybeWorkspaces | Branching::Unfetched => None,
    }
}

fn details(workspace: &Workspace) -> String {
    let mut details = vec![workspace.tool.to_string()];
    let settings =
        [("workspace", &workspace.terraform_workspace), ("pool", &workspace.pool), ("group", &workspace.group)];
    for (name, value) in settings {
        if let Some(value) = value {
            details.push(format!("{name} {value}"));
        }
    }
    for file in workspace.var_files.iter().chain(&workspace.backend_config_files) {
        details.push(file.display().to_string());
    }
    for (name, value) in &workspace.labels {
        details.push(format!("{name}={value}"));
    }
    details.join(", ")
}

/// A name from a repository may hold control characters. The top folder's is empty.
fn printable(name: &str) -> String {
    if name.is_empty() { ".".into() } else { name.escape_debug().to_string() }
}
