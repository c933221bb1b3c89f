//! `anchorwatch serve`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::target::parse_tool;
use crate::config::{self, Config, DEFAULT_FILE, DEFAULT_SCHEDULE};
use crate::model::{Schedule, Tool};
use crate::{host, service};

#[derive(Args)]
pub struct Arguments {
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
    #[arg(long, default_value = DEFAULT_SCHEDULE)]
    schedule: String,
    /// For the DIRs: terraform or tofu [default: the one that each was made for]
    #[arg(long, value_parser = parse_tool)]
    tool: Option<Tool>,
    /// Let Terraform start its providers itself, which is slower
    #[arg(long)]
    no_relay: bool,
}

pub async fn run(arguments: Arguments, cancel: CancellationToken) -> Result<ExitCode> {
    let mut config = match &arguments.config {
        Some(path) => Config::load(path)?,
        None if !arguments.folders.is_empty() => Config::default(),
        None => {
            ensure!(
                Path::new(DEFAULT_FILE).exists(),
                "there is no {DEFAULT_FILE} here. Name a folder to watch, or pass --config"
            );
            Config::load(Path::new(DEFAULT_FILE))?
        }
    };
    let schedule = Schedule::parse(&arguments.schedule, config.time_zone.clone()).map_err(anyhow::Error::msg)?;
    for (mut workspace, folder) in config.workspaces_in(&arguments.folders)? {
        ensure!(workspace.path.is_dir(), "there is no folder {folder}. Name a root module");
        if config.workspaces.iter().all(|(configured, _)| configured.name != workspace.name) {
            workspace.tool = arguments.tool.unwrap_or(workspace.tool);
            config.workspaces.push((workspace, schedule.clone()));
        }
    }
    config.workspaces.iter_mut().for_each(|(workspace, _)| workspace.relay &= !arguments.no_relay);
    config.listen = arguments.listen.unwrap_or(config.listen);
    let data_dir = match arguments.data_dir.or(config.data_dir.take()) {
        Some(folder) => std::path::absolute(folder)?,
        None => host::xdg_folder("XDG_DATA_HOME", ".local/share")?,
    };
    service::run(config, &data_dir, cancel).await?;
    Ok(ExitCode::SUCCESS)
}
