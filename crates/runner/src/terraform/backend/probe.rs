//! Asks the tool itself about a backend, in a folder that holds nothing but that backend. The tool knows every way to
//! sign in to the cloud, so we need not.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use serde_json::Value as Json;
use tempfile::TempDir;
use tokio::process::Command;

use super::Backend;
use super::gate::Gate;
use crate::host;
use crate::terraform::engine::Engine;
use crate::terraform::environment::Environment;
use crate::terraform::providers::LOCK_FILE;

const SETTINGS_FILE: &str = "anchorwatch-backend.json";
const GCS_ENDPOINT: &str = "storage_custom_endpoint";

/// Looks for a state in `gcs` or `azurerm`. The tool runs `init`, and reaches the storage through a gate that lets no
/// write pass.
pub async fn has_state(backend: &Backend, workspace: &str, engine: &Engine) -> Result<bool> {
    let environment = &engine.environment;
    let mut gate = Gate::open(environment, custom_endpoint(backend, environment)).await?;
    let mut backend = backend.clone();
    if let Some(url) = gate.url_in_place_of_endpoint() {
        backend.settings[GCS_ENDPOINT] = url.into();
    }

    let folder = ProbeFolder::new(&backend, engine)?;
    let mut init = folder.init_command(engine);
    gate.intercept(&mut init, folder.path())?;
    init.env("TF_WORKSPACE", workspace).kill_on_drop(true);
    tokio::select! {
        biased;
        exists = gate.state_exists() => Ok(exists),
        // An `init` that succeeds without a write has found the state.
        ended = engine.output(init) => ended.map(|_| true),
    }
}

/// The endpoint that the user has set for `gcs`, if any.
fn custom_endpoint<'a>(backend: &'a Backend, environment: &'a Environment) -> Option<&'a str> {
    if backend.kind != "gcs" {
        return None;
    }
    backend
        .text_or_variable(&format!("/{GCS_ENDPOINT}"), "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", environment)
        .or(environment.get("GOOGLE_STORAGE_CUSTOM_ENDPOINT"))
}

/// Fails unless the backend has that Terraform workspace. This is only for the backends that can be opened in `default`
/// without harm.
pub async fn ensure_listed(backend: &Backend, workspace: &str, engine: &Engine) -> Result<()> {
    let folder = ProbeFolder::new(backend, engine)?;
    engine.output(folder.init_command(engine)).await?;
    let list = folder.run_here(engine.command(&["workspace", "list", "-no-color"]));
    super::ensure_listed(workspace, list, engine).await
}

/// `default` has to be safe to open. A state that cannot be read, as an encrypted one, counts as in use.
pub async fn workspaces_in_use(backend: &Backend, engine: &Engine) -> Result<Vec<String>> {
    let folder = ProbeFolder::new(backend, engine)?;
    engine.output(folder.init_command(engine)).await?;
    let mut names =
        super::listed_by(folder.run_here(engine.command(&["workspace", "list", "-no-color"])), engine).await?;
    if let Ok(state) = engine.output(folder.run_here(engine.command(&["state", "pull"]))).await {
        let state: Json = serde_json::from_slice(&state).unwrap_or_default();
        names.retain(|name| name != "default" || !state["resources"][0].is_null());
    }
    Ok(names)
}

/// A root module with nothing but a backend. It lies beside the real one and links to that one's other files, so that
/// relative paths in the settings still hold.
struct ProbeFolder(TempDir);

impl ProbeFolder {
    fn new(backend: &Backend, engine: &Engine) -> Result<Self> {
        let folder = host::private_temp_dir(engine.folder.parent().unwrap_or(&engine.folder))?;
        fs::write(folder.path().join("backend.tf"), format!("terraform {{\n  backend {:?} {{}}\n}}\n", backend.kind))?;
        fs::write(folder.path().join(SETTINGS_FILE), backend.settings.to_string())?;
        for entry in fs::read_dir(&engine.folder)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !is_read_by_init(&name) {
                symlink(entry.path(), folder.path().join(name))?;
            }
        }
        Ok(Self(folder))
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn run_here(&self, mut command: Command) -> Command {
        command.current_dir(self.path()).env("PWD", self.path());
        command
    }

    fn init_command(&self, engine: &Engine) -> Command {
        let mut command = self.run_here(engine.init_command());
        command.arg(format!("-backend-config={SETTINGS_FILE}"));
        command
    }
}

/// `.tf` also matches variable files and states.
fn is_read_by_init(name: &str) -> bool {
    name.contains(".tf") || name.contains(".tofu") || name == ".terraform" || name == LOCK_FILE
}
