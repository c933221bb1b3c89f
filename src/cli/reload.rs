//! SIGHUP, for the commands that keep running.

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub struct Reloads(Signal);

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
