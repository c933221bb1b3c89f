//! Pull requests on the services that host code. Each forge is one file that implements [`ForgeApi`], and is named
//! in [`ForgeKind`].

pub mod github;
pub mod gitlab;
pub mod http;
mod settings;

use anchorwatch_core::model::workspace::Proposal;
use anyhow::{Context, Result};
use async_trait::async_trait;
use serde::Deserialize;

pub use self::settings::Forge;

/// The `type` of a `[[forge]]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    Github,
    Gitlab,
}

impl ForgeKind {
    pub fn api(self) -> &'static dyn ForgeApi {
        match self {
            Self::Github => &github::Github,
            Self::Gitlab => &gitlab::Gitlab,
        }
    }
}

/// What differs between forges. A "request" is GitHub's pull request, or GitLab's merge request.
#[async_trait]
pub trait ForgeApi: Sync {
    /// The hosted service, for a `[[forge]]` without a `url`.
    fn default_url(&self) -> &'static str;

    /// Where the installation at `url` has its API.
    fn default_api_url(&self, url: &str) -> String;

    /// The project's path today, if the answer has one.
    async fn current_path(&self, project: &Project<'_>) -> Result<Option<String>>;

    /// The web address of the request from this branch, open or not.
    async fn find_request(&self, project: &Project<'_>, branch: &str) -> Result<Option<String>>;

    /// Returns the new request's web address, if the answer has one.
    async fn open_request(&self, project: &Project<'_>, proposal: &Proposal) -> Result<Option<String>>;

    /// The request's description, unless somebody has merged or closed the request.
    async fn description_if_open(&self, project: &Project<'_>, number: u64) -> Result<Option<String>>;

    /// Closes the request, and replaces its description.
    async fn close_request(&self, project: &Project<'_>, number: u64, description: &str) -> Result<()>;
}

/// One repository on a forge.
pub struct Project<'a> {
    pub forge: &'a Forge,
    /// As in `acme/infra`.
    pub path: String,
}

impl<'a> Project<'a> {
    /// Finds the project that has this path, or had it before it was renamed or moved. Redirects are not enough: GitLab
    /// refuses a write to an old path, and GitHub finds a branch's request only under the present owner.
    pub async fn locate(forge: &'a Forge, path: String) -> Self {
        let project = Self { forge, path };
        match forge.kind.api().current_path(&project).await {
            Ok(Some(path)) => Self { forge, path },
            // Whatever is wrong with the forge, the call that follows reports it.
            Ok(None) | Err(_) => project,
        }
    }

    /// The web address of the request from this branch, open or not.
    pub async fn find_request(&self, branch: &str) -> Result<Option<String>> {
        self.forge.kind.api().find_request(self, branch).await
    }

    /// Returns the new request's web address.
    pub async fn open_request(&self, proposal: &Proposal) -> Result<String> {
        self.forge.kind.api().open_request(self, proposal).await?.context("the answer names no request")
    }

    /// Closes the request at this web address, and puts `reason` before its description. Returns whether it was
    /// still open.
    pub async fn close_request(&self, address: &str, reason: &str) -> Result<bool> {
        let number = address.rsplit('/').next().and_then(|number| number.parse().ok());
        let number = number.with_context(|| format!("{address} does not end in a request's number"))?;

        let api = self.forge.kind.api();
        let Some(description) = api.description_if_open(self, number).await? else { return Ok(false) };
        api.close_request(self, number, &format!("{reason}\n\n{description}")).await?;
        Ok(true)
    }
}
