//! Reloads the configuration on SIGHUP, for the commands that keep running.

use std::cell::Cell;

use anyhow::{Result, ensure};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// Refuses a reload that would end all watching, since its file is probably still being written.
#[derive(Default)]
pub struct TruncationGuard {
    has_watched: Cell<bool>,
}

impl TruncationGuard {
    pub fn admit(&self, config: &Config) -> Result<()> {
        ensure!(
            config.watches_anything() || !self.has_watched.get(),
            "it is empty of workspaces and repositories, so all would be archived. If that is meant, restart with it"
        );
        self.has_watched.set(config.watches_anything());
        Ok(())
    }
}

pub struct Reloads {
    hangups: Signal,
}

impl Reloads {
    /// Call this before anything slow, since a SIGHUP that nobody listens for ends the process.
    pub fn listen() -> Result<Self> {
        Ok(Self { hangups: signal(SignalKind::hangup())? })
    }

    /// Runs with one configuration after the other. One that does not load leaves the last one running.
    pub async fn run<T>(
        mut self,
        mut loaded: T,
        load: impl Fn() -> Result<T>,
        run: impl AsyncFn(T, CancellationToken) -> Result<()>,
        cancel: &CancellationToken,
    ) -> Result<()> {
        loop {
            let this_run = cancel.child_token();
            let running = run(loaded, this_run.clone());
            tokio::pin!(running);
            loaded = tokio::select! {
                ended = &mut running => return ended,
                next = self.next_configuration(&load) => next,
            };
            this_run.cancel();
            running.await?;
            tracing::info!("the configuration is reloaded");
        }
    }

    /// Waits for a SIGHUP after which the configuration loads.
    async fn next_configuration<T>(&mut self, load: impl Fn() -> Result<T>) -> T {
        loop {
            self.hangups.recv().await;
            match load() {
                Ok(next) => return next,
                Err(error) => {
                    let error = format!("{error:#}");
                    tracing::error!(error, "the new configuration is refused, and the old one stays");
                }
            }
        }
    }
}
