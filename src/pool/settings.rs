//! How to reach the work queues.

use std::path::PathBuf;
use std::time::Duration;

use anchorwatch_core::model::workspace::Secret;

#[derive(Clone, Debug)]
pub struct Queue {
    /// Without a login.
    pub urls: Vec<String>,
    pub login: QueueLogin,
    pub ca_file: Option<PathBuf>,
    /// The certificate and its key.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
    /// How long a silent worker keeps its job.
    pub lease: Duration,
    pub jobs_per_pool: usize,
    pub replicas: usize,
}

#[derive(Clone, Debug)]
pub enum QueueLogin {
    None,
    Password {
        user: String,
        password: Secret,
    },
    /// The text of a `.creds` file.
    Credentials(Secret),
}
