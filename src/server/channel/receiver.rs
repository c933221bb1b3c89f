//! What the rest of the service needs to know about the far end of a channel.

use std::time::Duration;

use anchorwatch_core::model::alert::{Board, Thread};
use anyhow::Result;
use async_trait::async_trait;
use url::Url;

use super::{Outgoing, SendFailure, Sender, http};

/// The service that a channel's messages go to. Only the first two methods have no default.
#[async_trait]
pub trait Receiver: Send + Sync {
    /// Makes one attempt at one message. A receiver that [needs a board](Self::needs_board) returns the thread that
    /// the workspace has from now on. All others return `None`.
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Option<Thread>, SendFailure>;

    /// Whether people read the messages, so that a storm of them is merged into one summary.
    fn is_read_by_people(&self) -> bool;

    /// The least time between two messages, from the service's rate limit.
    fn pause_between_messages(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether each message has to come with the board: all that is open in the message's workspace.
    fn needs_board(&self) -> bool {
        false
    }

    /// Whether a workspace's news is split into one message for each incident that begins or ends.
    fn wants_one_incident_per_message(&self) -> bool {
        false
    }

    /// Whether it is told who made a change, unless its `events` say otherwise. On most receivers that would be a
    /// second message about each finding.
    fn wants_attributions(&self) -> bool {
        false
    }

    /// Whether an alert stays open, and goes on paging, until another message resolves it.
    fn keeps_alerts_open(&self) -> bool {
        false
    }

    /// Whether it forgets open alerts, so that [`Self::repeat`] has to be called regularly.
    fn must_be_told_again(&self) -> bool {
        false
    }

    /// Tells it again of all that is open.
    async fn repeat(&self, _sender: &Sender, _url: &str, _boards: &[Board]) -> Result<(), SendFailure> {
        Ok(())
    }

    /// Tests whether it can be reached, without sending it a message.
    async fn probe(&self, url: &Url) -> Result<()> {
        http::probe(url).await
    }
}
