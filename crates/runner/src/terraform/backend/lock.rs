//! What a state's lock says about a running apply.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

/// An older lock was left by a run that died.
const LONGEST_APPLY: SignedDuration = SignedDuration::from_hours(2);

#[derive(Debug, PartialEq)]
pub enum StateLock {
    /// An apply holds the lock. The text says who runs it.
    Applying(String),
    /// The lock is free, or is held for something other than an apply.
    NotApplying,
    /// The backend has no lock, or one that cannot be read without taking it.
    Unseen,
}

/// What Terraform writes into a lock that it takes.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LockInfo {
    operation: String,
    #[serde(default)]
    who: String,
    created: Option<Timestamp>,
}

impl StateLock {
    /// Anything but a lock's JSON means that nobody holds it.
    pub(super) fn described_by(json: &[u8]) -> Self {
        let Ok(info) = serde_json::from_slice::<LockInfo>(json) else { return Self::NotApplying };
        let is_live = info.created.is_none_or(|created| Timestamp::now().duration_since(created) < LONGEST_APPLY);
        if info.operation == "OperationTypeApply" && is_live { Self::Applying(info.who) } else { Self::NotApplying }
    }

    /// Terraform describes the lock on a local state in a hidden file beside it.
    pub fn of_local_state(state: &Path) -> Self {
        let file = state.with_file_name(format!(".{}.lock.info", state.file_name().unwrap_or_default().display()));
        Self::described_by(&std::fs::read(file).unwrap_or_default())
    }
}
