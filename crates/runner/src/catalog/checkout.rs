//! What one look at a watched repository or organization has found.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anchorwatch_core::model::workspace::{Branching, Repository, Revision, Root, Workspace};
use anyhow::{Context, Result, bail, ensure};
use tokio::time::Instant;

use super::submodules::Submodules;
use crate::terraform::RunFolder;

pub struct Checkout {
    pub roots: Vec<Root>,
    /// Each root's index in `roots`, by what follows the repository's name in the name of its workspace.
    index_by_suffix: HashMap<String, usize>,
    /// An organization has none. The code of each of its workspaces is downloaded for the job.
    pub(super) commit: Option<Commit>,
}

/// One commit's files. Nothing writes to them, and they are deleted when this is dropped.
pub(super) struct Commit {
    pub revision: Revision,
    pub folder: RunFolder,
    pub submodules: Submodules,
    pub made_at: Instant,
}

impl Checkout {
    pub(super) fn new(roots: Vec<Root>, commit: Option<Commit>) -> Self {
        let index_by_suffix = roots.iter().enumerate().map(|(index, root)| (root.suffix(), index)).collect();
        Self { roots, index_by_suffix, commit }
    }

    pub fn revision(&self) -> Option<&Revision> {
        self.commit.as_ref().map(|commit| &commit.revision)
    }

    fn place(&self) -> String {
        self.revision().map_or("the organization".into(), |revision| format!("commit {}", revision.commit))
    }

    pub fn ensure_any_root(&self) -> Result<()> {
        let lack = match self.commit {
            Some(_) => "no root module to watch. `anchorwatch discover` says why",
            None => "no workspace with both a state and uploaded code, or all are excluded",
        };
        ensure!(!self.roots.is_empty(), "{} has {lack}", self.place());
        Ok(())
    }

    /// The root of the workspace of that name.
    pub(super) fn root(&self, repository: &Repository, name: &str) -> Result<Root> {
        self.ensure_any_root()?;
        let suffix = &name[repository.name.len()..];
        if let Some(index) = self.index_by_suffix.get(suffix) {
            return Ok(self.roots[*index].clone());
        }
        let branch = self.roots.iter().find_map(|root| root.branch_with_suffix(suffix));
        branch
            .filter(|branch| repository.selection.admits(branch))
            .with_context(|| format!("{} has no workspace {name:?}, or it is excluded", self.place()))
    }

    /// The roots that read any of these paths.
    pub(super) fn readers_of(&self, paths: &[String]) -> Vec<&Root> {
        let root_folders: HashSet<&Path> = self.roots.iter().map(|root| Path::new(&root.folder)).collect();
        let changed: HashSet<&Path> = paths.iter().map(Path::new).collect();
        // A root's folder may hold other roots, so a file belongs to the nearest root above it alone.
        let owners: HashSet<Option<&Path>> =
            changed.iter().map(|path| path.ancestors().find(|folder| root_folders.contains(folder))).collect();
        let touched: HashSet<&Path> = changed.iter().flat_map(|path| path.ancestors()).collect();
        // Of a submodule, only its own path shows as changed.
        let is_in_a_changed_submodule =
            |path: &String| Path::new(path).ancestors().any(|above| changed.contains(above));

        let is_reader = |root: &&Root| {
            let mut reads_elsewhere = root.reads.iter().filter(|read| **read != root.folder);
            // Only Terragrunt knows which templates and modules a stack uses.
            let may_use_shared_files = root.branching == Some(Branching::Stack) && owners.contains(&None);
            owners.contains(&Some(Path::new(&root.folder)))
                || may_use_shared_files
                || is_in_a_changed_submodule(&root.folder)
                || reads_elsewhere.any(|read| touched.contains(Path::new(read)) || is_in_a_changed_submodule(read))
        };
        self.roots.iter().filter(is_reader).collect()
    }
}

impl Commit {
    /// The root's workspace, with its paths leading into these files. One in a submodule has no revision, since neither
    /// a link nor a pull request could be made from this commit.
    pub fn workspace(&self, repository: &Repository, root: &Root) -> Result<(Workspace, Option<Revision>)> {
        // An empty folder in a submodule's place could read as drift.
        for path in root.reads.iter().chain([&root.folder]) {
            if let Some((folder, Err(error))) = self.submodules.holding(path) {
                bail!("cannot fetch the submodule {folder}: {error}");
            }
        }
        let folder = if root.folder.is_empty() { String::new() } else { format!("{}/", root.folder) };
        let revision =
            self.submodules.holding(&root.folder).is_none().then(|| Revision { folder, ..self.revision.clone() });
        Ok((repository.workspace(root).checked_out_in(self.folder.path()), revision))
    }
}
