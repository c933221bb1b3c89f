//! Reads the kubeconfig files that a `kubernetes` backend names, and picks the cluster and the user as it does.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value as Json;

use super::Backend;
use super::cluster::ClusterAccess;
use crate::host;
use crate::terraform::engine::Engine;
use crate::terraform::environment::Environment;

struct Kubeconfig {
    fields: Json,
    /// The file's folder, where the relative paths in it start.
    folder: PathBuf,
}

/// A cluster, a user or a context in a kubeconfig.
#[derive(Default)]
struct KubeconfigEntry {
    fields: Json,
    /// The folder of the file that it stands in.
    folder: PathBuf,
}

pub fn read(backend: &Backend, engine: &Engine) -> Result<ClusterAccess> {
    let environment = &engine.environment;
    let mut files = Vec::new();
    for path in configured_paths(backend, environment) {
        let file = environment.locate(path, &engine.folder);
        // The backend also passes over a file that does not exist.
        if file.is_file() {
            files.push(Kubeconfig::read(&file)?);
        }
    }

    let setting = |pointer, variable| backend.text_or_variable(pointer, variable, environment);
    let context_name = setting("/config_context", "KUBE_CTX").or(files.iter().find_map(Kubeconfig::current_context));
    let context = find_entry(&files, "context", context_name);
    let cluster_name = setting("/config_context_cluster", "KUBE_CTX_CLUSTER").or(context.fields["cluster"].as_str());
    let user_name = setting("/config_context_auth_info", "KUBE_CTX_AUTH_INFO").or(context.fields["user"].as_str());
    let cluster = find_entry(&files, "cluster", cluster_name);
    let user = find_entry(&files, "user", user_name);

    let oidc_token = user.fields["auth-provider"]["config"]["id-token"].as_str().map(str::to_owned);
    Ok(ClusterAccess {
        server: cluster.text("server"),
        server_name: cluster.text("tls-server-name"),
        authority: cluster.pem("certificate-authority")?,
        is_insecure: cluster.fields["insecure-skip-tls-verify"] == true,
        proxy: cluster.text("proxy-url"),
        token: user.text_of_file("tokenFile")?.or(user.text("token")).or(oidc_token),
        username: user.text("username"),
        password: user.text("password"),
        certificate: user.pem("client-certificate")?,
        key: user.pem("client-key")?,
        exec: user.exec(),
    })
}

fn configured_paths<'a>(backend: &'a Backend, environment: &'a Environment) -> Vec<&'a str> {
    if let Some(path) = backend.text_or_variable("/config_path", "KUBE_CONFIG_PATH", environment) {
        return vec![path];
    }
    match backend.settings["config_paths"].as_array() {
        Some(paths) if !paths.is_empty() => paths.iter().filter_map(Json::as_str).collect(),
        _ => environment.get("KUBE_CONFIG_PATHS").unwrap_or_default().split(':').collect(),
    }
}

/// The first file that has the name decides. If none has it, the entry is empty.
fn find_entry(files: &[Kubeconfig], kind: &str, name: Option<&str>) -> KubeconfigEntry {
    files.iter().find_map(|file| file.entry(kind, name)).unwrap_or_default()
}

impl Kubeconfig {
    fn read(file: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read the kubeconfig {}", file.display());
        let text = host::read_code(file).with_context(unreadable)?;
        // The parser's error is dropped, since it would quote the file.
        let fields = serde_saphyr::from_str(&text).ok().with_context(unreadable)?;
        Ok(Self { fields, folder: file.with_file_name("") })
    }

    fn current_context(&self) -> Option<&str> {
        self.fields["current-context"].as_str().filter(|name| !name.is_empty())
    }

    /// A file lists each kind of entry as in `users: [{name: …, user: {…}}]`.
    fn entry(&self, kind: &str, name: Option<&str>) -> Option<KubeconfigEntry> {
        let listed = self.fields[format!("{kind}s")].as_array()?;
        let item = listed.iter().find(|item| item["name"].as_str() == name)?;
        Some(KubeconfigEntry { fields: item[kind].clone(), folder: self.folder.clone() })
    }
}

impl KubeconfigEntry {
    fn text(&self, name: &str) -> Option<String> {
        self.fields[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// Reads the file that a field names.
    fn text_of_file(&self, name: &str) -> Result<Option<String>> {
        let Some(path) = self.text(name) else { return Ok(None) };
        let text = fs::read_to_string(self.folder.join(&path)).with_context(|| format!("cannot read {path}"))?;
        Ok(Some(text))
    }

    /// A certificate or a key. It stands in base64 under `<name>-data`, or in the file that `<name>` names.
    fn pem(&self, name: &str) -> Result<Option<String>> {
        let Some(encoded) = self.text(&format!("{name}-data")) else { return self.text_of_file(name) };
        let decoded = BASE64_STANDARD.decode(encoded.replace(char::is_whitespace, "")).ok();
        let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
        text.map(Some).with_context(|| format!("the kubeconfig's {name}-data is not in base64"))
    }

    /// A user's `exec`. A command with a slash in it is a path from the kubeconfig, and any other is found on PATH.
    fn exec(&self) -> Json {
        let mut exec = self.fields["exec"].clone();
        if let Some(path) = exec["command"].as_str().filter(|command| command.contains('/')) {
            exec["command"] = self.folder.join(path).to_string_lossy().into();
        }
        exec
    }
}
