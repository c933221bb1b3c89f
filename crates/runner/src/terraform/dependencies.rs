//! Initialises the dependencies of a Terragrunt unit, with the same care for their backends as for the unit's own.
//!
//! Terragrunt asks the engine's stand-in for a dependency's outputs. That leaves a request in a folder, and waits.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::hcl::Code;
use anchorwatch_core::plan::{Secrets, value_of};
use anyhow::{Context, Result, bail};
use serde_json::Value as Json;

use super::backend::{self, Backend};
use super::engine::Engine;
use super::environment::Environment;
use super::source;
use super::terragrunt::{INIT_FLAGS_FILE, kept_flags, read_words, tool_of};
use crate::process::ProcessGroup;

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// Ends only with the first dependency that cannot be opened.
pub async fn serve(
    requests: &Path,
    environment: &Environment,
    group: &Arc<ProcessGroup>,
    secrets: &mut Secrets,
) -> Result<Infallible> {
    loop {
        for request in fs::read_dir(requests)?.flatten().map(|entry| entry.path()) {
            if request.join("asked").exists() && !request.join("ready").exists() {
                initialise(engine_for(&request, environment, group)?, secrets)
                    .await
                    .context("cannot read a dependency")?;
                fs::write(request.join("ready"), "")?;
            }
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

fn engine_for(request: &Path, environment: &Environment, group: &Arc<ProcessGroup>) -> Result<Engine> {
    let Ok([binary, folder]) = <[String; 2]>::try_from(read_words(&request.join("asked"))?) else {
        bail!("the engine's stand-in left a broken request");
    };
    let variables = read_words(&request.join("env"))?;
    let variables = variables.iter().filter_map(|entry| entry.split_once('='));
    let variables = variables.map(|(name, value)| (name.into(), value.into())).collect();
    let binary = PathBuf::from(binary);
    Ok(Engine {
        tool: tool_of(&binary),
        binary,
        environment: Environment { variables, ..environment.clone() },
        folder: fs::canonicalize(folder)?,
        group: group.clone(),
    })
}

async fn initialise(mut engine: Engine, secrets: &mut Secrets) -> Result<()> {
    let words = read_words(&engine.folder.join(INIT_FLAGS_FILE)).unwrap_or_default();
    let mut code = Code::default();
    source::index(&mut code, &engine.folder, engine.tool, |_| {});
    code.add_variable_file("environment.json".into(), engine.environment.terraform_variables_as_json());
    source::add_default_variable_files(&mut code, &engine.folder);
    code.ensure_whole()?;
    let given = kept_flags(&words).into_iter().filter(|(flag, _)| flag == "-backend-config");
    let layers = given.map(|(_, value)| backend::layer_of_flag(&value, &engine.folder)).collect::<Result<Vec<_>>>()?;
    let backend = Backend::of(&code, &layers);

    let workspace = engine.environment.get("TF_WORKSPACE").unwrap_or("default").to_owned();
    backend.ensure_state_exists(&workspace, &engine).await?;
    let must_be_listed = workspace != "default" && !backend.creates_any_missing_state();
    if must_be_listed {
        engine.environment.set("TF_WORKSPACE", "default");
    }
    let mut init = engine.command(&["init", "-input=false", "-no-color", "-lock=false"]);
    init.args(words).args(backend.forced_settings().iter().map(|name| format!("-backend-config={name}=true")));
    engine.output(init).await?;
    if must_be_listed {
        backend::ensure_listed(&workspace, engine.command(&["workspace", "list", "-no-color"]), &engine).await?;
        engine.environment.set("TF_WORKSPACE", workspace);
    }
    note_sensitive_outputs(&engine, secrets).await
}

/// Terragrunt hands them to the unit as plain variables.
async fn note_sensitive_outputs(engine: &Engine, secrets: &mut Secrets) -> Result<()> {
    let printed = engine.output(engine.command(&["output", "-json"])).await?;
    let outputs: BTreeMap<String, Json> = serde_json::from_slice(&printed).ok().context("`output` printed no JSON")?;
    for mut output in outputs.into_values().filter(|output| output["sensitive"] == true) {
        secrets.add_value(&value_of(output["value"].take()));
    }
    Ok(())
}
