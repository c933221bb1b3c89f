//! The names of the streams and subjects. The permissions in `config/nats-server.conf` depend on them.

/// The one consumer of each stream. All workers of a pool share it.
pub const CONSUMER: &str = "main";
/// The prefix of the subjects on which the server gets NATS's replies.
pub const SERVER_INBOX: &str = "_INBOX";

/// What flows between the server and a pool.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Flow {
    Jobs,
    Reports,
    /// The step that a job is at. It has no stream, and so is not stored.
    Progress,
}

impl Flow {
    pub fn stream(self, pool: &str) -> String {
        format!("anchorwatch_{self}_{pool}")
    }

    /// A ticket is a random word that stands for one job.
    pub fn subject(self, pool: &str, ticket: &str) -> String {
        format!("anchorwatch.{self}.{pool}.{ticket}")
    }
}

pub fn ticket_of(subject: &str) -> &str {
    subject.rsplit('.').next().unwrap_or_default()
}

/// A pool gets its replies under this prefix alone, so it cannot read what is sent to others.
pub fn pool_inbox(pool: &str) -> String {
    format!("_INBOX_{pool}")
}
