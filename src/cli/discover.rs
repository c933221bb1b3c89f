//! `anchorwatch discover`.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anchorwatch_core::model::workspace::{Globs, Repository, Root};
use anchorwatch_runner::discovery::{Discovery, discover};
use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::{TextOrJson, print};
use crate::config::Config;

#[derive(Args)]
pub struct Arguments {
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

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let top = arguments.folder.canonicalize().ok().filter(|top| top.is_dir());
    let top = top.with_context(|| format!("there is no folder {}", arguments.folder.display()))?;
    let mut repository = match &arguments.config {
        Some(path) => {
            let mut all = Config::load(path)?.repositories;
            all.retain(|it| arguments.repository.as_ref().is_none_or(|name| *name == it.name));
            ensure!(all.len() == 1, "name one [[repository]] of {} with --repository", path.display());
            all.remove(0)
        }
        None => Repository::of_folder(top.file_name().unwrap_or_default().to_string_lossy().into()),
    };
    let selection = &mut repository.selection;
    for (patterns, globs) in
        [(&arguments.include, &mut selection.include), (&arguments.exclude, &mut selection.exclude)]
    {
        if !patterns.is_empty() {
            *globs = Some(Globs::new(patterns)?);
        }
    }
    let found = tokio::task::block_in_place(|| discover(&top, &repository))?;
    match arguments.format {
        TextOrJson::Json => print(&format!("{:#}\n", as_json(&found, &repository)))?,
        TextOrJson::Text => {
            print(&as_text(&found, &repository)?)?;
            found.skipped.iter().for_each(|(folder, reason)| eprintln!("skipped {}: {reason}", shown(folder)));
            eprintln!("{} to watch.", anchorwatch_core::render::count(found.roots.len(), "workspace"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn shown(folder: &str) -> String {
    if folder.is_empty() { ".".into() } else { folder.escape_debug().to_string() }
}

fn as_json(found: &Discovery, repository: &Repository) -> serde_json::Value {
    let workspace = |root: &Root| {
        let it = repository.workspace(root);
        json!({
            "name": it.name, "path": if root.folder.is_empty() { "." } else { &root.folder }, "tool": it.tool,
            "terraform_workspace": it.terraform_workspace, "var_files": it.var_files,
            "backend_config_files": it.backend_config_files, "labels": it.labels, "pool": it.pool, "group": it.group,
        })
    };
    let skipped = found.skipped.iter().map(|(path, reason)| json!({"path": path, "reason": reason}));
    json!({"workspaces": Vec::from_iter(found.roots.iter().map(workspace)), "skipped": Vec::from_iter(skipped)})
}

fn as_text(found: &Discovery, repository: &Repository) -> Result<String> {
    let workspaces: Vec<_> = found.roots.iter().map(|root| repository.workspace(root)).collect();
    let (width, mut text) =
        (workspaces.iter().map(|it| it.name.chars().count()).max().unwrap_or_default(), String::new());
    for it in workspaces {
        let files = it.var_files.iter().chain(&it.backend_config_files).map(|file| file.display().to_string());
        let choices = [("workspace", &it.terraform_workspace), ("pool", &it.pool), ("group", &it.group)];
        let choices = choices.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value.as_ref()?)));
        let labels = it.labels.iter().map(|(name, value)| format!("{name}={value}"));
        let details: Vec<String> =
            [it.tool.to_string()].into_iter().chain(choices).chain(files).chain(labels).collect();
        writeln!(text, "{:width$}  {}", shown(&it.name), shown(&details.join(", ")))?;
    }
    Ok(text)
}
