//! Reads the state and its lock as they are now, to tell whether somebody is applying. The lock is never taken.

use std::fs;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::value::{Digest, MaskKey};
use anyhow::Result;

use super::Session;
use crate::terraform::backend::{Backend, StateLock};
use crate::terraform::saved_plan;

impl Session<'_> {
    pub async fn state_lock(&self) -> Result<StateLock> {
        let backend = Backend::recorded_in(&self.inputs.folder);
        match self.users_local_state(&backend) {
            Some(file) => Ok(StateLock::of_local_state(&file)),
            None => backend.remote_lock(&self.inputs.terraform_workspace, &self.engine, &self.surroundings()).await,
        }
    }

    /// A digest that changes whenever the state is written. Returns `None` if the state cannot be read.
    pub async fn state_revision(&self, key: &MaskKey) -> Option<Digest> {
        let backend = Backend::recorded_in(&self.inputs.folder);
        let state = match self.users_local_state(&backend) {
            Some(file) => fs::read(file).ok()?,
            None => self.pull_state().await.ok()?,
        };
        saved_plan::revision_of(&state, key)
    }

    pub async fn terraform_workspaces(&self) -> Result<Vec<String>> {
        self.inputs.backend.terraform_workspaces(&self.engine).await
    }

    /// The state as it is stored, with its secrets in the clear.
    pub async fn pull_state(&self) -> Result<Vec<u8>> {
        self.engine.output(self.command(&["state", "pull"])).await
    }

    /// The state file that an apply would write, rather than the mirror's copy of it.
    fn users_local_state(&self, backend: &Backend) -> Option<PathBuf> {
        let path = backend.local_state(&self.inputs.terraform_workspace)?;
        Some(match path.strip_prefix(self.inputs.mirror.root()) {
            Ok(in_mirror) => Path::new("/").join(in_mirror),
            Err(_) => self.origin().join(path),
        })
    }
}
