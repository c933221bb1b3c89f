//! Reaches a Kubernetes API server as the `kubernetes` backend does: from inside a pod or by a kubeconfig, with the
//! backend's own settings laid over either.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::header::ACCEPT;
use reqwest::{Certificate, Client, Identity, Proxy, Response};
use serde_json::{Value as Json, json};
use tokio::process::Command;
use url::Url;

use super::Backend;
use crate::host;
use crate::terraform::engine::Engine;
use crate::terraform::environment::Environment;

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Certificates and keys are in PEM.
#[derive(Default)]
pub struct Cluster {
    server: Option<String>,
    /// The name in the server's certificate, where that is not its address.
    server_name: Option<String>,
    authority: Option<String>,
    is_insecure: bool,
    proxy: Option<String>,
    token: Option<String>,
    username: Option<String>,
    password: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
    /// A program that prints credentials, as a kubeconfig describes it.
    exec: Json,
    client: Option<Client>,
}

/// A cluster, a user or a context, with the folder at which its paths start.
#[derive(Default)]
struct Entry {
    fields: Json,
    folder: PathBuf,
}

impl Cluster {
    pub async fn of(backend: &Backend, engine: &Engine) -> Result<Self> {
        let environment = &engine.environment;
        let setting = |pointer, variable| backend.text_or_variable(pointer, variable, environment).map(str::to_owned);
        let is_on = |pointer, variable| {
            backend.settings.pointer(pointer) == Some(&json!(true))
                || matches!(setting(pointer, variable).as_deref(), Some("true" | "1"))
        };
        let base = match is_on("/in_cluster_config", "KUBE_IN_CLUSTER_CONFIG") {
            true => Self::in_pod(environment)?,
            false => Self::of_kubeconfig(backend, engine)?,
        };
        let mut cluster = Self {
            server: setting("/host", "KUBE_HOST").or(base.server),
            authority: setting("/cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA").or(base.authority),
            is_insecure: is_on("/insecure", "KUBE_INSECURE") || base.is_insecure,
            token: setting("/token", "KUBE_TOKEN").or(base.token),
            username: setting("/username", "KUBE_USER").or(base.username),
            password: setting("/password", "KUBE_PASSWORD").or(base.password),
            certificate: setting("/client_certificate", "KUBE_CLIENT_CERT_DATA").or(base.certificate),
            key: setting("/client_key", "KUBE_CLIENT_KEY_DATA").or(base.key),
            exec: exec_block(backend).unwrap_or(base.exec),
            ..base
        };
        if cluster.exec.is_object() && cluster.token.is_none() {
            cluster.run_exec(engine).await?;
        }
        cluster.client = Some(cluster.connect(environment).await?);
        Ok(cluster)
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<Response> {
        let (server, client) = self
            .server
            .as_ref()
            .zip(self.client.as_ref())
            .context("it names no cluster. Set `config_path` or KUBE_CONFIG_PATH")?;
        let scheme = if server.contains("://") { "" } else { "https://" };
        let mut request = client.get(format!("{scheme}{}{path}", server.trim_end_matches('/'))).header(ACCEPT, accept);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.trim());
        } else if let Some(username) = &self.username {
            request = request.basic_auth(username, self.password.as_ref());
        }
        Ok(request.send().await.map_err(reqwest::Error::without_url)?)
    }

    fn in_pod(environment: &Environment) -> Result<Self> {
        let host =
            environment.get("KUBERNETES_SERVICE_HOST").context("this is not a pod, as `in_cluster_config` says")?;
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        let read = |name: &str| fs::read_to_string(Path::new(SERVICE_ACCOUNT).join(name)).ok();
        Ok(Self {
            server: Some(format!("https://{host}:{}", environment.get("KUBERNETES_SERVICE_PORT").unwrap_or("443"))),
            authority: read("ca.crt"),
            token: read("token"),
            ..Self::default()
        })
    }

    fn of_kubeconfig(backend: &Backend, engine: &Engine) -> Result<Self> {
        let files = read_kubeconfigs(backend, engine)?;
        let setting = |pointer, variable| backend.text_or_variable(pointer, variable, &engine.environment);
        let current = files.iter().find_map(|file| file.fields["current-context"].as_str().filter(|it| !it.is_empty()));
        let context = Entry::find(&files, "context", setting("/config_context", "KUBE_CTX").or(current));
        let cluster_name =
            setting("/config_context_cluster", "KUBE_CTX_CLUSTER").or(context.fields["cluster"].as_str());
        let user_name = setting("/config_context_auth_info", "KUBE_CTX_AUTH_INFO").or(context.fields["user"].as_str());
        let cluster = Entry::find(&files, "cluster", cluster_name);
        let user = Entry::find(&files, "user", user_name);

        let mut exec = user.fields["exec"].clone();
        if let Some(relative) = exec["command"].as_str().filter(|command| command.contains('/')) {
            exec["command"] = user.folder.join(relative).to_string_lossy().into();
        }
        let of_oidc = user.fields["auth-provider"]["config"]["id-token"].as_str().map(str::to_owned);
        Ok(Self {
            server: cluster.text("server"),
            server_name: cluster.text("tls-server-name"),
            authority: cluster.pem("certificate-authority")?,
            is_insecure: cluster.fields["insecure-skip-tls-verify"] == true,
            proxy: cluster.text("proxy-url"),
            token: user.file("tokenFile")?.or(user.text("token")).or(of_oidc),
            username: user.text("username"),
            password: user.text("password"),
            certificate: user.pem("client-certificate")?,
            key: user.pem("client-key")?,
            exec,
            client: None,
        })
    }

    async fn run_exec(&mut self, engine: &Engine) -> Result<()> {
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let items = |name: &str| self.exec[name].as_array().into_iter().flatten();
        let request =
            json!({"apiVersion": self.exec["apiVersion"], "kind": "ExecCredential", "spec": {"interactive": false}});
        let program = text(&self.exec["command"]);
        let mut command = Command::new(&program);
        command
            .args(items("args").map(text))
            .current_dir(&engine.folder)
            .env_clear()
            .envs(&engine.environment.variables);
        command.envs(items("env").map(|entry| (text(&entry["name"]), text(&entry["value"]))));
        command.env("KUBERNETES_EXEC_INFO", request.to_string());
        let mut output = Vec::new();
        let exit = engine.group.run(command, false, |chunk| output.extend_from_slice(chunk)).await?;
        ensure!(exit.status.success(), "{program} gave no credentials ({}): {}", exit.status, exit.stderr.trim());
        let answer: Json =
            serde_json::from_slice(&output).ok().with_context(|| format!("{program} printed no JSON"))?;
        let field = |name: &str| answer["status"][name].as_str().map(str::to_owned);
        self.token = field("token");
        self.certificate = field("clientCertificateData").or(self.certificate.take());
        self.key = field("clientKeyData").or(self.key.take());
        Ok(())
    }

    async fn connect(&mut self, environment: &Environment) -> Result<Client> {
        let mut client = environment.http_client()?.tls_danger_accept_invalid_certs(self.is_insecure);
        // The client checks the certificate against the URL's host, so the URL gets that name, bound to the address.
        if let (Some(name), Some(Ok(mut url))) = (&self.server_name, self.server.as_deref().map(Url::parse)) {
            let authority =
                format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(443));
            let addresses: Vec<_> = tokio::net::lookup_host(authority).await?.collect();
            url.set_host(Some(name)).context("the `tls-server-name` is not a host's name")?;
            self.server = Some(url.into());
            client = client.no_proxy().resolve_to_addrs(name, &addresses);
        }
        if let Some(pem) = self.authority.as_ref().filter(|_| !self.is_insecure) {
            client = client.tls_certs_only(Certificate::from_pem_bundle(pem.as_bytes())?);
        }
        if let Some((certificate, key)) = self.certificate.as_ref().zip(self.key.as_ref()) {
            client = client.identity(Identity::from_pem(format!("{certificate}\n{key}").as_bytes())?);
        }
        if let Some(url) = &self.proxy {
            client = client.no_proxy().proxy(Proxy::all(url).ok().context("the `proxy-url` is not a URL")?);
        }
        Ok(client.build()?)
    }
}

