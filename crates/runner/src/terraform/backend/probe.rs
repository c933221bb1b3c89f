//! Asks the tool itself about a backend, in a folder that holds nothing but that backend. It knows every way to sign
//! in to the cloud, so we need not.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::Result;
use tempfile::TempDir;
use tokio::process::Command;

use super::Backend;
use super::gate::Gate;
use crate::host;
use crate::terraform::engine::Engine;

const SETTINGS_FILE: &str = "anchorwatch-backend.json";
const GCS_ENDPOINT: &str = "storage_custom_endpoint";

/// For `gcs` and `azurerm`. The tool reaches the storage through a gate that lets no write pass.
pub async fn has_state(backend: &Backend, workspace: &str, engine: &Engine) -> Result<bool> {
    let environment = &engine.environment;
    let endpoint = backend
        .text_or_variable(&format!("/{GCS_ENDPOINT}"), "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", environment)
        .or(environment.get("GOOGLE_STORAGE_CUSTOM_ENDPOINT"))
        .filter(|_| backend.kind == "gcs");
    let mut gate = Gate::open(environment, endpoint).await?;
    let mut backend = backend.clone();
    if let Some(url) = gate.in_place_of_the_endpoint() {
        backend.settings[GCS_ENDPOINT] = url.into();
    }
    let scratch = Scratch::new(&backend, engine)?;
    let mut init = scratch.init(engine);
    gate.stand_before(&mut init, scratch.0.path())?;
    init.env("TF_WORKSPACE", workspace).kill_on_drop(true);
    tokio::select! {
        biased;
        exists = gate.state_exists() => Ok(exists),
        ended = engine.output(init) => ended.map(|_| true),
    }
}

/// For the backends that can be opened in `default` without harm.
pub async fn ensure_listed(backend: &Backend, workspace: &str, engine: &Engine) -> Result<()> {
    let scratch = Scratch::new(backend, engine)?;
    engine.output(scratch.init(engine)).await?;
    super::ensure_listed(workspace, scratch.command(engine, &["workspace", "list", "-no-color"]), engine).await
}

/// Lies beside the root module and links to its files, so that relative paths in the settings still hold.
struct Scratch(TempDir);

impl Scratch {
    fn new(backend: &Backend, engine: &Engine) -> Result<Self> {
        let folder = host::private_temp_dir(engine.folder.parent().unwrap_or(&engine.folder))?;
        fs::write(folder.path().join("backend.tf"), format!("terraform {{\n  backend {:?} {{}}\n}}\n", backend.kind))?;
        fs::write(folder.path().join(SETTINGS_FILE), backend.settings.to_string())?;
        for entry in fs::read_dir(&engine.folder)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_read_by_init = [".tf", ".tofu"].iter().any(|part| name.contains(part))
                || [".terraform", ".terraform.lock.hcl"].contains(&name.as_str());
            if !is_read_by_init {
                symlink(entry.path(), folder.path().join(name))?;
            }
        }
        Ok(Self(folder))
    }

    fn command(&self, engine: &Engine, words: &[&str]) -> Command {
        let mut command = engine.command(words);
        command.current_dir(self.0.path()).env("PWD", self.0.path());
        command
    }

    fn init(&self, engine: &Engine) -> Command {
        self.command(
            engine,
            &["init", "-input=false", "-no-color", "-lock=false", &format!("-backend-config={SETTINGS_FILE}")],
        )
    }
}
