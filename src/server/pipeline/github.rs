//! A workflow of GitHub Actions, started by a dispatch.

use anchorwatch_core::model::revert::{Run, RunEnd};
use anchorwatch_core::model::workspace::in_segment;
use anchorwatch_core::revert::News;
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value as Json, json};

use super::{Order, PAGE_SIZE, PipelineApi, news_among};
use crate::server::forge::{Forge, Project, github, http};

/// The name of the step in the shipped workflow that runs `anchorwatch guard`.
const GUARD_STEP: &str = "Guard";

pub struct Github {
    pub forge: Forge,
    pub project: String,
    /// The name of its file.
    pub workflow: String,
}

#[async_trait]
impl PipelineApi for Github {
    async fn start(&self, order: &Order) -> Result<News> {
        let path = self.workflow_path("/dispatches");
        let mut body = json!({"ref": order.branch, "inputs": order.inputs()});
        let plain = body.clone();
        body["return_run_details"] = true.into();
        let answer = match self.call(Method::POST, &path, Some(body)).await {
            // An older GitHub Enterprise Server refuses that field. Its run is then found by its name.
            Err(error) if error.to_string().contains("return_run_details") => {
                self.call(Method::POST, &path, Some(plain)).await?
            }
            answer => answer?,
        };
        Ok(News::Running(Run { id: answer["workflow_run_id"].as_u64(), url: http::web_address(&answer["html_url"]) }))
    }

    async fn find_run(&self, order: &Order, since: Timestamp) -> Result<News> {
        let query =
            serde_urlencoded::to_string([("event", "workflow_dispatch"), ("created", &format!(">={since:.0}"))])?;
        let listed =
            self.call(Method::GET, &self.workflow_path(&format!("/runs?{query}&per_page={PAGE_SIZE}")), None).await?;
        let runs = listed["workflow_runs"].as_array().context("the answer lists no runs")?;
        Ok(news_among(runs, "display_title", order, |run| News::Running(run_of(run))))
    }

    async fn follow(&self, run_id: u64) -> Result<Option<News>> {
        let run = self.call(Method::GET, &format!("/actions/runs/{run_id}"), None).await?;
        let end = match run["conclusion"].as_str().filter(|_| run["status"] == "completed") {
            None => return Ok(Some(News::Running(run_of(&run)))),
            Some("success") => RunEnd::Succeeded,
            Some(_) if self.has_failed_in_the_guard(run_id).await => RunEnd::Refused,
            Some(word) => RunEnd::Failed(word.to_owned()),
        };
        Ok(Some(News::Ended(run_of(&run), end)))
    }

    async fn probe(&self) -> Result<&'static str> {
        let workflow = self.call(Method::GET, &self.workflow_path(""), None).await?;
        ensure!(workflow["state"] == "active", "the workflow is not active. Enable it");
        Ok("the workflow is active. Whether the token may start it shows with the first revert")
    }
}

impl Github {
    async fn call(&self, method: Method, suffix: &str, body: Option<Json>) -> Result<Json> {
        github::call(&Project { forge: &self.forge, path: self.project.clone() }, method, suffix, body).await
    }

    fn workflow_path(&self, suffix: &str) -> String {
        format!("/actions/workflows/{}{suffix}", in_segment(&self.workflow))
    }

    async fn has_failed_in_the_guard(&self, run_id: u64) -> bool {
        let listed = self.call(Method::GET, &format!("/actions/runs/{run_id}/jobs"), None).await.unwrap_or_default();
        let jobs = listed["jobs"].as_array().into_iter().flatten();
        let mut steps = jobs.filter_map(|job| job["steps"].as_array()).flatten();
        steps.any(|step| step["name"] == GUARD_STEP && step["conclusion"] == "failure")
    }
}

fn run_of(run: &Json) -> Run {
    Run { id: run["id"].as_u64(), url: http::web_address(&run["html_url"]) }
}
