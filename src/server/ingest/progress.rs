//! What the running checks are doing. It is not worth storing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<HashMap<i64, watch::Receiver<String>>>>);

impl Progress {
    fn steps(&self) -> MutexGuard<'_, HashMap<i64, watch::Receiver<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn of(&self, check: i64) -> Option<String> {
        self.steps().get(&check).map(|steps| steps.borrow().clone()).filter(|step| !step.is_empty())
    }

    pub fn follow(&self, check: i64, steps: watch::Receiver<String>) {
        self.steps().insert(check, steps);
    }

    pub fn end(&self, check: i64) {
        self.steps().remove(&check);
    }
}
