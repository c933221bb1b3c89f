//! `anchorwatch serve`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anchorwatch_core::model::workspace::{Schedule, Tool, Workspace};
use anchorwatch_runner::host;
use anyhow::{Result, ensure};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::plan_flags::parse_tool;
use super::reload::{Reloads, TruncationGuard};
use crate::config::{self, Config, DEFAULT_FILE, FolderWorkspace, ServiceSecrets};
use crate::service::Service;

#[derive(Args)]
pub struct ServeArguments {
    /// Root modules to watch, besides those in the configuration
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// [default: anchorwatch.toml, unless a DIR is given]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS", value_parser = config::parse_address)]
    listen: Option<SocketAddr>,
    /// Where the history is kept [default without a configuration: $XDG_DATA_HOME/anchorwatch]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// For the DIRs: a crontab line or an interval
    #[arg(long, default_value = Schedule::DEFAULT)]
    schedule: String,
    /// For the DIRs: terraform, tofu or terragrunt [default: the one that each was made for]
    #[arg(long, value_parser = parse_tool)]
    tool: Option<Tool>,
    /// Let Terraform start its providers itself, which is slower
    #[arg(long)]
    no_relay: bool,
}

pub async fn run(arguments: ServeArguments, cancel: CancellationToken) -> Result<ExitCode> {
    let reloads = Reloads::listen()?;
    host::hide_memory()?;
    let guard = TruncationGuard::default();
    let (config, secrets) = load(&arguments, &guard)?;
    let listen = config.listen;
    let configured_data_dir = config.data_dir.clone();
    let data_dir = match &configured_data_dir {
        Some(folder) => folder.clone(),
        None => host::xdg_folder("XDG_DATA_HOME", ".local/share")?,
    };

    let service = Service::open(data_dir, listen).await?;
    if config.is_from_an_empty_file() && !config.watches_anything() {
        ensure!(
            !service.has_watched_workspaces().await?,
            "the configuration is empty, so every workspace would be archived. Restore it, or choose another --data-dir"
        );
    }

    let reload = || {
        let (config, secrets) = load(&arguments, &guard)?;
        ensure!(
            config.listen == listen && config.data_dir == configured_data_dir,
            "`listen` and `data_dir` change only with a restart"
        );
        Ok((config, secrets))
    };
    let run = async |(config, secrets), cancel| service.run(config, secrets, cancel).await;
    let ended = reloads.run((config, secrets), reload, run, &cancel).await;
    service.close().await;
    ended.map(|()| ExitCode::SUCCESS)
}

/// Reads the configuration, and lays the command line over it.
fn load(arguments: &ServeArguments, guard: &TruncationGuard) -> Result<(Config, ServiceSecrets)> {
    let mut config = read_config(arguments)?;
    guard.admit(&config)?;
    add_folders(arguments, &mut config)?;
    if arguments.no_relay {
        config.turn_relay_off();
    }
    config.listen = arguments.listen.unwrap_or(config.listen);
    if let Some(folder) = arguments.data_dir.as_ref().or(config.data_dir.as_ref()) {
        config.data_dir = Some(std::path::absolute(folder)?);
    }
    let secrets = config.service_secrets()?;
    Ok((config, secrets))
}

fn read_config(arguments: &ServeArguments) -> Result<Config> {
    if let Some(path) = &arguments.config {
        return Config::load(path);
    }
    if !arguments.folders.is_empty() {
        return Ok(Config::default());
    }
    let path = Path::new(DEFAULT_FILE);
    ensure!(path.exists(), "there is no {DEFAULT_FILE} here. Name a folder to watch, or pass --config");
    Config::load(path)
}

/// Watches the folders on the command line too. One that is configured keeps its settings.
fn add_folders(arguments: &ServeArguments, config: &mut Config) -> Result<()> {
    let schedule = Schedule::parse(&arguments.schedule, config.time_zone.clone()).map_err(anyhow::Error::msg)?;
    for FolderWorkspace { workspace, folder } in config.workspaces_in(&arguments.folders)? {
        if config.workspaces.iter().any(|configured| configured.name == workspace.name) {
            continue;
        }
        ensure!(workspace.path.is_dir(), "there is no folder {folder}. Name a root module");
        let tool = arguments.tool.unwrap_or(workspace.tool);
        config.workspaces.push(Workspace { tool, schedule: schedule.clone(), ..workspace });
    }
    Ok(())
}
