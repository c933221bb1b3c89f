//! Where code is hosted, and what is proposed there.

use anchorwatch_core::model::workspace::{Secret, remote_as_url};
use serde::Deserialize;
use url::Url;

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

impl Forge {
    /// The path of a repository on this forge, such as `acme/infra`, however git reaches it.
    pub fn project_at(&self, remote: &str) -> Option<String> {
        let (remote, own) = (remote_as_url(remote)?, Url::parse(&self.url).ok()?);
        let path = remote.path().trim_end_matches('/').trim_end_matches(".git");
        // Over SSH, a forge under a sub-path does without it.
        let inner = path.strip_prefix(own.path().trim_end_matches('/')).or((remote.scheme() == "ssh").then_some(path));
        inner?.strip_prefix('/').filter(|_| remote.host_str() == own.host_str()).map(Into::into)
    }
}

#[cfg(test)]
mod tests {
    use anchorwatch_core::model::workspace::without_credentials;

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
