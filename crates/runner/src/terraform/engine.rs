//! The `terraform` or `tofu` program, and what its failures say.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::workspace::Tool;
use anchorwatch_core::plan::stream::errors_in_text;
use anyhow::Result;
use rustix::process::Signal;
use tokio::process::Command;
use tokio::time::sleep;

use super::environment::Environment;
use crate::process::{CommandOutput, Exit, ProcessGroup};

/// The program, with the folder and the environment that it runs in.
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

    /// The summary and the detail of each diagnostic.
    pub fn messages(&self) -> impl Iterator<Item = &str> {
        self.diagnostics.iter().flat_map(|diagnostic| [diagnostic.summary.as_str(), diagnostic.detail.as_str()])
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.messages().any(|message| message.contains(text))
    }
}

/// The tools do not repeat their first request to HCP Terraform. If that meets its rate limit, they blame its version.
#[derive(Default)]
pub struct Retries(u32);

impl Retries {
    const MOST: u32 = 3;

    /// Returns whether to run the command again.
    pub async fn wait_after(&mut self, failed: &ToolFailed) -> bool {
        if self.0 == Self::MOST || !failed.mentions("The 'cloud' option is not supported with this version") {
            return false;
        }
        sleep(Duration::from_secs(1 << self.0)).await;
        self.0 += 1;
        true
    }
}

impl Engine {
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(words).current_dir(&self.folder).env_clear().envs(&self.environment.variables);
        command
    }

    /// An `init` that asks nothing and takes no lock.
    pub fn init_command(&self) -> Command {
        self.command(&["init", "-input=false", "-no-color", "-lock=false"])
    }

    /// What the command prints. If it fails, the error is a [`ToolFailed`].
    pub async fn output(&self, mut command: Command) -> Result<Vec<u8>> {
        let name = command.as_std().get_args().next().unwrap_or_default().to_string_lossy().into_owned();
        let mut retries = Retries::default();
        loop {
            let CommandOutput { exit, stdout } = self.group.output(&mut command).await?;
            if exit.status.success() {
                return Ok(stdout);
            }
            let failed = self.failure(Subcommand::from(name.as_str()), &exit, Vec::new());
            if !retries.wait_after(&failed).await {
                return Err(failed.into());
            }
        }
    }

    /// Describes a failed command with at least one error. `diagnostics` are those that it has printed as JSON.
    pub fn failure(&self, subcommand: Subcommand, exit: &Exit, mut diagnostics: Vec<Diagnostic>) -> ToolFailed {
        let has_error = |diagnostics: &[Diagnostic]| diagnostics.iter().any(Diagnostic::is_error);
        if !has_error(&diagnostics) {
            diagnostics.splice(0..0, errors_in_text(&exit.stderr));
        }
        if let Some(signal) = exit.status.signal() {
            let detail = if signal == Signal::KILL.as_raw() { "It may have run out of memory." } else { "" };
            diagnostics.insert(0, Diagnostic::error(&format!("Killed by signal {signal}"), detail.into()));
        } else if !has_error(&diagnostics) {
            diagnostics.insert(0, Diagnostic::error(&format!("It gave no reason ({})", exit.status), String::new()));
        }
        ToolFailed { tool: self.tool, subcommand, diagnostics }
    }
}
