//! Text that must not be printed by accident.

use std::path::{Path, PathBuf};

use serde::Deserialize;

/// Its `Debug` form is redacted, and it has no `Display` or `Serialize`.
pub type Secret = secrecy::SecretString;

/// Where a secret is kept: `{ env = "NAME" }` or `{ file = "PATH" }`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
}

impl SecretSource {
    pub fn env_name(&self) -> Option<&String> {
        match self {
            Self::Env(name) => Some(name),
            Self::File(_) => None,
        }
    }

    /// Makes a file's relative path start at this folder.
    pub fn starting_at(self, folder: &Path) -> Self {
        match self {
            Self::File(path) => Self::File(folder.join(path)),
            env => env,
        }
    }
}
