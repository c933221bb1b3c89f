//! The `[queue]` table, which says how to reach NATS.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::{Secret, SecretSource, parse_duration};
use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::toml_file::TomlFile;
use super::values::{SecretReference, UrlOrReference, secret_sources};
use crate::pool::{ClientCertificate, NatsLogin, NatsSettings, check_credentials};

const MIN_KEY_BYTES: usize = 32;
const DEFAULT_LEASE: Duration = Duration::from_secs(30);
const DEFAULT_JOBS_PER_POOL: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [queue] table")]
pub struct QueueTable {
    nats_url: Spanned<UrlOrReference>,
    user: Option<String>,
    password: Option<Spanned<SecretReference>>,
    credentials: Option<Spanned<SecretReference>>,
    ca_file: Option<Spanned<PathBuf>>,
    cert_file: Option<Spanned<PathBuf>>,
    key_file: Option<Spanned<PathBuf>>,
    lease: Option<Spanned<String>>,
    jobs_per_pool: Option<NonZeroUsize>,
    replicas: Option<NonZeroUsize>,
    masking_key: Option<Spanned<SecretReference>>,
}

impl QueueTable {
    pub fn secret_sources(&self) -> Vec<&SecretSource> {
        let references = [self.password.as_ref(), self.credentials.as_ref(), self.masking_key.as_ref()];
        secret_sources(&references, Some(&self.nats_url))
    }

    pub fn read(&self, file: &TomlFile) -> Result<NatsSettings> {
        let nats_url = file.url(&self.nats_url)?;
        let password = file.optional_secret(&self.password)?;
        let credentials = file.optional_secret(&self.credentials)?;
        let cert_file = existing_file(file, &self.cert_file)?;
        let key_file = existing_file(file, &self.key_file)?;
        let ca_file = existing_file(file, &self.ca_file)?;
        let lease = file.optional(&self.lease, |text| parse_duration(text))?;

        // What is wrong between keys is blamed on the line of `nats_url`, the one key that is always there.
        file.check(&self.nats_url, |_| {
            let mut login = login_from_keys(self.user.clone(), password, credentials)?;
            let mut urls = Vec::new();
            for text in nats_url.expose_secret().split(',') {
                let url = parse_nats_url(text.trim())?;
                login = login_in(&url).unwrap_or(login);
                urls.push(without_login(url));
            }
            let client_certificate = match (cert_file, key_file) {
                (Some(cert_file), Some(key_file)) => Some(ClientCertificate { cert_file, key_file }),
                (None, None) => None,
                _ => bail!("give both `cert_file` and `key_file`, or neither"),
            };
            Ok(NatsSettings {
                urls,
                login,
                ca_file,
                client_certificate,
                lease: lease.unwrap_or(DEFAULT_LEASE),
                jobs_per_pool: self.jobs_per_pool.map_or(DEFAULT_JOBS_PER_POOL, NonZeroUsize::get),
                replicas: self.replicas.map_or(1, NonZeroUsize::get),
            })
        })
    }

    pub fn masking_key(&self, file: &TomlFile) -> Result<Option<MaskKey>> {
        file.optional(&self.masking_key, |reference| {
            let text = file.read_secret(reference.source())?;
            ensure!(
                text.expose_secret().len() >= MIN_KEY_BYTES,
                "the key is shorter than {MIN_KEY_BYTES} characters. Make one with `openssl rand -hex 32`"
            );
            Ok(MaskKey::new(blake3::derive_key("anchorwatch masking key 1", text.expose_secret().as_bytes())))
        })
    }
}

fn existing_file(file: &TomlFile, path: &Option<Spanned<PathBuf>>) -> Result<Option<PathBuf>> {
    file.optional(path, |path| {
        let path = file.folder.join(path);
        ensure!(path.is_file(), "there is no file {}", path.display());
        Ok(path)
    })
}

fn login_from_keys(user: Option<String>, password: Option<Secret>, credentials: Option<Secret>) -> Result<NatsLogin> {
    match (user, password, credentials) {
        (None, None, None) => Ok(NatsLogin::None),
        (Some(user), Some(password), None) => Ok(NatsLogin::Password { user, password }),
        (None, None, Some(credentials)) => {
            check_credentials(&credentials)?;
            Ok(NatsLogin::Credentials(credentials))
        }
        _ => bail!("give `user` with `password`, or else `credentials`"),
    }
}

fn parse_nats_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| ["nats", "tls"].contains(&url.scheme()) && url.has_host());
    url.context("nats_url is not a URL. Begin it with tls:// or nats://")
}

fn login_in(url: &Url) -> Option<NatsLogin> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let password = url.password()?;
    Some(NatsLogin::Password { user: decode(url.username()), password: decode(password).into() })
}

fn without_login(mut url: Url) -> String {
    // These fail only for a URL without a host.
    let _ = url.set_password(None);
    let _ = url.set_username("");
    url.into()
}
