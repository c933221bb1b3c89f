//! How to reach NATS, as the `[queue]` table says.

use std::path::PathBuf;
use std::time::Duration;

use anchorwatch_core::model::workspace::Secret;

#[derive(Clone, Debug)]
pub struct NatsSettings {
    /// They hold no login.
    pub urls: Vec<String>,
    pub login: NatsLogin,
    pub ca_file: Option<PathBuf>,
    pub client_certificate: Option<ClientCertificate>,
    /// How long a silent worker keeps its job.
    pub lease: Duration,
    pub jobs_per_pool: usize,
    pub replicas: usize,
}

#[derive(Clone, Debug)]
pub enum NatsLogin {
    None,
    Password {
        user: String,
        password: Secret,
    },
    /// The text of a `.creds` file.
    Credentials(Secret),
}

#[derive(Clone, Debug)]
pub struct ClientCertificate {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
}
