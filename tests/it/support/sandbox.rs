//! A folder, an environment that can reach nothing but loopback, and optionally moto.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use super::eventually;

/// Fetching the AWS provider's schema takes seconds, so the tests of one run share it.
static SCHEMAS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("schemas");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
});

pub struct Sandbox {
    folder: TempDir,
    pub tool: &'static str,
    pub env: BTreeMap<String, String>,
    moto: Option<Child>,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    /// The first workspace of a report.
    pub fn workspace(&self) -> Value {
        self.json()["workspaces"][0].take()
    }
}

impl Sandbox {
    pub fn new(tool: &'static str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let inherited =
            |name: &str| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: use scripts/test"));
        let home = folder.path().canonicalize().unwrap().join("home");
        fs::create_dir(&home).unwrap();
        let env = [
            ("PATH", inherited("PATH").as_str()),
            ("TF_CLI_CONFIG_FILE", &inherited("TF_CLI_CONFIG_FILE")),
            ("NODE_PATH", &inherited("NODE_PATH")),
            ("HOME", home.to_str().unwrap()),
            ("CHECKPOINT_DISABLE", "1"),
            // Terraform and its providers otherwise spend a quarter of their time collecting garbage.
            ("GOGC", "800"),
            ("GOMEMLIMIT", "1GiB"),
            // Making keys for each provider's socket is half the time of a small plan.
            ("TF_DISABLE_PLUGIN_TLS", "1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self { folder, tool, env: env.into(), moto: None }
    }

    pub fn with_aws(tool: &'static str) -> Self {
        let mut sandbox = Self::new(tool);
        fs::create_dir_all(sandbox.path("home/.cache/anchorwatch")).unwrap();
        symlink(&*SCHEMAS, sandbox.path("home/.cache/anchorwatch/schemas")).unwrap();
        let log = fs::File::create(sandbox.path("home/moto.log")).unwrap();
        let mut moto = sandbox.command("python3");
        moto.args(["-c", "import gc; gc.set_threshold(200_000); from moto.server import main; main()"]);
        sandbox.moto =
            Some(moto.args(["-H", "127.0.0.1", "-p", "0"]).stdout(Stdio::null()).stderr(log).spawn().unwrap());
        let url = eventually("moto", || {
            Some(sandbox.read("home/moto.log").split_once("Running on ")?.1.split_once('\n')?.0.trim().to_owned())
        });
        sandbox.set("AWS_ENDPOINT_URL", &url);
        sandbox
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), contents).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, relative: &str, old: &str, new: &str) {
        super::assert_holds(self.read(relative), old);
        self.write(relative, self.read(relative).replace(old, new));
    }

