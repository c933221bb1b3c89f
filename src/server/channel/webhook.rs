//! JSON for any program, signed as Standard Webhooks describes.

use anchorwatch_core::model::alert::Thread;
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::render::{self, Length};
use anyhow::Result;
use async_trait::async_trait;
use jiff::Timestamp;

use super::http::{self, RefusedBy};
use super::{FromSettings, Outgoing, Receiver, ReceiverSettings, SendFailure};
use crate::server::signing;

pub struct Webhook {
    secret: Option<Secret>,
}

impl FromSettings for Webhook {
    const KEYS: &[&str] = &["secret", "digest"];

    fn from_settings(settings: ReceiverSettings) -> Result<Self> {
        if let Some(secret) = &settings.secret {
            signing::check_secret(secret)?;
        }
        Ok(Self { secret: settings.secret })
    }
}

#[async_trait]
impl Receiver for Webhook {
    /// A program needs every event, so a message that is too large even at its shortest is halved until it fits.
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure> {
        let may_split = outgoing.length == Length::Shortest;
        let whole = render::webhook::render(outgoing.message, &outgoing.sender.public_url, outgoing.length);

        let mut stack = vec![(outgoing.message_id.to_owned(), whole)];
        while let Some((id, body)) = stack.pop() {
            let Err(failure) = self.post(outgoing, &id, body.to_string()).await else { continue };
            match render::webhook::halves(&body) {
                Some([first, second]) if may_split && failure.is_too_large() => {
                    stack.push((format!("{id}_2"), second));
                    stack.push((format!("{id}_1"), first));
                }
                _ => return Err(failure),
            }
        }
        Ok(None)
    }

    fn is_read_by_people(&self) -> bool {
        false
    }

    fn wants_attributions(&self) -> bool {
        true
    }
}

impl Webhook {
    /// The signature covers the time, so each attempt is signed afresh.
    async fn post(&self, outgoing: &Outgoing<'_>, id: &str, body: String) -> Result<(), SendFailure> {
        let headers = signing::headers(self.secret.as_ref(), id, Timestamp::now(), &body)
            .map_err(|error| SendFailure::temporary(error.to_string()))?;
        let request = outgoing.sender.post_json(outgoing.url, body).headers(headers);
        http::send(request, RefusedBy::ErrorAboutTheMessage).await?;
        Ok(())
    }
}
