//! SIGHUP, for the commands that keep running.

use std::cell::Cell;

use anyhow::{Result, ensure};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::config::Config;

pub struct Reloads(Signal);

/// Keeps a file that is still being written from ending all watching.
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

impl Reloads {
    /// Before anything slow, since an unheard SIGHUP would end the process.
    pub fn listen() -> Result<Self> {
        Ok(Self(signal(SignalKind::hangup())?))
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
            loaded = loop {
                tokio::select! {
                    ended = &mut running => return ended,
                    _ = self.0.recv() => match load() {
                        Ok(next) => break next,
                        Err(error) => tracing::error!(error = format!("{error:#}"), "the new configuration is refused, and the old one stays"),
                    },
                }
            };
            this_run.cancel();
            running.await?;
            tracing::info!("the configuration is reloaded");
        }
    }
}