    /// Copies a folder from under `tests/`.
    pub fn copy_in(&self, source: &str, relative: &str) {
        for (path, bytes) in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(source)) {
            self.write(&format!("{relative}/{path}"), bytes);
        }
    }

    /// Every file under a folder, without following links.
    pub fn files(&self, relative: &str) -> BTreeMap<String, Vec<u8>> {
        files_in(&self.path(relative))
    }

    /// A program that runs `script` and then the real tool.
    pub fn wrapper(&self, relative: &str, script: &str) {
        let tool = self.run("sh", &["-c", &format!("command -v {}", self.tool)]).expect(0).stdout;
        self.script(relative, &format!("{script}\nexec {} \"$@\"", tool.trim()));
    }

    pub fn script(&self, relative: &str, script: &str) {
        self.write(&format!("{relative}.text"), format!("#!/bin/sh\n{script}\n"));
        // A file that we wrote could still be open in another test's fork, and then it cannot be run.
        self.run("cp", &[&format!("{relative}.text"), relative]).expect(0);
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Output {
        let output =
            self.command(program).args(arguments).output().unwrap_or_else(|error| panic!("{program}: {error}"));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn terraform(&self, folder: &str, arguments: &[&str]) -> String {
        self.run(self.tool, &[&[format!("-chdir={folder}").as_str()], arguments].concat()).expect(0).stdout
    }

    #[track_caller]
    pub fn apply(&self, folder: &str) {
        if !self.path(folder).join(".terraform").exists() {
            self.terraform(folder, &["init"]);
        }
        self.terraform(folder, &["apply", "-auto-approve"]);
    }

    pub fn apply_target(&self, folder: &str, address: &str) {
        self.terraform(folder, &["apply", "-auto-approve", &format!("-target={address}")]);
    }

    /// A workspace with one resource, the file `cloud/NAME`. Deleting that file is drift.
    pub fn apply_one_file(&self, name: &str) {
        let file = self.path(&format!("cloud/{name}"));
        let code = format!("resource \"local_file\" \"it\" {{\n  filename = {file:?}\n  content  = \"one\"\n}}\n");
        self.write(&format!("{name}/main.tf"), code);
        self.apply(name);
    }

    /// A state with one `terraform_data.it`, for code that needs no provider.
    pub fn plain_state(&self) -> String {
        if !self.path("plain/terraform.tfstate").exists() {
            self.write("plain/main.tf", super::PLAIN);
            self.terraform("plain", &["apply", "-auto-approve"]);
        }
        self.read("plain/terraform.tfstate")
    }

    /// A certificate for 127.0.0.1 and the stand-ins there, in `tls/NAME.crt` and `.key`, signed by `tls/ca.crt`.
    pub fn certificate(&self, name: &str) {
        let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let script = format!(
            "mkdir -p tls && cd tls && {new} -subj /CN=ca -keyout ca.key -out ca.crt && {new} -subj /CN={name} -CA ca.crt -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:cluster.test,DNS:storage.googleapis.com,DNS:acme.blob.core.windows.net \
             -keyout {name}.key -out {name}.crt"
        );
        self.run("sh", &["-c", &script]).expect(0);
    }

    pub fn delete_file_of(&self, name: &str) {
        fs::remove_file(self.path(&format!("cloud/{name}"))).unwrap();
    }

    #[track_caller]
    pub fn git(&self, folder: &str, arguments: &[&str]) -> String {
        let settings = ["-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"];
        self.run("git", &[&settings, arguments].concat()).expect(0).stdout.trim_end().to_owned()
    }

    /// Commits a folder and pushes it to a bare repository, making both on the first call.
    pub fn publish(&self, folder: &str, remote: &str) {
        if !self.path(remote).exists() {
            self.git("", &["init", "--bare", "-b", "main", remote]);
            self.git(folder, &["init", "-b", "main"]);
            self.git(folder, &["remote", "add", "origin", self.path(remote).to_str().unwrap()]);
        }
        self.git(folder, &["add", "-A"]);
        self.git(folder, &["commit", "-m", "Change"]);
        self.git(folder, &["push", "origin", "main"]);
    }

    /// Changes the cloud by hand.
    #[track_caller]
    pub fn boto(&self, script: &str) {
        self.run("python3", &["-c", &format!("from boto3 import client\n{script}")]).expect(0);
    }

    pub fn anchorwatch(&self, arguments: &[&str]) -> Output {
        self.run(env!("CARGO_BIN_EXE_anchorwatch"), arguments)
    }

    pub fn check(&self, arguments: &[&str]) -> Output {
        self.anchorwatch(&[&["check", "--tool", self.tool, "--format", "json"], arguments].concat())
    }

    /// The command lines of the processes that run in this sandbox's cache, which is where checks run.
    pub fn processes_of_checks(&self) -> Vec<String> {
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let ours = all
            .filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(self.path("home"))));
        ours.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let Some(moto) = &mut self.moto {
            let _ = (moto.kill(), moto.wait());
        }
    }
}

fn files_in(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut waiting = vec![root.to_owned()];
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = entry.path().strip_prefix(root).unwrap().to_str().unwrap().to_owned();
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => waiting.push(entry.path()),
                kind if kind.is_file() => drop(files.insert(name, fs::read(entry.path()).unwrap())),
                _ => drop(files.insert(name, Vec::new())),
            }
        }
    }
    files
}
