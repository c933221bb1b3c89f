//! The configuration as it is written. `docs/configuration.md` describes each key.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anchorwatch_core::knowledge::Ignore;
use anchorwatch_core::model::workspace::SecretSource;
use serde::Deserialize;
use toml::Spanned;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub listen: Option<Spanned<String>>,
    pub data_dir: Option<PathBuf>,
    pub public_url: Option<Spanned<String>>,
    pub api_token: Option<Spanned<Reference>>,
    pub token: Vec<super::access::Token>,
    pub oidc: Option<super::access::Oidc>,
    pub concurrency: Option<Spanned<usize>>,
    pub time_zone: Option<Spanned<String>>,
    pub relay: Option<bool>,
    pub knowledge: Vec<Spanned<PathBuf>>,
    pub ignore: Vec<Spanned<Ignore>>,
    pub workspace: Vec<super::workspace::Written>,
    pub repository: Vec<super::repository::Written>,
    pub group: Vec<Group>,
    pub retention: Retention,
    pub queue: Option<super::queue::Written>,
    pub channel: Vec<super::channel::Written>,
    pub heartbeat_url: Option<Spanned<Url>>,
    pub forge: Vec<super::forge::Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: Spanned<String>,
    pub concurrency: Option<NonZeroUsize>,
    pub hours: Option<Spanned<String>>,
    pub time_zone: Option<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub checks: Option<Spanned<String>>,
    pub history: Option<Spanned<String>>,
}

/// Untagged, so that the error for a secret written in place does not quote it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a secret is given by reference: { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum Reference {
    To(SecretSource),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a URL in quotes, { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum Url {
    Written(String),
    Kept(SecretSource),
}

impl Reference {
    pub fn source(&self) -> &SecretSource {
        let Self::To(source) = self;
        source
    }
}

impl Url {
    pub fn source(&self) -> Option<&SecretSource> {
        match self {
            Self::Kept(source) => Some(source),
            Self::Written(_) => None,
        }
    }
}
