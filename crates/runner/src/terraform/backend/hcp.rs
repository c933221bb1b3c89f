//! HCP Terraform and its kin can hold the state, but a check cannot use their remote runs.

use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::workspace::in_segment;
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;
use url::Url;

use super::Backend;
use super::cli_config::CliConfig;
use crate::terraform::engine::Engine;

/// A remote run refuses this before it creates anything, and a local one hardly notices it.
pub const LOCAL_ONLY_FLAG: &str = "-parallelism=9";

/// Its name in the organisation. Nothing where the code allows several workspaces, and none is selected.
pub(super) fn workspace_name(backend: &Backend, selected: &str) -> Option<String> {
    let mapping = |name: &str| backend.block("workspaces")[name].as_str().filter(|text| !text.is_empty());
    match mapping("name") {
        Some(name) => Some(name.to_owned()),
        None if selected == "default" => None,
        None => Some(format!("{}{selected}", mapping("prefix").unwrap_or_default())),
    }
}

pub(super) async fn has_workspace(backend: &Backend, selected: &str, engine: &Engine) -> Result<bool> {
    // Without a name, `init` chooses among those that exist, or fails.
    let Some(name) = workspace_name(backend, selected) else { return Ok(true) };
    let environment = &engine.environment;
    let setting = |pointer, variable| match backend.kind.as_str() {
        "cloud" => backend.text_or_variable(pointer, variable, environment),
        _ => backend.text(pointer),
    };
    let host = setting("/hostname", "TF_CLOUD_HOSTNAME").unwrap_or("app.terraform.io").to_lowercase();
    let organisation = setting("/organization", "TF_CLOUD_ORGANIZATION").context("it names no `organization`")?;
    let config = CliConfig::read(engine);
    let token = match backend.text("/token") {
        Some(token) => Some(token.to_owned()),
        None => config.token(&host).await?,
    };
    let token =
        token.with_context(|| format!("there is no token for {host}. Set TF_TOKEN_{}", host.replace('.', "_")))?;

    let client = environment.http_client()?.build()?;
    let discovery = Url::parse(&format!("https://{host}/.well-known/terraform.json"))?;
    let services: Json = match config.services(&host) {
        Some(services) => services.clone(),
        None => serde_json::from_slice(&client.get(discovery.clone()).send().await?.bytes().await?).unwrap_or_default(),
    };
    let api = services["tfe.v2"].as_str().or(services["tfe.v2.1"].as_str());
    let api = discovery.join(api.with_context(|| format!("{host} does not offer HCP Terraform's API"))?)?;
    let api = api.as_str().trim_end_matches('/');
    let url = format!("{api}/organizations/{}/workspaces/{}", in_segment(organisation), in_segment(&name));
    let status = client.get(url).bearer_auth(token).send().await?.status();
    ensure!(status.is_success() || status == 404, "{host} answered {status}");
    Ok(status.is_success())
}

pub fn refuse_remote_run(diagnostics: &[Diagnostic]) -> Result<()> {
    ensure!(
        !diagnostics.iter().any(|it| it.summary.contains("parallelism values are currently not supported")),
        "this workspace runs its plans remotely, and a check has to run them here. In HCP Terraform, set the \
         workspace's Settings > General > Execution Mode to Local"
    );
    Ok(())
}
