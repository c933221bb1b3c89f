//! Copies what a unit may read into the mirror. Only Terragrunt can work out a unit's paths, so that is the unit's
//! whole repository. Outside a repository, it is the highest folder with Terragrunt's settings and whatever those name.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::UNIT_FILES;
use crate::git::repository_top;
use crate::host;
use crate::terraform::mirror::Mirror;

pub struct CopiedSettings {
    /// Whether any of the copied files mentions `terraform_binary`.
    pub may_name_engine: bool,
}

pub fn copy_into_mirror(unit: &Path, mirror: &mut Mirror) -> Result<CopiedSettings> {
    let repository = repository_top(unit);
    let top = repository.unwrap_or_else(|| highest_folder_with_settings(unit));
    mirror.add(top)?;

    // A file of settings can lead to more of them, so this goes on until each has been read once.
    let mut may_name_engine = false;
    let mut read = BTreeSet::new();
    let mut waiting = unread_settings(mirror, &read);
    while let Some(file) = waiting.pop() {
        let folder = file.with_file_name("");
        let text = host::read_code(&file).unwrap_or_default();
        if repository.is_none() {
            for path in upward_paths_in(&text) {
                mirror.add(&folder.join(path))?;
            }
        }
        if UNIT_FILES.iter().any(|name| file.ends_with(name)) {
            copy_cached_state(&folder, mirror)?;
        }
        may_name_engine |= text.contains("terraform_binary");

        read.insert(file);
        if waiting.is_empty() {
            waiting = unread_settings(mirror, &read);
        }
    }

    if repository.is_some() {
        create_empty_repository(&mirror.place_of(top))?;
    }
    Ok(CopiedSettings { may_name_engine })
}

fn highest_folder_with_settings(unit: &Path) -> &Path {
    let holds_settings = |folder: &&Path| host::entries_in(folder).any(|entry| is_settings_file(&entry.path()));
    unit.ancestors().filter(holds_settings).last().unwrap_or(unit)
}

fn unread_settings(mirror: &Mirror, read: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    mirror.originals().filter(|file| is_settings_file(file) && !read.contains(*file)).cloned().collect()
}

fn is_settings_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(".json").ends_with(".hcl") && !name.starts_with('.')
}

/// The paths in a file that start with `../`, as those of sources and dependencies do, also after an expression such as
/// `${get_terragrunt_dir()}/`. Each is cut off at the next expression, and at the `//` before a module's subfolder.
fn upward_paths_in(text: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    for piece in text.split(['"', '}']) {
        let path = piece.trim_start_matches('/');
        if path.starts_with("../") {
            let literal = path.split('$').next().unwrap_or_default();
            paths.push(literal.split("//").next().unwrap_or_default());
        }
    }
    paths
}

/// Without a backend, a unit's state lies in its `.terragrunt-cache`, which is not mirrored. The newest one there is
/// put beside the mirror's unit, from where Terragrunt copies it along with the code.
fn copy_cached_state(unit: &Path, mirror: &Mirror) -> Result<()> {
    let newest = WalkDir::new(unit.join(".terragrunt-cache"))
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".terraform")
        .flatten()
        .filter(|entry| entry.file_name() == "terraform.tfstate")
        .max_by_key(|state| state.metadata().ok()?.modified().ok());
    if let Some(state) = newest {
        host::write_atomically(&mirror.place_of(unit).join("terraform.tfstate"), &fs::read(state.path())?)?;
    }
    Ok(())
}

/// Creates just enough of a `.git` for Terragrunt's `get_repo_root()`.
fn create_empty_repository(top: &Path) -> Result<()> {
    let git = top.join(".git");
    fs::create_dir_all(git.join("objects"))?;
    fs::create_dir_all(git.join("refs"))?;
    Ok(fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?)
}
