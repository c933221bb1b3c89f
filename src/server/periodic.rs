//! Runs the service's own recurring work. `Service::run` lists it.
//!
//! Workspaces are not scheduled here: their due times are stored, and follow their own time zones.

use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_cron_scheduler::{Job, JobScheduler};
use tokio_util::sync::CancellationToken;

use super::clock::ClockReading;

const BETWEEN_LOOKS_AT_THE_CLOCK: Duration = Duration::from_secs(1);
const SMALLEST_SETBACK: SignedDuration = SignedDuration::from_secs(-1);

/// Six fields, of which the first is the second. The library's plain intervals stop for good once they miss a turn.
#[derive(Clone, Copy)]
pub struct Every(&'static str);

impl Every {
    pub const SECOND: Self = Self("* * * * * *");
    pub const MINUTE: Self = Self("0 * * * * *");
    pub const HOUR: Self = Self("0 0 * * * *");
}

#[derive(Default)]
pub struct Periodic {
    pulses: Vec<(Every, watch::Sender<()>)>,
    tasks: JoinSet<()>,
}

impl Periodic {
    /// The work runs now, and then at each turn. It never overlaps itself.
    pub fn add<F: Future<Output = ()> + Send>(&mut self, every: Every, work: impl Fn() -> F + Send + 'static) {
        let (pulse, mut turns) = watch::channel(());
        self.pulses.push((every, pulse));
        self.tasks.spawn(async move {
            work().await;
            while turns.changed().await.is_ok() {
                work().await;
            }
        });
    }

    /// Runs until `cancel`, or until a piece of work panics.
    pub async fn run(mut self, cancel: CancellationToken) -> Result<()> {
        while !cancel.is_cancelled() {
            let mut cron = self.start_cron().await?;
            tokio::select! {
                // The library would wait for as long as the clock was set back, so it starts anew.
                () = clock_set_back() => {}
                () = cancel.cancelled() => {}
                Some(ended) = self.tasks.join_next() => ended?,
            }
            cron.shutdown().await?;
        }
        self.tasks.shutdown().await;
        Ok(())
    }

    async fn start_cron(&self) -> Result<JobScheduler> {
        let cron = JobScheduler::new().await?;
        for (Every(line), pulse) in &self.pulses {
            let pulse = pulse.clone();
            cron.add(Job::new(line, move |_, _| pulse.send_replace(()))?).await?;
        }
        cron.start().await?;
        Ok(cron)
    }
}

async fn clock_set_back() {
    loop {
        let before = ClockReading::take();
        tokio::time::sleep(BETWEEN_LOOKS_AT_THE_CLOCK).await;
        if ClockReading::take().jump_since(&before) <= SMALLEST_SETBACK {
            return;
        }
    }
}
