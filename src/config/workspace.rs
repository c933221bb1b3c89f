//! A `[[workspace]]` table.

use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_runner::terraform::detect_tool;
use anyhow::{Result, bail, ensure};
use toml::Spanned;

use super::Config;
use super::document::Document;
use super::settings::{check_name, with_shared_keys};

with_shared_keys!(
    struct Written {
        pub name: Spanned<String>,
        path: Spanned<PathBuf>,
    }
);

/// A file for a workspace is looked for in `base` and, as Terraform would, in the workspace's folder.
pub fn find_file(file: &Path, base: &Path, workspace: &Path) -> Result<PathBuf> {
    match [base, workspace].map(|folder| folder.join(file).canonicalize().ok()) {
        [Some(one), Some(other)] if one != other => {
            bail!("{} could mean {} or {}. Write the whole path", file.display(), one.display(), other.display())
        }
        [Some(found), _] | [_, Some(found)] => Ok(found),
        _ => bail!(
            "there is no {} in {} or in {}. Correct the path",
            file.display(),
            base.display(),
            workspace.display()
        ),
    }
}

impl Written {
    pub fn read(mut self, document: &Document, config: &Config) -> Result<Workspace> {
        // A pool's folders are on its workers.
        let (path, is_elsewhere) = (document.folder.join(self.path.get_ref()), self.pool.is_some());
        document.check(&self.path, |_| {
            ensure!(
                is_elsewhere || path.is_dir(),
                "there is no folder {}. A relative path starts at this file's folder",
                path.display()
            );
            Ok(())
        })?;
        let find = |file: &Path| match find_file(file, &document.folder, &path) {
            Err(_) if !path.is_dir() => Ok(path.join(file)),
            found => found,
        };
        let mut settings = self.take_shared().read(document, config, find)?;
        let excluded = settings.mirror_exclude.iter().flat_map(|it| [document.folder.join(it), path.join(it)]);
        settings.mirror_exclude = excluded.collect();
        let (name, tool) =
            (document.check(&self.name, |name| check_name(name))?, settings.tool.unwrap_or_else(|| detect_tool(&path)));
        Ok(settings.laid_over(Workspace { relay: config.relay, ..Workspace::new(name, path, tool) }))
    }
}
