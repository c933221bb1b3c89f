//! The `git` program, which honours the user's own SSH, proxy and credential settings. It never writes in a
//! repository of the user's, and a token reaches it through its environment only.

mod clone;
mod proposal;
pub(crate) mod submodules;

use std::path::Path;
use std::time::Duration;

use anchorwatch_core::model::workspace::{Revision, Secret, without_credentials};
use anchorwatch_core::plan::Secrets;
use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use tokio::process::Command;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::process::{CommandOutput, Limits, ProcessGroup};

const TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// Terraform's and Terragrunt's files anywhere in a repository, as git pathspecs.
const CODE_FILES: [&str; 7] =
    [":/*.tf", ":/*.tofu", ":/*.tfvars", ":/*.tf.json", ":/*.tfvars.json", ":/*.hcl", ":(top,exclude)*.lock.hcl"];

/// Answers git's question for a login from two variables, so that the token is on no command line.
const CREDENTIAL_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$ANCHORWATCH_GIT_USER" "$ANCHORWATCH_GIT_TOKEN"; }; f"#;
/// How git begins the status of a redirect that it was told not to follow.
const REDIRECTED: &str = "returned error: 30";

pub struct Git {
    group: ProcessGroup,
    /// Variables that every command gets on top of our own environment.
    env: Vec<(String, String)>,
    /// How to send the token: first unasked, and after a redirect only to a server of its own that asks.
    token_env: Vec<(String, String)>,
    token_env_after_redirect: Vec<(String, String)>,
    /// These are masked in git's errors.
    secrets: Secrets,
}

impl Git {
    pub fn start(cancel: &CancellationToken) -> Result<Self> {
        let group = ProcessGroup::start(Limits { deadline: Instant::now() + TIMEOUT, cancel: cancel.clone() })?;
        Ok(Self {
            group,
            env: Vec::new(),
            token_env: Vec::new(),
            token_env_after_redirect: Vec::new(),
            secrets: Secrets::default(),
        })
    }

    /// The token is sent to that URL's server alone. GitHub and GitLab both take it as the password of the default user.
    pub fn with_token(mut self, url: &str, user: Option<&str>, token: &Secret) -> Self {
        let user = user.unwrap_or("x-access-token");
        let login = format!("{user}:{}", token.expose_secret());
        self.secrets.add(token.expose_secret());
        self.secrets.add(&login);

        // git takes a header along to wherever a redirect leads.
        self.token_env = config_env([
            (format!("http.{url}.extraHeader"), format!("Authorization: Basic {}", BASE64_STANDARD.encode(login))),
            (format!("http.{url}.followRedirects"), "false".into()),
        ]);

        let Ok(url) = Url::parse(url) else { return self };
        self.token_env_after_redirect = config_env([
            // This drops the user's own helpers, which would store the token.
            ("credential.helper".into(), String::new()),
            (format!("credential.{}.helper", url.origin().ascii_serialization()), CREDENTIAL_HELPER.into()),
        ]);
        self.token_env_after_redirect.extend([
            ("ANCHORWATCH_GIT_USER".into(), user.into()),
            ("ANCHORWATCH_GIT_TOKEN".into(), token.expose_secret().into()),
        ]);
        self
    }

    /// Runs git in a folder, and returns what it prints.
    async fn run(&self, folder: &Path, words: &[&str]) -> Result<String> {
        let mut output = self.group.output(self.command(folder, words, &self.token_env)).await?;
        if !output.exit.status.success() && output.exit.stderr.contains(REDIRECTED) {
            output = self.group.output(self.command(folder, words, &self.token_env_after_redirect)).await?;
        }
        let CommandOutput { exit, stdout } = output;
        if !exit.status.success() {
            bail!("git {} failed: {}", words[0], self.secrets.scrubber().scrub(exit.stderr.trim()));
        }
        Ok(String::from_utf8_lossy(&stdout).trim_end().to_owned())
    }

    fn command(&self, folder: &Path, words: &[&str], token_env: &[(String, String)]) -> Command {
        let mut command = Command::new("git");
        command.args(["--no-optional-locks", "-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false"]);
        command.args(words).current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
        command.envs(self.env.iter().chain(token_env).cloned());
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command
    }

    /// The commit that a folder of the user's has checked out. Returns `None` if the folder is not on a branch of a
    /// cloned repository, or if its code has been edited since that commit.
    pub async fn revision_of(folder: &Path, cancel: &CancellationToken) -> Option<Revision> {
        repository_top(&folder.canonicalize().ok()?)?;
        let git = Self::start(cancel).ok()?;

        let mut status = vec!["status", "--porcelain", "-uno", "--"];
        status.extend(CODE_FILES);
        let edited_files = git.run(folder, &status).await.ok()?;
        if !edited_files.is_empty() {
            return None;
        }

        Some(Revision {
            url: without_credentials(&git.run(folder, &["config", "remote.origin.url"]).await.ok()?),
            branch: git.run(folder, &["symbolic-ref", "--short", "HEAD"]).await.ok()?,
            commit: git.run(folder, &["rev-parse", "HEAD"]).await.ok()?,
            folder: git.run(folder, &["rev-parse", "--show-prefix"]).await.ok()?,
        })
    }
}

/// The variables that give git these settings, after any that the user already passes to it in this way.
fn config_env(settings: [(String, String); 2]) -> Vec<(String, String)> {
    let first: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let mut env = vec![("GIT_CONFIG_COUNT".into(), (first + settings.len()).to_string())];
    for (index, (key, value)) in (first..).zip(settings) {
        env.push((format!("GIT_CONFIG_KEY_{index}"), key));
        env.push((format!("GIT_CONFIG_VALUE_{index}"), value));
    }
    env
}

/// The nearest folder that holds `.git`, from `folder` upwards.
pub(crate) fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| is_repository_top(folder))
}

pub(crate) fn is_repository_top(folder: &Path) -> bool {
    folder.join(".git").exists()
}
