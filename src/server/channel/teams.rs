//! Microsoft Teams, through a workflow's webhook.

use std::time::Duration;

use anchorwatch_core::model::alert::Thread;
use anchorwatch_core::render;
use anyhow::Result;
use async_trait::async_trait;

use super::http::{self, RefusedBy};
use super::{FromSettings, Outgoing, Receiver, ReceiverSettings, SendFailure};

pub struct Teams;

impl FromSettings for Teams {
    const KEYS: &[&str] = &["digest"];

    fn from_settings(_: ReceiverSettings) -> Result<Self> {
        Ok(Self)
    }
}

#[async_trait]
impl Receiver for Teams {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure> {
        let body = render::teams::render(&outgoing.card());
        let request = outgoing.sender.post_json(outgoing.url, body.to_string());
        http::send(request, RefusedBy::AnyLastingError).await?;
        Ok(None)
    }

    fn is_read_by_people(&self) -> bool {
        true
    }

    fn pause_between_messages(&self) -> Duration {
        Duration::from_millis(500)
    }
}
