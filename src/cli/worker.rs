//! `anchorwatch worker`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anchorwatch_core::model::value::{DigestKey, MaskKey};
use anchorwatch_runner::catalog::Catalog;
use anchorwatch_runner::host;
use anchorwatch_runner::jobs::Runner;
use anchorwatch_runner::terraform::Cache;
use anyhow::{Context, Result};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::reload::{Reloads, TruncationGuard};
use crate::config::{Config, DEFAULT_FILE, check_pool};
use crate::pool::{PoolQueue, serve_pool};

#[derive(Args)]
pub struct Arguments {
    /// Its workspaces and repositories are all that this worker will run
    #[arg(long, value_name = "FILE", default_value = DEFAULT_FILE)]
    config: PathBuf,
    /// Whose jobs to take
    #[arg(long, value_name = "NAME", value_parser = check_pool)]
    pool: String,
    /// Let Terraform start its providers itself, which is slower
    #[arg(long)]
    no_relay: bool,
}

pub async fn run(Arguments { config: path, pool, no_relay }: Arguments, cancel: CancellationToken) -> Result<ExitCode> {
    let reloads = Reloads::listen()?;
    host::hide_memory()?;
    let guard = TruncationGuard::default();
    let load = || {
        let mut config = Config::load(&path)?;
        guard.admit(&config)?;
        let (queue, key, secrets) = config.for_worker()?;
        let data_dir = config.data_dir.clone().unwrap_or_default();
        let key = key.map_or_else(|| key_in(&data_dir, &pool), Ok)?;
        config.each_workspace(|workspace| workspace.exclude.push(data_dir.clone()));
        if no_relay {
            config.turn_relay_off();
        }
        Ok((config, queue, key, secrets))
    };
    let run = async |(config, queue, key, secrets): (Config, _, MaskKey, _), cancel: CancellationToken| {
        let (cache, queue) = (Cache::open()?, PoolQueue::connect(&queue, pool.clone()).await?);
        let catalog = Catalog::new(config.workspaces, config.repositories, &cache, &cancel);
        tracing::info!(pool, concurrency = config.concurrency, masking_key = %key.id(), "waiting for jobs");
        let worker =
            Runner { cache, key, match_key: DigestKey::PUBLIC, own_tables: config.own_tables, secrets, cancel };
        serve_pool(worker, catalog, queue, config.concurrency).await
    };
    reloads.run(load()?, load, run, &cancel).await.map(|()| ExitCode::SUCCESS)
}

/// For workers that share a folder. The first one makes it.
fn key_in(folder: &Path, pool: &str) -> Result<MaskKey> {
    let path = folder.join(format!("pool-{pool}.key"));
    tracing::warn!(
        "[queue] has no masking_key, so {} is used. All workers of a pool need the same key",
        path.display()
    );
    let read = || {
        if !path.exists() {
            host::create_private_folder(folder)?;
            let mut new = tempfile::NamedTempFile::new_in(folder)?;
            new.write_all(&host::random_bytes::<32>())?;
            new.as_file().sync_all()?;
            let _ = new.persist_noclobber(&path);
        }
        std::fs::read(&path)?.try_into().ok().map(MaskKey::new).context("it does not hold 32 bytes")
    };
    read().with_context(|| format!("cannot use {}. Set masking_key in [queue]", path.display()))
}
