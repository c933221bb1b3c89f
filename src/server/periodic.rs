//! Runs the service's own recurring work. `service::periodic_work` lists it.
//!
//! Workspaces are not scheduled here: their due times are stored, and follow their own time zones.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_cron_scheduler::{Job, JobScheduler};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Rhythm {
    turns: watch::Receiver<()>,
    /// The library goes by the wall clock, and pauses for as long as that is set back. The work must not.
    longest_pause: Duration,
}

/// Started once and kept across reloads, since the library's tasks never end.
pub struct Rhythms {
    pub each_second: Rhythm,
    pub each_minute: Rhythm,
    pub each_hour: Rhythm,
}

impl Rhythms {
    pub async fn start() -> Result<Self> {
        let cron = JobScheduler::new().await?;
        // Crontab lines, with the second first. The library's plain intervals stop for good once they miss a turn.
        let rhythms = Self {
            each_second: Rhythm::add_to(&cron, "* * * * * *", Duration::from_secs(2)).await?,
            each_minute: Rhythm::add_to(&cron, "0 * * * * *", Duration::from_secs(65)).await?,
            each_hour: Rhythm::add_to(&cron, "0 0 * * * *", Duration::from_mins(65)).await?,
        };
        cron.start().await?;
        Ok(rhythms)
    }
}

impl Rhythm {
    async fn add_to(cron: &JobScheduler, line: &str, longest_pause: Duration) -> Result<Self> {
        let (pulse, turns) = watch::channel(());
        cron.add(Job::new(line, move |_, _| pulse.send_replace(()))?).await?;
        Ok(Self { turns, longest_pause })
    }

    async fn next_turn(&mut self) {
        let pulse = async {
            if self.turns.changed().await.is_err() {
                std::future::pending().await
            }
        };
        let _ = timeout(self.longest_pause, pulse).await;
    }
}

#[derive(Default)]
pub struct Periodic {
    tasks: JoinSet<()>,
}

impl Periodic {
    /// The work runs now, and then at each turn. It never overlaps itself.
    pub fn add<F: Future<Output = ()> + Send>(&mut self, rhythm: &Rhythm, work: impl Fn() -> F + Send + 'static) {
        let mut rhythm = rhythm.clone();
        rhythm.turns.mark_unchanged();
        self.tasks.spawn(async move {
            loop {
                work().await;
                rhythm.next_turn().await;
            }
        });
    }

    /// Runs until `cancel`, or until a piece of work panics.
    pub async fn run(mut self, cancel: CancellationToken) -> Result<()> {
        let ended = cancel.run_until_cancelled(self.tasks.join_next()).await;
        self.tasks.shutdown().await;
        ended.flatten().transpose()?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_goes_on_while_the_library_gives_no_turn() {
        let (_silent, turns) = watch::channel(());
        let (runs, mut counted) = watch::channel(0);
        let mut periodic = Periodic::default();
        periodic.add(&Rhythm { turns, longest_pause: Duration::from_millis(1) }, move || {
            runs.send_modify(|count| *count += 1);
            std::future::ready(())
        });
        assert!(counted.wait_for(|count| *count > 2).await.is_ok());
    }
}
