//! The flags that say how to plan a folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anchorwatch_core::model::workspace::{Setting, Tool, Workspace, parse_duration, parse_wait};
use anyhow::Result;
use clap::Args;

use crate::config::{Config, find_file};

#[derive(Args)]
pub struct PlanFlags {
    /// terraform, tofu or terragrunt [default: the one that the folder was made for]
    #[arg(long, value_parser = parse_tool)]
    pub tool: Option<Tool>,
    /// The Terraform workspace [default: the one that the folder has selected]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// A file of variables; may be repeated
    #[arg(long, value_name = "FILE")]
    var_file: Vec<PathBuf>,
    /// A file of backend settings, or one setting; may be repeated [default: as the folder was initialised]
    #[arg(long, value_name = "FILE|KEY=VALUE")]
    backend_config: Vec<String>,
    /// How long one folder may take [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// How long findings wait for a running apply to show, where the state's lock cannot be seen [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = parse_wait)]
    settle: Option<Duration>,
    /// Do not treat a state without resources as a failure
    #[arg(long)]
    allow_empty: bool,
    /// Let Terraform start its providers itself, which is slower
    #[arg(long)]
    no_relay: bool,
    /// Take ignore rules, and the settings of the workspaces in these folders, from a configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn parse_tool(text: &str) -> Result<Tool, &'static str> {
    text.parse().map_err(|_| "choose terraform, tofu or terragrunt")
}

impl PlanFlags {
    pub fn config(&self) -> Result<Config> {
        match &self.config {
            Some(path) => Config::load(path),
            None => Ok(Config::default()),
        }
    }

    /// Flags win over the configuration.
    pub fn apply_to(&self, workspace: &mut Workspace) -> Result<()> {
        workspace.tool = self.tool.unwrap_or(workspace.tool);
        workspace.timeout = self.timeout.unwrap_or(workspace.timeout);
        workspace.settle = self.settle.unwrap_or(workspace.settle);
        if let Some(name) = &self.workspace {
            workspace.terraform_workspace = Some(name.clone());
        }
        if self.allow_empty {
            workspace.allow_empty = true;
        }
        if self.no_relay {
            workspace.relay = false;
        }

        let here = std::env::current_dir()?;
        for file in &self.var_file {
            workspace.var_files.push(find_file(file, &here, &workspace.path)?);
        }
        // Like Terraform's `-backend-config`, the flag names a file unless it holds a `=`.
        for setting in &self.backend_config {
            if let Some((key, value)) = setting.split_once('=') {
                workspace.backend_config.insert(key.into(), Setting::Plain(value.into()));
            } else {
                workspace.backend_config_files.push(find_file(Path::new(setting), &here, &workspace.path)?);
            }
        }
        Ok(())
    }
}
