//! `anchorwatch config check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::output::print;
use crate::config::{Config, DEFAULT_FILE};

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Read the configuration and its secrets, and say what is wrong
    Check {
        #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE)]
        config: PathBuf,
    },
}

pub fn run(ConfigCommand::Check { config: path }: ConfigCommand) -> Result<ExitCode> {
    let config = Config::load(&path)?;
    let secrets = config.service_secrets()?;
    config.check_workspace_secrets()?;
    print(&format!(
        "{} is valid. Workspaces: {}. Channels: {}. Repositories: {}.\n",
        path.display(),
        config.workspaces.len(),
        secrets.channels.len(),
        config.repositories.len()
    ))?;
    Ok(ExitCode::SUCCESS)
}
