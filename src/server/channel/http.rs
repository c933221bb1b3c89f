//! One HTTP request to a receiver, and what its answer means.

use std::time::Duration;

use anchorwatch_runner::host;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response, StatusCode};
use url::Url;

use super::{SendFailure, SendFailureKind};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CODE_BYTES: usize = 60;
/// Slack's codes for a message that is too large. Our blocks are well formed, so only their size makes them invalid.
pub const TOO_LARGE_CODES: [&str; 3] = ["msg_too_long", "msg_blocks_too_long", "invalid_blocks"];

/// Which statuses make another attempt with the same message pointless.
#[derive(Clone, Copy)]
pub enum RefusedBy {
    /// All but a server's error, a timeout and a rate limit. At a hosted service, a wrong URL stays wrong.
    AnyLastingError,
    /// Only those that object to the message itself. Others, such as 401 or 404, end once the receiver is mended.
    ErrorAboutTheMessage,
}

impl RefusedBy {
    fn includes(self, status: StatusCode) -> bool {
        let status = status.as_u16();
        match self {
            Self::AnyLastingError => status < 500 && ![408, 429].contains(&status),
            Self::ErrorAboutTheMessage => [400, 410, 413, 422].contains(&status),
        }
    }
}

pub async fn send(request: RequestBuilder, refused_by: RefusedBy) -> Result<Response, SendFailure> {
    let response = request.send().await.map_err(connection_failure)?;
    if response.status().is_success() {
        return Ok(response);
    }
    Err(read_failure(response, refused_by).await)
}

/// Asks only for the front page: the rest of the URL is a secret, and might set something off.
pub async fn probe(url: &Url) -> anyhow::Result<()> {
    let request = host::http_client(PROBE_TIMEOUT)?.head(url.origin().ascii_serialization());
    request.send().await.map_err(reqwest::Error::without_url)?;
    Ok(())
}

pub fn connection_failure(error: reqwest::Error) -> SendFailure {
    SendFailure::temporary(format!("{:#}", anyhow::Error::from(error.without_url())))
}

/// Slack answers with one word, such as `channel_is_archived`. Any other text could quote the URL, and is dropped.
pub fn as_code(text: &str) -> Option<&str> {
    let is_word = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if is_word && (1..=MAX_CODE_BYTES).contains(&text.len()) { Some(text) } else { None }
}

async fn read_failure(mut response: Response, refused_by: RefusedBy) -> SendFailure {
    let status = response.status();
    let retry_after = retry_after(&response);
    let first_chunk = response.chunk().await.ok().flatten().unwrap_or_default();
    let body = String::from_utf8_lossy(&first_chunk);
    let code = as_code(&body);

    let kind = if status == StatusCode::PAYLOAD_TOO_LARGE || code.is_some_and(|code| TOO_LARGE_CODES.contains(&code)) {
        SendFailureKind::TooLarge
    } else if refused_by.includes(status) {
        SendFailureKind::Refused
    } else {
        SendFailureKind::Temporary
    };
    let message = match code {
        Some(code) => format!("the answer was {status} ({code})"),
        None => format!("the answer was {status}"),
    };
    SendFailure { message, kind, code: code.map(str::to_owned), retry_after }
}

/// `Retry-After` holds either a number of seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = text.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = DateTimeParser::new().parse_timestamp(text).ok()?;
    Timestamp::now().duration_until(date).try_into().ok()
}
