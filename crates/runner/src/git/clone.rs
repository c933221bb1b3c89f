//! A bare clone of one branch, and the files of its commits.

use std::path::Path;

use anchorwatch_core::model::workspace::{Repository, Revision};
use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::Git;
use crate::host;

/// The clone's own name for the watched branch.
const TIP: &str = "refs/heads/watched";

impl Git {
    /// A `Git` that signs in with the repository's token or SSH key.
    pub(crate) fn for_repository(repository: &Repository, cancel: &CancellationToken) -> Result<Self> {
        let mut git = Self::start(cancel)?;
        if let Some(source) = &repository.token {
            git = git.with_token(&repository.url, repository.username.as_deref(), &host::read_secret(source)?);
        }
        let options = ssh_options(repository);
        if !options.is_empty() {
            let options = shlex::try_join(options.iter().map(String::as_str))?;
            git.env.push(("GIT_SSH_COMMAND".into(), format!("ssh -oBatchMode=yes {options}")));
        }
        Ok(git)
    }

    /// Brings the clone up to date. The caller has to hold the lock on it.
    pub(crate) async fn fetch(&self, clone: &Path, repository: &Repository) -> Result<Revision> {
        let url = repository.url.as_str();
        let branch = match &repository.branch {
            Some(branch) => branch.clone(),
            None => self.default_branch(clone, url).await?,
        };

        // A git that was killed leaves its locks behind.
        for lock in [&format!("{TIP}.lock"), "HEAD.lock", "config.lock", "index.lock", "packed-refs.lock"] {
            let _ = tokio::fs::remove_file(clone.join(lock)).await;
        }
        self.run(clone, &["init", "--quiet", "--bare"]).await?;
        self.run(clone, &["fetch", "--quiet", "--no-tags", "--", url, &format!("+refs/heads/{branch}:{TIP}")]).await?;
        let commit = self.run(clone, &["rev-parse", "--verify", TIP]).await?;
        Ok(Revision { url: url.into(), branch, commit, folder: String::new() })
    }

    async fn default_branch(&self, clone: &Path, url: &str) -> Result<String> {
        let listed = self.run(clone, &["ls-remote", "--symref", "--", url, "HEAD"]).await?;
        let name = listed.strip_prefix("ref: refs/heads/").and_then(|rest| rest.split('\t').next());
        Ok(name.context("the repository has no default branch. Set `branch`")?.to_owned())
    }

    /// Writes a commit's files into `top`. That folder becomes a repository of its own, which borrows the clone's
    /// objects, since code and tools look for `.git` to find the top.
    pub(crate) async fn check_out(&self, clone: &Path, commit: &str, top: &Path) -> Result<()> {
        self.run(top, &["init", "--quiet", "--template="]).await?;
        let objects = [clone.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat();
        tokio::fs::write(top.join(".git/objects/info/alternates"), objects).await?;
        self.run(top, &["checkout", "--quiet", "--detach", commit]).await?;
        Ok(())
    }

    /// The paths that differ between two commits. Returns `None` if the clone lacks one, as after a forced push.
    pub(crate) async fn changed_paths(&self, clone: &Path, from: &str, to: &str) -> Option<Vec<String>> {
        let listed =
            self.run(clone, &["diff-tree", "-r", "-z", "--name-only", "--end-of-options", from, to]).await.ok()?;
        Some(listed.split_terminator('\0').map(Into::into).collect())
    }
}

fn ssh_options(repository: &Repository) -> Vec<String> {
    let mut options = Vec::new();
    if let Some(key) = &repository.ssh_key {
        options.extend(["-i".into(), key.display().to_string(), "-oIdentitiesOnly=yes".into()]);
    }
    if let Some(file) = &repository.known_hosts {
        options.push(format!("-oUserKnownHostsFile=\"{}\"", file.display()));
    }
    options
}
