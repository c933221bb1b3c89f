//! The provider packages in the cache. Each entry is a folder with the unpacked package and a record of what it is.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anchorwatch_core::hcl::lock::Locked;
use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::host;
use crate::terraform::cache::{Cache, CacheSection};
use crate::terraform::engine::ToolFailed;

const PACKAGE_FOLDER: &str = "package";
const RECORD_FILE: &str = "package.json";

#[derive(Serialize, Deserialize)]
pub struct PackageRecord {
    pub address: String,
    pub version: String,
    pub platform: String,
    /// The hashes in the lock file that the package was verified against.
    pub hashes: BTreeSet<String>,
}

pub struct StoredPackage {
    entry: PathBuf,
    pub record: PackageRecord,
}

impl StoredPackage {
    fn read(entry: PathBuf) -> Option<Self> {
        let record = serde_json::from_slice(&fs::read(entry.join(RECORD_FILE)).ok()?).ok()?;
        Some(Self { entry, record })
    }

    pub fn folder(&self) -> PathBuf {
        self.entry.join(PACKAGE_FOLDER)
    }

    /// Whether an entry of a lock file asks for this package.
    pub fn fits(&self, lock: &Locked) -> bool {
        let record = &self.record;
        lock.address == record.address && lock.version == record.version && !lock.hashes.is_disjoint(&record.hashes)
    }
}

pub fn packages(cache: &Cache) -> Vec<StoredPackage> {
    // An entry that is still being written has a temporary name, with a dash in it.
    host::entries_in(cache.section(CacheSection::Providers))
        .filter(|entry| !entry.file_name().to_string_lossy().contains('-'))
        .filter_map(|entry| StoredPackage::read(entry.path()))
        .collect()
}

/// Moves a package into the store, and returns its new folder.
pub fn add(cache: &Cache, package: &Path, record: &PackageRecord) -> Result<PathBuf> {
    let json = serde_json::to_vec(record)?;
    let entry = cache.entry(CacheSection::Providers, [&json]);
    let staged = host::private_temp_dir(&cache.section(CacheSection::Providers))?;
    fs::rename(package, staged.path().join(PACKAGE_FOLDER))?;
    fs::write(staged.path().join(RECORD_FILE), json)?;
    // If another init was faster, it stored the same package.
    match fs::rename(staged.path(), &entry) {
        Err(error) if !entry.is_dir() => Err(error.into()),
        _ => Ok(entry.join(PACKAGE_FOLDER)),
    }
}

/// Drops the stored packages that an error about checksums names, as in `hashicorp/aws v6.1.0`.
pub fn discard_damaged(cache: &Cache, failed: &ToolFailed) {
    for StoredPackage { entry, record } in packages(cache) {
        let name = record.address.split_once('/').map_or("", |(_host, name)| name);
        if failed.mentions(name) && failed.mentions(&record.version) {
            let _ = fs::remove_dir_all(entry);
        }
    }
}
