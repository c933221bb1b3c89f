//! What Terraform's CLI configuration says about a host: its token, and where its services are.

use std::path::{Path, PathBuf};

use anchorwatch_core::hcl::settings;
use anchorwatch_core::model::workspace::Tool;
use anyhow::{Context, Result};
use serde_json::Value as Json;
use tokio::process::Command;

use crate::host;
use crate::terraform::engine::Engine;

pub struct CliConfig<'a> {
    engine: &'a Engine,
    files: Vec<Json>,
}

impl<'a> CliConfig<'a> {
    pub fn read(engine: &'a Engine) -> Self {
        let environment = &engine.environment;
        let home = Path::new(environment.get("HOME").unwrap_or_default());
        let mut usual = vec![home.join(".terraformrc")];
        if engine.tool == Tool::Tofu {
            usual.insert(0, home.join(".tofurc"));
            usual.extend(folders(engine).iter().map(|folder| folder.join("tofurc")));
        }
        let named = environment.get("TF_CLI_CONFIG_FILE").or(environment.get("TERRAFORM_CONFIG")).map(PathBuf::from);
        let main = named.or_else(|| usual.into_iter().find(|file| file.is_file()));
        let in_folders =
            folders(engine).into_iter().flat_map(std::fs::read_dir).flatten().flatten().map(|it| it.path());
        let others = in_folders.filter(|file| file.to_string_lossy().trim_end_matches(".json").ends_with(".tfrc"));
        let parse = |file: PathBuf| settings::parse(&host::read_code(&file).ok()?);
        Self { engine, files: main.into_iter().chain(others).filter_map(parse).collect() }
    }

    /// A `host` block takes the place of service discovery.
    pub fn services(&self, host: &str) -> Option<&Json> {
        self.files.iter().find_map(|file| file["host"][host].get("services"))
    }

    pub async fn token(&self, host: &str) -> Result<Option<String>> {
        let names_host = |name: &str| {
            let written = name.strip_prefix("TF_TOKEN_").unwrap_or_default();
            written.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host)
        };
        let in_environment = self.engine.environment.texts().find(|(name, _)| names_host(name)).map(|(_, token)| token);
        let in_file = || self.files.iter().find_map(|file| file["credentials"][host]["token"].as_str());
        match in_environment.or_else(in_file) {
            Some(token) => Ok(Some(token.to_owned())),
            None => self.ask_helper(host).await,
        }
    }

    async fn ask_helper(&self, host: &str) -> Result<Option<String>> {
        let helper = self.files.iter().find_map(|file| file["credentials_helper"].as_object()?.iter().next());
        let Some((name, block)) = helper else { return Ok(None) };
        let prefix = format!("terraform-credentials-{name}");
        let plugins = folders(self.engine).into_iter().map(|folder| folder.join("plugins"));
        let mut programs = plugins.flat_map(|folder| walkdir::WalkDir::new(folder).max_depth(2)).flatten();
        let program = programs.find(|program| program.file_name().to_string_lossy().starts_with(&prefix));
        let mut command = Command::new(program.with_context(|| format!("cannot find {prefix}"))?.path());
        command.args(block["args"].as_array().into_iter().flatten().filter_map(Json::as_str)).args(["get", host]);
        command.env_clear().envs(&self.engine.environment.variables);
        let mut output = Vec::new();
        self.engine.group.run(command, false, |chunk| output.extend_from_slice(chunk)).await?;
        let answer: Json = serde_json::from_slice(&output).unwrap_or_default();
        Ok(answer["token"].as_str().map(str::to_owned))
    }
}

fn folders(engine: &Engine) -> Vec<PathBuf> {
    let environment = &engine.environment;
    let mut folders = vec![Path::new(environment.get("HOME").unwrap_or_default()).join(".terraform.d")];
    if engine.tool == Tool::Tofu {
        folders.extend(environment.get("XDG_CONFIG_HOME").map(|base| Path::new(base).join("opentofu")));
    }
    folders
}
