//! Where a state is kept. Several backends create a state that they do not find, even in `init`, and no flag stops
//! them. So nothing opens such a backend before the state is known to be there.

mod cli_config;
mod cluster;
mod gate;
pub mod hcp;
mod kubeconfig;
mod kubernetes;
mod lock;
mod probe;
mod s3;

use std::path::{Path, PathBuf};

use anchorwatch_core::hcl::{Code, RemoteState, settings};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::process::Command;

pub use self::cli_config::CliConfig;
pub use self::lock::StateLock;
use super::engine::Engine;
use super::environment::Environment;
use crate::cloud::aws::Surroundings;
use crate::host;

/// Unless these are set, `pg` creates its schema, table and index whenever it connects.
const PG_SKIPS: [&str; 3] = ["skip_schema_creation", "skip_table_creation", "skip_index_creation"];

#[derive(Clone, Default, Deserialize)]
pub struct Backend {
    /// The backend's type, such as `s3`. It is empty if the code has no backend block.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "config")]
    pub settings: Json,
}

impl Backend {
    /// The code's block, with each of `layers` laid over it.
    pub fn of(code: &Code, layers: &[Json]) -> Self {
        let (kind, mut settings) = code.backend_settings().unwrap_or_else(|| (String::new(), json!({})));
        for (name, value) in layers.iter().filter_map(Json::as_object).flatten() {
            if !value.is_null() {
                settings[name] = value.clone();
            }
        }
        Self { kind, settings }
    }

    /// The backend as `init` has recorded it, with every setting evaluated.
    pub fn recorded_in(root_module: &Path) -> Self {
        let record = std::fs::read(root_module.join(".terraform/terraform.tfstate")).unwrap_or_default();
        let record: Json = serde_json::from_slice(&record).unwrap_or_default();
        Self::deserialize(&record["backend"]).unwrap_or_default()
    }

    /// The setting at a JSON pointer, unless it is empty or not a string.
    fn text(&self, pointer: &str) -> Option<&str> {
        self.settings.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    /// A setting, or else the environment variable that the backend reads in its place.
    fn text_or_variable<'a>(&'a self, pointer: &str, variable: &str, environment: &'a Environment) -> Option<&'a str> {
        self.text(pointer).or_else(|| environment.get(variable))
    }

    /// A nested block, which `init` may record as a list of one.
    fn block(&self, name: &str) -> &Json {
        self.settings[name].get(0).unwrap_or(&self.settings[name])
    }

    pub fn is_local(&self) -> bool {
        matches!(self.kind.as_str(), "" | "local")
    }

    /// Whether the state is in HCP Terraform, or in a service with the same API.
    pub fn is_hcp(&self) -> bool {
        matches!(self.kind.as_str(), "cloud" | "remote")
    }

    /// Whether opening the backend creates the state of any workspace that lacks one, even of `default`. The other
    /// backends take `default` to exist, and create only a named workspace.
    pub fn creates_any_missing_state(&self) -> bool {
        self.is_hcp() || matches!(self.kind.as_str(), "kubernetes" | "gcs" | "azurerm")
    }

    /// The settings that have to be true for `init`, whatever the user's settings say.
    pub fn forced_settings(&self) -> &'static [&'static str] {
        if self.kind == "pg" { &PG_SKIPS } else { &[] }
    }

    /// The [`forced_settings`](Self::forced_settings) as flags for `init`.
    pub fn forced_flags(&self) -> impl Iterator<Item = String> {
        self.forced_settings().iter().map(|name| format!("-backend-config={name}=true"))
    }

    /// The path of the state from the root module, if the state is a local file.
    pub fn local_state(&self, workspace: &str) -> Option<PathBuf> {
        if !self.is_local() {
            return None;
        }
        if workspace == "default" {
            return Some(self.text("/path").unwrap_or("terraform.tfstate").into());
        }
        let workspaces = Path::new(self.text("/workspace_dir").unwrap_or("terraform.tfstate.d"));
        Some(workspaces.join(workspace).join("terraform.tfstate"))
    }

    /// Fails if opening the backend would create the state. This has to pass before any command opens it.
    pub async fn ensure_state_exists(&self, workspace: &str, engine: &Engine) -> Result<()> {
        if !self.creates_any_missing_state() {
            return Ok(());
        }
        let has_state = engine.group.limits().within(self.has_state(workspace, engine)).await;
        if has_state.with_context(|| format!("cannot look for the state in the {} backend", self.kind))? {
            return Ok(());
        }

        let name =
            if self.is_hcp() { hcp::workspace_name(self, workspace).unwrap_or_default() } else { workspace.to_owned() };
        bail!(
            "the {} backend has no state for the Terraform workspace {name:?}, and a check never creates one. \
             Correct the backend's settings or the workspace's name, or apply it first",
            self.kind,
        )
    }

