//! Why a message did not get through.

use std::time::Duration;

#[derive(Debug)]
pub struct SendFailure {
    /// What the log and the delivery's record say.
    pub message: String,
    pub kind: SendFailureKind,
    /// The receiver's own word for the error, such as Slack's `channel_not_found`.
    pub code: Option<String>,
    /// How long the receiver has asked us to wait.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SendFailureKind {
    /// The same message may get through later.
    Temporary,
    /// The same message will never get through.
    Refused,
    /// A shorter message may get through.
    TooLarge,
}

impl SendFailure {
    pub(super) fn new(kind: SendFailureKind, message: impl Into<String>) -> Self {
        Self { message: message.into(), kind, code: None, retry_after: None }
    }

    pub(super) fn temporary(message: impl Into<String>) -> Self {
        Self::new(SendFailureKind::Temporary, message)
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.kind == SendFailureKind::TooLarge
    }
}
