//! The environment that Terraform and its providers run in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anchorwatch_core::model::workspace::{Setting, Workspace};
use anchorwatch_core::plan::{Secrets, is_credential_name};
use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use serde_json::Value as Json;

use crate::host;

/// These could skip the refresh, write logs that hold secrets, or lead out of the mirror.
const DROPPED_PREFIXES: [&str; 5] = ["TF_CLI_ARGS", "TF_LOG", "TF_DATA_DIR", "TF_WORKSPACE", "TF_PLUGIN_CACHE_"];
const UNATTENDED: [(&str, &str); 4] =
    [("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0"), ("CHECKPOINT_DISABLE", "1"), ("GIT_TERMINAL_PROMPT", "0")];
/// A shorter value under a credential's name is a stand-in such as "test", and masking it would hide real values.
const MIN_UNMARKED_SECRET_BYTES: usize = 8;
const HTTP_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// What `TF_WORKSPACE` said.
    pub selected_workspace: Option<String>,
    /// The user's own `.terraform`.
    pub data_folder: PathBuf,
}

impl Environment {
    pub fn of(workspace: &Workspace, secrets: &mut Secrets) -> Result<Self> {
        let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        let is_own = |name: &&String| workspace.secret_sources().any(|source| source.env_name() == Some(name));
        for name in workspace.secret_env.iter().filter(|name| !is_own(name)) {
            variables.remove(OsStr::new(name));
        }
        for (name, value) in resolve(&workspace.env, secrets)? {
            variables.insert(name.into(), value.as_str().map_or_else(|| value.to_string(), str::to_owned).into());
        }
        for (name, value) in variables.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TF_VAR_")) {
            // Terraform would replace the bytes that it cannot read, and then plan a change.
            ensure!(value.to_str().is_some(), "the environment variable {} is not in UTF-8", name.display());
        }
        let mut environment = Self { variables, selected_workspace: None, data_folder: PathBuf::new() };
        environment.data_folder = workspace.path.join(environment.get("TF_DATA_DIR").unwrap_or(".terraform"));
        environment.tidy(secrets);
        Ok(environment)
    }

    /// Notes the secrets among the variables, and drops those that a check must not have.
    pub fn tidy(&mut self, secrets: &mut Secrets) {
        self.selected_workspace = self.get("TF_WORKSPACE").map(str::to_owned).or(self.selected_workspace.take());
        for (name, value) in self.texts() {
            if is_credential_name(name) || name.starts_with("TF_TOKEN_") {
                add_unmarked_secret(value, secrets);
            }
        }
        let is_dropped = |name: &OsString| {
            DROPPED_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        };
        self.variables.retain(|name, _| !is_dropped(name));
        self.variables.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        super::backend::forbid_creation(self);
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    /// A path in a backend's settings, which may start at `~` or at the root module.
    pub fn locate(&self, path: &str, root_module: &Path) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => Path::new(self.get("HOME").unwrap_or_default()).join(rest),
            None => root_module.join(path),
        }
    }

    /// `HTTPS_PROXY` and its kin are read in both cases.
    pub fn proxy_setting(&self, name: &str) -> Option<&str> {
        self.get(name).or_else(|| self.get(&name.to_lowercase()))
    }

    /// The hosts that Terraform reaches without a proxy.
    pub fn unproxied_hosts(&self) -> String {
        format!("localhost,127.0.0.0/8,::1,{}", self.proxy_setting("NO_PROXY").unwrap_or_default())
    }

    /// A client that goes the way that Terraform would go in this environment.
    pub fn http_client(&self) -> Result<reqwest::ClientBuilder> {
        let mut client = host::http_client_builder(HTTP_TIMEOUT).no_proxy();
        if let Some(url) = self.proxy_setting("HTTPS_PROXY") {
            let proxy = reqwest::Proxy::https(url).ok().context("HTTPS_PROXY is not a URL")?;
            client = client.proxy(proxy.no_proxy(reqwest::NoProxy::from_string(&self.unproxied_hosts())));
        }
        if let Some(pem) = self.get("SSL_CERT_FILE").and_then(|file| std::fs::read(file).ok()) {
            client = client.tls_certs_merge(reqwest::Certificate::from_pem_bundle(&pem)?);
        }
        Ok(client)
    }

    /// Those given as `TF_VAR_name`, as a variable file would hold them.
    pub fn terraform_variables_as_json(&self) -> String {
        let variables = self.texts().filter_map(|(name, value)| Some((name.strip_prefix("TF_VAR_")?, value)));
        Json::from_iter(variables).to_string()
    }
}

pub fn add_unmarked_secret(value: &str, secrets: &mut Secrets) {
    if value.len() >= MIN_UNMARKED_SECRET_BYTES {
        secrets.add(value);
    }
}

/// Reads the secrets among the settings, anew for each check since they rotate.
pub fn resolve(settings: &BTreeMap<String, Setting>, secrets: &mut Secrets) -> Result<BTreeMap<String, Json>> {
    let mut value_of = |name: &str, setting: &Setting| match setting {
        Setting::Plain(value) => {
            value
                .as_str()
                .filter(|_| is_credential_name(name))
                .into_iter()
                .for_each(|text| add_unmarked_secret(text, secrets));
            anyhow::Ok(value.clone())
        }
        Setting::Secret(source) => {
            let secret = host::read_secret(source).with_context(|| format!("no value for {name}"))?;
            secrets.add(secret.expose_secret());
            Ok(secret.expose_secret().into())
        }
    };
    settings.iter().map(|(name, setting)| Ok((name.clone(), value_of(name, setting)?))).collect()
}
