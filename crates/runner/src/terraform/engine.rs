//! The `terraform` or `tofu` program, and what its failures say.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::sync::Arc;

use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::workspace::Tool;
use anchorwatch_core::plan::stream::errors_in_text;
use anyhow::Result;
use tokio::process::Command;

use super::environment::Environment;
use crate::process::{Exit, ProcessGroup};

pub struct Engine {
    pub tool: Tool,
    pub binary: PathBuf,
    pub environment: Environment,
    /// The root module, in the mirror.
    pub folder: PathBuf,
    pub group: Arc<ProcessGroup>,
}

/// A command ended with an error. Its diagnostics are not yet masked.
#[derive(Debug, thiserror::Error)]
#[error("{tool} {subcommand} failed")]
pub struct ToolFailed {
    pub tool: Tool,
    pub subcommand: Subcommand,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Subcommand {
    Init,
    Plan,
    #[strum(default)]
    Other(String),
}

impl ToolFailed {
    pub fn is_of_a_plan(&self) -> bool {
        self.subcommand == Subcommand::Plan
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
        if exit.status.success() {
            Ok(output)
        } else {
            Err(self.failure(Subcommand::from(name.as_str()), &exit, Vec::new()).into())
        }
    }

    pub fn failure(&self, subcommand: Subcommand, exit: &Exit, mut diagnostics: Vec<Diagnostic>) -> ToolFailed {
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
        ToolFailed { tool: self.tool, subcommand, diagnostics }
    }
}
