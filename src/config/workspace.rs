//! A `[[workspace]]` table.

use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_runner::terraform::detect_tool;
use anyhow::{Result, bail, ensure};
use toml::Spanned;

use super::Config;
use super::shared_keys::with_shared_keys;
use super::toml_file::TomlFile;
use super::values::check_name;

with_shared_keys!(
    #[serde(expecting = "a [[workspace]] table")]
    struct WorkspaceTable {
        pub name: Spanned<String>,
        path: Spanned<PathBuf>,
    }
);

impl WorkspaceTable {
    pub fn read(mut self, file: &TomlFile, config: &Config) -> Result<Workspace> {
        let folder = file.folder.join(self.path.get_ref());
        // The folder of a pool's workspace is on the workers, and need not exist here. Nor need the files in it.
        file.check(&self.path, |_| {
            ensure!(
                self.pool.is_some() || folder.is_dir(),
                "there is no folder {}. A relative path starts at this file's folder",
                folder.display()
            );
            Ok(())
        })?;
        let locate = |path: &Path| match find_file(path, &file.folder, &folder) {
            Err(_) if !folder.is_dir() => Ok(folder.join(path)),
            found => found,
        };
        let mut settings = self.take_shared_keys().read(file, config, locate)?;

        // What is excluded need not exist, so it is excluded in both places that a relative path can start at.
        let excluded = settings.mirror_exclude.iter().flat_map(|path| [file.folder.join(path), folder.join(path)]);
        settings.mirror_exclude = excluded.collect();

        let name = file.check(&self.name, |name| check_name(name))?;
        let tool = settings.tool.unwrap_or_else(|| detect_tool(&folder));
        Ok(settings.laid_over(Workspace { relay: config.relay, ..Workspace::new(name, folder, tool) }))
    }
}

/// Looks for a workspace's file in `base` and, as Terraform would, in the workspace's folder.
pub fn find_file(file: &Path, base: &Path, workspace: &Path) -> Result<PathBuf> {
    let in_base = base.join(file).canonicalize().ok();
    let in_workspace = workspace.join(file).canonicalize().ok();
    match (in_base, in_workspace) {
        (Some(one), Some(other)) if one != other => {
            bail!("{} could mean {} or {}. Write the whole path", file.display(), one.display(), other.display())
        }
        (Some(found), _) | (_, Some(found)) => Ok(found),
        (None, None) => bail!(
            "there is no {} in {} or in {}. Correct the path",
            file.display(),
            base.display(),
            workspace.display()
        ),
    }
}
