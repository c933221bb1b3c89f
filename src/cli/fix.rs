//! `anchorwatch fix`. The patch or command goes to stdout, and all else to stderr.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anchorwatch_core::model::finding::{FixOutcome, PatchedFile, Strategy};
use anchorwatch_core::model::job::{CheckJob, FixJob};
use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::render;
use anchorwatch_runner::host;
use anchorwatch_runner::jobs::Runner;
use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::MultiProgress;
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use super::target::Target;
use super::{TextOrJson, print, progress, write_to};

#[derive(Args)]
pub struct Arguments {
    /// The root module
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The resource, as `check` names it
    address: String,
    /// adopt the cloud's values, ignore them, or print the command that would revert them
    #[arg(long, value_name = "adopt|ignore|revert", value_parser = parse_strategy)]
    strategy: Strategy,
    /// Apply the patch to the files, if it is verified
    #[arg(long)]
    write: bool,
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    target: Target,
}

fn parse_strategy(text: &str) -> Result<Strategy, &'static str> {
    text.parse().map_err(|_| "choose adopt, ignore or revert")
}

pub async fn run(arguments: Arguments, cancel: CancellationToken) -> Result<ExitCode> {
    let Arguments { folder, address, strategy, write, format, target } = arguments;
    ensure!(
        !write || strategy != Strategy::Revert,
        "anchorwatch never applies. Leave out --write, and run the command yourself"
    );
    let config = target.config()?;
    let (mut workspace, _) = config.workspaces_in(&[folder])?.into_iter().next().context("there is no workspace")?;
    target.adjust(&mut workspace)?;
    let worker = Runner::for_one_run(MaskKey::new(host::random_bytes()), cancel)?;
    let line = progress::line(&MultiProgress::new(), &workspace.name);
    let check = CheckJob {
        workspace: Arc::new(workspace),
        knowledge: config.knowledge(),
        previous: None,
        memories: BTreeMap::new(),
    };
    let job = FixJob { check, address, strategy, neighbours: Vec::new() };
    let mut fix =
        tokio::spawn(async move { worker.fix(&job, &|step| line.set_message(step.to_owned())).await }).await??.fix;

    let is_verified = fix.outcome == FixOutcome::Verified;
    if write && is_verified {
        replace_all(&fix.files)?;
        fix.notes.extend(fix.files.iter().map(|file| format!("Wrote {}.", file.path.display())));
    } else if write {
        fix.notes.push("Nothing was written.".into());
    }
    match format {
        TextOrJson::Json => print(&(serde_json::to_string_pretty(&fix)? + "\n"))?,
        TextOrJson::Text => {
            print(&fix.patch.clone().or(fix.command.as_ref().map(|line| format!("{line}\n"))).unwrap_or_default())?;
            write_to(anstream::stderr(), &render::text::fix(&fix))?;
        }
    }
    Ok(if is_verified { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Replaces no file until all are known to be unchanged and their new text is on disk.
fn replace_all(files: &[PatchedFile]) -> Result<()> {
    let stage = |file: &PatchedFile| {
        ensure!(fs::read(&file.path)? == file.before.as_bytes(), "it changed during the proof. Run the fix again");
        let (old, mut new) = (fs::metadata(&file.path)?, NamedTempFile::new_in(file.path.with_file_name(""))?);
        new.write_all(file.after.as_bytes())?;
        host::copy_access(&old, new.as_file())?;
        new.as_file().sync_all()?;
        Ok(new)
    };
    let staged = files.iter().map(|file| stage(file).with_context(|| format!("cannot write {}", file.path.display())));
    for (new, file) in staged.collect::<Result<Vec<_>>>()?.into_iter().zip(files) {
        new.persist(&file.path)?;
    }
    Ok(())
}
