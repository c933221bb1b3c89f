//! One call to a forge's JSON API. No error holds the token.

use std::time::Duration;

use anchorwatch_core::plan::Secrets;
use anchorwatch_runner::host;
use anyhow::{Context, Result, bail};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, RequestBuilder};
use secrecy::ExposeSecret;
use serde_json::Value as Json;

use super::Forge;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_QUOTED_CHARACTERS: usize = 300;

/// Starts a request with the forge's token. `path` follows the forge's `api_url`.
pub fn request(forge: &Forge, method: Method, path: &str) -> Result<RequestBuilder> {
    let url = format!("{}{path}", forge.api_url);
    Ok(host::http_client(TIMEOUT)?.request(method, url).bearer_auth(forge.token.expose_secret()))
}

pub async fn send(forge: &Forge, mut request: RequestBuilder, body: Option<Json>) -> Result<Json> {
    if let Some(body) = body {
        request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
    }
    let response = request.send().await?;
    let status = response.status();
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
    let text = response.text().await?;

    let api = &forge.api_url;
    if status.is_success() {
        return serde_json::from_str(&text).with_context(|| format!("{api} did not answer in JSON. Check `api_url`"));
    }
    match retry_after {
        Some(seconds) => bail!("{api} limits our requests. Try again in {seconds} seconds"),
        None => bail!("{api} answered {status}: {}", quote(forge, &text)),
    }
}

/// The address in a field of an answer. Pages link to it, so any scheme but the web's is dropped.
pub fn web_address(field: &Json) -> Option<String> {
    field.as_str().filter(|url| url.starts_with("https://") || url.starts_with("http://")).map(str::to_owned)
}

/// The beginning of an answer, without the token.
fn quote(forge: &Forge, text: &str) -> String {
    let mut secrets = Secrets::default();
    secrets.add(forge.token.expose_secret());
    secrets.scrubber().scrub(text).chars().take(MAX_QUOTED_CHARACTERS).collect()
}
