//! Checks out a commit's submodules. One that cannot be fetched fails only the workspaces that need it.

use std::collections::BTreeMap;
use std::path::Path;

use anchorwatch_core::model::workspace::{Branching, Repository, Root};
use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

use super::repository::lock_folder;
use crate::git::Git;
use crate::git::submodules::Submodule;
use crate::host;
use crate::terraform::{Cache, CacheSection};

/// This also ends submodules that hold each other.
const MAX_SUBMODULES: usize = 200;

/// Each submodule's folder from the top, with the error if it could not be fetched.
#[derive(Default)]
pub struct Submodules(BTreeMap<String, Result<(), String>>);

impl Submodules {
    pub async fn check_out(
        git: &Git,
        top: &Path,
        repository: &Repository,
        cache: &Cache,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let mut done = Self::default();
        let mut waiting = git.submodules(top, &repository.url).await?;
        while let Some(submodule) = waiting.pop() {
            ensure!(done.0.len() < MAX_SUBMODULES, "it has more than {MAX_SUBMODULES} submodules");
            let result = check_out_one(&submodule, top, repository, cache, cancel).await;
            ensure!(!cancel.is_cancelled(), "it was interrupted");
            let result = result.map(|nested| waiting.extend(nested)).map_err(|error| format!("{error:#}"));
            done.0.insert(submodule.path, result);
        }
        Ok(done)
    }

    /// The innermost one that this path lies in.
    pub fn holding(&self, path: &str) -> Option<(&String, &Result<(), String>)> {
        Path::new(path).ancestors().find_map(|folder| self.0.get_key_value(folder.to_str()?))
    }

    /// A root in place of whatever each missing one holds.
    pub fn unfetched(&self) -> impl Iterator<Item = Root> {
        let folders = self.0.iter().filter(|(_, result)| result.is_err()).map(|(folder, _)| folder.clone());
        folders.map(|folder| Root { folder, branching: Some(Branching::Unfetched), ..Root::default() })
    }
}

/// Returns its own submodules, with their paths from `top`.
async fn check_out_one(
    submodule: &Submodule,
    top: &Path,
    repository: &Repository,
    cache: &Cache,
    cancel: &CancellationToken,
) -> Result<Vec<Submodule>> {
    let (git, url) = Git::for_submodule(repository, &submodule.url, cancel)?;
    // The clones are kept apart by repository, so that none gets a commit which its own login could not fetch.
    let clone = cache.entry(CacheSection::Repositories, [&repository.url, "submodule", &url]);
    host::create_private_folder(&clone)?;
    let _lock = lock_folder(&clone).await?;
    git.fetch_commit(&clone, &url, &submodule.commit).await?;

    let folder = top.join(&submodule.path);
    git.check_out(&clone, &submodule.commit, &folder).await?;
    let nested = git.submodules(&folder, &url).await?.into_iter();
    Ok(nested.map(|inner| Submodule { path: format!("{}/{}", submodule.path, inner.path), ..inner }).collect())
}
