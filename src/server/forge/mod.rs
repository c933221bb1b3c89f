//! Pull requests on GitHub, and merge requests on GitLab.

mod settings;

use std::time::Duration;

use anchorwatch_core::model::workspace::Proposal;
use anchorwatch_core::plan::Secrets;
use anchorwatch_runner::host;
use anyhow::{Context, Result, bail};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use secrecy::ExposeSecret;
use serde_json::{Value as Json, json};

pub use self::settings::{Forge, ForgeKind};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_QUOTED_CHARACTERS: usize = 300;

pub struct Project<'a> {
    pub forge: &'a Forge,
    /// As in `acme/infra`.
    pub path: &'a str,
}

impl Project<'_> {
    /// The address of the request from this branch, open or not.
    pub async fn find_request(&self, branch: &str) -> Result<Option<String>> {
        let filter = match self.forge.kind {
            ForgeKind::Github => ("head", format!("{}:{branch}", self.path.split('/').next().unwrap_or_default())),
            ForgeKind::Gitlab => ("source_branch", branch.to_owned()),
        };
        let query = serde_urlencoded::to_string([filter, ("state", "all".into())])?;
        Ok(self.address_in(&self.call(Method::GET, &format!("?{query}"), None).await?[0]))
    }

    pub async fn open_request(&self, proposal: &Proposal) -> Result<String> {
        let Proposal { title, description, branch, base, .. } = proposal;
        let body = match self.forge.kind {
            ForgeKind::Github => json!({"title": title, "body": description, "head": branch, "base": base.branch}),
            ForgeKind::Gitlab => json!({
                "title": title, "description": description, "source_branch": branch, "target_branch": base.branch,
                "remove_source_branch": true,
            }),
        };
        self.address_in(&self.call(Method::POST, "", Some(body)).await?).context("the answer names no request")
    }

    /// Puts `reason` before its description. Returns whether it was open, and not merged or closed by somebody.
    pub async fn close_request(&self, address: &str, reason: &str) -> Result<bool> {
        let number = address.rsplit('/').next().and_then(|number| number.parse::<u64>().ok());
        let path = format!("/{}", number.with_context(|| format!("{address} does not end in a request's number"))?);
        let request = self.call(Method::GET, &path, None).await?;
        if !matches!(request["state"].as_str(), Some("open" | "opened")) {
            return Ok(false);
        }
        let explained = |field: &str| format!("{reason}\n\n{}", request[field].as_str().unwrap_or_default());
        let (method, body) = match self.forge.kind {
            ForgeKind::Github => (Method::PATCH, json!({"state": "closed", "body": explained("body")})),
            ForgeKind::Gitlab => {
                (Method::PUT, json!({"state_event": "close", "description": explained("description")}))
            }
        };
        self.call(method, &path, Some(body)).await.map(|_| true)
    }

    fn address_in(&self, request: &Json) -> Option<String> {
        let url = request[if self.forge.kind == ForgeKind::Github { "html_url" } else { "web_url" }].as_str();
        url.filter(|url| url.starts_with("https://") || url.starts_with("http://")).map(Into::into)
    }

    async fn call(&self, method: Method, query: &str, body: Option<Json>) -> Result<Json> {
        let (api, token) = (&self.forge.api_url, self.forge.token.expose_secret());
        let client = host::http_client(TIMEOUT)?;
        let request = match self.forge.kind {
            ForgeKind::Github => client
                .request(method, format!("{api}/repos/{}/pulls{query}", self.path))
                .header(ACCEPT, "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28"),
            ForgeKind::Gitlab => {
                let id = utf8_percent_encode(self.path, NON_ALPHANUMERIC);
                client.request(method, format!("{api}/projects/{id}/merge_requests{query}"))
            }
        };
        let request = body.into_iter().fold(request.bearer_auth(token), |request, body| {
            request.header(CONTENT_TYPE, "application/json").body(body.to_string())
        });
        let response = request.send().await?;
        let wait = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
        let (status, text) = (response.status(), response.text().await?);
        if status.is_success() {
            return serde_json::from_str(&text)
                .with_context(|| format!("{api} did not answer in JSON. Check `api_url`"));
        }
        let mut secrets = Secrets::default();
        secrets.add(token);
        let said: String = secrets.scrubber().scrub(&text).chars().take(MAX_QUOTED_CHARACTERS).collect();
        match wait {
            Some(seconds) => bail!("{api} limits our requests. Try again in {seconds} seconds"),
            None => bail!("{api} answered {status}: {said}"),
        }
    }
}
