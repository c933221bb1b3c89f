//! The workspaces that this process may run, and their code. For a worker it is the allow-list.

mod repository;

use std::collections::HashMap;
use std::sync::Arc;

use anchorwatch_core::model::job::Freshness;
use anchorwatch_core::model::workspace::{Repository, Revision, Workspace};
use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;

pub use self::repository::{Checkout, WatchedRepository};
use crate::git::Git;
use crate::terraform::Cache;

pub struct Catalog {
    pub workspaces: HashMap<String, Arc<Workspace>>,
    pub repositories: Vec<Arc<WatchedRepository>>,
    cancel: CancellationToken,
}

/// A workspace whose code stays in place for as long as this lives.
pub struct Found {
    pub workspace: Arc<Workspace>,
    pub revision: Option<Revision>,
    _checkout: Option<Arc<Checkout>>,
}

impl Catalog {
    pub fn new(
        workspaces: Vec<Workspace>,
        repositories: Vec<Repository>,
        cache: &Cache,
        cancel: &CancellationToken,
    ) -> Self {
        let follow = |repository| Arc::new(WatchedRepository::new(repository, cache.clone(), cancel.clone()));
        Self {
            workspaces: workspaces.into_iter().map(|it| (it.name.clone(), Arc::new(it))).collect(),
            repositories: repositories.into_iter().map(follow).collect(),
            cancel: cancel.clone(),
        }
    }

    pub fn repository_of(&self, workspace: &str) -> Option<&Arc<WatchedRepository>> {
        self.repositories.iter().find(|it| it.repository.holds(workspace))
    }

    pub async fn find(&self, name: &str, freshness: &Freshness, pool: Option<&str>) -> Result<Found> {
        let found = match self.workspaces.get(name) {
            Some(workspace) => {
                let revision = Git::revision_of(&workspace.path, &self.cancel).await;
                Found { workspace: workspace.clone(), revision, _checkout: None }
            }
            None => {
                let followed = self.repository_of(name);
                let followed = followed
                    .with_context(|| format!("the worker's configuration has no workspace {name:?}. Add it there"))?;
                let checkout = followed.checkout(freshness).await?;
                let (workspace, revision) = checkout.workspace(&followed.repository, name)?;
                Found { workspace: Arc::new(workspace), revision: Some(revision), _checkout: Some(checkout) }
            }
        };
        if let Some((pool, own)) = pool.zip(found.workspace.pool.as_deref()) {
            ensure!(pool == own, "the worker's configuration puts {name:?} in the pool {own}, and not in {pool}");
        }
        Ok(found)
    }
}
