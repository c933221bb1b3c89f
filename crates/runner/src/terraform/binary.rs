//! Which tool a folder was made for, and which of its installed versions to run.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::{Tool, Workspace};
use anyhow::{Context, Result};

use super::environment::Environment;
use super::providers::LOCK_FILE;
use super::terragrunt::{is_unit, stack};
use super::version::{VersionPin, own_version_file, product_name};
use crate::host;

/// The program that the workspace's `binary` names, or else the one for its tool.
pub fn find_binary(workspace: &Workspace, environment: &Environment) -> Result<PathBuf> {
    let found = match &workspace.binary {
        Some(binary) => find_on_path(binary, environment.search_path()),
        None => find_tool(workspace.tool, workspace, environment),
    };
    found.with_context(|| {
        let wanted = workspace.binary.clone().unwrap_or_else(|| workspace.tool.to_string().into());
        format!(
            "cannot find the program {}. Install it, put it on PATH, or set `tool` or `binary` (--tool)",
            wanted.display()
        )
    })
}

/// The pinned version if it is installed. Otherwise the program on PATH, which may be a version manager's.
pub fn find_tool(tool: Tool, workspace: &Workspace, environment: &Environment) -> Option<PathBuf> {
    let mut programs = match VersionPin::of(tool, workspace) {
        Some(pin) => places_of_version(tool, &pin.version, environment),
        None => Vec::new(),
    };
    programs.push(tool.to_string());
    programs.iter().find_map(|program| find_on_path(program, environment.search_path()))
}

/// The names that one version of a tool usually has on PATH, and the places where tenv and mise install it.
fn places_of_version(tool: Tool, version: &str, environment: &Environment) -> Vec<String> {
    let home = environment.home().display();
    let tenv = environment.get("TENV_ROOT").map_or_else(|| format!("{home}/.tenv"), str::to_owned);
    let mise = environment.get("MISE_DATA_DIR").map_or_else(|| format!("{home}/.local/share/mise"), str::to_owned);
    let name_in_tenv = match tool {
        Tool::Terraform => "Terraform",
        Tool::Tofu => "OpenTofu",
        Tool::Terragrunt => "Terragrunt",
    };
    vec![
        format!("{tool}-{version}"),
        format!("{tool}{version}"),
        format!("{tenv}/{name_in_tenv}/{version}/{tool}"),
        format!("{mise}/installs/{}/{version}/{tool}", product_name(tool)),
    ]
}

/// Looks for a program in the folders of `search_path`. A program with an absolute path is only tested.
pub fn find_on_path(program: impl AsRef<Path>, search_path: impl AsRef<OsStr>) -> Option<PathBuf> {
    std::env::split_paths(&search_path)
        .filter_map(|folder| std::path::absolute(folder.join(&program)).ok())
        .find(|file| is_executable(file))
}

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Guesses the tool from a folder's files, or failing that from what is installed.
pub fn detect_tool(folder: &Path) -> Tool {
    if is_unit(folder) || stack::generating(folder).is_some() {
        return Tool::Terragrunt;
    }
    if has_tofu_files(folder) {
        return Tool::Tofu;
    }
    if let Some(tool) = folder.ancestors().find_map(tool_with_version_file_in) {
        return tool;
    }

    // The comment at the top of a lock file names the command that wrote it.
    let is_locked_by_tofu = host::read_code(&folder.join(LOCK_FILE)).is_ok_and(|text| text.contains("\"tofu init\""));
    let is_installed = |name: &str| find_on_path(name, std::env::var_os("PATH").unwrap_or_default()).is_some();
    if is_locked_by_tofu || (!is_installed("terraform") && is_installed("tofu")) { Tool::Tofu } else { Tool::Terraform }
}

fn has_tofu_files(folder: &Path) -> bool {
    let is_for_tofu = |name: &str| name.ends_with(".tofu") || name.ends_with(".tofu.json");
    host::entries_in(folder).any(|entry| is_for_tofu(&entry.file_name().to_string_lossy()))
}

fn tool_with_version_file_in(folder: &Path) -> Option<Tool> {
    [Tool::Tofu, Tool::Terraform].into_iter().find(|tool| own_version_file(folder, *tool).is_file())
}
