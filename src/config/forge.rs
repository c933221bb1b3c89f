//! A `[[forge]]` table.

use anyhow::{Result, ensure};
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::document::Document;
use super::file::Reference;
use crate::model::{Forge, ForgeKind};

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

/// Without its closing slash.
pub fn base_url(text: &str) -> Result<String> {
    let is_plain = |url: Url| {
        ["http", "https", "file"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
    };
    ensure!(
        Url::parse(text).is_ok_and(is_plain),
        "expected a URL that begins with https:// or http://, and holds no login"
    );
    Ok(text.trim_end_matches('/').to_owned())
}
