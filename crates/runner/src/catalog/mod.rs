//! The workspaces that this process may run, and their code. For a worker it is the allow-list.

mod checkout;
mod organization;
mod repository;
mod submodules;

use std::collections::HashMap;
use std::sync::Arc;

use anchorwatch_core::model::job::Freshness;
use anchorwatch_core::model::workspace::{Repository, Revision, Workspace};
use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;

pub use self::checkout::Checkout;
pub use self::repository::WatchedRepository;
use crate::git::Git;
use crate::terraform::{Cache, RunFolder};

pub struct Catalog {
    /// The workspaces that the configuration lists one by one, by name.
    pub workspaces: HashMap<String, Arc<Workspace>>,
    /// The repositories whose workspaces are discovered in each commit.
    pub repositories: Vec<Arc<WatchedRepository>>,
    cancel: CancellationToken,
}

/// A workspace whose code stays in place for as long as this lives.
pub struct LocatedWorkspace {
    pub workspace: Arc<Workspace>,
    pub revision: Option<Revision>,
    _checkout: Option<Arc<Checkout>>,
    _download: Option<RunFolder>,
}

impl Catalog {
    pub fn new(
        workspaces: Vec<Workspace>,
        repositories: Vec<Repository>,
        cache: &Cache,
        cancel: &CancellationToken,
    ) -> Self {
        let watch = |repository| Arc::new(WatchedRepository::new(repository, cache.clone(), cancel.clone()));
        Self {
            workspaces: workspaces.into_iter().map(|workspace| (workspace.name.clone(), Arc::new(workspace))).collect(),
            repositories: repositories.into_iter().map(watch).collect(),
            cancel: cancel.clone(),
        }
    }

    pub fn repository_of(&self, workspace: &str) -> Option<&Arc<WatchedRepository>> {
        self.repositories.iter().find(|watched| watched.repository.holds(workspace))
    }

    /// Finds a workspace's settings, and checks out its code if it comes from a repository. With a `pool`, a workspace
    /// that belongs to another pool is refused.
    pub async fn find(&self, name: &str, freshness: &Freshness, pool: Option<&str>) -> Result<LocatedWorkspace> {
        let located = match self.workspaces.get(name) {
            Some(workspace) => {
                let revision = Git::revision_of(&workspace.path, &self.cancel).await;
                LocatedWorkspace { workspace: workspace.clone(), revision, _checkout: None, _download: None }
            }
            None => self.find_in_repository(name, freshness).await?,
        };
        if let Some(pool) = pool
            && let Some(own) = &located.workspace.pool
        {
            ensure!(pool == own, "the worker's configuration puts {name:?} in the pool {own}, and not in {pool}");
        }
        Ok(located)
    }

    async fn find_in_repository(&self, name: &str, freshness: &Freshness) -> Result<LocatedWorkspace> {
        let watched = self
            .repository_of(name)
            .with_context(|| format!("the worker's configuration has no workspace {name:?}. Add it there"))?;
        let checkout = watched.checkout(freshness).await?;
        let root = checkout.root(&watched.repository, name)?;
        if let Some(commit) = &checkout.commit {
            let (workspace, revision) = commit.workspace(&watched.repository, &root)?;
            return Ok(LocatedWorkspace {
                workspace: Arc::new(workspace),
                revision,
                _checkout: Some(checkout),
                _download: None,
            });
        }
        let (workspace, folder) =
            watched.download(&root).await.context("cannot download the workspace's code from HCP Terraform")?;
        Ok(LocatedWorkspace {
            workspace: Arc::new(workspace),
            revision: None,
            _checkout: None,
            _download: Some(folder),
        })
    }
}
