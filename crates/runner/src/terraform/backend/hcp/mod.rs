//! The `cloud` and `remote` backends. HCP Terraform, or a service with its API, holds the state and the variables. The
//! plan runs here, whatever the workspace's execution mode, and nothing but `GET` is ever sent there.

mod api;
mod organization;

use anchorwatch_core::model::finding::Diagnostic;
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;

pub use self::organization::{Organization, Variable};
use super::cli_config::CliConfig;
use super::{Backend, StateLock};
use crate::terraform::engine::Engine;

pub const DEFAULT_HOST: &str = "app.terraform.io";
/// With this, Terraform plans here even where the workspace's runs are remote.
pub const FORCE_LOCAL_VARIABLE: &str = "TF_FORCE_LOCAL_BACKEND";

/// A second guard against a remote run, in case a wrapper drops our variable. Terraform refuses any parallelism but the
/// default of 10 for one, before it creates anything. A local plan hardly notices the difference.
pub fn local_only_parallelism(wanted: Option<u8>) -> u8 {
    wanted.filter(|number| *number != 10).unwrap_or(9)
}

/// Fails with advice if a plan's diagnostics say that this second guard has had to step in.
pub fn refuse_remote_run(diagnostics: &[Diagnostic]) -> Result<()> {
    ensure!(
        !diagnostics
            .iter()
            .any(|diagnostic| diagnostic.summary.contains("parallelism values are currently not supported")),
        "the tool was about to start a remote run, and was stopped. If `binary` is a wrapper, have it pass on {FORCE_LOCAL_VARIABLE}"
    );
    Ok(())
}

fn mapping<'a>(backend: &'a Backend, key: &str) -> Option<&'a str> {
    backend.block("workspaces")[key].as_str().filter(|text| !text.is_empty())
}

/// The workspace's name in the organization. Returns `None` if the code allows several workspaces and none is selected.
pub(super) fn workspace_name(backend: &Backend, selected: &str) -> Option<String> {
    match mapping(backend, "name") {
        Some(name) => Some(name.to_owned()),
        None if selected == "default" => None,
        None => Some(format!("{}{selected}", mapping(backend, "prefix").unwrap_or_default())),
    }
}

async fn organization_of(backend: &Backend, engine: &Engine) -> Result<Organization> {
    backend.ensure_settings_are_known()?;
    // Only the `cloud` block reads settings from the environment.
    let setting = |pointer, variable| match backend.kind.as_str() {
        "cloud" => backend.text_or_variable(pointer, variable, &engine.environment),
        _ => backend.text(pointer),
    };
    let host = setting("/hostname", "TF_CLOUD_HOSTNAME").unwrap_or(DEFAULT_HOST);
    let name = setting("/organization", "TF_CLOUD_ORGANIZATION").context("it names no `organization`")?;
    let config = CliConfig::read(engine.tool, &engine.environment, &engine.group);
    Organization::connect(host, name, backend.text("/token"), &config).await
}

/// The selected workspace, if one is selected and it exists.
async fn selected_workspace(
    backend: &Backend,
    selected: &str,
    engine: &Engine,
) -> Result<Option<(Organization, Json)>> {
    let Some(name) = workspace_name(backend, selected) else { return Ok(None) };
    let organization = organization_of(backend, engine).await?;
    Ok(organization.workspace(&name).await?.map(|workspace| (organization, workspace)))
}

pub(super) async fn has_workspace(backend: &Backend, selected: &str, engine: &Engine) -> Result<bool> {
    // Without a name, `init` chooses among those that exist, or fails.
    let Some(name) = workspace_name(backend, selected) else { return Ok(true) };
    let Some((organization, _)) = selected_workspace(backend, selected, engine).await? else { return Ok(false) };
    if !backend.block("workspaces")["tags"].is_null() {
        // Terraform would add the missing ones.
        ensure!(
            names_in(&organization, backend).await?.contains(&name),
            "the workspace {name:?} lacks the tags of the `cloud` block, and a check never adds them. Tag it, or select another"
        );
    }
    Ok(true)
}

/// The Terraform workspaces that the block's prefix or tags stand for.
pub(super) async fn terraform_workspaces(backend: &Backend, engine: &Engine) -> Result<Vec<String>> {
    names_in(&organization_of(backend, engine).await?, backend).await
}

async fn names_in(organization: &Organization, backend: &Backend) -> Result<Vec<String>> {
    let prefix = mapping(backend, "prefix").unwrap_or_default();
    let mut filter = Vec::new();
    match &backend.block("workspaces")["tags"] {
        Json::Array(tags) => {
            filter.push(("search[tags]".into(), Vec::from_iter(tags.iter().filter_map(Json::as_str)).join(",")))
        }
        Json::Object(tags) => {
            for (index, (key, value)) in tags.iter().enumerate() {
                filter.push((format!("filter[tagged][{index}][key]"), key.clone()));
                filter.push((format!("filter[tagged][{index}][value]"), value.as_str().unwrap_or_default().to_owned()));
            }
        }
        _ => filter.push(("search[name]".into(), prefix.to_owned())),
    }
    let listed = organization.workspaces(&filter).await?;
    // The search also finds a prefix in the middle of a name.
    let names = listed.iter().filter_map(|workspace| workspace["attributes"]["name"].as_str()?.strip_prefix(prefix));
    Ok(names.map(str::to_owned).collect())
}

/// The variables that a remote run would get. A workspace in the execution mode *Local* gets none.
pub async fn variables(backend: &Backend, selected: &str, engine: &Engine) -> Result<Vec<Variable>> {
    let Some((organization, workspace)) = selected_workspace(backend, selected, engine).await? else {
        return Ok(Vec::new());
    };
    let attributes = &workspace["attributes"];
    if attributes["execution-mode"] == "local" || attributes["operations"] == false {
        return Ok(Vec::new());
    }
    organization.variables(&workspace).await
}

/// A run also holds the lock while it plans or waits to be confirmed. Who else holds it, and why, cannot be seen.
pub(super) async fn lock(backend: &Backend, selected: &str, engine: &Engine) -> Result<StateLock> {
    let Some((organization, workspace)) = selected_workspace(backend, selected, engine).await? else {
        return Ok(StateLock::Unseen);
    };
    if workspace["attributes"]["locked"] == false {
        return Ok(StateLock::NotApplying);
    }
    let holder = &workspace["relationships"]["locked-by"]["data"];
    let Some(run_id) = holder["id"].as_str().filter(|_| holder["type"] == "runs") else { return Ok(StateLock::Unseen) };
    Ok(match organization.status_of_run(run_id).await?.as_deref() {
        Some("applying") => StateLock::Applying(format!("the run {run_id}")),
        Some(_) => StateLock::NotApplying,
        None => StateLock::Unseen,
    })
}
