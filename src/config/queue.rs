//! The `[queue]` table.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::{SecretSource, parse_duration};
use anyhow::{Result, bail, ensure};
use secrecy::ExposeSecret;
use serde::Deserialize;
use toml::Spanned;

use super::document::Document;
use super::file::{Reference, Url};
use crate::pool::{Queue, QueueLogin, check_credentials};

const MIN_KEY_BYTES: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    nats_url: Spanned<Url>,
    user: Option<String>,
    password: Option<Spanned<Reference>>,
    credentials: Option<Spanned<Reference>>,
    ca_file: Option<Spanned<PathBuf>>,
    cert_file: Option<Spanned<PathBuf>>,
    key_file: Option<Spanned<PathBuf>>,
    lease: Option<Spanned<String>>,
    jobs_per_pool: Option<NonZeroUsize>,
    replicas: Option<NonZeroUsize>,
    masking_key: Option<Spanned<Reference>>,
}

impl Written {
    pub fn secret_sources(&self) -> impl Iterator<Item = &SecretSource> {
        let references = [&self.password, &self.credentials, &self.masking_key].into_iter().flatten();
        references.map(|it| it.get_ref().source()).chain(self.nats_url.get_ref().source())
    }

    pub fn read(&self, document: &Document) -> Result<Queue> {
        let file = |path: &PathBuf| {
            let path = document.folder.join(path);
            ensure!(path.is_file(), "there is no file {}", path.display());
            Ok(path)
        };
        let secret = |written: &Option<Spanned<Reference>>| written.as_ref().map(|it| document.secret(it)).transpose();
        let (text, password, credentials) =
            (document.url(&self.nats_url)?, secret(&self.password)?, secret(&self.credentials)?);
        let certificate = (document.optional(&self.cert_file, file)?, document.optional(&self.key_file, file)?);
        let (ca_file, lease) =
            (document.optional(&self.ca_file, file)?, document.optional(&self.lease, |it| parse_duration(it))?);
        document.check(&self.nats_url, |_| {
            let mut login = match (self.user.clone(), password, credentials) {
                (None, None, None) => QueueLogin::None,
                (Some(user), Some(password), None) => QueueLogin::Password { user, password },
                (None, None, Some(text)) => check_credentials(&text).map(|()| QueueLogin::Credentials(text))?,
                _ => bail!("give `user` with `password`, or else `credentials`"),
            };
            let urls = text
                .expose_secret()
                .split(',')
                .map(|url| without_login(url.trim(), &mut login))
                .collect::<Result<_>>()?;
            ensure!(
                certificate.0.is_some() == certificate.1.is_some(),
                "give both `cert_file` and `key_file`, or neither"
            );
            Ok(Queue {
                urls,
                login,
                ca_file,
                client_certificate: certificate.0.zip(certificate.1),
                lease: lease.unwrap_or(Duration::from_secs(30)),
                jobs_per_pool: self.jobs_per_pool.map_or(64, Into::into),
                replicas: self.replicas.map_or(1, Into::into),
            })
        })
    }

    pub fn masking_key(&self, document: &Document) -> Result<Option<MaskKey>> {
        document.optional(&self.masking_key, |reference| {
            let text = document.read_secret(reference.source())?;
            ensure!(
                text.expose_secret().len() >= MIN_KEY_BYTES,
                "the key is shorter than {MIN_KEY_BYTES} characters. Make one with `openssl rand -hex 32`"
            );
            Ok(MaskKey::new(blake3::derive_key("anchorwatch masking key 1", text.expose_secret().as_bytes())))
        })
    }
}

fn without_login(text: &str, login: &mut QueueLogin) -> Result<String> {
    let Some(mut url) =
        url::Url::parse(text).ok().filter(|url| ["nats", "tls"].contains(&url.scheme()) && url.has_host())
    else {
        bail!("nats_url is not a URL. Begin it with tls:// or nats://");
    };
    if let Some(password) = url.password() {
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        *login = QueueLogin::Password { user: decoded(url.username()), password: decoded(password).into() };
    }
    let _ = (url.set_password(None), url.set_username(""));
    Ok(url.into())
}
