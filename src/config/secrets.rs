//! The service's own secrets. They are read when the service starts, and not by commands that do without them.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use secrecy::ExposeSecret;
use toml::Spanned;

use super::document::Document;
use super::file::{File, Reference, Url};
use super::workspace::check_name;
use crate::host;
use crate::model::{Access, Channel, ChannelKind, Forge, SecretSource};
use crate::plan::Secrets;

#[derive(Default)]
pub struct ServiceSecrets {
    pub access: Access,
    pub channels: Vec<Channel>,
    pub forges: Vec<Forge>,
    /// Masked wherever they turn up.
    pub to_mask: Secrets,
}

pub fn sources(file: &File) -> impl Iterator<Item = &SecretSource> {
    let references = file.api_token.iter().chain(file.channel.iter().flat_map(|channel| &channel.secret));
    let references = references
        .chain(file.forge.iter().map(|forge| &forge.token))
        .chain(file.oidc.iter().flat_map(|oidc| &oidc.client_secret));
    let urls = file.channel.iter().filter_map(|channel| match channel.url.get_ref() {
        Url::Kept(source) => Some(source),
        Url::Written(_) => None,
    });
    references.map(Spanned::get_ref).map(|Reference::To(source)| source).chain(urls)
}

pub fn read(document: &Document, file: &File) -> Result<ServiceSecrets> {
    let read = |source: &SecretSource| host::read_secret(&source.clone().starting_at(&document.folder));
    let mut channels: Vec<Channel> = Vec::new();
    for channel in &file.channel {
        let name = document.check(&channel.name, |name| {
            ensure!(channels.iter().all(|other| other.name != *name), "two channels are named {name:?}. Rename one");
            check_name(name)
        })?;
        let url = document.check(&channel.url, |url| {
            let url = match url {
                Url::Written(text) => text.as_str().into(),
                Url::Kept(source) => read(source)?,
            };
            let is_http =
                reqwest::Url::parse(url.expose_secret()).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
            ensure!(is_http, "the channel's url is not a URL. Begin it with https:// or http://");
            Ok(url)
        })?;
        let signing_key = |Reference::To(source): &Reference| {
            ensure!(channel.kind == ChannelKind::Webhook, "only a webhook is signed. Remove `secret`");
            let secret = read(source)?;
            ensure!(
                standardwebhooks::Webhook::new(secret.expose_secret()).is_ok(),
                "the secret is not in base64. Make one with `echo whsec_$(openssl rand -base64 32)`"
            );
            Ok(secret)
        };
        let secret = channel.secret.as_ref().map(|reference| document.check(reference, signing_key)).transpose()?;
        channels.push(Channel { name, kind: channel.kind, url, secret });
    }

    let forges = file.forge.iter().map(|forge| forge.read(document)).collect::<Result<_>>()?;
    let mut to_mask = Secrets::default();
    let urls = channels.iter().map(|channel| channel.url.clone());
    sources(file).flat_map(read).chain(urls).for_each(|secret| to_mask.add(secret.expose_secret()));
    Ok(ServiceSecrets { access: super::access::read(document, file)?, channels, forges, to_mask })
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
