//! AWS credentials, as AWS's tools print them and as the environment holds them.

use std::collections::BTreeMap;

use serde_json::Value as Json;

/// One of the values that make up a set of credentials.
pub struct CredentialPart {
    /// Its name in an answer from AWS.
    pub field: &'static str,
    /// Its name in the environment.
    pub variable: &'static str,
}

const ACCESS_KEY_ID: CredentialPart = CredentialPart { field: "AccessKeyId", variable: "AWS_ACCESS_KEY_ID" };
const SECRET_KEY: CredentialPart = CredentialPart { field: "SecretAccessKey", variable: "AWS_SECRET_ACCESS_KEY" };
const SESSION_TOKEN: CredentialPart = CredentialPart { field: "SessionToken", variable: "AWS_SESSION_TOKEN" };
pub const PARTS: [CredentialPart; 3] = [ACCESS_KEY_ID, SECRET_KEY, SESSION_TOKEN];

/// The environment variables for what a `credential_process` or `aws sts assume-role` prints. Returns `None` for any
/// other JSON.
pub fn variables_in(json: &Json) -> Option<BTreeMap<String, String>> {
    let credentials = json.get("Credentials").unwrap_or(json);
    let mut variables = BTreeMap::new();
    for part in PARTS {
        if let Some(value) = credentials[part.field].as_str() {
            variables.insert(part.variable.to_owned(), value.to_owned());
        }
    }
    if variables.is_empty() { None } else { Some(variables) }
}

/// The variable that has to leave the environment before these are set. A session token that is left from other keys
/// would spoil the new ones.
pub fn variable_outdated_by(new_variables: &BTreeMap<String, String>) -> Option<&'static str> {
    if new_variables.contains_key(ACCESS_KEY_ID.variable) { Some(SESSION_TOKEN.variable) } else { None }
}
