//! The ways to sign in: `api_token`, `[[token]]` and `[oidc]`.

use anchorwatch_core::model::text::sha256;
use anyhow::{Result, ensure};
use secrecy::ExposeSecret;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::root::RootTable;
use super::toml_file::TomlFile;
use super::values::{SecretReference, check_name};
use crate::server::access::{Access, OidcSettings, Role, Token, is_loopback_host};

const MIN_TOKEN_BYTES: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[token]] table")]
pub struct TokenTable {
    name: Spanned<String>,
    role: Role,
    sha256: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [oidc] table")]
pub struct OidcTable {
    issuer: Spanned<String>,
    client_id: String,
    pub client_secret: Option<Spanned<SecretReference>>,
    scopes: Option<Vec<String>>,
    groups_claim: Option<String>,
    #[serde(default)]
    viewers: Vec<String>,
    #[serde(default)]
    operators: Vec<String>,
}

pub fn read(file: &TomlFile, root: &RootTable) -> Result<Access> {
    let mut tokens = Vec::new();
    if let Some(reference) = &root.api_token {
        tokens.push(read_api_token(file, reference)?);
    }
    for table in &root.token {
        tokens.push(table.read(file)?);
    }
    let oidc = root.oidc.as_ref().map(|table| table.read(file, root)).transpose()?;
    Ok(Access { tokens, oidc })
}

fn read_api_token(file: &TomlFile, reference: &Spanned<SecretReference>) -> Result<Token> {
    let token = file.secret(reference)?;
    file.check(reference, |_| {
        ensure!(
            token.expose_secret().len() >= MIN_TOKEN_BYTES,
            "the token is too short. Use {MIN_TOKEN_BYTES} characters or more"
        );
        Ok(())
    })?;
    Ok(Token { name: "api_token".into(), role: Role::Operator, sha256: sha256(token.expose_secret()) })
}

impl TokenTable {
    fn read(&self, file: &TomlFile) -> Result<Token> {
        let sha256 = file.check(&self.sha256, |text| {
            let is_hash = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(is_hash, "this is not a token's hash. Make a token and its table with `anchorwatch token NAME`");
            Ok(text.to_lowercase())
        })?;
        let name = file.check(&self.name, |name| check_name(name))?;
        Ok(Token { name, role: self.role, sha256 })
    }
}

impl OidcTable {
    fn read(&self, file: &TomlFile, root: &RootTable) -> Result<OidcSettings> {
        file.check(&self.issuer, |issuer| {
            let is_safe = |url: Url| url.scheme() == "https" || url.host_str().is_some_and(is_loopback_host);
            ensure!(Url::parse(issuer).is_ok_and(is_safe), "the issuer is a URL that begins with https://");
            ensure!(root.public_url.is_some(), "the provider has to send people back here. Set public_url");
            ensure!(
                !self.viewers.is_empty() || !self.operators.is_empty(),
                "nobody could sign in. Name groups in `viewers` or `operators`, or \"*\" for everyone"
            );
            Ok(())
        })?;
        Ok(OidcSettings {
            issuer: self.issuer.get_ref().clone(),
            client_id: self.client_id.clone(),
            client_secret: file.optional_secret(&self.client_secret)?,
            scopes: self.scopes.clone().unwrap_or_else(|| vec!["profile".into(), "email".into()]),
            groups_claim: self.groups_claim.clone().unwrap_or_else(|| "groups".into()),
            viewers: self.viewers.clone(),
            operators: self.operators.clone(),
        })
    }
}
