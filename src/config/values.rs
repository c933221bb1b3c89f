//! The kinds of value that several tables take, and their checks.

use std::net::SocketAddr;

use anchorwatch_core::model::workspace::SecretSource;
use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::toml_file::TomlFile;

const MAX_NAME_BYTES: usize = 200;

/// It is an untagged enum so that the error for a secret that is written in place does not quote it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a secret is given by reference: { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum SecretReference {
    To(SecretSource),
}

/// A URL can hold a secret, so it may be given by reference too.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a URL in quotes, { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum UrlOrReference {
    Url(String),
    Reference(SecretSource),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text, or a list of them")]
pub enum TextOrList {
    Text(String),
    List(Vec<String>),
}

impl SecretReference {
    pub fn source(&self) -> &SecretSource {
        let Self::To(source) = self;
        source
    }
}

impl TextOrList {
    pub fn to_vec(&self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text.clone()],
            Self::List(texts) => texts.clone(),
        }
    }
}

/// Where a table's secrets are kept: each reference that is given, and its URL if that is given by reference.
pub fn secret_sources<'a>(
    references: &[Option<&'a Spanned<SecretReference>>],
    url: Option<&'a Spanned<UrlOrReference>>,
) -> Vec<&'a SecretSource> {
    let mut sources: Vec<_> = references.iter().flatten().map(|reference| reference.get_ref().source()).collect();
    if let Some(UrlOrReference::Reference(source)) = url.map(Spanned::get_ref) {
        sources.push(source);
    }
    sources
}

pub fn parse_address(text: &str) -> Result<SocketAddr> {
    let address = text.replace("localhost:", "127.0.0.1:").parse().ok();
    address.with_context(|| format!("{text:?} is not an address and a port. Write it as in \"127.0.0.1:8080\""))
}

/// Returns the URL without its closing slash.
pub fn web_url(text: &str) -> Result<String> {
    let is_plain = |url: Url| url.scheme().starts_with("http") && url.username().is_empty() && url.password().is_none();
    ensure!(
        text.parse().is_ok_and(is_plain),
        "expected a URL that begins with https:// or http://, and holds no login"
    );
    Ok(text.trim_end_matches('/').to_owned())
}

pub fn check_name(name: &str) -> Result<String> {
    let is_plain = !name.trim().is_empty() && name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control);
    ensure!(is_plain, "a name has 1 to {MAX_NAME_BYTES} bytes and no control characters");
    Ok(name.to_owned())
}

/// A pool's name becomes a part of NATS subjects and stream names, which allow few characters.
pub fn check_pool(name: &str) -> Result<String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(is_plain && (1..=64).contains(&name.len()), "a pool's name has 1 to 64 letters, digits, - and _");
    Ok(name.to_owned())
}

pub fn read_time_zone(file: &TomlFile, name: &Option<Spanned<String>>, default: &TimeZone) -> Result<TimeZone> {
    let Some(name) = name else { return Ok(default.clone()) };
    file.check(name, |name| {
        TimeZone::get(name).map_err(|_| format!("there is no time zone {name:?}. Use a name such as \"Europe/Berlin\""))
    })
}
