//! Terragrunt's stacks. Their units exist only once they are generated, which is done anew in each check's mirror.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::Secrets;
use anyhow::{Result, ensure};
use tokio::task::block_in_place;
use walkdir::WalkDir;

use super::{Terragrunt, failure, is_unit};
use crate::process::{Limits, ProcessGroup};
use crate::terraform::environment::Environment;
use crate::terraform::inputs::BaseMirror;
use crate::terraform::{Cache, has_source_files};

pub const STACK_FILE: &str = "terragrunt.stack.hcl";
/// Terragrunt leaves this in each unit and stack that it generates.
const MANIFEST: &str = ".terragrunt-stack-manifest";

/// Whether the folder holds a stack that no other one has generated.
pub fn is_stack(folder: &Path) -> bool {
    folder.join(STACK_FILE).is_file() && !is_generated(folder)
}

fn is_generated(folder: &Path) -> bool {
    folder.join(MANIFEST).exists()
}

/// The stack that would put a unit into this folder. There is none for a folder with code of its own.
pub fn generating(unit: &Path) -> Option<&Path> {
    let has_own_code = (is_unit(unit) || has_source_files(unit)) && !is_generated(unit);
    unit.ancestors().find(|folder| !has_own_code && is_stack(folder))
}

/// A workspace's folder with links resolved, also if a stack has yet to generate it.
pub fn real_path(folder: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(folder).or_else(|error| {
        let stack = generating(folder).ok_or(error)?;
        Ok(fs::canonicalize(stack)?.join(folder.strip_prefix(stack).map_err(io::Error::other)?))
    })
}

/// The folders of a stack's units, from the stack's own.
pub async fn units_of(
    workspace: &Workspace,
    cache: &Cache,
    limits: Limits,
    secrets: &mut Secrets,
) -> Result<Vec<String>> {
    let group = Arc::new(ProcessGroup::start(limits)?);
    let mut environment = Environment::with_credentials(workspace, &group, secrets).await?;
    environment.make_safe(secrets);
    let run_folder = block_in_place(|| cache.run_folder(Some(&workspace.name)))?;
    let mut base = block_in_place(|| BaseMirror::new(workspace, &[], run_folder.path(), cache.root()))?;
    let terragrunt = Terragrunt::set_up(workspace, &mut base, &environment, &group).await?;

    // The user's folder may still hold units that the stack no longer has.
    let stack = &terragrunt.unit_folder;
    for folder in generated_in(stack) {
        fs::remove_file(folder.join(MANIFEST))?;
    }
    terragrunt.generate(stack, secrets).await?;
    let units = generated_in(stack).into_iter().filter(|folder| is_unit(folder));
    units.map(|unit| Ok(unit.strip_prefix(stack)?.to_string_lossy().into_owned())).collect()
}

fn generated_in(stack: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(stack).min_depth(2).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.file_name() == MANIFEST)
        .filter_map(|entry| Some(entry.path().parent()?.to_owned()))
        .collect()
}

impl Terragrunt<'_> {
    pub(super) async fn generate(&self, stack: &Path, secrets: &mut Secrets) -> Result<()> {
        let mut command = self.command(r#"exec "$0" stack generate"#);
        command.current_dir(stack);
        let exit = self.run_with_dependencies(command, secrets).await?.exit;
        ensure!(exit.status.success(), failure(&exit));
        Ok(())
    }
}
