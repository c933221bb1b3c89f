//! One call to a forge's JSON API. The token goes to the host of `api_url` alone, and no error holds it.

use std::time::Duration;

use anchorwatch_core::plan::Secrets;
use anchorwatch_runner::host;
use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use secrecy::ExposeSecret;
use serde_json::Value as Json;
use url::Url;

use super::Forge;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_QUOTED_CHARACTERS: usize = 300;
const MAX_REDIRECTS: usize = 5;
/// GitHub asks that each of these be followed with the same method and body.
const REDIRECTS: [u16; 4] = [301, 302, 307, 308];

/// The forge has answered with an error.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ErrorAnswer {
    pub status: StatusCode,
    pub is_rate_limit: bool,
    message: String,
}

/// Starts a request with the forge's token. `path` follows the forge's `api_url`.
pub fn request(forge: &Forge, method: Method, path: &str) -> Result<RequestBuilder> {
    Ok(request_without_token(forge, method, path)?.bearer_auth(forge.token.expose_secret()))
}

pub fn request_without_token(forge: &Forge, method: Method, path: &str) -> Result<RequestBuilder> {
    Ok(host::http_client(TIMEOUT)?.request(method, format!("{}{path}", forge.api_url)))
}

pub async fn send(forge: &Forge, mut request: RequestBuilder, body: Option<Json>) -> Result<Json> {
    if let Some(body) = body {
        request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
    }
    let response = send_and_follow(forge, request).await?;
    let status = response.status();
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
    let is_used_up = response.headers().get("x-ratelimit-remaining").is_some_and(|count| count == "0");
    let text = response.text().await?;

    let api = &forge.api_url;
    if status == StatusCode::NO_CONTENT {
        return Ok(Json::Null);
    } else if status.is_success() {
        return serde_json::from_str(&text).with_context(|| format!("{api} did not answer in JSON. Check `api_url`"));
    }
    let message = match retry_after {
        Some(seconds) => format!("{api} limits our requests. Try again in {seconds} seconds"),
        None => format!("{api} answered {status}: {}", quote(forge, &text)),
    };
    let is_rate_limit = status == StatusCode::TOO_MANY_REQUESTS || retry_after.is_some() || is_used_up;
    bail!(ErrorAnswer { status, is_rate_limit, message })
}

/// Follows redirects as long as the scheme, the host and the port stay the same.
async fn send_and_follow(forge: &Forge, request: RequestBuilder) -> Result<Response> {
    let api = &forge.api_url;
    let (client, request) = request.build_split();
    let mut request = request?;
    for _ in 0..=MAX_REDIRECTS {
        let response = client.execute(request.try_clone().context("the request cannot be repeated")?).await?;
        let Some(target) = redirect_target(&response) else { return Ok(response) };
        ensure!(
            target.origin() == request.url().origin(),
            "{api} redirects to {}, where the token is not sent. If the forge has moved, set `api_url`",
            quote(forge, &target.origin().ascii_serialization())
        );
        *request.url_mut() = target;
    }
    bail!("{api} redirects more than {MAX_REDIRECTS} times. Check `api_url`")
}

fn redirect_target(response: &Response) -> Option<Url> {
    if !REDIRECTS.contains(&response.status().as_u16()) {
        return None;
    }
    response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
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
