//! What the running checks are doing. It is not worth storing.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<HashMap<i64, String>>>);

impl Progress {
    fn steps(&self) -> MutexGuard<'_, HashMap<i64, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn of(&self, check: i64) -> Option<String> {
        self.steps().get(&check).cloned()
    }

    pub fn set(&self, check: i64, step: &str) {
        self.steps().insert(check, step.to_owned());
    }

    pub fn end(&self, check: i64) {
        self.steps().remove(&check);
    }
}
