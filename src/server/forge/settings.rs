//! Where a forge is, and which repositories it hosts.

use anchorwatch_core::model::workspace::{Secret, remote_as_url};
use url::Url;

use super::ForgeKind;

/// Neither URL has a closing slash.
#[derive(Clone, Debug)]
pub struct Forge {
    pub kind: ForgeKind,
    pub url: String,
    pub api_url: String,
    pub token: Secret,
}

impl Forge {
    /// The path of a repository on this forge, such as `acme/infra`, however git reaches it.
    pub fn project_at(&self, remote: &str) -> Option<String> {
        let remote = remote_as_url(remote)?;
        let forge = Url::parse(&self.url).ok()?;
        if remote.host_str() != forge.host_str() {
            return None;
        }

        let path = remote.path().trim_end_matches('/').trim_end_matches(".git");
        let project = match path.strip_prefix(forge.path().trim_end_matches('/')) {
            Some(project) => project,
            // Over SSH, a forge under a sub-path does without that path.
            None if remote.scheme() == "ssh" => path,
            None => return None,
        };
        project.strip_prefix('/').map(str::to_owned)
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
