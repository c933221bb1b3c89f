//! Watches one branch of a repository, or an organization. One fetch and one checkout serve all of its workspaces.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::job::Freshness;
use anchorwatch_core::model::workspace::{Repository, Root, Workspace};
use anyhow::{Context, Result, anyhow};
use tokio::sync::{Mutex, watch};
use tokio::task::{block_in_place, spawn_blocking};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::checkout::{Checkout, Commit};
use super::organization::Source;
use super::submodules::Submodules;
use crate::discovery::discover;
use crate::git::Git;
use crate::host;
use crate::terraform::{Cache, CacheSection, RunFolder};

/// How long a fetch is reused. It is short, since code that lags behind an apply would read as a change to undo.
const FRESH_FOR: Duration = Duration::from_secs(60);

pub struct WatchedRepository {
    pub repository: Repository,
    /// The checkout of the last fetch that succeeded.
    pub latest: watch::Sender<Option<Arc<Checkout>>>,
    /// This is locked while a fetch runs.
    last_fetch: Mutex<Option<Fetch>>,
    cache: Cache,
    cancel: CancellationToken,
}

struct Fetch {
    began: Instant,
    /// The latest commit that the scheduler knew of when it began.
    expected_commit: Option<String>,
    result: Result<Arc<Checkout>, String>,
}

impl Fetch {
    /// Whether it is recent enough for a caller who asked at that time.
    fn satisfies(&self, freshness: &Freshness, asked: Instant) -> bool {
        if self.began >= asked {
            return true;
        }
        if freshness.must_fetch || asked - self.began >= FRESH_FOR {
            return false;
        }
        let has_the_commit = match &self.result {
            Ok(checkout) => {
                freshness.commit.as_ref().zip(checkout.revision()).is_none_or(|(commit, have)| *commit == have.commit)
            }
            Err(_) => false,
        };
        // If it was made for that very commit, fetching again would bring nothing better.
        has_the_commit || self.expected_commit == freshness.commit
    }
}

impl WatchedRepository {
    pub(super) fn new(repository: Repository, cache: Cache, cancel: CancellationToken) -> Self {
        Self { repository, latest: watch::Sender::new(None), last_fetch: Mutex::new(None), cache, cancel }
    }

    /// The branch's files, fetched anew unless the last fetch is recent enough. Callers who ask while a fetch runs
    /// share the next one, also if it fails.
    pub async fn checkout(&self, freshness: &Freshness) -> Result<Arc<Checkout>> {
        let asked = Instant::now();
        let mut last_fetch = self.last_fetch.lock().await;
        let reusable = last_fetch.take().filter(|fetch| fetch.satisfies(freshness, asked));
        let fetch = match reusable {
            Some(fetch) => fetch,
            None => {
                let began = Instant::now();
                let name = &self.repository.name;
                let (kind, result) = match self.repository.hcp_host {
                    Some(_) => ("organization", self.list_organization().await),
                    None => ("repository", self.fetch().await),
                };
                let result = result.map_err(|error| format!("cannot read the {kind} {name:?}: {error:#}"));
                Fetch { began, expected_commit: freshness.commit.clone(), result }
            }
        };
        let result = fetch.result.clone();
        *last_fetch = Some(fetch);
        result.map_err(|error| anyhow!(error))
    }

    /// The roots that read something that has changed since the commit `before`. If the clone lacks that commit, every
    /// root counts as touched.
    pub async fn touched_since<'a>(&self, before: &str, checkout: &'a Checkout) -> Result<Vec<&'a Root>> {
        let git = Git::start(&self.cancel)?;
        let now = &checkout.revision().context("an organization gets no pushes")?.commit;
        match git.changed_paths(&self.clone_folder(), before, now).await {
            Some(paths) => Ok(checkout.readers_of(&paths)),
            None => Ok(checkout.roots.iter().collect()),
        }
    }

    fn clone_folder(&self) -> PathBuf {
        let branch = self.repository.branch.as_deref().unwrap_or_default();
        self.cache.entry(CacheSection::Repositories, [&self.repository.url, branch])
    }

    async fn fetch(&self) -> Result<Arc<Checkout>> {
        let git = Git::for_repository(&self.repository, &self.cancel)?;
        let clone = self.clone_folder();
        host::create_private_folder(&clone)?;
        let _lock = lock_folder(&clone).await?;
        let revision = git.fetch(&clone, &self.repository).await?;

        let latest = self.latest.borrow().clone();
        if let Some(latest) = latest
            && let Some(commit) = &latest.commit
            && commit.revision == revision
            && self.is_whole(commit)
        {
            return Ok(latest);
        }

        let folder = block_in_place(|| self.cache.run_folder(None))?;
        git.check_out(&clone, &revision.commit, folder.path()).await?;
        let submodules =
            Submodules::check_out(&git, folder.path(), &self.repository, &self.cache, &self.cancel).await?;
        let mut roots = block_in_place(|| discover(folder.path(), &self.repository))?.roots;
        roots.extend(submodules.unfetched().filter(|root| self.repository.selection.may_admit_a_branch_of(root)));
        Ok(self.publish(Checkout::new(roots, Some(Commit { revision, folder, submodules, made_at: Instant::now() }))))
    }

    /// Somebody may have emptied the cache under a running service. A missing submodule is tried again at each poll.
    fn is_whole(&self, commit: &Commit) -> bool {
        let is_worth_another_try =
            commit.submodules.unfetched().next().is_some() && commit.made_at.elapsed() >= self.repository.poll / 2;
        commit.folder.path().exists() && !is_worth_another_try
    }

    fn publish(&self, checkout: Checkout) -> Arc<Checkout> {
        let checkout = Arc::new(checkout);
        self.latest.send_replace(Some(checkout.clone()));
        checkout
    }

    async fn organization(&self) -> Result<Source<'_>> {
        Source::connect(
            &self.repository,
            self.repository.hcp_host.as_deref().context("it is no organization")?,
            &self.cancel,
        )
        .await
    }

    async fn list_organization(&self) -> Result<Arc<Checkout>> {
        let roots = self.organization().await?.roots().await?;
        let latest = self.latest.borrow().clone().filter(|latest| latest.roots == roots);
        Ok(latest.unwrap_or_else(|| self.publish(Checkout::new(roots, None))))
    }

    pub(super) async fn download(&self, root: &Root) -> Result<(Workspace, RunFolder)> {
        self.organization().await?.download(root, &self.cache).await
    }
}

/// Keeps out the other processes that share the cache, until the returned file is dropped.
pub(super) async fn lock_folder(folder: &Path) -> Result<File> {
    let file = File::open(folder)?;
    Ok(spawn_blocking(move || file.lock().map(|()| file)).await??)
}
