//! The `git` program, which honours the user's own SSH, proxy and credential settings. It never writes in a
//! repository of the user's, and a token reaches it through its environment only.

mod clone;
mod proposal;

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

use crate::process::{CommandOutput, Limits, ProcessGroup};

const TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// Terraform's files anywhere in a repository, as git pathspecs.
const CODE_FILES: [&str; 5] = [":/*.tf", ":/*.tofu", ":/*.tfvars", ":/*.tf.json", ":/*.tfvars.json"];

pub struct Git {
    group: ProcessGroup,
    /// Variables that every command gets on top of our own environment.
    env: Vec<(String, String)>,
    /// These are masked in git's errors.
    secrets: Secrets,
}

impl Git {
    pub fn start(cancel: &CancellationToken) -> Result<Self> {
        let group = ProcessGroup::start(Limits { deadline: Instant::now() + TIMEOUT, cancel: cancel.clone() })?;
        Ok(Self { group, env: Vec::new(), secrets: Secrets::default() })
    }

    /// The token is sent to that URL alone. GitHub and GitLab both take it as the password of the default user.
    pub fn with_token(mut self, url: &str, user: Option<&str>, token: &Secret) -> Self {
        let login = format!("{}:{}", user.unwrap_or("x-access-token"), token.expose_secret());
        self.secrets.add(token.expose_secret());
        self.secrets.add(&login);

        // Our setting comes after any that the user already passes to git in this way.
        let index: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        self.env.extend([
            ("GIT_CONFIG_COUNT".into(), (index + 1).to_string()),
            (format!("GIT_CONFIG_KEY_{index}"), format!("http.{url}.extraHeader")),
            (format!("GIT_CONFIG_VALUE_{index}"), format!("Authorization: Basic {}", BASE64_STANDARD.encode(login))),
        ]);
        self
    }

    /// Runs git in a folder, and returns what it prints.
    async fn run(&self, folder: &Path, words: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.args(["--no-optional-locks", "-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false"]);
        command.args(words).current_dir(folder).env("GIT_TERMINAL_PROMPT", "0").envs(self.env.iter().cloned());
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }

        let CommandOutput { exit, stdout } = self.group.output(command).await?;
        if !exit.status.success() {
            bail!("git {} failed: {}", words[0], self.secrets.scrubber().scrub(exit.stderr.trim()));
        }
        Ok(String::from_utf8_lossy(&stdout).trim_end().to_owned())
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

/// The nearest folder that holds `.git`, from `folder` upwards.
pub(crate) fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| is_repository_top(folder))
}

pub(crate) fn is_repository_top(folder: &Path) -> bool {
    folder.join(".git").exists()
}
