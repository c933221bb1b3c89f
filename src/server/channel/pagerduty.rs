//! PagerDuty's Events API. Each event triggers or resolves one incident.

use std::time::Duration;

use anchorwatch_core::model::alert::Thread;
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::render;
use anyhow::Result;
use async_trait::async_trait;
use secrecy::ExposeSecret;

use super::http::{self, RefusedBy};
use super::settings::required;
use super::{FromSettings, Outgoing, Receiver, ReceiverSettings, SendFailure};

pub struct PagerDuty {
    routing_key: Secret,
}

impl FromSettings for PagerDuty {
    const KEYS: &[&str] = &["routing_key"];

    fn default_url(_: &[&str]) -> Option<&'static str> {
        Some("https://events.pagerduty.com/v2/enqueue")
    }

    fn from_settings(settings: ReceiverSettings) -> Result<Self> {
        Ok(Self { routing_key: required(settings.routing_key, "routing_key")? })
    }
}

#[async_trait]
impl Receiver for PagerDuty {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure> {
        let sender = outgoing.sender;
        if let Some(mut event) = render::pagerduty::render(outgoing.message, &outgoing.card(), &sender.installation) {
            event["routing_key"] = self.routing_key.expose_secret().into();
            let request = sender.post_json(outgoing.url, event.to_string());
            http::send(request, RefusedBy::ErrorAboutTheMessage).await?;
        }
        Ok(None)
    }

    fn is_read_by_people(&self) -> bool {
        false
    }

    fn pause_between_messages(&self) -> Duration {
        Duration::from_millis(500)
    }

    fn wants_one_incident_per_message(&self) -> bool {
        true
    }

    fn keeps_alerts_open(&self) -> bool {
        true
    }
}
