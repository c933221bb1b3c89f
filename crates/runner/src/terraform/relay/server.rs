//! Answers Terraform's connections for one provider.
//!
//! Terraform opens one connection per provider configuration. A process holds one configuration, so each
//! connection that sends one gets a process to itself: otherwise an alias would read another account.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use h2::RecvStream;
use http::Request;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use super::Trouble;
use super::calls::Call;
use super::grpc::{self, Code, Reply, WINDOW_BYTES};
use super::plugin::{Launcher, Plugin};
use super::redirect::Redirect;
use super::schema::Trimmed;

/// `HealthCheckResponse { status: SERVING }`.
const SERVING: [u8; 2] = [0x08, 0x01];

pub struct Server {
    launcher: Launcher,
    redirect: Redirect,
    pub schema: Trimmed,
    /// Serves the calls that need no configuration, until a connection configures it and so takes it over.
    spare: tokio::sync::Mutex<Option<Arc<Plugin>>>,
    trouble: Mutex<Option<Trouble>>,
}

type Configured = OnceLock<Arc<Plugin>>;

impl Server {
    pub fn new(launcher: Launcher, redirect: Redirect, schema: Trimmed, started: Option<Plugin>) -> Self {
        Self { launcher, redirect, schema, spare: started.map(Arc::new).into(), trouble: Mutex::default() }
    }

    pub fn trouble(&self) -> Option<Trouble> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn note(&self, trouble: Trouble) {
        let mut noted = self.trouble.lock().unwrap_or_else(PoisonError::into_inner);
        if noted.is_none() || matches!(trouble, Trouble::Refused(_)) {
            *noted = Some(trouble);
        }
    }

    pub async fn listen(self: Arc<Self>, listener: UnixListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(connections.spawn(self.clone().serve(stream))),
                Err(error) => return self.note(Trouble::Broken(format!("cannot accept a connection: {error}"))),
            }
        }
    }

    /// Terraform also connects only to see whether anyone listens, so a connection that just ends is no trouble.
    async fn serve(self: Arc<Self>, stream: UnixStream) {
        let mut builder = h2::server::Builder::new();
        builder.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
        let Ok(mut connection) = builder.handshake::<_, Bytes>(stream).await else { return };
        let (configured, mut calls) = (Arc::new(Configured::new()), JoinSet::new());
        while let Some(Ok((request, caller))) = connection.accept().await {
            while calls.try_join_next().is_some() {}
            let (server, configured) = (self.clone(), configured.clone());
            calls.spawn(async move {
                let path = request.uri().path().to_owned();
                let reply = server.answer(request, &configured).await.unwrap_or_else(|error| {
                    server.note(Trouble::Broken(format!("{path}: {error:#}")));
                    Reply::status(Code::Unavailable, "the provider relay failed")
                });
                // Terraform may have stopped waiting.
                let _ = reply.send(caller);
            });
        }
    }

    async fn answer(&self, request: Request<RecvStream>, configured: &Configured) -> Result<Reply> {
        let (head, mut body) = request.into_parts();
        let (path, call) = (head.uri.path(), Call::of(head.uri.path()));
        let unimplemented = || Reply::status(Code::Unimplemented, "not implemented");
        if call == Call::Unimplemented {
            return Ok(unimplemented());
        } else if call == Call::Write {
            self.note(Trouble::Refused(path.rsplit('/').next().unwrap_or_default().to_owned()));
            return Ok(Reply::status(Code::PermissionDenied, "a drift check changes nothing"));
        }
        let Ok(body) = grpc::read_body(&mut body).await else { return Ok(Reply::status(Code::Unavailable, "cut off")) };
        let plugin = match (call, configured.get()) {
            (Call::Schema, _) => return Ok(Reply::message(&self.schema.answer)),
            (Call::IdentitySchemas, _) => {
                return Ok(self.schema.identities.as_deref().map_or_else(unimplemented, Reply::message));
            }
            (Call::Health, _) => return Ok(Reply::message(&SERVING)),
            (Call::Shutdown, _) | (Call::Stop, None) => return Ok(Reply::message(&[])),
            (Call::Configure | Call::Offline | Call::Read { .. } | Call::Configured | Call::Stop, Some(own)) => {
                own.clone()
            }
            (Call::Offline, None) => self.unconfigured().await?,
            (Call::Configure, None) => {
                let spare = self.spare.lock().await.take();
                let own = match spare {
                    Some(spare) => spare,
                    None => self.launch().await?,
                };
                configured.get_or_init(|| own).clone()
            }
            (Call::Read { .. } | Call::Configured, None) => bail!("the call came before the provider's configuration"),
            _ => bail!("the relay does not know this call"),
        };
        let body = match call {
            Call::Read { is_data_source } => self.redirect.rewrite(body, is_data_source)?,
            _ => body,
        };
        plugin.call(path, body).await.context("the provider stopped answering")
    }

    pub async fn unconfigured(&self) -> Result<Arc<Plugin>> {
        let mut spare = self.spare.lock().await;
        match &*spare {
            Some(plugin) => Ok(plugin.clone()),
            None => Ok(spare.insert(self.launch().await?).clone()),
        }
    }

    async fn launch(&self) -> Result<Arc<Plugin>> {
        let plugin = self.launcher.launch().await?;
        if !self.schema.is_optional() {
            plugin.ask_for_schema().await?.into_message()?;
        }
        Ok(Arc::new(plugin))
    }
}
