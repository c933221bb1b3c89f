//! A TOML file, and errors that name a place in it. They never quote its lines, which may hold a secret.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::file::Reference;
use crate::host;
use crate::model::Secret;
use crate::plan::Secrets;

pub struct Document {
    path: PathBuf,
    text: String,
    /// Where its relative paths start.
    pub folder: PathBuf,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let text = host::read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        Ok(Self { path: path.to_owned(), text, folder })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            self.error(error.span().unwrap_or_default(), Secrets::default().scrubber().scrub(error.message()))
        })
    }

    pub fn error(&self, span: Range<usize>, message: impl Display) -> anyhow::Error {
        let line = self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {message:#}", self.path.display())
    }

    pub fn secret(&self, reference: &Spanned<Reference>) -> Result<Secret> {
        self.check(reference, |Reference::To(source)| host::read_secret(&source.clone().starting_at(&self.folder)))
    }

    /// Converts a value, and blames its line if that fails.
    pub fn check<T, U, E: Display>(&self, value: &Spanned<T>, convert: impl FnOnce(&T) -> Result<U, E>) -> Result<U> {
        convert(value.get_ref()).map_err(|message| self.error(value.span(), message))
    }
}
