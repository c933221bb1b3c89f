//! A TOML file, and errors that name a place in it. They never quote its lines, which may hold a secret.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::{Secret, SecretSource};
use anchorwatch_core::plan::Secrets;
use anchorwatch_runner::host;
use anyhow::{Context, Result, anyhow};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use toml::Spanned;
use url::Url;

use super::values::{SecretReference, UrlOrReference};
use crate::server::signing;

pub struct TomlFile {
    path: PathBuf,
    text: String,
    /// Where its relative paths start.
    pub folder: PathBuf,
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = host::read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        Ok(Self { path: path.to_owned(), text, folder })
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            // serde quotes a value of the wrong type, so whatever looks like a secret is masked.
            let message = Secrets::default().scrubber().scrub(error.message());
            self.error(error.span().unwrap_or_default(), message)
        })
    }

    /// Converts a value, and blames its line if that fails.
    pub fn check<T, U, E: Display>(&self, value: &Spanned<T>, convert: impl FnOnce(&T) -> Result<U, E>) -> Result<U> {
        convert(value.get_ref()).map_err(|message| self.error(value.span(), message))
    }

    /// Does what [`Self::check`] does, for a key that may be left out.
    pub fn optional<T, U, E: Display>(
        &self,
        value: &Option<Spanned<T>>,
        convert: impl FnOnce(&T) -> Result<U, E>,
    ) -> Result<Option<U>> {
        value.as_ref().map(|value| self.check(value, convert)).transpose()
    }

    /// Reads a secret. Its error names no line.
    pub fn read_secret(&self, source: &SecretSource) -> Result<Secret> {
        host::read_secret(&source.clone().starting_at(&self.folder))
    }

    pub fn secret(&self, reference: &Spanned<SecretReference>) -> Result<Secret> {
        self.check(reference, |reference| self.read_secret(reference.source()))
    }

    /// A secret of Standard Webhooks.
    pub fn signing_secret(&self, reference: &Spanned<SecretReference>) -> Result<Secret> {
        let secret = self.secret(reference)?;
        self.check(reference, |_| signing::check_secret(&secret))?;
        Ok(secret)
    }

    pub fn optional_secret(&self, reference: &Option<Spanned<SecretReference>>) -> Result<Option<Secret>> {
        reference.as_ref().map(|reference| self.secret(reference)).transpose()
    }

    pub fn url(&self, value: &Spanned<UrlOrReference>) -> Result<Secret> {
        self.check(value, |value| match value {
            UrlOrReference::Url(text) => Ok(text.as_str().into()),
            UrlOrReference::Reference(source) => self.read_secret(source),
        })
    }

    pub fn http_url(&self, value: &Spanned<UrlOrReference>) -> Result<Secret> {
        let url = self.url(value)?;
        let is_http = Url::parse(url.expose_secret()).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        if !is_http {
            return Err(self.error(value.span(), "the url is not a URL. Begin it with https:// or http://"));
        }
        Ok(url)
    }

    fn error(&self, span: Range<usize>, message: impl Display) -> anyhow::Error {
        let line = self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {message:#}", self.path.display())
    }
}
