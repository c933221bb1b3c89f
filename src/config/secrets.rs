//! The settings that hold secrets. They are read when the service or a worker starts, and not by commands that do
//! without them.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::Secret;
use anchorwatch_core::plan::Secrets;
use anchorwatch_runner::host;
use anyhow::{Context, Result, bail, ensure};
use jiff::tz::TimeZone;
use secrecy::ExposeSecret;

use super::values::parse_address;
use super::{Config, LoadedFile, access, channel, event_source};
use crate::pool::NatsSettings;
use crate::server::access::Access;
use crate::server::channel::Channel;
use crate::server::forge::Forge;
use crate::server::pipeline::Pipeline;

#[derive(Default)]
pub struct ServiceSecrets {
    pub access: Access,
    pub channels: Vec<Channel>,
    pub heartbeat_url: Option<Secret>,
    pub forges: Vec<Forge>,
    pub pipelines: Vec<Pipeline>,
    /// The key is the repository's name.
    pub webhook_secrets: BTreeMap<String, Secret>,
    /// The key is the event source's name.
    pub event_secrets: BTreeMap<String, Secret>,
    pub nats: Option<NatsSettings>,
    /// These are masked wherever they turn up.
    pub to_mask: Secrets,
}

pub struct WorkerSecrets {
    pub nats: NatsSettings,
    /// The pool's key, if the configuration gives one.
    pub masking_key: Option<MaskKey>,
    /// These are masked wherever they turn up.
    pub to_mask: Secrets,
}

impl Config {
    /// Reads the service's secrets, and makes sure that it may listen where it is told to.
    pub fn service_secrets(&self) -> Result<ServiceSecrets> {
        let secrets = match &self.loaded {
            Some(loaded) => loaded.service_secrets(&self.time_zone)?,
            None => ServiceSecrets::default(),
        };

        // The line of `listen` is to blame only if `--listen` has not replaced its address.
        if let Some(loaded) = &self.loaded
            && let Some(listen) = &loaded.root.listen
            && parse_address(listen.get_ref()).is_ok_and(|address| address == self.listen)
        {
            loaded.file.check(listen, |_| check_may_listen(self.listen, &secrets.access))?;
        } else {
            check_may_listen(self.listen, &secrets.access)?;
        }
        Ok(secrets)
    }

    pub fn worker_secrets(&self) -> Result<WorkerSecrets> {
        if let Some(loaded) = &self.loaded
            && let Some(queue) = &loaded.root.queue
        {
            return Ok(WorkerSecrets {
                nats: queue.read(&loaded.file)?,
                masking_key: queue.masking_key(&loaded.file)?,
                to_mask: loaded.readable_secrets(),
            });
        }
        bail!("a worker needs a [queue] in its configuration. Add one")
    }

    /// Tries the secrets that are read anew for each check, and that the service does not insist on when it starts.
    pub fn check_workspace_secrets(&self) -> Result<()> {
        for repository in &self.repositories {
            if let Some(token) = &repository.token {
                host::read_secret(token).with_context(|| format!("repository {:?}", repository.name))?;
            }
        }
        for workspace in self.workspaces.iter().filter(|workspace| workspace.pool.is_none()) {
            for source in workspace.secret_sources() {
                host::read_secret(source).with_context(|| format!("workspace {:?}", workspace.name))?;
            }
        }
        Ok(())
    }
}

impl LoadedFile {
    fn service_secrets(&self, default_zone: &TimeZone) -> Result<ServiceSecrets> {
        let Self { file, root } = self;
        let channels = channel::read_all(file, &root.channel, default_zone)?;
        let heartbeat_url = root.heartbeat_url.as_ref().map(|url| file.http_url(url)).transpose()?;
        let forges = root.forge.iter().map(|forge| forge.read(file)).collect::<Result<_>>()?;
        let access = access::read(file, root)?;
        let webhook_secrets = self.webhook_secrets()?;
        let event_secrets = event_source::read_secrets(file, &root.event_source)?;
        let nats = root.queue.as_ref().map(|queue| queue.read(file)).transpose()?;

        // These URLs are secrets even where they are written in the file.
        let mut to_mask = self.readable_secrets();
        for channel in &channels {
            to_mask.add(channel.url.expose_secret());
        }
        if let Some(url) = &heartbeat_url {
            to_mask.add(url.expose_secret());
        }
        let pipelines =
            root.pipeline.iter().map(|table| table.read(file, &access, &mut to_mask)).collect::<Result<_>>()?;
        Ok(ServiceSecrets {
            access,
            channels,
            heartbeat_url,
            forges,
            pipelines,
            webhook_secrets,
            event_secrets,
            nats,
            to_mask,
        })
    }

    fn webhook_secrets(&self) -> Result<BTreeMap<String, Secret>> {
        let mut secrets = BTreeMap::new();
        for repository in &self.root.repository {
            if let Some(reference) = &repository.webhook_secret {
                secrets.insert(repository.name.get_ref().clone(), self.file.secret(reference)?);
            }
        }
        Ok(secrets)
    }

    /// The service's secrets, as far as this process can read them. A worker is given only some.
    fn readable_secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for source in self.root.secret_sources() {
            if let Ok(secret) = self.file.read_secret(source) {
                secrets.add(secret.expose_secret());
            }
        }
        secrets
    }
}

fn check_may_listen(address: SocketAddr, access: &Access) -> Result<()> {
    ensure!(
        address.ip().to_canonical().is_loopback() || !access.is_open(),
        "{address} would open the API to other machines, and no token is configured. \
         Set api_token = {{ env = \"NAME\" }}, or listen on 127.0.0.1"
    );
    Ok(())
}
