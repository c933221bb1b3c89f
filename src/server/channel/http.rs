//! One request, and what its answer means.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response};

use super::{Failure, FailureKind};

const MAX_CODE_BYTES: usize = 60;
/// Slack's words for it. Our blocks are well formed, so they can be invalid only by their size.
pub const TOO_LARGE: [&str; 3] = ["msg_too_long", "msg_blocks_too_long", "invalid_blocks"];

/// Which statuses make another attempt with the same message pointless.
type IsRefusal = fn(u16) -> bool;

/// For a hosted service, where a wrong URL stays wrong.
pub const ALL_BUT_PASSING: IsRefusal = |status| status < 500 && ![408, 429].contains(&status);
/// These refuse the message itself. Others, such as 401 or 404, pass once the receiver is mended.
pub const ONLY_THE_MESSAGE: IsRefusal = |status| [400, 410, 413, 422].contains(&status);

pub fn unreachable(error: reqwest::Error) -> Failure {
    Failure::passing(format!("{:#}", anyhow::Error::from(error.without_url())))
}

pub async fn send(request: RequestBuilder, is_refusal: IsRefusal) -> Result<Response, Failure> {
    let mut response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| wait(value.to_str().ok()?));
    let body = response.chunk().await.ok().flatten().unwrap_or_default();
    let body = String::from_utf8_lossy(&body);
    let code = as_code(&body);
    let kind = match status.as_u16() {
        status if status == 413 || code.is_some_and(|code| TOO_LARGE.contains(&code)) => FailureKind::TooLarge,
        status if is_refusal(status) => FailureKind::Refused,
        _ => FailureKind::Passing,
    };
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    Err(Failure { message: format!("the answer was {status}{code}"), kind, retry_after })
}

/// Slack answers with one word, such as `channel_is_archived`. Any other text could quote the URL.
pub fn as_code(text: &str) -> Option<&str> {
    let is_word = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    (is_word && (1..=MAX_CODE_BYTES).contains(&text.len())).then_some(text)
}

fn wait(text: &str) -> Option<Duration> {
    let until = || Timestamp::now().duration_until(DateTimeParser::new().parse_timestamp(text).ok()?).try_into().ok();
    text.trim().parse().ok().map(Duration::from_secs).or_else(until)
}
