//! The cache folder. Any number of processes may share it, and it can be deleted whenever none is running.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anchorwatch_core::model::value::DigestKey;
use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::host::{self, private_temp_dir};

const UNUSED_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Shelf {
    Runs,
    Inits,
    Providers,
    Checksums,
    Schemas,
    Repositories,
}

const KEPT: [Shelf; 5] = [Shelf::Inits, Shelf::Providers, Shelf::Checksums, Shelf::Schemas, Shelf::Repositories];

/// One check's private folder, which holds secrets. It is locked while in use and deleted afterwards.
pub struct RunFolder {
    folder: TempDir,
    _lock: File,
}

impl Cache {
    pub fn open() -> Result<Self> {
        let root = host::xdg_folder("XDG_CACHE_HOME", ".cache")?;
        let open = || {
            for shelf in KEPT.into_iter().chain([Shelf::Runs]) {
                host::create_private_folder(&root.join(shelf.to_string()))?;
            }
            let cache = Self { root: fs::canonicalize(&root)? };
            cache.sweep().map(|()| cache)
        };
        open().with_context(|| {
            format!("cannot use the cache in {}. Point XDG_CACHE_HOME at a writable folder", root.display())
        })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn shelf(&self, shelf: Shelf) -> PathBuf {
        self.root.join(shelf.to_string())
    }

    /// The place of the entry that these parts identify. Asking for it counts as a use.
    pub fn entry<T: AsRef<[u8]>>(&self, shelf: Shelf, parts: impl IntoIterator<Item = T>) -> PathBuf {
        let path = self.shelf(shelf).join(DigestKey::PUBLIC.of_parts(parts).to_string());
        let _ = File::open(&path).and_then(|entry| entry.set_modified(SystemTime::now()));
        path
    }

    /// What the mirror in the run folder of that name puts before the user's paths.
    pub fn mirror_prefix_of(&self, name: &str) -> String {
        format!("{}/{}/mirror", self.shelf(Shelf::Runs).display(), DigestKey::PUBLIC.of_text(name))
    }

    /// With a `name` it has the same path each time, unless that is in use.
    pub fn run_folder(&self, name: Option<&str>) -> io::Result<RunFolder> {
        // Somebody may have emptied the cache under a running service.
        for shelf in KEPT.into_iter().chain([Shelf::Runs]) {
            host::create_private_folder(&self.shelf(shelf))?;
        }
        // Keeps a sweep from finding the folder before it is locked.
        let runs = File::open(self.shelf(Shelf::Runs))?;
        runs.lock_shared()?;
        let named = name.and_then(|name| {
            let name = DigestKey::PUBLIC.of_text(name).to_string();
            tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(self.shelf(Shelf::Runs)).ok()
        });
        let folder = named.map_or_else(|| private_temp_dir(&self.shelf(Shelf::Runs)), Ok)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        runs.unlock()?;
        Ok(RunFolder { folder, _lock: lock })
    }

    /// Removes what a killed process left behind, and entries that nobody uses.
    pub(super) fn sweep(&self) -> io::Result<()> {
        let runs = File::open(self.shelf(Shelf::Runs))?;
        runs.lock()?;
        for run in fs::read_dir(self.shelf(Shelf::Runs))?.flatten().map(|entry| entry.path()) {
            if File::open(&run).is_ok_and(|folder| folder.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(&run);
            }
        }
        runs.unlock()?;
        for entry in KEPT.into_iter().flat_map(|shelf| fs::read_dir(self.shelf(shelf))).flatten().flatten() {
            let age = entry.metadata().and_then(|entry| entry.modified()).ok().and_then(|used| used.elapsed().ok());
            if age.is_some_and(|age| age > UNUSED_FOR) {
                let _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
            }
        }
        Ok(())
    }
}

impl RunFolder {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
