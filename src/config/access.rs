//! `api_token`, `[[token]]` and `[oidc]`.

use anchorwatch_core::model::text::sha256;
use anyhow::{Result, ensure};
use secrecy::ExposeSecret;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::document::Document;
use super::file::{File, Reference};
use super::settings::check_name;
use crate::server::access::{Access, Role};

const MIN_TOKEN_BYTES: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    name: Spanned<String>,
    role: Role,
    sha256: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    issuer: Spanned<String>,
    client_id: String,
    pub client_secret: Option<Spanned<Reference>>,
    scopes: Option<Vec<String>>,
    groups_claim: Option<String>,
    #[serde(default)]
    viewers: Vec<String>,
    #[serde(default)]
    operators: Vec<String>,
}

pub fn read(document: &Document, file: &File) -> Result<Access> {
    let mut tokens = Vec::new();
    if let Some(reference) = &file.api_token {
        let token = document.secret(reference)?;
        document.check(reference, |_| {
            ensure!(
                token.expose_secret().len() >= MIN_TOKEN_BYTES,
                "the token is too short. Use {MIN_TOKEN_BYTES} characters or more"
            );
            Ok(())
        })?;
        tokens.push(crate::server::access::Token {
            name: "api_token".into(),
            role: Role::Operator,
            sha256: sha256(token.expose_secret()),
        });
    }
    for token in &file.token {
        let sha256 = document.check(&token.sha256, |text| {
            let is_hash = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(is_hash, "this is not a token's hash. Make a token and its table with `anchorwatch token NAME`");
            Ok(text.to_lowercase())
        })?;
        tokens.push(crate::server::access::Token {
            name: document.check(&token.name, |name| check_name(name))?,
            role: token.role,
            sha256,
        });
    }
    Ok(Access { tokens, oidc: file.oidc.as_ref().map(|oidc| oidc.read(document, file)).transpose()? })
}

impl Oidc {
    fn read(&self, document: &Document, file: &File) -> Result<crate::server::access::Oidc> {
        document.check(&self.issuer, |issuer| {
            let is_safe = |url: Url| {
                url.scheme() == "https" || url.host_str().is_some_and(crate::server::access::is_loopback_host)
            };
            ensure!(Url::parse(issuer).is_ok_and(is_safe), "the issuer is a URL that begins with https://");
            ensure!(file.public_url.is_some(), "the provider has to send people back here. Set public_url");
            ensure!(
                !(self.viewers.is_empty() && self.operators.is_empty()),
                "nobody could sign in. Name groups in `viewers` or `operators`, or \"*\" for everyone"
            );
            Ok(())
        })?;
        Ok(crate::server::access::Oidc {
            issuer: self.issuer.get_ref().clone(),
            client_id: self.client_id.clone(),
            client_secret: self.client_secret.as_ref().map(|secret| document.secret(secret)).transpose()?,
            scopes: self.scopes.clone().unwrap_or_else(|| ["profile", "email"].map(String::from).into()),
            groups_claim: self.groups_claim.clone().unwrap_or_else(|| "groups".into()),
            viewers: self.viewers.clone(),
            operators: self.operators.clone(),
        })
    }
}
