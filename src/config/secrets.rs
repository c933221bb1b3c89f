//! The service's own secrets. They are read when the service starts, and not by commands that do without them.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use secrecy::ExposeSecret;

use super::document::Document;
use super::file::File;
use crate::model::{Access, Channel, Forge, Secret, SecretSource};
use crate::plan::Secrets;

#[derive(Default)]
pub struct ServiceSecrets {
    pub access: Access,
    pub channels: Vec<Channel>,
    pub heartbeat_url: Option<Secret>,
    pub forges: Vec<Forge>,
    /// Masked wherever they turn up.
    pub to_mask: Secrets,
}

pub fn sources(file: &File) -> impl Iterator<Item = &SecretSource> {
    let references = file
        .api_token
        .iter()
        .chain(file.forge.iter().map(|forge| &forge.token))
        .chain(file.oidc.iter().flat_map(|oidc| &oidc.client_secret));
    let urls = file.heartbeat_url.iter().filter_map(|url| url.get_ref().source());
    references
        .map(|it| it.get_ref().source())
        .chain(urls)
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
    let mut to_mask = Secrets::default();
    let urls = channels.iter().map(|channel| channel.url.clone()).chain(heartbeat_url.clone());
    sources(file)
        .flat_map(|source| document.read_secret(source))
        .chain(urls)
        .for_each(|secret| to_mask.add(secret.expose_secret()));
    Ok(ServiceSecrets { access: super::access::read(document, file)?, channels, heartbeat_url, forges, to_mask })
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
