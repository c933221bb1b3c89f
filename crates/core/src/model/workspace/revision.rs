//! A commit of a repository, and what is proposed on top of it.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

/// One commit of one repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    pub url: String,
    pub branch: String,
    pub commit: String,
    /// The workspace's folder in it: empty, or with a closing slash.
    pub folder: String,
}

impl Revision {
    /// A template for links to this commit's lines, with `{file}` and `{line}` left to fill in. GitHub and GitLab lay
    /// out their pages alike.
    pub fn source_url(&self) -> Option<String> {
        let url = remote_as_url(&self.url)?;
        let site = match url.scheme() {
            "ssh" => format!("https://{}", url.host_str()?),
            "http" | "https" => url.origin().ascii_serialization(),
            _ => return None,
        };
        let project = url.path().trim_end_matches('/').trim_end_matches(".git");
        Some(format!("{site}{project}/blob/{}/{}{{file}}#L{{line}}", self.commit, self.folder))
    }
}

/// A patch that is pushed as a branch, for a pull request.
pub struct Proposal {
    pub base: Revision,
    pub branch: String,
    pub title: String,
    pub description: String,
    pub patch: String,
}

/// Reads a git remote, which may also be a plain path or `user@host:path`.
pub fn remote_as_url(remote: &str) -> Option<Url> {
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
    // These fail only for a URL without a host, which has no login either.
    let _ = url.set_password(None);
    let _ = url.set_username("");
    url.into()
}
