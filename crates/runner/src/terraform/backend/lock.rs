//! What a state's lock says about a running apply.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

/// An older lock was left by a run that died.
const LONGEST_APPLY: SignedDuration = SignedDuration::from_hours(2);

#[derive(Debug, PartialEq)]
pub enum Lock {
    /// With who holds it.
    Applying(String),
    NotApplying,
    /// There is none, or it cannot be read without taking it.
    Unseen,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LockInfo {
    operation: String,
    #[serde(default)]
    who: String,
    created: Option<Timestamp>,
}

impl Lock {
    /// Anything but a lock's JSON means that nobody holds it.
    pub(super) fn described_by(json: &[u8]) -> Self {
        let Ok(info) = serde_json::from_slice::<LockInfo>(json) else { return Self::NotApplying };
        let is_live = info.created.is_none_or(|created| Timestamp::now().duration_since(created) < LONGEST_APPLY);
        if info.operation == "OperationTypeApply" && is_live { Self::Applying(info.who) } else { Self::NotApplying }
    }

    pub fn of_local_state(state: &Path) -> Self {
        let file = state.with_file_name(format!(".{}.lock.info", state.file_name().unwrap_or_default().display()));
        Self::described_by(&std::fs::read(file).unwrap_or_default())
    }
}
