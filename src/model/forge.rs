//! Where code is hosted, and what is proposed there.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::Secret;

#[derive(Clone, Debug)]
pub struct Forge {
    pub kind: ForgeKind,
    /// Without a closing slash, like `api_url`.
    pub url: String,
    pub api_url: String,
    pub token: Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    Github,
    Gitlab,
}

/// One commit of one repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    pub url: String,
    pub branch: String,
    pub commit: String,
    /// The workspace's folder in it: empty, or with a closing slash.
    pub folder: String,
}

pub struct Proposal {
    pub base: Revision,
    pub branch: String,
    pub title: String,
    pub description: String,
    pub patch: String,
}

impl Revision {
    /// As GitHub and GitLab both lay out their pages.
    pub fn source_url(&self) -> Option<String> {
        let url = as_url(&self.url)?;
        let site = match url.scheme() {
            "ssh" => format!("https://{}", url.host_str()?),
            "http" | "https" => url.origin().ascii_serialization(),
            _ => return None,
        };
        let project = url.path().trim_end_matches('/').trim_end_matches(".git");
        Some(format!("{site}{project}/blob/{}/{}{{file}}#L{{line}}", self.commit, self.folder))
    }
}

impl Forge {
    /// The path of a repository on this forge, such as `acme/infra`, however git reaches it.
    pub fn project_at(&self, remote: &str) -> Option<String> {
        let (remote, own) = (as_url(remote)?, Url::parse(&self.url).ok()?);
        let path = remote.path().trim_end_matches('/').trim_end_matches(".git");
        // Over SSH, a forge under a sub-path does without it.
        let inner = path.strip_prefix(own.path().trim_end_matches('/')).or((remote.scheme() == "ssh").then_some(path));
        inner?.strip_prefix('/').filter(|_| remote.host_str() == own.host_str()).map(Into::into)
    }
}

/// git also takes a plain path, and `user@host:path`.
fn as_url(remote: &str) -> Option<Url> {
    match remote.split_once(':') {
        Some((_, rest)) if rest.starts_with("//") => Url::parse(remote).ok(),
        Some((host, path)) if !host.contains('/') => Url::parse(&format!("ssh://{host}/{path}")).ok(),
        _ => Url::parse(&format!("file://{remote}")).ok(),
    }
}

pub fn without_credentials(remote: &str) -> String {
    let Some(mut url) = Url::parse(remote).ok().filter(|url| url.scheme().starts_with("http")) else {
        return remote.to_owned();
    };
    let _ = (url.set_password(None), url.set_username(""));
    url.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_is_found_over_https_and_ssh_and_on_no_other_host() {
        let forge = Forge {
            kind: ForgeKind::Gitlab,
            url: "https://git.test/lab".into(),
            api_url: String::new(),
            token: "".into(),
        };
        for remote in ["https://me:pw@git.test/lab/a/b/c.git", "git@git.test:a/b/c.git", "ssh://git@git.test:22/a/b/c/"]
        {
            assert_eq!(forge.project_at(&without_credentials(remote)).as_deref(), Some("a/b/c"), "{remote}");
        }
        for remote in ["https://git.test.other.test/lab/a/b", "https://git.test/labs/a/b", "/lab/a/b"] {
            assert_eq!(forge.project_at(remote), None, "{remote}");
        }
        assert_eq!(without_credentials("https://token@git.test/a"), "https://git.test/a");
    }
}
