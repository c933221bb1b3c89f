//! The service's own secrets. They are read when the service starts, and not by commands that do without them.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use secrecy::ExposeSecret;
use toml::Spanned;

use super::document::Document;
use super::file::{self, Reference, Url};
use super::workspace::check_name;
use crate::host;
use crate::model::{Channel, ChannelKind, Forge, Secret, SecretSource};
use crate::plan::Secrets;

const MIN_TOKEN_BYTES: usize = 16;

#[derive(Default)]
pub struct ServiceSecrets {
    pub api_token: Option<Secret>,
    pub channels: Vec<Channel>,
    pub forges: Vec<Forge>,
}

pub struct Written {
    pub api_token: Option<Spanned<Reference>>,
    pub channels: Vec<file::Channel>,
    pub forges: Vec<super::forge::Written>,
}

impl Written {
    pub fn sources(&self) -> impl Iterator<Item = &SecretSource> {
        let references = self.api_token.iter().chain(self.channels.iter().flat_map(|channel| &channel.secret));
        let urls = self.channels.iter().filter_map(|channel| match channel.url.get_ref() {
            Url::Kept(source) => Some(source),
            Url::Written(_) => None,
        });
        references
            .chain(self.forges.iter().map(|forge| &forge.token))
            .map(Spanned::get_ref)
            .map(|Reference::To(source)| source)
            .chain(urls)
    }

    pub fn read(&self, document: &Document) -> Result<ServiceSecrets> {
        let read = |source: &SecretSource| host::read_secret(&source.clone().starting_at(&document.folder));
        let token = |Reference::To(source): &Reference| {
            let token = read(source)?;
            ensure!(
                token.expose_secret().len() >= MIN_TOKEN_BYTES,
                "the token is too short. Use {MIN_TOKEN_BYTES} characters or more"
            );
            Ok(token)
        };
        let api_token = self.api_token.as_ref().map(|reference| document.check(reference, token)).transpose()?;
        let mut channels: Vec<Channel> = Vec::new();
        for channel in &self.channels {
            let name = document.check(&channel.name, |name| {
                ensure!(
                    channels.iter().all(|other| other.name != *name),
                    "two channels are named {name:?}. Rename one"
                );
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
        let forges = self.forges.iter().map(|forge| forge.read(document)).collect::<Result<_>>()?;
        Ok(ServiceSecrets { api_token, channels, forges })
    }
}

impl ServiceSecrets {
    pub fn may_listen_on(&self, address: SocketAddr) -> Result<()> {
        ensure!(
            address.ip().to_canonical().is_loopback() || self.api_token.is_some(),
            "{address} would open the API to other machines, and no token is configured. \
             Set api_token = {{ env = \"NAME\" }}, or listen on 127.0.0.1"
        );
        Ok(())
    }

    pub fn to_mask(&self) -> Secrets {
        let mut secrets = Secrets::default();
        let of_channels = self.channels.iter().flat_map(|channel| channel.secret.iter().chain([&channel.url]));
        self.api_token
            .iter()
            .chain(of_channels)
            .chain(self.forges.iter().map(|forge| &forge.token))
            .for_each(|secret| secrets.add(secret.expose_secret()));
        secrets
    }
}