    fn ensure_settings_are_known(&self) -> Result<()> {
        for (name, setting) in self.settings.as_object().into_iter().flatten() {
            if holds_unknown(setting) {
                bail!("its setting `{name}` is computed. Give it in `backend_config` (--backend-config)");
            }
        }
        Ok(())
    }

    /// Looks for the state in a way that cannot create it.
    async fn has_state(&self, workspace: &str, engine: &Engine) -> Result<bool> {
        self.ensure_settings_are_known()?;
        match self.kind.as_str() {
            "kubernetes" => kubernetes::has_state(self, workspace, engine).await,
            "gcs" | "azurerm" => probe::has_state(self, workspace, engine).await,
            _ => hcp::has_workspace(self, workspace, engine).await,
        }
    }

    /// Every backend lists `default`, so that one is left out unless it manages something.
    pub async fn terraform_workspaces(&self, engine: &Engine) -> Result<Vec<String>> {
        if self.is_hcp() {
            return engine.group.limits().within(hcp::terraform_workspaces(self, engine)).await;
        }
        self.ensure_settings_are_known()?;
        self.ensure_state_exists("default", engine).await?;
        probe::workspaces_in_use(self, engine).await
    }

    /// Reads the lock of a state that is not a local file, without taking it.
    pub async fn remote_lock(
        &self,
        workspace: &str,
        engine: &Engine,
        surroundings: &Surroundings<'_>,
    ) -> Result<StateLock> {
        match self.kind.as_str() {
            "s3" => s3::lock(self, workspace, surroundings).await,
            "kubernetes" => kubernetes::lock(self, workspace, engine).await,
            _ if self.is_hcp() => engine.group.limits().within(hcp::lock(self, workspace, engine)).await,
            _ => Ok(StateLock::Unseen),
        }
    }
}

/// Whether a part of the setting is an expression that we could not evaluate.
fn holds_unknown(setting: &Json) -> bool {
    match setting {
        Json::Object(fields) => settings::is_unknown(setting) || fields.values().any(holds_unknown),
        Json::Array(items) => items.iter().any(holds_unknown),
        _ => false,
    }
}

/// Sets the variables that keep `pg` from creating anything, and HCP Terraform from starting a run. Unlike flags, they also reach the backends of
/// `terraform_remote_state` and of Terragrunt's dependencies.
pub fn forbid_creation(environment: &mut Environment) {
    environment.set(hcp::FORCE_LOCAL_VARIABLE, "1");
    for name in PG_SKIPS {
        environment.set(&format!("PG_{}", name.to_uppercase()), "true");
    }
}

/// The settings in the value of one `-backend-config` flag, which is either `name=value` or the path of a file.
pub fn layer_of_flag(value: &str, folder: &Path) -> Result<Json> {
    match value.split_once('=') {
        Some((name, text)) => Ok(json!({name: text})),
        None => read_layer(&folder.join(value)).map(|(_, layer)| layer),
    }
}

/// Reads a file of backend settings. Returns its text, and the settings as JSON.
pub fn read_layer(file: &Path) -> Result<(String, Json)> {
    let unreadable = || format!("cannot read the backend file {}", file.display());
    let text = host::read_text(file).with_context(unreadable)?;
    let layer = settings::parse(&text).context("it does not parse. Correct its syntax").with_context(unreadable)?;
    Ok((text, layer))
}

/// Fails unless the backend has a Terraform workspace of that name, since opening a missing one would create it. `list`
/// is the command that runs `workspace list`.
pub async fn ensure_listed(name: &str, list: Command, engine: &Engine) -> Result<()> {
    let names = listed_by(list, engine).await?;
    ensure!(
        names.iter().any(|listed| listed == name),
        "the backend has no Terraform workspace {name:?}. Choose one of: {}",
        names.join(", ")
    );
    Ok(())
}

async fn listed_by(list: Command, engine: &Engine) -> Result<Vec<String>> {
    let listed = String::from_utf8_lossy(&engine.output(list).await?).into_owned();
    // Each name is indented, and the selected one has a star.
    Ok(listed
        .lines()
        .filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")))
        .map(str::to_owned)
        .collect())
}

/// A `terraform_remote_state` opens its backend as `init` does, and creates the same things.
pub async fn ensure_remote_state_exists(remote: RemoteState, engine: &Engine) -> Result<()> {
    let backend = Backend { kind: remote.backend, settings: remote.settings };
    let verified = if backend.creates_any_missing_state() || backend.is_local() || remote.workspace == "default" {
        backend.ensure_state_exists(&remote.workspace, engine).await
    } else {
        probe::ensure_listed(&backend, &remote.workspace, engine).await
    };
    verified.with_context(|| remote.name)
}
