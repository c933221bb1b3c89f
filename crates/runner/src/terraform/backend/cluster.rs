//! Reaches a Kubernetes API server as the `kubernetes` backend does: from inside a pod or by a kubeconfig, with the
//! backend's own settings laid over either.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use reqwest::header::ACCEPT;
use reqwest::{Certificate, Client, Identity, Proxy, Response};
use serde_json::{Value as Json, json};
use tokio::process::Command;
use url::Url;

use super::{Backend, kubeconfig};
use crate::process::CommandOutput;
use crate::terraform::engine::Engine;
use crate::terraform::environment::Environment;

const SERVICE_ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub struct Cluster {
    access: ClusterAccess,
    client: Client,
}

/// Where an API server is, and how to sign in to it. Certificates and keys are in PEM.
#[derive(Default)]
pub struct ClusterAccess {
    pub server: Option<String>,
    /// The name in the server's certificate, where that is not its address.
    pub server_name: Option<String>,
    pub authority: Option<String>,
    pub is_insecure: bool,
    pub proxy: Option<String>,
    pub token: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    /// A program that prints credentials, as a kubeconfig describes it.
    pub exec: Json,
}

impl Cluster {
    pub async fn connect(backend: &Backend, engine: &Engine) -> Result<Self> {
        let mut access = ClusterAccess::of(backend, engine)?;
        if access.exec.is_object() && access.token.is_none() {
            access.take_credentials_from_exec(engine).await?;
        }
        let client = access.build_client(&engine.environment).await?;
        Ok(Self { access, client })
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<Response> {
        let access = &self.access;
        let server = access.server.as_ref().context("it names no cluster. Set `config_path` or KUBE_CONFIG_PATH")?;
        let scheme = if server.contains("://") { "" } else { "https://" };
        let url = format!("{scheme}{}{path}", server.trim_end_matches('/'));

        let mut request = self.client.get(url).header(ACCEPT, accept);
        if let Some(token) = &access.token {
            request = request.bearer_auth(token.trim());
        } else if let Some(username) = &access.username {
            request = request.basic_auth(username, access.password.as_ref());
        }
        Ok(request.send().await.map_err(reqwest::Error::without_url)?)
    }
}

impl ClusterAccess {
    fn of(backend: &Backend, engine: &Engine) -> Result<Self> {
        let environment = &engine.environment;
        let setting = |pointer, variable| backend.text_or_variable(pointer, variable, environment).map(str::to_owned);
        let is_on = |pointer, variable| {
            backend.settings.pointer(pointer) == Some(&json!(true))
                || matches!(setting(pointer, variable).as_deref(), Some("true" | "1"))
        };

        let base = if is_on("/in_cluster_config", "KUBE_IN_CLUSTER_CONFIG") {
            Self::in_pod(environment)?
        } else {
            kubeconfig::read(backend, engine)?
        };
        Ok(Self {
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
        })
    }

    fn in_pod(environment: &Environment) -> Result<Self> {
        let host =
            environment.get("KUBERNETES_SERVICE_HOST").context("this is not a pod, as `in_cluster_config` says")?;
        let is_ipv6 = host.contains(':');
        let host = if is_ipv6 { format!("[{host}]") } else { host.to_owned() };
        let port = environment.get("KUBERNETES_SERVICE_PORT").unwrap_or("443");
        let read = |name: &str| fs::read_to_string(Path::new(SERVICE_ACCOUNT_FOLDER).join(name)).ok();
        Ok(Self {
            server: Some(format!("https://{host}:{port}")),
            authority: read("ca.crt"),
            token: read("token"),
            ..Self::default()
        })
    }

    async fn take_credentials_from_exec(&mut self, engine: &Engine) -> Result<()> {
        let program = self.exec["command"].as_str().unwrap_or_default();
        let CommandOutput { exit, stdout } = engine.group.output(self.exec_command(program, engine)).await?;
        ensure!(exit.status.success(), "{program} gave no credentials ({}): {}", exit.status, exit.stderr.trim());
        // The parser's error is dropped, since it could quote a credential.
        let answer: Json =
            serde_json::from_slice(&stdout).ok().with_context(|| format!("{program} printed no JSON"))?;

        let field = |name: &str| answer["status"][name].as_str().map(str::to_owned);
        self.token = field("token");
        self.certificate = field("clientCertificateData").or(self.certificate.take());
        self.key = field("clientKeyData").or(self.key.take());
        Ok(())
    }

    fn exec_command(&self, program: &str, engine: &Engine) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&engine.folder).env_clear().envs(&engine.environment.variables);
        for argument in self.exec["args"].as_array().into_iter().flatten() {
            command.arg(argument.as_str().unwrap_or_default());
        }
        for variable in self.exec["env"].as_array().into_iter().flatten() {
            command.env(variable["name"].as_str().unwrap_or_default(), variable["value"].as_str().unwrap_or_default());
        }
        let request =
            json!({"apiVersion": self.exec["apiVersion"], "kind": "ExecCredential", "spec": {"interactive": false}});
        command.env("KUBERNETES_EXEC_INFO", request.to_string());
        command
    }

    /// With a `server_name`, this also changes `server` to the URL that the client has to be given.
    async fn build_client(&mut self, environment: &Environment) -> Result<Client> {
        let mut client = environment.http_client()?.tls_danger_accept_invalid_certs(self.is_insecure);

        // The client checks the certificate against the URL's host. So the URL gets the name in the certificate, and
        // the client is told that this name has the server's addresses.
        if let Some(name) = &self.server_name
            && let Some(server) = &self.server
            && let Ok(mut url) = Url::parse(server)
        {
            let port = url.port_or_known_default().unwrap_or(443);
            let host_and_port = format!("{}:{port}", url.host_str().unwrap_or_default());
            let addresses: Vec<_> = tokio::net::lookup_host(host_and_port).await?.collect();
            url.set_host(Some(name)).context("the `tls-server-name` is not a host's name")?;
            self.server = Some(url.into());
            client = client.no_proxy().resolve_to_addrs(name, &addresses);
        }

        if !self.is_insecure
            && let Some(pem) = &self.authority
        {
            client = client.tls_certs_only(Certificate::from_pem_bundle(pem.as_bytes())?);
        }
        if let Some(certificate) = &self.certificate
            && let Some(key) = &self.key
        {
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
    let command = block["command"].as_str()?;
    let variables = block["env"].as_object().into_iter().flatten();
    let env: Json = variables.map(|(name, value)| json!({"name": name, "value": value})).collect();
    Some(json!({"apiVersion": block["api_version"], "command": command, "args": block["args"], "env": env}))
}
