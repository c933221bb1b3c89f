//! A pipeline of GitLab CI, started by a trigger token.

use anchorwatch_core::model::revert::{Run, RunEnd};
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::revert::News;
use anyhow::{Context, Result};
use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value as Json, json};

use super::{Order, PAGE_SIZE, PipelineApi, news_among};
use crate::server::forge::{Forge, Project, gitlab, http};

pub struct Gitlab {
    /// Its token reads the pipelines, which a trigger token cannot.
    pub forge: Forge,
    pub project: String,
    pub trigger_token: Secret,
}

#[async_trait]
impl PipelineApi for Gitlab {
    async fn start(&self, order: &Order) -> Result<News> {
        // With this as its token, no error quotes the trigger's.
        let forge = Forge { token: self.trigger_token.clone(), ..self.forge.clone() };
        let path = gitlab::path_in(&self.project(), "/trigger/pipeline");
        let body = json!({"token": self.trigger_token.expose_secret(), "ref": order.branch, "inputs": order.inputs()});
        let pipeline =
            http::send(&forge, http::request_without_token(&forge, Method::POST, &path)?, Some(body)).await?;
        pipeline["id"].as_u64().context("the answer names no pipeline")?;
        Ok(news_of(&pipeline))
    }

    async fn find_run(&self, order: &Order, since: Timestamp) -> Result<News> {
        let query = serde_urlencoded::to_string([("source", "trigger"), ("updated_after", &format!("{since:.0}"))])?;
        let listed = self.read(&format!("/pipelines?{query}&per_page={PAGE_SIZE}")).await?;
        Ok(news_among(listed.as_array().context("the answer lists no pipelines")?, "name", order, news_of))
    }

    async fn follow(&self, run_id: u64) -> Result<Option<News>> {
        Ok(Some(news_of(&self.read(&format!("/pipelines/{run_id}")).await?)))
    }

    async fn probe(&self) -> Result<&'static str> {
        self.read("/pipelines?per_page=1").await?;
        Ok("its pipelines can be read. Whether the trigger token works shows with the first revert")
    }
}

impl Gitlab {
    fn project(&self) -> Project<'_> {
        Project { forge: &self.forge, path: self.project.clone() }
    }

    async fn read(&self, suffix: &str) -> Result<Json> {
        gitlab::call(&self.project(), Method::GET, suffix, None).await
    }
}

fn news_of(pipeline: &Json) -> News {
    let run = Run { id: pipeline["id"].as_u64(), url: http::web_address(&pipeline["web_url"]) };
    match pipeline["status"].as_str() {
        Some("success") => News::Ended(run, RunEnd::Succeeded),
        Some(word @ ("failed" | "canceled" | "skipped")) => News::Ended(run, RunEnd::Failed(word.to_owned())),
        _ => News::Running(run),
    }
}
