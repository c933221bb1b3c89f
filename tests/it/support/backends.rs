//! Servers that hold a state: a real Kubernetes API server, a real PostgreSQL, and one for the `http` backend.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use axum::http::{Method, StatusCode};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Running, Sandbox, eventually, free_port, rows};

pub struct Cluster {
    url: String,
    client: reqwest::blocking::Client,
    _servers: [Running; 2],
}

impl Cluster {
    /// Writes `home/.kube/config`. Its context `certificate` signs in with one, and `plugin` through a program.
    pub fn start(sandbox: &Sandbox) -> Self {
        let script = "mkdir -p home/.kube && cd home/.kube && openssl genrsa -out accounts.key 2048 \
            && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=system:masters/CN=admin \
               -CA ../../tls/ca.crt -CAkey ../../tls/ca.key -addext basicConstraints=CA:FALSE -keyout admin.key -out admin.crt \
            && echo test,admin,admin,system:masters >tokens.csv";
        sandbox.certificate("server");
        sandbox.run("sh", &["-c", script]).expect(0);
        let [etcd, peers, port] = [(); 3].map(|()| free_port());
        let start = |line: String| {
            let words: Vec<&str> = line.split_whitespace().collect();
            Running(
                sandbox
                    .command(words[0])
                    .args(&words[1..])
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            )
        };
        let servers = [
            start(format!(
                "etcd --data-dir=etcd --unsafe-no-fsync --listen-peer-urls=http://127.0.0.1:{peers} \
                 --listen-client-urls=http://127.0.0.1:{etcd} --advertise-client-urls=http://127.0.0.1:{etcd}"
            )),
            start(format!(
                "kube-apiserver --bind-address=127.0.0.1 --secure-port={port} --etcd-servers=http://127.0.0.1:{etcd} \
                 --tls-cert-file=tls/server.crt --tls-private-key-file=tls/server.key --client-ca-file=tls/ca.crt \
                 --token-auth-file=home/.kube/tokens.csv --service-account-key-file=home/.kube/accounts.key \
                 --service-account-signing-key-file=home/.kube/accounts.key --service-account-issuer=https://test.invalid \
                 --advertise-address=192.0.2.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16"
            )),
        ];
        let url = format!("https://127.0.0.1:{port}");
        let version = "client.authentication.k8s.io/v1";
        let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "test"}});
        sandbox.script("home/.kube/login", &format!("echo '{answer}'"));
        let context = |name: &str| json!({"name": name, "context": {"cluster": "it", "user": name}});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "certificate",
            "clusters": [{"name": "it", "cluster": {
                "server": url.replace("127.0.0.1", "localhost"), "tls-server-name": "cluster.test",
                "certificate-authority": "../../tls/ca.crt",
            }}],
            "contexts": [context("certificate"), context("plugin")],
            "users": [
                {"name": "certificate", "user": {"client-certificate": "admin.crt", "client-key": "admin.key"}},
                {"name": "plugin", "user": {"exec": {"apiVersion": version, "command": "./login", "interactiveMode": "Never"}}},
            ],
        });
        sandbox.write("home/.kube/config", config.to_string());
        drop(super::client());
        let client =
            reqwest::blocking::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
        let cluster = Self { url, client, _servers: servers };
        eventually("the API server", || cluster.call(Method::GET, "/api/v1/namespaces/default"));
        cluster
    }

    pub fn call(&self, method: Method, path: &str) -> Option<Value> {
        let response = self.client.request(method, format!("{}{path}", self.url)).bearer_auth("test").send().ok()?;
        response.error_for_status().ok()?.json().ok()
    }

    /// The Secrets and Leases, each with a version that any write changes.
    pub fn objects(&self) -> Vec<String> {
        let lists = ["/api/v1/namespaces/default/secrets", "/apis/coordination.k8s.io/v1/namespaces/default/leases"];
        let list = |path| {
            rows(&self.call(Method::GET, path).unwrap()["items"], &["metadata/name", "metadata/resourceVersion"])
        };
        lists.into_iter().flat_map(list).collect()
    }
}

pub struct Postgres {
    pub url: String,
    programs: PathBuf,
    server: std::process::Child,
    _folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        const NOBODY: u32 = 65534;
        let versions = std::fs::read_dir("/usr/lib/postgresql").unwrap().map(|it| it.unwrap().path().join("bin"));
        let programs = versions.filter(|bin| bin.join("postgres").exists()).max().unwrap();
        let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir().unwrap();
        let command = |program: &str| {
            let mut command = Command::new(programs.join(program));
            command
                .env_clear()
                .env("PGDATA", folder.path())
                .current_dir("/")
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            // It refuses to run as root.
            if geteuid().is_root() {
                chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        assert!(command("initdb").args(["--auth=trust", "--username=test", "--no-sync"]).status().unwrap().success());
        let port = free_port().to_string();
        let server = command("postgres").args(["-F", "-h", "127.0.0.1", "-k", "", "-p", &port]).spawn().unwrap();
        let url = format!("postgres://test@127.0.0.1:{port}/postgres?sslmode=disable");
        let postgres = Self { url, programs, server, _folder: folder };
        eventually("PostgreSQL", || postgres.query("SELECT 1"));
        postgres
    }

    pub fn query(&self, statement: &str) -> Option<String> {
        let output = Command::new(self.programs.join("psql")).args(["-XAtc", statement, &self.url]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = (kill_process(Pid::from_child(&self.server), Signal::QUIT), self.server.wait());
    }
}

pub struct HttpBackend {
    /// For the code.
    pub block: String,
    /// The method of each request.
    pub methods: Arc<Mutex<Vec<String>>>,
}

impl HttpBackend {
    pub fn start() -> Self {
        let methods = Arc::new(Mutex::new(Vec::new()));
        let log = methods.clone();
        let state = Arc::new(Mutex::new(None::<String>));
        let url = super::serve(axum::Router::new().fallback(async move |method: Method, body: String| {
            log.lock().unwrap().push(method.to_string());
            let mut state = state.lock().unwrap();
            match method {
                Method::GET => state.clone().ok_or(StatusCode::NOT_FOUND),
                Method::POST => Ok(state.insert(body).clone()),
                _ => Ok(String::new()),
            }
        }));
        let addresses =
            ["address", "lock_address", "unlock_address"].map(|name| format!("{name} = {url:?}\n")).concat();
        Self { block: format!("terraform {{\n backend \"http\" {{\n{addresses}}}\n}}\n"), methods }
    }
}
