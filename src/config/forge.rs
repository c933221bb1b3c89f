//! A `[[forge]]` table.

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::document::Document;
use super::file::Reference;
use crate::server::forge::{Forge, ForgeKind};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    #[serde(rename = "type")]
    kind: ForgeKind,
    url: Option<Spanned<String>>,
    api_url: Option<Spanned<String>>,
    pub token: Spanned<Reference>,
}

impl Written {
    pub fn read(&self, document: &Document) -> Result<Forge> {
        let checked = |written: &Option<Spanned<String>>| {
            written.as_ref().map(|it| document.check(it, |it| base_url(it))).transpose()
        };
        let (hosted, api_path) = match self.kind {
            ForgeKind::Github => ("https://github.com", "api/v3"),
            ForgeKind::Gitlab => ("https://gitlab.com", "api/v4"),
        };
        let url = checked(&self.url)?.unwrap_or_else(|| hosted.into());
        let api_url = checked(&self.api_url)?.unwrap_or_else(|| match url.as_str() {
            "https://github.com" => "https://api.github.com".into(),
            _ => format!("{url}/{api_path}"),
        });
        Ok(Forge { kind: self.kind, url, api_url, token: document.secret(&self.token)? })
    }
}

/// git also pushes to a folder.
fn base_url(text: &str) -> Result<String> {
    if text.starts_with("file:///") { Ok(text.trim_end_matches('/').to_owned()) } else { super::web_url(text) }
}
