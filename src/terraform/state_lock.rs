//! Whether somebody is applying. A plan made meanwhile shows their work as drift. The lock is only ever read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::environment::Environment;
use crate::aws::Caller;

/// An older lock was left by a run that died.
const LONGEST_APPLY: SignedDuration = SignedDuration::from_hours(2);
const IN_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Debug, thiserror::Error)]
pub enum Overlap {
    #[error("an apply by {0} is running, and would read as drift. Check again when it has ended")]
    Running(String),
    #[error("an apply wrote the state during the check, and would read as drift. Check again")]
    Ended,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Lock {
    operation: String,
    #[serde(default)]
    who: String,
    created: Option<Timestamp>,
}

/// The backend as `init` has recorded it.
#[derive(Default, Deserialize)]
pub struct Backend {
    #[serde(rename = "type")]
    kind: String,
    config: Json,
}

fn running_apply(lock: &[u8]) -> Option<Overlap> {
    let lock: Lock = serde_json::from_slice(lock).ok()?;
    let is_live = lock.created.is_none_or(|created| Timestamp::now().duration_since(created) < LONGEST_APPLY);
    (lock.operation == "OperationTypeApply" && is_live).then_some(Overlap::Running(lock.who))
}

pub fn of_local_state(state: &Path) -> Option<Overlap> {
    running_apply(&std::fs::read(state.with_file_name(format!(".{}.lock.info", state.file_name()?.display()))).ok()?)
}

impl Backend {
    pub fn of(root_module: &Path) -> Self {
        let record = std::fs::read(root_module.join(".terraform/terraform.tfstate")).unwrap_or_default();
        let record: Json = serde_json::from_slice(&record).unwrap_or_default();
        Self::deserialize(&record["backend"]).unwrap_or_default()
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.config.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    /// From the root module, if the state is a file.
    pub fn local_state(&self, workspace: &str) -> Option<PathBuf> {
        ["", "local"].contains(&self.kind.as_str()).then(|| match workspace {
            "default" => self.text("/path").unwrap_or("terraform.tfstate").into(),
            name => [self.text("/workspace_dir").unwrap_or("terraform.tfstate.d"), name, "terraform.tfstate"]
                .iter()
                .collect(),
        })
    }

    /// Only S3's locks can be seen without taking them.
    pub async fn remote_lock(&self, workspace: &str, environment: &Environment) -> Result<Option<Overlap>> {
        let (has_file, table) = (self.config["use_lockfile"] == true, self.text("/dynamodb_table"));
        let (Some(bucket), Some(key), true) =
            (self.text("/bucket"), self.text("/key"), self.kind == "s3" && (has_file || table.is_some()))
        else {
            return Ok(None);
        };
        let prefix = self.config["workspace_key_prefix"].as_str().unwrap_or("env:");
        let key = if workspace == "default" { key.into() } else { format!("{prefix}/{workspace}/{key}") };
        let (key, caller) = (key.trim_start_matches('/'), self.caller(environment).await?);
        if let Some(table) = table.filter(|_| !has_file) {
            let request = json!({"TableName": table, "ConsistentRead": true, "Key": {"LockID": {"S": format!("{bucket}/{key}")}}});
            let (is_ok, answer) = caller.call("dynamodb", ("1.0", "DynamoDB_20120810.GetItem"), &request).await?;
            ensure!(is_ok, "DynamoDB answered {}", answer["__type"]);
            return Ok(answer["Item"]["Info"]["S"].as_str().and_then(|lock| running_apply(lock.as_bytes())));
        }
        let url = format!("{}/{bucket}/{}.tflock", caller.endpoint("s3"), utf8_percent_encode(key, IN_KEY));
        let response = caller.send("s3", http::Request::get(url), String::new()).await?;
        ensure!(response.status().is_success() || response.status() == 404, "S3 answered {}", response.status());
        Ok(running_apply(response.body()))
    }

    async fn caller(&self, environment: &Environment) -> Result<Caller> {
        let mut env: HashMap<String, String> =
            environment.texts().map(|(name, value)| (name.into(), value.into())).collect();
        if self.text("/profile").or(self.text("/access_key")).is_some() {
            crate::aws::CREDENTIAL_FIELDS.iter().for_each(|(_, name)| drop(env.remove(*name)));
        }
        for (setting, name) in [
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
        ] {
            env.extend(self.text(setting).map(|value| (name.into(), value.into())));
        }
        let mut caller = Caller::new(self.text("/region"), env)?;
        if let Some(role) = self.text("/assume_role/role_arn").or(self.text("/role_arn")) {
            caller.assume_role(role, self.text("/assume_role/external_id").or(self.text("/external_id"))).await?;
        }
        Ok(caller)
    }
}
