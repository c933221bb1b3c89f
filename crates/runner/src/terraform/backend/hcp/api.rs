//! Reads from the API of HCP Terraform. No error quotes an answer, which may hold a variable's value.

use std::time::Duration;

use anchorwatch_core::model::workspace::token_variable;
use anyhow::{Context, Result, bail, ensure};
use reqwest::header::LOCATION;
use reqwest::{Client, Response, StatusCode};
use serde_json::Value as Json;
use url::Url;

use crate::terraform::backend::cli_config::CliConfig;

/// The most that one page holds.
const PAGE_SIZE: &str = "100";
const MAX_PAGES: u64 = 200;
/// A user gets 30 requests a second, which all of our checks share.
const TRIES_WHEN_LIMITED: u32 = 6;
const FIRST_PAUSE_WHEN_LIMITED: Duration = Duration::from_millis(250);
const TIME_TO_DOWNLOAD: Duration = Duration::from_mins(10);
const MAX_DOWNLOAD_BYTES: usize = 512 << 20;

pub struct Api {
    pub host: String,
    /// It has no closing slash.
    url: String,
    token: String,
    client: Client,
}

impl Api {
    /// Without a token, it takes the one that the tool would.
    pub async fn connect(host: &str, token: Option<&str>, config: &CliConfig<'_>) -> Result<Self> {
        let host = host.to_lowercase();
        let token = match token {
            Some(token) => Some(token.to_owned()),
            None => config.token(&host).await?,
        };
        let token = token.with_context(|| format!("there is no token for {host}. Set {}", token_variable(&host)))?;
        let client = config.environment.http_client()?.build()?;
        Ok(Self { url: api_url(&host, config, &client).await?, host, token, client })
    }

    /// HCP Terraform also answers 404 for what the token may not see. That gives `None`.
    pub async fn get(&self, path: &str) -> Result<Option<Json>> {
        let response = self.send(path).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        ensure!(response.status().is_success(), "{} answered {}", self.host, response.status());
        let json = serde_json::from_slice(&response.bytes().await?).ok();
        json.map(Some).with_context(|| format!("{} did not answer in JSON", self.host))
    }

    /// The items of all pages.
    pub async fn list(&self, path: &str, filter: &[(String, String)]) -> Result<Option<Vec<Json>>> {
        let mut items = Vec::new();
        for number in 1..=MAX_PAGES {
            let paging =
                [("page[size]".to_owned(), PAGE_SIZE.to_owned()), ("page[number]".to_owned(), number.to_string())];
            let query = serde_urlencoded::to_string([filter, &paging].concat())?;
            let Some(page) = self.get(&format!("{path}?{query}")).await? else { return Ok(None) };
            items.extend_from_slice(page["data"].as_array().with_context(|| format!("{} sent no list", self.host))?);
            if page["meta"]["pagination"]["next-page"].is_null() {
                return Ok(Some(items));
            }
        }
        bail!("{} lists more than {MAX_PAGES} pages", self.host)
    }

    /// The file lies behind a redirect to a signed address, where the token does not go.
    pub async fn download(&self, path: &str) -> Result<Vec<u8>> {
        let mut response = self.send(path).await?;
        if let Some(place) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
            let request = self.client.get(response.url().join(place.to_str()?)?).timeout(TIME_TO_DOWNLOAD);
            response = request.send().await.map_err(reqwest::Error::without_url)?;
        }
        ensure!(response.status() == StatusCode::OK, "{} answered {}", self.host, response.status());
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            bytes.extend_from_slice(&chunk);
            ensure!(
                bytes.len() <= MAX_DOWNLOAD_BYTES,
                "it is larger than the limit of {} MiB",
                MAX_DOWNLOAD_BYTES >> 20
            );
        }
        Ok(bytes)
    }

    async fn send(&self, path: &str) -> Result<Response> {
        for attempt in 0..TRIES_WHEN_LIMITED {
            let response = self.client.get(format!("{}/{path}", self.url)).bearer_auth(&self.token).send().await?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                return Ok(response);
            }
            tokio::time::sleep(FIRST_PAUSE_WHEN_LIMITED * 2_u32.pow(attempt)).await;
        }
        bail!("{} limits our requests. Check less often, or give anchorwatch a token of its own", self.host)
    }
}

/// By Terraform's protocol for service discovery.
async fn api_url(host: &str, config: &CliConfig<'_>, client: &Client) -> Result<String> {
    let discovery = Url::parse(&format!("https://{host}/.well-known/terraform.json"))?;
    let services: Json = match config.services(host) {
        Some(services) => services.clone(),
        None => {
            let answer = client.get(discovery.clone()).send().await?.bytes().await?;
            serde_json::from_slice(&answer).unwrap_or_default()
        }
    };
    let path = services["tfe.v2"].as_str().or(services["tfe.v2.1"].as_str());
    let path = path.with_context(|| format!("{host} does not offer HCP Terraform's API"))?;
    Ok(discovery.join(path)?.as_str().trim_end_matches('/').to_owned())
}
