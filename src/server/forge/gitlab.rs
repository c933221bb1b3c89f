//! Merge requests on GitLab.

use anchorwatch_core::model::workspace::Proposal;
use anyhow::Result;
use async_trait::async_trait;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value as Json, json};

use super::{ForgeApi, Project, http};

pub struct Gitlab;

#[async_trait]
impl ForgeApi for Gitlab {
    fn default_url(&self) -> &'static str {
        "https://gitlab.com"
    }

    fn default_api_url(&self, url: &str) -> String {
        format!("{url}/api/v4")
    }

    async fn current_path(&self, project: &Project<'_>) -> Result<Option<String>> {
        let found = call(project, Method::GET, "", None).await?;
        Ok(found["path_with_namespace"].as_str().map(str::to_owned))
    }

    async fn find_request(&self, project: &Project<'_>, branch: &str) -> Result<Option<String>> {
        let query = serde_urlencoded::to_string([("source_branch", branch), ("state", "all")])?;
        let found = call(project, Method::GET, &format!("/merge_requests?{query}"), None).await?;
        Ok(http::web_address(&found[0]["web_url"]))
    }

    async fn open_request(&self, project: &Project<'_>, proposal: &Proposal) -> Result<Option<String>> {
        let body = json!({
            "title": proposal.title,
            "description": proposal.description,
            "source_branch": proposal.branch,
            "target_branch": proposal.base.branch,
            "remove_source_branch": true,
        });
        let opened = call(project, Method::POST, "/merge_requests", Some(body)).await?;
        Ok(http::web_address(&opened["web_url"]))
    }

    async fn description_if_open(&self, project: &Project<'_>, number: u64) -> Result<Option<String>> {
        let request = call(project, Method::GET, &format!("/merge_requests/{number}"), None).await?;
        if request["state"] != "opened" {
            return Ok(None);
        }
        Ok(Some(request["description"].as_str().unwrap_or_default().to_owned()))
    }

    async fn close_request(&self, project: &Project<'_>, number: u64, description: &str) -> Result<()> {
        let body = json!({"state_event": "close", "description": description});
        call(project, Method::PUT, &format!("/merge_requests/{number}"), Some(body)).await?;
        Ok(())
    }
}

/// `suffix` follows the project's own URL.
pub async fn call(project: &Project<'_>, method: Method, suffix: &str, body: Option<Json>) -> Result<Json> {
    let request = http::request(project.forge, method, &path_in(project, suffix))?;
    http::send(project.forge, request, body).await
}

pub fn path_in(project: &Project<'_>, suffix: &str) -> String {
    format!("/projects/{}{suffix}", utf8_percent_encode(&project.path, NON_ALPHANUMERIC))
}
