//! Any other pipeline, started by a signed request. It reports how its run goes by itself.

use std::time::Duration;

use anchorwatch_core::model::revert::{Run, RunEnd};
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::revert::News;
use anchorwatch_runner::host;
use anyhow::{Result, bail};
use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::CONTENT_TYPE;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Order, PipelineApi};
use crate::server::forge::http;
use crate::server::signing;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Webhook {
    pub url: Secret,
    pub secret: Secret,
}

/// What the pipeline posts back.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// As in its order.
    pub revert: String,
    status: ReportedStatus,
    #[serde(default)]
    url: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ReportedStatus {
    Running,
    Succeeded,
    Refused,
    Failed,
}

impl Report {
    pub fn news(&self) -> News {
        let run = Run { id: None, url: http::web_address(&self.url) };
        match self.status {
            ReportedStatus::Running => News::Running(run),
            ReportedStatus::Succeeded => News::Ended(run, RunEnd::Succeeded),
            ReportedStatus::Refused => News::Ended(run, RunEnd::Refused),
            ReportedStatus::Failed => News::Ended(run, RunEnd::Failed("failed".into())),
        }
    }
}

#[async_trait]
impl PipelineApi for Webhook {
    /// The answer's text could quote the URL, which may be a secret, so only its status is told.
    async fn start(&self, order: &Order) -> Result<News> {
        let now = Timestamp::now();
        let id = format!("revert_{}", order.revert);
        let body = json!({"type": "revert.approved", "timestamp": format!("{now:.0}"), "data": order}).to_string();
        let request = host::http_client(TIMEOUT)?
            .post(self.url.expose_secret())
            .header(CONTENT_TYPE, "application/json")
            .headers(signing::headers(Some(&self.secret), &id, now, &body)?);
        let status = request.body(body).send().await.map_err(reqwest::Error::without_url)?.status();
        let answer = format!("the answer was {status}");
        match status {
            _ if status.is_success() => Ok(News::Running(Run::default())),
            StatusCode::TOO_MANY_REQUESTS => Ok(News::NotStarted(answer)),
            _ if status.is_client_error() => Ok(News::WillNotStart(answer)),
            _ => bail!(answer),
        }
    }

    /// Unless the pipeline reports its run soon, the order goes again under the same `webhook-id`.
    async fn find_run(&self, _: &Order, _: Timestamp) -> Result<News> {
        Ok(News::NoRun)
    }

    async fn follow(&self, _: u64) -> Result<Option<News>> {
        Ok(None)
    }

    async fn probe(&self) -> Result<&'static str> {
        Ok("not tried, since any request could start it")
    }

    fn needs_a_commit(&self) -> bool {
        false
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }
}
