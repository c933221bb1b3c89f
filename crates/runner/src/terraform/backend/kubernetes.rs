//! The `kubernetes` backend keeps a state in a Secret, and its lock in a Lease.

use anchorwatch_core::model::workspace::Tool;
use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;

use super::cluster::Cluster;
use super::{Backend, StateLock};
use crate::terraform::engine::Engine;
use crate::terraform::environment::as_plain_text;

/// Asks the API server for the Secrets without their data, which is the state itself.
const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

pub async fn has_state(backend: &Backend, workspace: &str, engine: &Engine) -> Result<bool> {
    let mut selector = format!("tfstate=true,tfstateSecretSuffix={},tfstateWorkspace={workspace}", suffix(backend)?);
    // OpenTofu finds the Secret by its name, and Terraform by all of its labels.
    if engine.tool == Tool::Terraform {
        for (name, value) in backend.settings["labels"].as_object().into_iter().flatten() {
            selector += &format!(",{name}={}", as_plain_text(value));
        }
    }

    let query = serde_urlencoded::to_string([("labelSelector", selector)])?;
    let path = format!("/api/v1/namespaces/{}/secrets?{query}", namespace(backend, engine));
    let response = Cluster::connect(backend, engine).await?.get(&path, ONLY_METADATA).await?;
    ensure!(response.status().is_success(), "the API server answered {} when asked for the Secrets", response.status());
    let list: Json = serde_json::from_slice(&response.bytes().await?)?;
    Ok(list["items"].get(0).is_some())
}

pub async fn lock(backend: &Backend, workspace: &str, engine: &Engine) -> Result<StateLock> {
    let name = format!("lock-tfstate-{workspace}-{}", suffix(backend)?);
    let path = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{name}", namespace(backend, engine));
    let response = Cluster::connect(backend, engine).await?.get(&path, "application/json").await?;
    let status = response.status();
    ensure!(status.is_success() || status == 404, "the API server answered {status} when asked for the Lease");

    let lease: Json = serde_json::from_slice(&response.bytes().await?)?;
    let is_held = lease["spec"]["holderIdentity"].is_string();
    let info = lease["metadata"]["annotations"]["app.terraform.io/lock-info"].as_str().unwrap_or_default();
    Ok(if is_held { StateLock::described_by(info.as_bytes()) } else { StateLock::NotApplying })
}

fn suffix(backend: &Backend) -> Result<&str> {
    backend.text("/secret_suffix").context("it has no `secret_suffix`. Give it in `backend_config` (--backend-config)")
}

fn namespace<'a>(backend: &'a Backend, engine: &'a Engine) -> &'a str {
    backend.text_or_variable("/namespace", "KUBE_NAMESPACE", &engine.environment).unwrap_or("default")
}
