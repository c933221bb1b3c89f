//! Stands between Terraform and its providers, as a gRPC server that Terraform attaches to.
//!
//! Terraform then neither hashes a provider nor starts it to load its whole schema: the schema comes from a cache,
//! cut down to the types in use. Other messages pass through with their paths led into the mirror, or are refused
//! if they would change something. `docs/architecture.md` has the reasons.

mod calls;
mod grpc;
mod outside;
mod plugin;
mod redirect;
mod schema;
mod server;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anchorwatch_core::model::value::Schemas;
use anyhow::{Context, Result};
use serde_json::{Value as Json, json};
use tokio::net::UnixListener;
use tokio::task::JoinSet;

pub use self::outside::OutsidePaths;
use self::plugin::Launcher;
pub use self::redirect::Redirect;
use self::schema::Schema;
use self::server::Server;
use super::cache::{Cache, Shelf};
use super::engine::Engine;
use super::providers::Provider;

#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// Terraform made this call, which would change something.
    Refused(String),
    /// The relay could not do what Terraform itself would have done.
    Broken(String),
}

pub struct Relay {
    servers: BTreeMap<String, Arc<Server>>,
    reattach: String,
    tasks: JoinSet<()>,
}

impl Relay {
    /// Without `types`, the schemas are served whole.
    pub async fn start(
        providers: &[Provider],
        types: Option<&BTreeSet<String>>,
        redirect: &Redirect,
        engine: &Engine,
        cache: &Cache,
    ) -> Result<Self> {
        let mut servers = BTreeMap::new();
        let mut tasks = JoinSet::new();
        let users_own = engine.environment.get("TF_REATTACH_PROVIDERS").unwrap_or("{}");
        let mut reattach: BTreeMap<String, Json> =
            serde_json::from_str(users_own).context("TF_REATTACH_PROVIDERS is not JSON")?;
        for (number, provider) in providers.iter().enumerate() {
            let launcher = Launcher::new(provider, engine);
            let place = cache.entry(Shelf::Schemas, provider.schema_identity("protocol", &engine.environment));
            let (schema, started) = Schema::load(&place, &launcher).await.with_context(|| provider.address.clone())?;
            let socket = engine.group.socket_folder().join(format!("relay{number}"));
            let _ = std::fs::remove_file(&socket);
            // Terraform kills the process named here if it cannot connect, so it must not be ours.
            let attachment = json!({
                "Protocol": "grpc", "ProtocolVersion": schema.protocol, "Pid": engine.group.leader(), "Test": true,
                "Addr": {"Network": "unix", "String": socket.to_string_lossy()},
            });
            let server = Arc::new(Server::new(
                launcher,
                redirect.for_provider(provider.name()),
                schema.trimmed(types)?,
                started,
            ));
            tasks.spawn(server.clone().listen(UnixListener::bind(&socket)?));
            reattach.entry(provider.address.clone()).or_insert(attachment);
            servers.insert(provider.address.clone(), server);
        }
        Ok(Self { servers, reattach: serde_json::to_string(&reattach)?, tasks })
    }

    /// The value of `TF_REATTACH_PROVIDERS`.
    pub fn reattach(&self) -> &str {
        &self.reattach
    }

    /// Starts the providers while Terraform itself is starting.
    pub fn warm_up(&mut self) {
        for server in self.servers.values() {
            let server = server.clone();
            self.tasks.spawn(async move { drop(server.unconfigured().await) });
        }
    }

    /// A refusal, if there was one, before any other trouble.
    pub fn trouble(&self) -> Option<Trouble> {
        let all = self.servers.values().filter_map(|server| server.trouble());
        all.min_by_key(|trouble| matches!(trouble, Trouble::Broken(_)))
    }

    /// Whether an error names a type that was cut from a schema, as one about a type that only the state has does.
    pub fn is_named_but_trimmed(&self, error: &str) -> bool {
        let mut words = error.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        words.any(|word| self.servers.values().any(|server| server.schema.left_out.contains(word)))
    }

    /// Whether an error is about Terraform's connection to a provider, which is us.
    pub fn is_blamed_in(error: &str) -> bool {
        let signs = [
            "reattach",
            "failed to instantiate provider",
            "failed to load plugin schemas",
            "plugin did not respond",
            "no schema",
        ];
        signs.iter().any(|sign| error.to_lowercase().contains(sign))
    }

    pub fn shapes(&self, types: &BTreeSet<&str>) -> Schemas {
        self.servers.iter().map(|(address, server)| (address.clone(), server.schema.shapes(types))).collect()
    }
}