/// The backend's `exec` block, in the form that a kubeconfig has.
fn exec_block(backend: &Backend) -> Option<Json> {
    let block = backend.block("exec");
    let variables = block["env"].as_object().into_iter().flatten();
    let env: Json = variables.map(|(name, value)| json!({"name": name, "value": value})).collect();
    Some(
        json!({"apiVersion": block["api_version"], "command": block["command"].as_str()?, "args": block["args"], "env": env}),
    )
}

/// A file that does not exist is passed over, as the backend does.
fn read_kubeconfigs(backend: &Backend, engine: &Engine) -> Result<Vec<Entry>> {
    let environment = &engine.environment;
    let listed = backend.settings["config_paths"].as_array().filter(|paths| !paths.is_empty());
    let paths: Vec<&str> = match (backend.text_or_variable("/config_path", "KUBE_CONFIG_PATH", environment), listed) {
        (Some(path), _) => vec![path],
        (None, Some(paths)) => paths.iter().filter_map(Json::as_str).collect(),
        (None, None) => environment.get("KUBE_CONFIG_PATHS").unwrap_or_default().split(':').collect(),
    };
    let read = |file: PathBuf| {
        let unreadable = || format!("cannot read the kubeconfig {}", file.display());
        // The parser's error would quote the file.
        let fields =
            serde_saphyr::from_str(&host::read_code(&file).with_context(unreadable)?).ok().with_context(unreadable)?;
        Ok(Entry { fields, folder: file.with_file_name("") })
    };
    paths
        .into_iter()
        .map(|path| environment.locate(path, &engine.folder))
        .filter(|file| file.is_file())
        .map(read)
        .collect()
}

impl Entry {
    /// The first file that has the name decides.
    fn find(files: &[Self], kind: &str, name: Option<&str>) -> Self {
        let in_file = |file: &Self| {
            let found = file.fields[format!("{kind}s")].as_array()?.iter().find(|it| it["name"].as_str() == name)?;
            Some(Self { fields: found[kind].clone(), folder: file.folder.clone() })
        };
        files.iter().find_map(in_file).unwrap_or_default()
    }

    fn text(&self, name: &str) -> Option<String> {
        self.fields[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    fn file(&self, name: &str) -> Result<Option<String>> {
        let read =
            |path: String| fs::read_to_string(self.folder.join(&path)).with_context(|| format!("cannot read {path}"));
        self.text(name).map(read).transpose()
    }

    fn pem(&self, name: &str) -> Result<Option<String>> {
        let Some(encoded) = self.text(&format!("{name}-data")) else { return self.file(name) };
        let decoded = BASE64_STANDARD.decode(encoded.replace(char::is_whitespace, "")).ok();
        let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
        text.map(Some).with_context(|| format!("the kubeconfig's {name}-data is not in base64"))
    }
}
