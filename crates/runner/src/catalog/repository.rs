//! Follows one branch. One fetch and one checkout serve all of its workspaces.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::job::Freshness;
use anchorwatch_core::model::workspace::{Repository, Revision, Root, Workspace};
use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::{Mutex, watch};
use tokio::task::{block_in_place, spawn_blocking};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::discovery::discover;
use crate::git::Git;
use crate::host;
use crate::terraform::{Cache, RunFolder, Shelf};

/// Code that lags behind an apply would read as a change to undo.
const FRESH_FOR: Duration = Duration::from_secs(60);

pub struct WatchedRepository {
    pub repository: Repository,
    /// The last that could be made.
    pub latest: watch::Sender<Option<Arc<Checkout>>>,
    last_fetch: Mutex<Option<Fetch>>,
    cache: Cache,
    cancel: CancellationToken,
}

struct Fetch {
    began: Instant,
    /// The commit that the scheduler knew of then.
    heard_of: Option<String>,
    result: Result<Arc<Checkout>, String>,
}

/// One commit's files, which nothing writes to.
pub struct Checkout {
    pub revision: Revision,
    pub roots: Vec<Root>,
    /// Each root's place in `roots`.
    by_suffix: HashMap<String, usize>,
    folder: RunFolder,
}

impl WatchedRepository {
    pub(super) fn new(repository: Repository, cache: Cache, cancel: CancellationToken) -> Self {
        Self { repository, latest: watch::Sender::new(None), last_fetch: Mutex::new(None), cache, cancel }
    }

    /// Those who ask while a fetch runs share the next one. A failure is shared too.
    pub async fn checkout(&self, freshness: &Freshness) -> Result<Arc<Checkout>> {
        let (asked, mut last) = (Instant::now(), self.last_fetch.lock().await);
        let is_fresh = |fetch: &Fetch| {
            let has_commit = fetch
                .result
                .as_ref()
                .is_ok_and(|it| freshness.commit.as_ref().is_none_or(|commit| *commit == it.revision.commit));
            let is_known = has_commit || fetch.heard_of == freshness.commit;
            fetch.began >= asked || (is_known && !freshness.must_fetch && asked - fetch.began < FRESH_FOR)
        };
        let fetch = match last.take().filter(is_fresh) {
            Some(fetch) => fetch,
            None => {
                let (began, name) = (Instant::now(), &self.repository.name);
                let result =
                    self.fetch().await.map_err(|error| format!("cannot read the repository {name:?}: {error:#}"));
                Fetch { began, heard_of: freshness.commit.clone(), result }
            }
        };
        last.insert(fetch).result.clone().map_err(|error| anyhow!(error))
    }

    /// The roots that read something that differs from an earlier commit. All, if that commit is not known.
    pub async fn touched_since<'a>(&self, before: &str, checkout: &'a Checkout) -> Result<Vec<&'a Root>> {
        let git = Git::start(&self.cancel)?;
        let changed = git.changed_paths(&self.clone_folder(), before, &checkout.revision.commit).await;
        Ok(changed.map_or_else(|| checkout.roots.iter().collect(), |paths| checkout.readers_of(&paths)))
    }

    fn clone_folder(&self) -> PathBuf {
        self.cache
            .entry(Shelf::Repositories, [&self.repository.url, self.repository.branch.as_deref().unwrap_or_default()])
    }

    async fn fetch(&self) -> Result<Arc<Checkout>> {
        let (git, clone) = (Git::for_repository(&self.repository, &self.cancel)?, self.clone_folder());
        host::create_private_folder(&clone)?;
        // Other processes may share the cache.
        let lock = File::open(&clone)?;
        let _lock = spawn_blocking(move || lock.lock().map(|()| lock)).await??;
        let revision = git.fetch(&clone, &self.repository).await?;
        let same = self.latest.borrow().clone().filter(|it| it.revision == revision && it.folder.path().exists());
        if let Some(checkout) = same {
            return Ok(checkout);
        }
        let folder = block_in_place(|| self.cache.run_folder(None))?;
        git.check_out(&clone, &revision.commit, folder.path()).await?;
        let found = block_in_place(|| discover(folder.path(), &self.repository))?;
        let by_suffix = found.roots.iter().map(Root::suffix).zip(0..).collect();
        let checkout = Arc::new(Checkout { revision, roots: found.roots, by_suffix, folder });
        self.latest.send_replace(Some(checkout.clone()));
        Ok(checkout)
    }
}

impl Checkout {
    pub(super) fn workspace(&self, repository: &Repository, name: &str) -> Result<(Workspace, Revision)> {
        let commit = &self.revision.commit;
        ensure!(!self.roots.is_empty(), "commit {commit} has no root module to watch. `anchorwatch discover` says why");
        let place = self.by_suffix.get(&name[repository.name.len()..]);
        let root = &self.roots
            [*place.with_context(|| format!("commit {commit} has no workspace {name:?}, or it is excluded"))?];
        let folder = if root.folder.is_empty() { String::new() } else { format!("{}/", root.folder) };
        let workspace = repository.workspace(root).checked_out_in(self.folder.path());
        Ok((workspace, Revision { folder, ..self.revision.clone() }))
    }

    /// A root's folder may hold other roots, whose files are theirs alone.
    fn readers_of(&self, paths: &[String]) -> Vec<&Root> {
        let folders: HashSet<&Path> = self.roots.iter().map(|root| Path::new(&root.folder)).collect();
        let upwards = || paths.iter().map(|path| Path::new(path).ancestors());
        let owners: HashSet<&Path> = upwards().filter_map(|mut all| all.find(|it| folders.contains(it))).collect();
        let touched: HashSet<&Path> = upwards().flatten().collect();
        let is_reader = |root: &&Root| {
            let mut elsewhere = root.reads.iter().filter(|read| **read != root.folder);
            owners.contains(Path::new(&root.folder)) || elsewhere.any(|read| touched.contains(Path::new(read)))
        };
        self.roots.iter().filter(is_reader).collect()
    }
}
