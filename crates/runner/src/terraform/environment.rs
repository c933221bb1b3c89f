//! The environment that Terraform and its providers run in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anchorwatch_core::model::workspace::{Setting, Workspace};
use anchorwatch_core::plan::{Secrets, is_credential_name};
use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use serde_json::Value as Json;

use crate::host;

/// Variables that start so could skip the refresh, write logs that hold secrets, or lead out of the mirror.
const DROPPED_PREFIXES: [&str; 5] = ["TF_CLI_ARGS", "TF_LOG", "TF_DATA_DIR", "TF_WORKSPACE", "TF_PLUGIN_CACHE_"];
/// These keep Terraform and git from asking questions, and Terraform from looking for a newer version.
const UNATTENDED: [(&str, &str); 4] =
    [("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0"), ("CHECKPOINT_DISABLE", "1"), ("GIT_TERMINAL_PROMPT", "0")];
/// A shorter value under a credential's name is a placeholder such as "test", and masking it would hide real values.
const MIN_UNMARKED_SECRET_BYTES: usize = 8;
const HTTP_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The variables that were given for this workspace, and not inherited.
    pub own_names: BTreeSet<String>,
    /// What `TF_WORKSPACE` said before it was dropped.
    pub selected_workspace: Option<String>,
    /// The user's own `.terraform`.
    pub data_folder: PathBuf,
}

impl Environment {
    /// Our own environment, with the workspace's `env` laid over it.
    pub(crate) fn of(workspace: &Workspace, secrets: &mut Secrets) -> Result<Self> {
        let mut environment = Self {
            variables: std::env::vars_os().collect(),
            own_names: workspace.env.keys().cloned().collect(),
            selected_workspace: None,
            data_folder: PathBuf::new(),
        };

        // The secrets of the service and of other workspaces are not for this one.
        for name in workspace.secret_env.iter() {
            let is_own = workspace.secret_sources().any(|source| source.env_name() == Some(name));
            if !is_own {
                environment.remove(name);
            }
        }
        for (name, value) in resolve_settings(&workspace.env, secrets)? {
            environment.set(&name, as_plain_text(&value));
        }
        for (name, value) in &environment.variables {
            if starts_with(name, "TF_VAR_") {
                // Terraform would replace the bytes that it cannot read, and then plan a change.
                ensure!(value.to_str().is_some(), "the environment variable {} is not in UTF-8", name.display());
            }
        }

        environment.data_folder = workspace.path.join(environment.get("TF_DATA_DIR").unwrap_or(".terraform"));
        environment.make_safe(secrets);
        Ok(environment)
    }

    /// Notes the secrets among the variables, drops those that a check must not have, and sets those that it must. This
    /// has to run again whenever another program has added variables.
    pub fn make_safe(&mut self, secrets: &mut Secrets) {
        if let Some(name) = self.get("TF_WORKSPACE") {
            self.selected_workspace = Some(name.to_owned());
        }
        for (name, value) in self.texts() {
            if is_credential_name(name) || name.starts_with("TF_TOKEN_") {
                add_unmarked_secret(value, secrets);
            }
        }

        self.variables.retain(|name, _| !DROPPED_PREFIXES.iter().any(|prefix| starts_with(name, prefix)));
        for (name, value) in UNATTENDED {
            self.set(name, value);
        }
        super::backend::forbid_creation(self);
    }

    /// A variable that is empty, or not in UTF-8, counts as not set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.variables.remove(OsStr::new(name));
    }

    /// The variables that are in UTF-8.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    pub fn to_map(&self) -> HashMap<String, String> {
        self.texts().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    pub fn home(&self) -> &Path {
        Path::new(self.get("HOME").unwrap_or_default())
    }

    /// The value of `PATH`.
    pub fn search_path(&self) -> &str {
        self.get("PATH").unwrap_or_default()
    }

    /// Resolves a path in a backend's settings, which may start at `~` or at the root module.
    pub fn locate(&self, path: &str, root_module: &Path) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => self.home().join(rest),
            None => root_module.join(path),
        }
    }

    /// Reads a variable such as `HTTPS_PROXY` in upper case or else in lower case, as Terraform does.
    pub fn proxy_setting(&self, name: &str) -> Option<&str> {
        self.get(name).or_else(|| self.get(&name.to_lowercase()))
    }

    /// The hosts that Terraform reaches without a proxy.
    pub fn unproxied_hosts(&self) -> String {
        format!("localhost,127.0.0.0/8,::1,{}", self.proxy_setting("NO_PROXY").unwrap_or_default())
    }

    /// A client with the proxy and the certificates that Terraform would use in this environment.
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

    /// The variables that are given as `TF_VAR_name`, as a variable file would hold them.
    pub fn terraform_variables_as_json(&self) -> String {
        let variables = self.texts().filter_map(|(name, value)| Some((name.strip_prefix("TF_VAR_")?, value)));
        Json::from_iter(variables).to_string()
    }
}

fn starts_with(name: &OsStr, prefix: &str) -> bool {
    name.as_encoded_bytes().starts_with(prefix.as_bytes())
}

/// Notes a value that nobody has marked as a secret, but whose name suggests that it is one.
pub fn add_unmarked_secret(value: &str, secrets: &mut Secrets) {
    if value.len() >= MIN_UNMARKED_SECRET_BYTES {
        secrets.add(value);
    }
}

/// The values of the settings. The secrets among them are read anew for each check, since they rotate, and are noted.
pub fn resolve_settings(settings: &BTreeMap<String, Setting>, secrets: &mut Secrets) -> Result<BTreeMap<String, Json>> {
    let mut values = BTreeMap::new();
    for (name, setting) in settings {
        let value = match setting {
            Setting::Plain(value) => {
                if is_credential_name(name)
                    && let Some(text) = value.as_str()
                {
                    add_unmarked_secret(text, secrets);
                }
                value.clone()
            }
            Setting::Secret(source) => {
                let secret = host::read_secret(source).with_context(|| format!("no value for {name}"))?;
                secrets.add(secret.expose_secret());
                secret.expose_secret().into()
            }
        };
        values.insert(name.clone(), value);
    }
    Ok(values)
}

/// A string without its quotes, and any other value as JSON.
pub fn as_plain_text(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}
