//! What a pipeline is told about the revert that it is to apply. It holds no value of any resource or variable.

use anchorwatch_core::model::revert::{ApplySettings, Revert};
use anchorwatch_core::model::value::Address;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Pipeline;

#[derive(Serialize)]
pub struct Order {
    /// Names the revert among those of all installations.
    pub revert: String,
    pub workspace: String,
    pub address: Address,
    pub approved_by: Vec<String>,
    pub digest: String,
    pub expires_at: Timestamp,
    /// These three are absent if the code was no commit.
    pub repository: Option<String>,
    pub branch: Option<String>,
    /// From the top of the repository.
    pub folder: Option<String>,
    /// Where a webhook's pipeline says how its run goes.
    pub report_url: String,
    #[serde(flatten)]
    pub settings: ApplySettings,
}

impl Order {
    pub fn new(reference: String, revert: &Revert, pipeline: &Pipeline, site: &str) -> Result<Self> {
        let read = || {
            let plan = revert.plan.as_ref()?;
            let revision = plan.revision.as_ref();
            Some(Self {
                revert: reference,
                workspace: revert.workspace.clone(),
                address: revert.address.clone(),
                approved_by: revert.approvals.iter().map(|approval| approval.by.clone()).collect(),
                digest: plan.digest.clone()?,
                expires_at: revert.expires_at?,
                repository: revision.map(|revision| revision.url.clone()),
                branch: pipeline.branch.as_ref().or(revision.map(|revision| &revision.branch)).cloned(),
                folder: revision.map(|revision| format!("./{}", revision.folder)),
                report_url: format!("{site}/hooks/pipelines/{}", pipeline.name),
                settings: plan.apply.as_ref()?.settings.clone(),
            })
        };
        read().context("the revert has no plan")
    }

    /// The inputs of the shipped pipeline files: ten texts, which is as many as every GitHub takes. A list has one item
    /// on each line.
    pub fn inputs(&self) -> Json {
        let settings = &self.settings;
        json!({
            "revert": self.revert,
            "workspace": self.workspace,
            "digest": self.digest,
            "expires_at": self.expires_at,
            "folder": self.folder,
            "tool": settings.tool,
            "terraform_workspace": settings.terraform_workspace.as_deref().unwrap_or_default(),
            "targets": Vec::from_iter(settings.targets.iter().map(Address::as_str)).join("\n"),
            "var_files": settings.var_files.join("\n"),
            "backend_config_files": settings.backend_config_files.join("\n"),
        })
    }
}
