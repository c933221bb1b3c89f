//! The submodules that a checkout pins, and fetching one. Each has a bare clone of its own, so a commit is fetched once.

use std::collections::HashMap;
use std::path::Path;

use anchorwatch_core::model::workspace::{Repository, remote_as_url};
use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

use super::Git;

/// The mode under which git's index lists a submodule.
const GITLINK: &str = "160000 ";

pub struct Submodule {
    /// From the top of the repository that pins it.
    pub path: String,
    pub url: String,
    pub commit: String,
}

impl Git {
    /// `url` is that of the repository in `top`. As for git itself, `update = none` leaves a submodule out.
    pub(crate) async fn submodules(&self, top: &Path, url: &str) -> Result<Vec<Submodule>> {
        if !top.join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let listed = self.run(top, &["config", "--null", "--list", "--blob", "HEAD:.gitmodules"]).await?;
        let settings: HashMap<&str, &str> = listed.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
        let name_by_path: HashMap<&str, &str> = settings
            .iter()
            .filter_map(|(key, path)| Some((path.trim_end_matches('/'), key.strip_suffix(".path")?)))
            .collect();

        let index = self.run(top, &["ls-files", "--stage", "-z"]).await?;
        let read = |entry: &str| {
            let (commit, path) = entry.strip_prefix(GITLINK)?.split_once(" 0\t")?;
            let setting = |key: &str| settings.get(format!("{}.{key}", name_by_path.get(path)?).as_str());
            let url = absolute_url(setting("url").filter(|_| setting("update") != Some(&"none"))?, url);
            Some(Submodule { path: path.to_owned(), url, commit: commit.to_owned() })
        };
        Ok(index.split('\0').filter_map(read).collect())
    }

    /// The repository's token goes to its own server alone. Returns the URL to fetch from too.
    pub(crate) fn for_submodule(
        repository: &Repository,
        url: &str,
        cancel: &CancellationToken,
    ) -> Result<(Self, String)> {
        let own_server_url = url_on_own_server(repository, url);
        let token = repository.token.clone().filter(|_| own_server_url.is_some());
        let url = own_server_url.unwrap_or_else(|| url.to_owned());
        let mut git = Self::for_repository(&Repository { url: url.clone(), token, ..repository.clone() }, cancel)?;
        // The URL is not the operator's, so a remote repository must not lead to this machine's files.
        if remote_as_url(&repository.url).is_none_or(|own| own.scheme() != "file") {
            git.env.push(("GIT_PROTOCOL_FROM_USER".into(), "0".into()));
        }
        Ok((git, url))
    }

    /// The caller has to hold the lock on the clone.
    pub(crate) async fn fetch_commit(&self, clone: &Path, url: &str, commit: &str) -> Result<()> {
        let pinned = format!("refs/pinned/{commit}");
        self.run(clone, &["init", "--quiet", "--bare"]).await?;
        if self.run(clone, &["rev-parse", "--verify", "--quiet", &pinned]).await.is_ok() {
            return Ok(());
        }
        // Some servers send only what a branch or a tag names.
        if self.run(clone, &["fetch", "--quiet", "--no-tags", "--", url, commit]).await.is_err() {
            self.run(clone, &["fetch", "--quiet", "--force", "--tags", "--", url, "refs/heads/*:refs/heads/*"]).await?;
        }
        let is_there = self.run(clone, &["cat-file", "-e", commit]).await.is_ok();
        ensure!(is_there, "its server does not have the pinned commit {commit}. Push that commit, or pin another");
        self.run(clone, &["update-ref", &pinned, commit]).await.map(drop)
    }
}

fn absolute_url(written: &str, parent: &str) -> String {
    if !written.starts_with("./") && !written.starts_with("../") {
        return written.to_owned();
    }
    let mut url = format!("{}/", parent.trim_end_matches('/'));
    let mut rest = written.trim_start_matches("./");
    while let Some(further) = rest.strip_prefix("../") {
        url.truncate(url.trim_end_matches('/').rfind(['/', ':']).map_or(0, |separator| separator + 1));
        rest = further;
    }
    url + rest
}

/// With a token and no key, a submodule that is written for SSH is fetched as the repository is.
fn url_on_own_server(repository: &Repository, url: &str) -> Option<String> {
    let (own, other) = (remote_as_url(&repository.url)?, remote_as_url(url)?);
    let has_only_a_token =
        own.scheme().starts_with("http") && repository.token.is_some() && repository.ssh_key.is_none();
    if own.origin() == other.origin() {
        Some(url.to_owned())
    } else if has_only_a_token && other.scheme() == "ssh" && own.host_str() == other.host_str() {
        Some(format!("{}{}", own.origin().ascii_serialization(), other.path()))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use anchorwatch_core::model::workspace::SecretSource;

    use super::*;

    #[test]
    fn a_relative_url_starts_at_the_repositorys() {
        assert_eq!(absolute_url("../lib.git", "https://git.test/acme/infra.git"), "https://git.test/acme/lib.git");
        assert_eq!(absolute_url("../../other/lib", "git@git.test:acme/infra"), "git@git.test:other/lib");
    }

    #[test]
    fn the_token_stays_on_its_own_server() {
        let token = Some(SecretSource::Env("TOKEN".into()));
        let repository =
            Repository { url: "https://git.test/acme/infra".into(), token, ..Repository::of_folder("infra".into()) };
        for url in ["https://git.test/acme/lib", "git@git.test:acme/lib"] {
            assert_eq!(url_on_own_server(&repository, url).as_deref(), Some("https://git.test/acme/lib"));
        }
        for url in ["https://other.test/acme/lib", "http://git.test/acme/lib", "https://git.test:8443/lib", "/lib"] {
            assert_eq!(url_on_own_server(&repository, url), None, "{url}");
        }
    }
}
