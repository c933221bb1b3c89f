//! `anchorwatch backup`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::output::print;
use crate::config::{Config, DEFAULT_FILE};
use crate::server::store;

#[derive(Args)]
pub struct BackupArguments {
    /// A new or empty folder. To restore, make it the data_dir
    #[arg(value_name = "DEST")]
    destination: PathBuf,
    #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE)]
    config: PathBuf,
    /// In place of the configuration's
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

pub async fn run(BackupArguments { destination, config, data_dir }: BackupArguments) -> Result<ExitCode> {
    let data_dir = match data_dir {
        Some(folder) => folder,
        None => Config::load(&config)?.data_dir.unwrap_or_default(),
    };
    store::back_up(&data_dir, &destination).await.context("cannot make the backup")?;
    print(&format!("{} holds the database and its masking key.\n", destination.display()))?;
    Ok(ExitCode::SUCCESS)
}
