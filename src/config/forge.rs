//! A `[[forge]]` table.

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlFile;
use super::values::{SecretReference, web_url};
use crate::server::forge::{Forge, ForgeKind};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[forge]] table")]
pub struct ForgeTable {
    #[serde(rename = "type")]
    kind: ForgeKind,
    url: Option<Spanned<String>>,
    api_url: Option<Spanned<String>>,
    pub token: Spanned<SecretReference>,
}

impl ForgeTable {
    pub fn read(&self, file: &TomlFile) -> Result<Forge> {
        let api = self.kind.api();
        let url = file.optional(&self.url, |text| base_url(text))?.unwrap_or_else(|| api.default_url().into());
        let api_url = file.optional(&self.api_url, |text| base_url(text))?.unwrap_or_else(|| api.default_api_url(&url));
        Ok(Forge { kind: self.kind, url, api_url, token: file.secret(&self.token)? })
    }
}

/// A `file:` URL is allowed, since git can also push to a folder.
fn base_url(text: &str) -> Result<String> {
    if text.starts_with("file:///") { Ok(text.trim_end_matches('/').to_owned()) } else { web_url(text) }
}
