//! Pull requests on GitHub and GitHub Enterprise Server.

use anchorwatch_core::model::workspace::Proposal;
use anyhow::Result;
use async_trait::async_trait;
use reqwest::Method;
use reqwest::header::ACCEPT;
use serde_json::{Value as Json, json};

use super::{ForgeApi, Project, http};

pub struct Github;

#[async_trait]
impl ForgeApi for Github {
    fn default_url(&self) -> &'static str {
        "https://github.com"
    }

    fn default_api_url(&self, url: &str) -> String {
        if url == self.default_url() { "https://api.github.com".into() } else { format!("{url}/api/v3") }
    }

    async fn current_path(&self, project: &Project<'_>) -> Result<Option<String>> {
        let repository = call(project, Method::GET, "", None).await?;
        Ok(repository["full_name"].as_str().map(str::to_owned))
    }

    async fn find_request(&self, project: &Project<'_>, branch: &str) -> Result<Option<String>> {
        let owner = project.path.split('/').next().unwrap_or_default();
        let head = format!("{owner}:{branch}");
        let query = serde_urlencoded::to_string([("head", head.as_str()), ("state", "all")])?;
        let found = call(project, Method::GET, &format!("/pulls?{query}"), None).await?;
        Ok(http::web_address(&found[0]["html_url"]))
    }

    async fn open_request(&self, project: &Project<'_>, proposal: &Proposal) -> Result<Option<String>> {
        let body = json!({
            "title": proposal.title,
            "body": proposal.description,
            "head": proposal.branch,
            "base": proposal.base.branch,
        });
        let opened = call(project, Method::POST, "/pulls", Some(body)).await?;
        Ok(http::web_address(&opened["html_url"]))
    }

    async fn description_if_open(&self, project: &Project<'_>, number: u64) -> Result<Option<String>> {
        let request = call(project, Method::GET, &format!("/pulls/{number}"), None).await?;
        if request["state"] != "open" {
            return Ok(None);
        }
        Ok(Some(request["body"].as_str().unwrap_or_default().to_owned()))
    }

    async fn close_request(&self, project: &Project<'_>, number: u64, description: &str) -> Result<()> {
        let body = json!({"state": "closed", "body": description});
        call(project, Method::PATCH, &format!("/pulls/{number}"), Some(body)).await?;
        Ok(())
    }
}

/// `suffix` follows the project's own URL.
pub async fn call(project: &Project<'_>, method: Method, suffix: &str, body: Option<Json>) -> Result<Json> {
    let request = http::request(project.forge, method, &format!("/repos/{}{suffix}", project.path))?
        .header(ACCEPT, "application/vnd.github+json")
        .header("x-github-api-version", "2022-11-28");
    http::send(project.forge, request, body).await
}
