//! Chooses which of the user's files are copied into the mirror.

use std::fs;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::finding::PatchedFile;
use anchorwatch_core::model::workspace::{Tool, Workspace};
use anyhow::{Context, Result};

use super::Inputs;
use crate::host;
use crate::terraform::mirror::Mirror;
use crate::terraform::source;
use crate::terraform::terragrunt::stack;
use crate::terraform::version::VERSION_FILES;

/// A mirror before the code is copied. It holds what the settings add, and the files that pick the tool's version.
pub struct BaseMirror {
    /// The user's root module, with links resolved.
    pub origin: PathBuf,
    pub mirror: Mirror,
    /// The check's private folder, which the mirror lies in.
    pub run_folder: PathBuf,
    pub(super) version_texts: Vec<String>,
}

impl BaseMirror {
    pub fn new(workspace: &Workspace, patched: &[PatchedFile], run_folder: &Path, cache_root: &Path) -> Result<Self> {
        let origin = stack::real_path(&workspace.path)
            .with_context(|| format!("cannot open the folder {}", workspace.path.display()))?;
        let excluded = workspace.exclude.iter().cloned().chain([cache_root.to_owned()]);
        let mut mirror = Mirror::new(run_folder.join("mirror"), excluded);
        mirror.patched = patched.to_vec();
        for path in &workspace.include {
            mirror.add(path)?;
        }

        let mut version_texts = Vec::new();
        for file in origin.ancestors().flat_map(|folder| VERSION_FILES.map(|name| folder.join(name))) {
            if let Ok(text) = host::read_code(&file) {
                mirror.add(&file)?;
                version_texts.push(text);
            }
        }
        Ok(Self { origin, mirror, run_folder: run_folder.to_owned(), version_texts })
    }
}

impl Inputs {
    /// Copies the root module and each local module that it calls, just before the index reads the copy.
    pub(super) fn copy_and_index_modules(&mut self, tool: Tool) -> Result<()> {
        let mut copied = Ok(());
        source::index_with(&mut self.code, &self.folder, tool, |module_folder| {
            if copied.is_ok() {
                copied = self.mirror.add(&self.origin.join(module_folder));
            }
        });
        copied
    }

    /// Copies what the code names by a path, as in `file("../policy.json")`.
    pub fn add_files_that_the_code_names(&mut self) -> Result<()> {
        for named in self.code.outside_paths() {
            let path = self.origin.join(named);
            self.mirror.add(&path)?;
            // A script reads its neighbours, and a file that is not there yet needs its folder. But a folder above the
            // root module could be as large as the user's home.
            if !path.is_dir()
                && let Some(folder) = path.parent()
                && let Ok(folder) = fs::canonicalize(folder)
                && !self.origin.starts_with(&folder)
            {
                self.mirror.add(&folder)?;
            }
        }
        Ok(())
    }
}
