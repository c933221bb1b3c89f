//! Who may use the service.

use std::collections::BTreeSet;

use anchorwatch_core::model::workspace::Secret;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Viewer,
    Operator,
}

#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Default)]
pub struct Access {
    pub tokens: Vec<Token>,
    pub oidc: Option<Oidc>,
}

#[derive(Clone)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub sha256: String,
}

#[derive(Clone)]
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub viewers: Vec<String>,
    pub operators: Vec<String>,
}

/// What a browser signed in with. Its role is worked out anew for each request, so it follows the configuration.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    Token { sha256: String },
    Oidc { issuer: String, name: String, groups: BTreeSet<String> },
}

impl Access {
    pub fn is_open(&self) -> bool {
        self.tokens.is_empty() && self.oidc.is_none()
    }

    pub fn actor(&self, credential: &Credential) -> Option<Actor> {
        match credential {
            Credential::Token { sha256 } => {
                let token = self.tokens.iter().find(|token| token.sha256 == *sha256)?;
                Some(Actor { name: token.name.clone(), role: token.role })
            }
            Credential::Oidc { issuer, name, groups } => {
                let oidc = self.oidc.as_ref().filter(|oidc| oidc.issuer == *issuer)?;
                let is_in = |allowed: &[String]| allowed.iter().any(|group| group == "*" || groups.contains(group));
                let role =
                    is_in(&oidc.operators).then_some(Role::Operator).or(is_in(&oidc.viewers).then_some(Role::Viewer));
                Some(Actor { name: name.clone(), role: role? })
            }
        }
    }
}

pub fn is_loopback_host(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_sessions_keep_every_field() {
        let stored =
            r#"[{"token":{"sha256":"ab"}},{"oidc":{"issuer":"https://id.test","name":"ops","groups":["sre"]}}]"#;
        let credentials: Vec<Credential> = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&credentials).unwrap(), stored);
    }
}
