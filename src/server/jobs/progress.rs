//! What the jobs under way are doing. It is not worth storing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::server::store::{ClaimedJob, JobKind};

type Steps = HashMap<(JobKind, i64), watch::Receiver<String>>;

#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<Steps>>);

/// A job's progress is shown for as long as this lives.
pub struct Shown {
    progress: Progress,
    job: (JobKind, i64),
}

impl Progress {
    fn steps(&self) -> MutexGuard<'_, Steps> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn of(&self, kind: JobKind, subject: i64) -> Option<String> {
        self.steps().get(&(kind, subject)).map(|step| step.borrow().clone()).filter(|step| !step.is_empty())
    }

    pub(super) fn show(&self, job: &ClaimedJob, step: watch::Receiver<String>) -> Shown {
        let job = (job.kind, job.subject);
        self.steps().insert(job, step);
        Shown { progress: self.clone(), job }
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.progress.steps().remove(&self.job);
    }
}
