//! Which tool a folder was made for, and which of its installed versions to run.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::{Tool, Workspace};
use anyhow::{Context, Result};

use super::environment::Environment;
use super::providers::LOCK_FILE;
use super::terragrunt::is_unit;
use super::version::{Pin, own_version_file, product_name};
use crate::host;

pub fn find_binary(workspace: &Workspace, environment: &Environment) -> Result<PathBuf> {
    let found = match &workspace.binary {
        Some(binary) => search_path(binary, environment.get("PATH").unwrap_or_default().as_ref()),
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
    let on_path = |program: String| search_path(program.as_ref(), environment.get("PATH").unwrap_or_default().as_ref());
    let installed = Pin::of(tool, workspace).and_then(|Pin { version, .. }| {
        let home = environment.get("HOME").unwrap_or_default();
        let name = product_name(tool);
        let title = match tool {
            Tool::Terraform => "Terraform",
            Tool::Tofu => "OpenTofu",
            Tool::Terragrunt => "Terragrunt",
        };
        let folder = |variable: &str, usual: &str| {
            environment.get(variable).map_or_else(|| format!("{home}/{usual}"), Into::into)
        };
        let places = [
            format!("{tool}-{version}"),
            format!("{tool}{version}"),
            format!("{}/{title}/{version}/{tool}", folder("TENV_ROOT", ".tenv")),
            format!("{}/installs/{name}/{version}/{tool}", folder("MISE_DATA_DIR", ".local/share/mise")),
        ];
        places.into_iter().find_map(on_path)
    });
    installed.or_else(|| on_path(tool.to_string()))
}

pub fn search_path(program: &Path, path: &OsStr) -> Option<PathBuf> {
    let is_program =
        |file: &PathBuf| file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    std::env::split_paths(path).filter_map(|folder| std::path::absolute(folder.join(program)).ok()).find(is_program)
}

pub fn detect_tool(folder: &Path) -> Tool {
    if is_unit(folder) {
        return Tool::Terragrunt;
    }
    let is_installed = |name: &str| search_path(name.as_ref(), &std::env::var_os("PATH").unwrap_or_default()).is_some();
    let is_locked_by_tofu = host::read_code(&folder.join(LOCK_FILE)).is_ok_and(|text| text.contains("\"tofu init\""));
    let is_for_tofu = |name: &str| name.ends_with(".tofu") || name.ends_with(".tofu.json");
    let has_tofu_files =
        folder.read_dir().into_iter().flatten().flatten().any(|file| is_for_tofu(&file.file_name().to_string_lossy()));
    let by_pin =
        |folder| [Tool::Tofu, Tool::Terraform].into_iter().find(|tool| own_version_file(folder, *tool).is_file());
    match folder.ancestors().find_map(by_pin) {
        _ if has_tofu_files => Tool::Tofu,
        Some(tool) => tool,
        None if is_locked_by_tofu || (!is_installed("terraform") && is_installed("tofu")) => Tool::Tofu,
        None => Tool::Terraform,
    }
}
