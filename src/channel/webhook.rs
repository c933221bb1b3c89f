//! The generic webhook, signed as Standard Webhooks describes.

use jiff::Timestamp;
use reqwest::RequestBuilder;
use secrecy::ExposeSecret;
use standardwebhooks::Webhook;

use super::{Failure, answer};
use crate::model::{Channel, News};
use crate::render;

/// These refuse the message itself. Others, such as 401 or 404, pass once the receiver is mended.
const PERMANENT: [u16; 4] = [400, 410, 413, 422];

pub async fn send(request: RequestBuilder, channel: &Channel, message_id: &str, news: &News) -> Result<(), Failure> {
    let (body, now) = (render::webhook::render(news).to_string(), Timestamp::now().as_second());
    let mut request = request.header("webhook-id", message_id).header("webhook-timestamp", now);
    if let Some(secret) = &channel.secret {
        let signature = Webhook::new(secret.expose_secret()).and_then(|key| key.sign(message_id, now, body.as_bytes()));
        let unsigned =
            |_| Failure { message: "the secret cannot sign it".into(), is_permanent: false, retry_after: None };
        request = request.header("webhook-signature", signature.map_err(unsigned)?);
    }
    let response = answer(request.body(body)).await?;
    match response.status() {
        status if status.is_success() => Ok(()),
        status => Err(Failure::of(&response, PERMANENT.contains(&status.as_u16()))),
    }
}
