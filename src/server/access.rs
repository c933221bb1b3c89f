//! Who may use the service.

use std::collections::BTreeSet;

use anchorwatch_core::model::workspace::Secret;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// A later role may do all that an earlier one may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Viewer,
    Operator,
}

/// Who makes a request. The audit trail shows the name.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    pub role: Role,
}

/// The configured ways to sign in.
#[derive(Clone, Default)]
pub struct Access {
    pub tokens: Vec<Token>,
    pub oidc: Option<OidcSettings>,
}

#[derive(Clone)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub sha256: String,
}

#[derive(Clone)]
pub struct OidcSettings {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scopes: Vec<String>,
    pub groups_claim: String,
    /// The groups whose members are viewers. Here and in `operators`, `*` stands for everyone.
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
    /// Whether no way to sign in is configured, so that everyone who reaches the service is an operator.
    pub fn is_open(&self) -> bool {
        self.tokens.is_empty() && self.oidc.is_none()
    }

    /// Who the credential stands for, if the configuration gives it a role.
    pub fn actor(&self, credential: &Credential) -> Option<Actor> {
        match credential {
            Credential::Token { sha256 } => {
                let token = self.tokens.iter().find(|token| token.sha256 == *sha256)?;
                Some(Actor { name: token.name.clone(), role: token.role })
            }
            Credential::Oidc { issuer, name, groups } => {
                let oidc = self.oidc.as_ref().filter(|oidc| oidc.issuer == *issuer)?;
                Some(Actor { name: name.clone(), role: oidc.role_of(groups)? })
            }
        }
    }
}

impl OidcSettings {
    fn role_of(&self, groups: &BTreeSet<String>) -> Option<Role> {
        let is_among = |allowed: &[String]| allowed.iter().any(|group| group == "*" || groups.contains(group));
        if is_among(&self.operators) {
            Some(Role::Operator)
        } else if is_among(&self.viewers) {
            Some(Role::Viewer)
        } else {
            None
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
