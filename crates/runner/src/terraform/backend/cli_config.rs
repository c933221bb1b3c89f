//! What Terraform's CLI configuration says about a host: its token, and where its services are.

use std::path::{Path, PathBuf};

use anchorwatch_core::hcl::settings;
use anchorwatch_core::model::workspace::Tool;
use anyhow::{Result, bail};
use serde_json::Value as Json;
use tokio::process::Command;
use walkdir::WalkDir;

use crate::host;
use crate::process::ProcessGroup;
use crate::terraform::environment::Environment;

pub struct CliConfig<'a> {
    tool: Tool,
    pub(super) environment: &'a Environment,
    group: &'a ProcessGroup,
    /// The contents of each file. The first one that has a setting decides.
    files: Vec<Json>,
}

impl<'a> CliConfig<'a> {
    /// Passes over files that cannot be read.
    pub fn read(tool: Tool, environment: &'a Environment, group: &'a ProcessGroup) -> Self {
        let mut paths = Vec::new();
        if let Some(path) = main_file(tool, environment) {
            paths.push(path);
        }
        for folder in config_folders(tool, environment) {
            let in_folder = host::entries_in(folder).map(|entry| entry.path());
            paths.extend(in_folder.filter(|path| path.to_string_lossy().trim_end_matches(".json").ends_with(".tfrc")));
        }
        let files = paths.iter().filter_map(|path| settings::parse(&host::read_code(path).ok()?)).collect();
        Self { tool, environment, group, files }
    }

    /// The services in a `host` block, which takes the place of service discovery.
    pub fn services(&self, host: &str) -> Option<&Json> {
        self.files.iter().find_map(|file| file["host"][host].get("services"))
    }

    /// Looks where Terraform does: in the environment, then in `credentials` blocks, and then it asks a helper.
    pub async fn token(&self, host: &str) -> Result<Option<String>> {
        if let Some((_, token)) = self.environment.texts().find(|(name, _)| is_token_variable_of(host, name)) {
            return Ok(Some(token.to_owned()));
        }
        if let Some(token) = self.files.iter().find_map(|file| file["credentials"][host]["token"].as_str()) {
            return Ok(Some(token.to_owned()));
        }
        self.ask_helper(host).await
    }

    /// Runs the program that a `credentials_helper` block names, if there is one.
    async fn ask_helper(&self, host: &str) -> Result<Option<String>> {
        let helper = self.files.iter().find_map(|file| file["credentials_helper"].as_object()?.iter().next());
        let Some((name, block)) = helper else { return Ok(None) };
        let arguments = block["args"].as_array().into_iter().flatten().filter_map(Json::as_str);

        let mut command = Command::new(self.find_helper(name)?);
        command.args(arguments).args(["get", host]).env_clear().envs(&self.environment.variables);
        let output = self.group.output(command).await?;
        let answer: Json = serde_json::from_slice(&output.stdout).unwrap_or_default();
        Ok(answer["token"].as_str().map(str::to_owned))
    }

    fn find_helper(&self, name: &str) -> Result<PathBuf> {
        let prefix = format!("terraform-credentials-{name}");
        for folder in config_folders(self.tool, self.environment) {
            for entry in WalkDir::new(folder.join("plugins")).max_depth(2).into_iter().flatten() {
                if entry.file_name().to_string_lossy().starts_with(&prefix) {
                    return Ok(entry.into_path());
                }
            }
        }
        bail!("cannot find {prefix}")
    }
}

/// In the name of a `TF_TOKEN_` variable, `__` stands for a dash and `_` for a dot.
fn is_token_variable_of(host: &str, name: &str) -> bool {
    let written_host = name.strip_prefix("TF_TOKEN_").unwrap_or_default();
    written_host.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host)
}

/// The file that the environment names, or else the first of the usual ones that exists.
fn main_file(tool: Tool, environment: &Environment) -> Option<PathBuf> {
    if let Some(named) = environment.get("TF_CLI_CONFIG_FILE").or(environment.get("TERRAFORM_CONFIG")) {
        return Some(named.into());
    }
    let mut usual = vec![environment.home().join(".terraformrc")];
    if tool == Tool::Tofu {
        usual.insert(0, environment.home().join(".tofurc"));
        usual.extend(config_folders(tool, environment).iter().map(|folder| folder.join("tofurc")));
    }
    usual.into_iter().find(|file| file.is_file())
}

fn config_folders(tool: Tool, environment: &Environment) -> Vec<PathBuf> {
    let mut folders = vec![environment.home().join(".terraform.d")];
    if tool == Tool::Tofu
        && let Some(base) = environment.get("XDG_CONFIG_HOME")
    {
        folders.push(Path::new(base).join("opentofu"));
    }
    folders
}
