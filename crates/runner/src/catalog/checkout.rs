//! One commit of a watched repository on disk, and the root modules in it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anchorwatch_core::model::workspace::{Repository, Revision, Root, Workspace};
use anyhow::{Context, Result, ensure};

use crate::terraform::RunFolder;

/// One commit's files. Nothing writes to them, and they are deleted when this is dropped.
pub struct Checkout {
    pub revision: Revision,
    pub roots: Vec<Root>,
    /// Each root's index in `roots`, by what follows the repository's name in the name of its workspace.
    index_by_suffix: HashMap<String, usize>,
    folder: RunFolder,
}

impl Checkout {
    pub(super) fn new(revision: Revision, roots: Vec<Root>, folder: RunFolder) -> Self {
        let index_by_suffix = roots.iter().enumerate().map(|(index, root)| (root.suffix(), index)).collect();
        Self { revision, roots, index_by_suffix, folder }
    }

    /// Somebody may have emptied the cache under a running service.
    pub(super) fn is_still_on_disk(&self) -> bool {
        self.folder.path().exists()
    }

    /// The workspace of that name, with its paths leading into this checkout.
    pub(super) fn workspace(&self, repository: &Repository, name: &str) -> Result<(Workspace, Revision)> {
        let commit = &self.revision.commit;
        ensure!(!self.roots.is_empty(), "commit {commit} has no root module to watch. `anchorwatch discover` says why");
        let suffix = &name[repository.name.len()..];
        let index = self
            .index_by_suffix
            .get(suffix)
            .with_context(|| format!("commit {commit} has no workspace {name:?}, or it is excluded"))?;
        let root = &self.roots[*index];

        let folder = if root.folder.is_empty() { String::new() } else { format!("{}/", root.folder) };
        let workspace = repository.workspace(root).checked_out_in(self.folder.path());
        Ok((workspace, Revision { folder, ..self.revision.clone() }))
    }

    /// The roots that read any of these paths.
    pub(super) fn readers_of(&self, paths: &[String]) -> Vec<&Root> {
        let root_folders: HashSet<&Path> = self.roots.iter().map(|root| Path::new(&root.folder)).collect();
        let mut owners = HashSet::new();
        let mut touched = HashSet::new();
        for path in paths.iter().map(Path::new) {
            // A root's folder may hold other roots, so a file belongs to the nearest root above it alone.
            if let Some(owner) = path.ancestors().find(|folder| root_folders.contains(folder)) {
                owners.insert(owner);
            }
            touched.extend(path.ancestors());
        }

        let is_reader = |root: &&Root| {
            let mut reads_elsewhere = root.reads.iter().filter(|read| **read != root.folder);
            owners.contains(Path::new(&root.folder)) || reads_elsewhere.any(|read| touched.contains(Path::new(read)))
        };
        self.roots.iter().filter(is_reader).collect()
    }
}
