//! Where a state is kept. Several backends create a state that they do not find, even in `init`, and no flag stops
//! them. So nothing opens such a backend before the state is known to be there.

mod cli_config;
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

pub use self::lock::Lock;
use super::engine::Engine;
use super::environment::Environment;
use crate::host;

/// Unless these are set, `pg` creates its schema, table and index whenever it connects.
const PG_SKIPS: [&str; 3] = ["skip_schema_creation", "skip_table_creation", "skip_index_creation"];

#[derive(Clone, Default, Deserialize)]
pub struct Backend {
    /// Empty for local state without a block.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "config")]
    pub settings: Json,
}

impl Backend {
    /// The code's block, with each of `layers` laid over it.
    pub fn of(code: &Code, layers: &[Json]) -> Self {
        let (kind, mut settings) = code.backend_settings().unwrap_or_else(|| (String::new(), json!({})));
        for (name, value) in layers.iter().filter_map(Json::as_object).flatten().filter(|(_, value)| !value.is_null()) {
            settings[name] = value.clone();
        }
        Self { kind, settings }
    }

    /// As `init` has recorded it.
    pub fn recorded_in(root_module: &Path) -> Self {
        let record = std::fs::read(root_module.join(".terraform/terraform.tfstate")).unwrap_or_default();
        let record: Json = serde_json::from_slice(&record).unwrap_or_default();
        Self::deserialize(&record["backend"]).unwrap_or_default()
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.settings.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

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

    pub fn is_hcp(&self) -> bool {
        matches!(self.kind.as_str(), "cloud" | "remote")
    }

    /// The others take the workspace `default` to exist, and create only a named one.
    pub fn creates_any_missing_state(&self) -> bool {
        self.is_hcp() || matches!(self.kind.as_str(), "kubernetes" | "gcs" | "azurerm")
    }

    /// The settings that `init` has to be given, whatever the user's say.
    pub fn forced_settings(&self) -> &'static [&'static str] {
        if self.kind == "pg" { &PG_SKIPS } else { &[] }
    }

    /// From the root module, if the state is a file.
    pub fn local_state(&self, workspace: &str) -> Option<PathBuf> {
        self.is_local().then(|| match workspace {
            "default" => self.text("/path").unwrap_or("terraform.tfstate").into(),
            name => [self.text("/workspace_dir").unwrap_or("terraform.tfstate.d"), name, "terraform.tfstate"]
                .iter()
                .collect(),
        })
    }

    /// Has to pass before any command opens the backend.
    pub async fn ensure_state_exists(&self, workspace: &str, engine: &Engine) -> Result<()> {
        if !self.creates_any_missing_state() {
            return Ok(());
        }
        let look = async {
            if let Some((name, _)) = self.settings.as_object().into_iter().flatten().find(|(_, it)| holds_unknown(it)) {
                bail!("its setting `{name}` is computed. Give it in `backend_config` (--backend-config)");
            }
            match self.kind.as_str() {
                "kubernetes" => kubernetes::has_state(self, workspace, engine).await,
                "gcs" | "azurerm" => probe::has_state(self, workspace, engine).await,
                _ => hcp::has_workspace(self, workspace, engine).await,
            }
        };
        let exists = tokio::select! {
            exists = look => exists,
            stopped = engine.group.limits().reached() => bail!(stopped),
        };
        ensure!(
            exists.with_context(|| format!("cannot look for the state in the {} backend", self.kind))?,
            "the {} backend has no state for the Terraform workspace {:?}, and a check never creates one. \
             Correct the backend's settings or the workspace's name, or apply it first",
            self.kind,
            if self.is_hcp() { hcp::workspace_name(self, workspace).unwrap_or_default() } else { workspace.to_owned() },
        );
        Ok(())
    }

    /// The lock is only ever read.
    pub async fn remote_lock(&self, workspace: &str, engine: &Engine) -> Result<Lock> {
        match self.kind.as_str() {
            "s3" => s3::lock(self, workspace, &engine.environment, &engine.folder).await,
            "kubernetes" => kubernetes::lock(self, workspace, engine).await,
            _ => Ok(Lock::Unseen),
        }
    }
}

fn holds_unknown(setting: &Json) -> bool {
    match setting {
        Json::Object(fields) => settings::is_unknown(setting) || fields.values().any(holds_unknown),
        Json::Array(items) => items.iter().any(holds_unknown),
        _ => false,
    }
}

/// Also reaches the backends of `terraform_remote_state` and of Terragrunt's dependencies.
pub fn forbid_creation(environment: &mut Environment) {
    for name in PG_SKIPS {
        environment.set(&format!("PG_{}", name.to_uppercase()), "true");
    }
}

/// What one `-backend-config` flag says: a setting, or a file of them.
pub fn layer_of_flag(value: &str, folder: &Path) -> Result<Json> {
    match value.split_once('=') {
        Some((name, text)) => Ok(json!({name: text})),
        None => read_layer(&folder.join(value)).map(|(_, layer)| layer),
    }
}

/// A file of backend settings, as text and as JSON.
pub fn read_layer(file: &Path) -> Result<(String, Json)> {
    let unreadable = || format!("cannot read the backend file {}", file.display());
    let text = host::read_text(file).with_context(unreadable)?;
    let layer = settings::parse(&text).context("it does not parse. Correct its syntax").with_context(unreadable)?;
    Ok((text, layer))
}

/// `list` runs `workspace list`. Opening a named workspace that does not exist would create it.
pub async fn ensure_listed(name: &str, list: Command, engine: &Engine) -> Result<()> {
    let listed = engine.output(list).await?;
    let listed = String::from_utf8_lossy(&listed);
    let names: Vec<&str> =
        listed.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  "))).collect();
    ensure!(
        names.contains(&name),
        "the backend has no Terraform workspace {name:?}. Choose one of: {}",
        names.join(", ")
    );
    Ok(())
}

/// A `terraform_remote_state` opens its backend as `init` does, and creates the same things.
pub async fn ensure_remote_state_exists(remote: RemoteState, engine: &Engine) -> Result<()> {
    let backend = Backend { kind: remote.backend, settings: remote.settings };
    let found = if backend.creates_any_missing_state() || backend.is_local() || remote.workspace == "default" {
        backend.ensure_state_exists(&remote.workspace, engine).await
    } else {
        probe::ensure_listed(&backend, &remote.workspace, engine).await
    };
    found.with_context(|| remote.name)
}
