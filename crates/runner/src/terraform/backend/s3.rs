//! Reads the lock of the `s3` backend, in a file beside the state or in DynamoDB.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::{Backend, StateLock};
use crate::cloud::aws::{Caller, JsonOperation, credentials};
use crate::host;
use crate::terraform::environment::Environment;

const GET_ITEM: JsonOperation =
    JsonOperation { service: "dynamodb", json_version: "1.0", target: "DynamoDB_20120810.GetItem" };
/// The characters of an object's key that are escaped in its URL.
const ESCAPED_IN_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// The backend's settings, each with the variable by which a [`Caller`] learns the same. Later rows override earlier
/// ones.
const SETTINGS_AS_VARIABLES: [(&str, &str); 10] = [
    ("/profile", "AWS_PROFILE"),
    ("/access_key", "AWS_ACCESS_KEY_ID"),
    ("/secret_key", "AWS_SECRET_ACCESS_KEY"),
    ("/token", "AWS_SESSION_TOKEN"),
    ("/endpoint", "AWS_ENDPOINT_URL_S3"),
    ("/endpoints/s3", "AWS_ENDPOINT_URL_S3"),
    ("/dynamodb_endpoint", "AWS_ENDPOINT_URL_DYNAMODB"),
    ("/endpoints/dynamodb", "AWS_ENDPOINT_URL_DYNAMODB"),
    ("/sts_endpoint", "AWS_ENDPOINT_URL_STS"),
    ("/endpoints/sts", "AWS_ENDPOINT_URL_STS"),
];
/// The same for the settings that hold paths.
const FILES_AS_VARIABLES: [(&str, &str); 4] = [
    ("/shared_credentials_file", "AWS_SHARED_CREDENTIALS_FILE"),
    ("/shared_credentials_files/0", "AWS_SHARED_CREDENTIALS_FILE"),
    ("/shared_config_files/0", "AWS_CONFIG_FILE"),
    ("/custom_ca_bundle", "AWS_CA_BUNDLE"),
];

pub async fn lock(backend: &Backend, workspace: &str, environment: &Environment, folder: &Path) -> Result<StateLock> {
    let has_lock_file = backend.settings["use_lockfile"] == true;
    let table = backend.text("/dynamodb_table");
    if !has_lock_file && table.is_none() {
        return Ok(StateLock::Unseen);
    }

    let state = StateObject::of(backend, workspace).context("it names no bucket and key")?;
    let mut caller = Caller::new(backend.text("/region"), aws_variables(backend, environment, folder))?;
    assume_roles(&mut caller, backend, environment, folder).await?;
    match table {
        Some(table) if !has_lock_file => lock_in_table(&caller, table, &state).await,
        _ => {
            let customer_key = backend.text_or_variable("/sse_customer_key", "AWS_SSE_CUSTOMER_KEY", environment);
            lock_in_file(&caller, &state, customer_key).await
        }
    }
}

/// Where the state of one Terraform workspace lies in S3.
struct StateObject<'a> {
    bucket: &'a str,
    key: String,
}

impl<'a> StateObject<'a> {
    fn of(backend: &'a Backend, workspace: &str) -> Option<Self> {
        let bucket = backend.text("/bucket")?;
        let key = backend.text("/key")?;
        let prefix = backend.settings["workspace_key_prefix"].as_str().unwrap_or("env:");
        let key = if workspace == "default" { key.to_owned() } else { format!("{prefix}/{workspace}/{key}") };
        Some(Self { bucket, key: key.trim_start_matches('/').to_owned() })
    }
}

async fn lock_in_table(caller: &Caller, table: &str, state: &StateObject<'_>) -> Result<StateLock> {
    let lock_id = format!("{}/{}", state.bucket, state.key);
    let request = json!({"TableName": table, "ConsistentRead": true, "Key": {"LockID": {"S": lock_id}}});
    let answer = caller.call(&GET_ITEM, &request).await?;
    ensure!(answer.is_success, "DynamoDB answered {}", answer.body["__type"]);
    let info = answer.body["Item"]["Info"]["S"].as_str().unwrap_or_default();
    Ok(StateLock::described_by(info.as_bytes()))
}

/// The backend encrypts its lock file with the same `customer_key` as the state.
async fn lock_in_file(caller: &Caller, state: &StateObject<'_>, customer_key: Option<&str>) -> Result<StateLock> {
    let key = utf8_percent_encode(&state.key, ESCAPED_IN_KEY);
    let mut request = http::Request::get(format!("{}/{}/{key}.tflock", caller.endpoint("s3"), state.bucket));
    if let Some(customer_key) = customer_key {
        let checksum = BASE64_STANDARD.encode(Md5::digest(BASE64_STANDARD.decode(customer_key)?));
        request = request
            .header("x-amz-server-side-encryption-customer-algorithm", "AES256")
            .header("x-amz-server-side-encryption-customer-key", customer_key)
            .header("x-amz-server-side-encryption-customer-key-md5", checksum);
    }
    let response = caller.send("s3", request, String::new()).await?;
    ensure!(response.status().is_success() || response.status() == 404, "S3 answered {}", response.status());
    Ok(StateLock::described_by(response.body()))
}

/// The workspace's environment, with the backend's own credentials and endpoints laid over it.
fn aws_variables(backend: &Backend, environment: &Environment, folder: &Path) -> HashMap<String, String> {
    let mut variables = environment.to_map();
    let has_own_credentials = backend.text("/profile").is_some() || backend.text("/access_key").is_some();
    if has_own_credentials {
        for part in credentials::PARTS {
            variables.remove(part.variable);
        }
    }
    for (setting, name) in SETTINGS_AS_VARIABLES {
        if let Some(value) = backend.text(setting) {
            variables.insert(name.into(), value.into());
        }
    }
    for (setting, name) in FILES_AS_VARIABLES {
        if let Some(path) = backend.text(setting) {
            variables.insert(name.into(), environment.locate(path, folder).to_string_lossy().into_owned());
        }
    }
    variables
}

/// Takes the roles that the backend's settings name: first the one for a web identity, and from there the plain one.
async fn assume_roles(caller: &mut Caller, backend: &Backend, environment: &Environment, folder: &Path) -> Result<()> {
    let web_identity = backend.block("assume_role_with_web_identity");
    if let Some(role) = web_identity["role_arn"].as_str() {
        let token = web_identity_token(web_identity, environment, folder)?;
        caller.assume_role_with_web_identity(role, token.trim()).await?;
    }
    if let Some(role) = backend.text("/assume_role/role_arn").or(backend.text("/role_arn")) {
        let external_id = backend.text("/assume_role/external_id").or(backend.text("/external_id"));
        caller.assume_role(role, external_id).await?;
    }
    Ok(())
}

fn web_identity_token(block: &Json, environment: &Environment, folder: &Path) -> Result<String> {
    if let Some(token) = block["web_identity_token"].as_str() {
        return Ok(token.to_owned());
    }
    let file = block["web_identity_token_file"].as_str().or(environment.get("AWS_WEB_IDENTITY_TOKEN_FILE"));
    let file = file.context("it names no web identity token")?;
    Ok(host::read_text(&environment.locate(file, folder))?)
}
