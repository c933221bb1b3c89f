//! `init`, in the mirror.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::cache::Cache;
use super::engine::{Engine, ToolFailed};
use super::inputs::Inputs;
use super::providers::{self, LOCK_FILE, Provider};
use crate::host::private_temp_dir;

/// What an `init` left in the mirror.
#[derive(Clone, Serialize, Deserialize)]
pub struct Initialised {
    pub at: Timestamp,
    pub providers: Vec<Provider>,
    /// The user's CLI configuration replaces a provider's program, so the installed one must not be relayed.
    pub has_overrides: bool,
    /// Types that earlier plans met in the state alone.
    pub extra_types: BTreeSet<String>,
}

pub async fn run(engine: &Engine, inputs: &Inputs, cache: &Cache, private: &Path) -> Result<Initialised> {
    let plugin_cache = private_temp_dir(private)?;
    prepare(engine, inputs)?;
    let proxies = block_in_place(|| providers::offer(cache, engine, plugin_cache.path()))?;
    let empty_cache = private_temp_dir(private)?;
    let output = match attempt(engine, inputs, plugin_cache.path(), None).await {
        Err(error) => {
            let said = error
                .downcast_ref::<ToolFailed>()
                .map(|failed| format!("{:?}", failed.diagnostics))
                .unwrap_or_default();
            let users_own = Some(engine.environment.data_folder.join("providers")).filter(|folder| folder.is_dir());
            let is_mismatch = said.contains("checksum") && fs::read_dir(plugin_cache.path())?.next().is_some();
            if !(is_mismatch || (said.contains("provider") && users_own.is_some())) {
                return Err(error);
            }
            // Either a stored package is damaged, or there is no registry and the user has installed the providers.
            prepare(engine, inputs)?;
            let second =
                attempt(engine, inputs, empty_cache.path(), users_own.as_deref().filter(|_| !is_mismatch)).await;
            let output = second.map_err(|second| if second.is::<ToolFailed>() { error } else { second })?;
            if is_mismatch {
                providers::discard_damaged(cache, &said);
            }
            output
        }
        Ok(output) => providers::withdraw(&proxies, &engine.folder).map(|()| output)?,
    };
    cache.sweep()?;
    Ok(Initialised {
        at: Timestamp::now(),
        providers: providers::adopt(cache, &engine.folder, private)?,
        has_overrides: String::from_utf8_lossy(&output).contains("development overrides"),
        extra_types: BTreeSet::new(),
    })
}

/// Starts from what the user's own folder has: its lock file, its backend and its downloaded modules.
fn prepare(engine: &Engine, inputs: &Inputs) -> Result<()> {
    let data = engine.folder.join(".terraform");
    let _ = fs::remove_dir_all(&data);
    let _ = fs::remove_file(engine.folder.join(LOCK_FILE));
    fs::create_dir(&data)?;
    if let Some(text) = &inputs.lock_file {
        fs::write(engine.folder.join(LOCK_FILE), text)?;
    }
    if let Some(backend) = &inputs.recorded_backend {
        fs::write(data.join("terraform.tfstate"), backend)?;
    }
    // These would create `default`, and the selected one is known to exist. The others would create the selected one.
    if inputs.backend.creates_any_missing_state() {
        fs::write(data.join("environment"), &inputs.terraform_workspace)?;
    }
    let modules = engine.environment.data_folder.join("modules");
    if modules.is_dir() && copy_modules(&modules, &data.join("modules")).is_err() {
        fs::remove_dir_all(data.join("modules"))?;
    }
    Ok(())
}

fn copy_modules(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let (entry, kind) = entry.and_then(|entry| entry.file_type().map(|kind| (entry, kind)))?;
        if !kind.is_dir() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        } else if entry.file_name() != ".git" {
            copy_modules(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

async fn attempt(engine: &Engine, inputs: &Inputs, plugin_cache: &Path, only_from: Option<&Path>) -> Result<Vec<u8>> {
    let mut command = engine.command(&["init", "-input=false", "-no-color", "-lock=false"]);
    command.args(&inputs.backend_flags).args(inputs.early_variable_flags());
    command.args(only_from.map(|folder| format!("-plugin-dir={}", folder.display())));
    // Checksums are still compared with the lock file, where it has any.
    command.env("TF_PLUGIN_CACHE_DIR", plugin_cache).env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1");
    engine.output(command).await
}
