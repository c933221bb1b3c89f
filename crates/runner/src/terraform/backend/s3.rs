//! The lock of the `s3` backend, in a file beside the state or in DynamoDB.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{Backend, Lock};
use crate::cloud::aws::{CREDENTIAL_FIELDS, Caller};
use crate::host;
use crate::terraform::environment::Environment;

const IN_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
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
const FILES_AS_VARIABLES: [(&str, &str); 4] = [
    ("/shared_credentials_file", "AWS_SHARED_CREDENTIALS_FILE"),
    ("/shared_credentials_files/0", "AWS_SHARED_CREDENTIALS_FILE"),
    ("/shared_config_files/0", "AWS_CONFIG_FILE"),
    ("/custom_ca_bundle", "AWS_CA_BUNDLE"),
];

pub async fn lock(backend: &Backend, workspace: &str, environment: &Environment, folder: &Path) -> Result<Lock> {
    let has_file = backend.settings["use_lockfile"] == true;
    let table = backend.text("/dynamodb_table");
    if !has_file && table.is_none() {
        return Ok(Lock::Unseen);
    }
    let (bucket, key) = backend.text("/bucket").zip(backend.text("/key")).context("it names no bucket and key")?;
    let prefix = backend.settings["workspace_key_prefix"].as_str().unwrap_or("env:");
    let key = if workspace == "default" { key.into() } else { format!("{prefix}/{workspace}/{key}") };
    let key = key.trim_start_matches('/');
    let caller = caller(backend, environment, folder).await?;
    if !has_file {
        let request =
            json!({"TableName": table, "ConsistentRead": true, "Key": {"LockID": {"S": format!("{bucket}/{key}")}}});
        let (is_ok, answer) = caller.call("dynamodb", ("1.0", "DynamoDB_20120810.GetItem"), &request).await?;
        ensure!(is_ok, "DynamoDB answered {}", answer["__type"]);
        return Ok(Lock::described_by(answer["Item"]["Info"]["S"].as_str().unwrap_or_default().as_bytes()));
    }
    let url = format!("{}/{bucket}/{}.tflock", caller.endpoint("s3"), utf8_percent_encode(key, IN_KEY));
    let mut request = http::Request::get(url);
    if let Some(customer_key) = backend.text_or_variable("/sse_customer_key", "AWS_SSE_CUSTOMER_KEY", environment) {
        let checksum = BASE64_STANDARD.encode(Md5::digest(BASE64_STANDARD.decode(customer_key)?));
        request = request
            .header("x-amz-server-side-encryption-customer-algorithm", "AES256")
            .header("x-amz-server-side-encryption-customer-key", customer_key)
            .header("x-amz-server-side-encryption-customer-key-md5", checksum);
    }
    let response = caller.send("s3", request, String::new()).await?;
    ensure!(response.status().is_success() || response.status() == 404, "S3 answered {}", response.status());
    Ok(Lock::described_by(response.body()))
}

async fn caller(backend: &Backend, environment: &Environment, folder: &Path) -> Result<Caller> {
    let mut env: HashMap<String, String> =
        environment.texts().map(|(name, value)| (name.into(), value.into())).collect();
    if backend.text("/profile").or(backend.text("/access_key")).is_some() {
        CREDENTIAL_FIELDS.iter().for_each(|(_, name)| drop(env.remove(*name)));
    }
    for (setting, name) in SETTINGS_AS_VARIABLES {
        env.extend(backend.text(setting).map(|value| (name.into(), value.into())));
    }
    for (setting, name) in FILES_AS_VARIABLES {
        let file = backend.text(setting).map(|path| environment.locate(path, folder));
        env.extend(file.map(|file| (name.into(), file.to_string_lossy().into_owned())));
    }
    let mut caller = Caller::new(backend.text("/region"), env)?;

    let web_identity = |name: &str| backend.block("assume_role_with_web_identity")[name].as_str();
    if let Some(role) = web_identity("role_arn") {
        let file = web_identity("web_identity_token_file").or(environment.get("AWS_WEB_IDENTITY_TOKEN_FILE"));
        let token = match web_identity("web_identity_token") {
            Some(token) => token.to_owned(),
            None => host::read_text(&environment.locate(file.context("it names no web identity token")?, folder))?,
        };
        caller.assume_role_with_web_identity(role, token.trim()).await?;
    }
    if let Some(role) = backend.text("/assume_role/role_arn").or(backend.text("/role_arn")) {
        caller.assume_role(role, backend.text("/assume_role/external_id").or(backend.text("/external_id"))).await?;
    }
    Ok(caller)
}
