//! The workspaces for the folders that are named on the command line.

use std::io;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_runner::terraform::detect_tool;
use anyhow::Result;

use super::Config;

pub struct FolderWorkspace {
    pub workspace: Workspace,
    /// The folder as the user wrote it.
    pub folder: String,
}

struct FolderArgument {
    real_path: PathBuf,
    as_written: String,
}

impl Config {
    /// For each folder, the workspaces that are configured there, or else a new one that is named after it.
    pub fn workspaces_in(&self, folders: &[PathBuf]) -> Result<Vec<FolderWorkspace>> {
        let folders = distinct(folders)?;
        let mut found = Vec::new();
        for folder in &folders {
            let mut workspaces = self.configured_in(&folder.real_path);
            if workspaces.is_empty() {
                workspaces.push(self.new_workspace(folder, &folders));
            }
            for workspace in workspaces {
                found.push(FolderWorkspace { workspace, folder: folder.as_written.clone() });
            }
        }
        Ok(found)
    }

    fn configured_in(&self, folder: &Path) -> Vec<Workspace> {
        let is_there = |workspace: &&Workspace| real_path(&workspace.path).is_ok_and(|path| path == folder);
        self.workspaces.iter().filter(is_there).cloned().collect()
    }

    /// Its name is the last part of its path or, if that is ambiguous, the path as it was written.
    fn new_workspace(&self, folder: &FolderArgument, all: &[FolderArgument]) -> Workspace {
        let path = &folder.real_path;
        let short_name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_taken =
            all.iter().any(|other| other.real_path != *path && other.real_path.file_name() == path.file_name())
                || self.workspaces.iter().any(|workspace| workspace.name == short_name);
        let name = if is_taken || short_name.is_empty() { folder.as_written.clone() } else { short_name.into_owned() };

        let workspace = Workspace::new(name, path.clone(), detect_tool(path));
        Workspace { relay: self.relay, secret_env: self.secret_env.clone(), ..workspace }
    }
}

/// A folder that is named twice, in any spelling, counts once.
fn distinct(folders: &[PathBuf]) -> Result<Vec<FolderArgument>> {
    let mut distinct: Vec<FolderArgument> = Vec::new();
    for folder in folders {
        let real_path = real_path(folder)?;
        if distinct.iter().all(|other| other.real_path != real_path) {
            let as_written = folder.to_string_lossy().trim_end_matches('/').to_owned();
            distinct.push(FolderArgument { real_path, as_written });
        }
    }
    Ok(distinct)
}

/// A folder that does not exist is no error here. Its check reports it.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}
