//! Finds the workspaces in a tree of files: it tells the root modules and Terragrunt units from the modules and
//! examples beside them. Paths that are held as text start at the top of the tree.

mod atlantis;
mod environments;
pub(crate) mod paths;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anchorwatch_core::model::workspace::{Branching, Repository, Root, Tool};
use anyhow::{Result, ensure};

use self::paths::from_top;
use self::tree::{Candidate, SourceTree};

const MAX_ROOTS: usize = 20_000;

#[derive(Default)]
pub struct Discovery {
    pub roots: Vec<Root>,
    /// Folders with code that are not watched, and why.
    pub skipped: BTreeMap<String, &'static str>,
}

pub fn discover(top: &Path, repository: &Repository) -> Result<Discovery> {
    let top = top.canonicalize()?;
    let tree = SourceTree::read(&top)?;
    let Discovery { roots: all_roots, mut skipped } = find_roots(&top, &tree)?;

    let mut roots = Vec::new();
    let mut suffixes = BTreeSet::new();
    for mut root in all_roots.into_iter().flat_map(|root| repository.environments_of(root)) {
        let suffix = root.suffix();
        root.branching =
            tree.candidates.get(&root.folder).and_then(|candidate| branching_of(&root, candidate, repository));
        if !repository.selection.admits(&root) && !repository.selection.may_admit_a_branch_of(&root) {
            skipped.insert(suffix.trim_start_matches('/').into(), "left out by `include` or `exclude`");
            continue;
        }
        let is_unique = suffixes.insert(suffix.clone());
        ensure!(is_unique, "two workspaces would be named {}{suffix}. Name the projects apart", repository.name);
        add_tool_and_reads(&mut root, &tree, repository);
        roots.push(root);
    }
    ensure!(roots.len() <= MAX_ROOTS, "it has more than {MAX_ROOTS} workspaces. Narrow them with `include`");
    Ok(Discovery { roots, skipped })
}

/// The roots that the files themselves suggest, before the repository's settings have a say.
fn find_roots(top: &Path, tree: &SourceTree) -> Result<Discovery> {
    let projects = atlantis::read(top)?;
    let listed_folders: BTreeSet<String> = projects.roots.iter().map(|root| root.folder.clone()).collect();
    let called_modules = tree.called_modules();

    let mut discovery = Discovery { roots: projects.roots, skipped: BTreeMap::new() };
    for candidate in tree.candidates.values() {
        if listed_folders.contains(&candidate.folder) {
            continue;
        }
        if !projects.allows_others {
            discovery.skipped.insert(candidate.folder.clone(), "not a project in atlantis.yaml");
        } else if let Some(reason) = tree.reason_to_skip(candidate, &called_modules) {
            discovery.skipped.insert(candidate.folder.clone(), reason);
        } else {
            discovery.roots.extend(environments::roots_of(top, candidate));
        }
    }
    Ok(discovery)
}

/// A backend is not asked where the files or the settings name a root's environments: any other would lack its variables.
fn branching_of(root: &Root, candidate: &Candidate, repository: &Repository) -> Option<Branching> {
    if candidate.is_stack {
        return Some(Branching::Stack);
    }
    let is_named = root.environment.is_some()
        || root.project.is_some()
        || repository.workspace(root).terraform_workspace.is_some();
    let (kind, settings) =
        candidate.code.backend_settings().filter(|_| !is_named && candidate.tool != Tool::Terragrunt)?;
    match kind.as_str() {
        "local" | "http" => None,
        "cloud" | "remote" => {
            let has_several = ["prefix", "tags"].iter().any(|key| !settings["workspaces"][key].is_null());
            has_several.then_some(Branching::Workspaces)
        }
        _ if candidate.names_the_workspace() => Some(Branching::Workspaces),
        _ => Some(Branching::MaybeWorkspaces),
    }
}

/// Fills in which tool runs a root, and which paths a push has to touch for the root to be checked.
fn add_tool_and_reads(root: &mut Root, tree: &SourceTree, repository: &Repository) {
    if let Some(candidate) = tree.candidates.get(&root.folder) {
        // Only Terragrunt can run a unit, whatever `atlantis.yaml` says.
        if candidate.tool == Tool::Terragrunt || root.tool.is_none() {
            root.tool = Some(candidate.tool);
        }
        root.reads.extend(tree.paths_read_by(candidate));
    }
    let workspace = repository.workspace(root);
    let files = workspace.var_files.iter().chain(&workspace.backend_config_files).chain(&workspace.include);
    root.reads.extend(files.filter_map(|file| from_top(&root.folder, file)));
}
