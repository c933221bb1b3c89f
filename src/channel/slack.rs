//! Slack's incoming webhook.

use std::time::Duration;

use reqwest::RequestBuilder;

use super::{Failure, answer};
use crate::model::News;
use crate::render;

/// Slack takes one message a second.
pub const PAUSE: Duration = Duration::from_secs(1);
const MAX_CODE_BYTES: usize = 60;

pub async fn send(request: RequestBuilder, news: &News) -> Result<(), Failure> {
    let mut response = answer(request.body(render::slack::render(news).to_string())).await?;
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let mut failure = Failure::of(&response, !(status.is_server_error() || matches!(status.as_u16(), 408 | 429)));
    // Slack answers with one word, such as `channel_is_archived`. A proxy's page could quote the URL.
    let body = response.chunk().await.ok().flatten().unwrap_or_default();
    if (1..=MAX_CODE_BYTES).contains(&body.len()) && body.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'_')
    {
        failure.message += &format!(" ({})", String::from_utf8_lossy(&body));
    }
    Err(failure)
}
