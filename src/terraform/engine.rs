//! The `terraform` or `tofu` program, and what its failures say.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::process::Command;

use super::environment::Environment;
use super::providers::LOCK_FILE;
use crate::host;
use crate::model::{Diagnostic, Tool, Workspace};
use crate::plan::stream::errors_in_text;
use crate::process::{Exit, Group};

pub struct Engine {
    pub tool: Tool,
    pub binary: PathBuf,
    pub environment: Environment,
    /// The root module, in the mirror.
    pub folder: PathBuf,
    pub group: Group,
}

/// A command ended with an error. Its diagnostics are not yet masked.
#[derive(Debug, thiserror::Error)]
#[error("{command} failed")]
pub struct ToolFailed {
    pub command: String,
    pub diagnostics: Vec<Diagnostic>,
}

impl ToolFailed {
    pub fn is_of_a_plan(&self) -> bool {
        self.command.ends_with(" plan")
    }
}

impl Engine {
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(words).current_dir(&self.folder).env_clear().envs(&self.environment.variables);
        command
    }

    /// What the command prints, if it succeeds.
    pub async fn output(&self, command: Command) -> Result<Vec<u8>> {
        let name = command.as_std().get_args().next().unwrap_or_default().to_string_lossy().into_owned();
        let mut output = Vec::new();
        let exit = self.group.run(command, false, |chunk| output.extend_from_slice(chunk)).await?;
        if exit.status.success() { Ok(output) } else { Err(self.failure(&name, &exit, Vec::new()).into()) }
    }

    pub fn failure(&self, name: &str, exit: &Exit, mut diagnostics: Vec<Diagnostic>) -> ToolFailed {
        let has_error = |diagnostics: &[Diagnostic]| diagnostics.iter().any(Diagnostic::is_error);
        if !has_error(&diagnostics) {
            diagnostics.splice(0..0, errors_in_text(&exit.stderr));
        }
        if let Some(signal) = exit.status.signal() {
            let detail = if signal == 9 { "It may have run out of memory." } else { "" };
            diagnostics.insert(0, Diagnostic::error(&format!("Killed by signal {signal}"), detail.into()));
        } else if !has_error(&diagnostics) {
            diagnostics.insert(0, Diagnostic::error(&format!("It gave no reason ({})", exit.status), String::new()));
        }
        ToolFailed { command: format!("{} {name}", self.tool), diagnostics }
    }
}

pub fn find_binary(workspace: &Workspace, environment: &Environment) -> Result<PathBuf> {
    let wanted = workspace.binary.clone().unwrap_or_else(|| workspace.tool.to_string().into());
    let found = search_path(&wanted, environment.get("PATH").unwrap_or_default().as_ref());
    found.with_context(|| {
        format!(
            "cannot find the program {}. Install it, put it on PATH, or set `tool` or `binary` (--tool)",
            wanted.display()
        )
    })
}

fn search_path(program: &Path, path: &OsStr) -> Option<PathBuf> {
    let is_program =
        |file: &PathBuf| file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    std::env::split_paths(path).filter_map(|folder| std::path::absolute(folder.join(program)).ok()).find(is_program)
}

/// OpenTofu if the folder was made for it, or if it is the only one installed.
pub fn detect_tool(folder: &Path) -> Tool {
    let is_installed = |name: &str| search_path(name.as_ref(), &std::env::var_os("PATH").unwrap_or_default()).is_some();
    let is_locked_by_tofu = host::read_text(&folder.join(LOCK_FILE)).is_ok_and(|text| text.contains("\"tofu init\""));
    let mut files = folder.read_dir().into_iter().flatten().flatten();
    let has_tofu_files = files.any(|file| file.path().extension().is_some_and(|extension| extension == "tofu"));
    let is_only_tofu = !is_installed("terraform") && is_installed("tofu");
    if is_locked_by_tofu || has_tofu_files || is_only_tofu { Tool::Tofu } else { Tool::Terraform }
}
