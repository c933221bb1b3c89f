//! The service's own secrets. They are read when the service starts, and not by commands that do without them.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anchorwatch_core::model::workspace::{Secret, SecretSource};
use anchorwatch_core::plan::Secrets;
use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use secrecy::ExposeSecret;

use super::document::Document;
use super::file::File;
use crate::pool::Queue;
use crate::server::access::Access;
use crate::server::channel::Channel;
use crate::server::forge::Forge;

#[derive(Default)]
pub struct ServiceSecrets {
    pub access: Access,
    pub channels: Vec<Channel>,
    pub heartbeat_url: Option<Secret>,
    pub forges: Vec<Forge>,
    /// By repository.
    pub webhook_secrets: BTreeMap<String, Secret>,
    pub queue: Option<Queue>,
    /// Masked wherever they turn up.
    pub to_mask: Secrets,
}

pub fn sources(file: &File) -> impl Iterator<Item = &SecretSource> {
    let references = file
        .api_token
        .iter()
        .chain(file.forge.iter().map(|forge| &forge.token))
        .chain(file.repository.iter().flat_map(|it| &it.webhook_secret))
        .chain(file.oidc.iter().flat_map(|oidc| &oidc.client_secret));
    let urls = file.heartbeat_url.iter().filter_map(|url| url.get_ref().source());
    references
        .map(|it| it.get_ref().source())
        .chain(urls)
        .chain(file.queue.iter().flat_map(|queue| queue.secret_sources()))
        .chain(file.channel.iter().flat_map(|channel| channel.secret_sources()))
}

pub fn read(document: &Document, file: &File, zone: &TimeZone) -> Result<ServiceSecrets> {
    let mut channels: Vec<Channel> = Vec::new();
    for channel in &file.channel {
        document.check(&channel.name, |name| {
            ensure!(channels.iter().all(|other| other.name != *name), "two channels are named {name:?}. Rename one");
            Ok(())
        })?;
        channels.push(channel.read(document, zone)?);
    }
    let heartbeat_url = file.heartbeat_url.as_ref().map(|url| document.http_url(url)).transpose()?;
    let forges = file.forge.iter().map(|forge| forge.read(document)).collect::<Result<_>>()?;
    let mut to_mask = readable(document, file);
    channels.iter().map(|channel| &channel.url).chain(&heartbeat_url).for_each(|url| to_mask.add(url.expose_secret()));
    let signed = file.repository.iter().filter_map(|it| Some((it.name.get_ref(), it.webhook_secret.as_ref()?)));
    Ok(ServiceSecrets {
        access: super::access::read(document, file)?,
        webhook_secrets: signed
            .map(|(name, secret)| Ok((name.clone(), document.secret(secret)?)))
            .collect::<Result<_>>()?,
        queue: file.queue.as_ref().map(|queue| queue.read(document)).transpose()?,
        channels,
        heartbeat_url,
        forges,
        to_mask,
    })
}

/// Those that this process can read. A worker has only some.
pub fn readable(document: &Document, file: &File) -> Secrets {
    let mut secrets = Secrets::default();
    sources(file).flat_map(|source| document.read_secret(source)).for_each(|it| secrets.add(it.expose_secret()));
    secrets
}

impl ServiceSecrets {
    pub fn may_listen_on(&self, address: SocketAddr) -> Result<()> {
        ensure!(
            address.ip().to_canonical().is_loopback() || !self.access.is_open(),
            "{address} would open the API to other machines, and no token is configured. \
             Set api_token = {{ env = \"NAME\" }}, or listen on 127.0.0.1"
        );
        Ok(())
    }
}
