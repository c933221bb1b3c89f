//! One store of provider packages for all workspaces.
//!
//! Terraform's plugin cache is not safe under concurrent inits. So each `init` gets a plugin cache of its own, made
//! of links into the store, and what it downloads is then moved there by one rename. Nothing needs a lock.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Shelf};
use super::environment::Environment;
use crate::hcl::lock::{self, Locked};
use crate::host::{self, private_temp_dir};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";
const RECORD: &str = "package.json";

/// A provider that `init` has verified.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provider {
    pub address: String,
    pub version: String,
    pub program: PathBuf,
    /// The program's [`host::file_stamp`] at that time.
    pub stamp: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    address: String,
    version: String,
    platform: String,
    /// The lock file entry that it was verified against.
    hashes: BTreeSet<String>,
}

impl Provider {
    pub fn is_unchanged(&self) -> bool {
        host::file_stamp(&self.program).is_ok_and(|stamp| stamp == self.stamp)
    }

    /// What its schema depends on: the program, and the switches by which providers turn on preview features.
    pub fn schema_identity(&self, format: &str, environment: &Environment) -> Vec<String> {
        let is_switch = |value: &str| ["true", "false", "1", "0"].iter().any(|word| value.eq_ignore_ascii_case(word));
        let switches = environment.texts().filter(|(name, value)| is_switch(value) && *name != "SHLVL");
        switches.map(|(name, value)| format!("{name}={value}")).chain([format.to_owned(), self.stamp.clone()]).collect()
    }

    pub fn name(&self) -> &str {
        self.address.rsplit('/').next().unwrap_or_default()
    }
}

fn locked(folder: &Path) -> Option<Vec<Locked>> {
    host::read_text(&folder.join(LOCK_FILE)).map_or(Some(Vec::new()), |text| lock::parse(&text))
}

/// Links the stored packages that the lock file allows into an empty plugin cache.
pub fn offer(cache: &Cache, folder: &Path, plugin_cache: &Path) -> Result<()> {
    let Some(mut locks) = locked(folder) else { return Ok(()) };
    let original = locks.clone();
    for (entry, record) in stored(cache) {
        match locks.iter_mut().find(|lock| lock.address == record.address) {
            // A lock file from another platform knows this package only by its archive's checksum.
            Some(lock) if lock.version == record.version && !lock.hashes.is_disjoint(&record.hashes) => {
                lock.hashes.extend(record.hashes);
            }
            Some(_) => continue,
            None => {}
        }
        let versions = plugin_cache.join(record.address).join(record.version);
        fs::create_dir_all(&versions)?;
        let _ = symlink(entry.join("package"), versions.join(record.platform));
    }
    if locks != original {
        host::write_atomically(&folder.join(LOCK_FILE), lock::write(&locks).as_bytes())?;
    }
    Ok(())
}

/// Moves what `init` downloaded into the store, and links the root module to each package's lasting place.
pub fn adopt(cache: &Cache, folder: &Path, private: &Path) -> Result<Vec<Provider>> {
    let mut providers = Vec::new();
    for Locked { address, version, hashes } in locked(folder).unwrap_or_default() {
        let platforms = fs::read_dir(folder.join(".terraform/providers").join(&address).join(&version));
        // A provider that is overridden or attached by the user is not installed.
        let Some(link) = platforms.into_iter().flatten().flatten().map(|entry| entry.path()).find(|path| path.is_dir())
        else {
            continue;
        };
        let mut package = fs::canonicalize(&link)?;
        if package.starts_with(private) {
            let platform = link.file_name().unwrap_or_default().to_string_lossy().into_owned();
            package = store(
                cache,
                &package,
                &Record { address: address.clone(), version: version.clone(), platform, hashes },
            )?;
        } else if let Some(entry) = package.parent().filter(|entry| entry.starts_with(cache.root())) {
            fs::File::open(entry)?.set_modified(std::time::SystemTime::now())?;
        }
        let _ = fs::remove_file(&link);
        symlink(&package, &link)?;

        let prefix = format!("terraform-provider-{}", address.rsplit('/').next().unwrap_or_default());
        let files =
            fs::read_dir(&package)?.flatten().filter(|file| file.file_name().to_string_lossy().starts_with(&prefix));
        let program = files.map(|file| file.path()).filter(|file| file.is_file()).min();
        let program = program.with_context(|| format!("the package of {address} {version} holds no program"))?;
        providers.push(Provider { address, version, stamp: host::file_stamp(&program)?, program });
    }
    Ok(providers)
}

fn store(cache: &Cache, package: &Path, record: &Record) -> Result<PathBuf> {
    let json = serde_json::to_vec(record)?;
    let entry = cache.entry(Shelf::Providers, [&json]);
    let staged = private_temp_dir(&cache.shelf(Shelf::Providers))?;
    fs::rename(package, staged.path().join("package"))?;
    fs::write(staged.path().join(RECORD), json)?;
    // If another init was faster, it stored the same package.
    match fs::rename(staged.path(), &entry) {
        Err(error) if !entry.is_dir() => Err(error.into()),
        _ => Ok(entry.join("package")),
    }
}

/// Drops the stored packages that an error about checksums names, as in `hashicorp/aws v6.1.0`.
pub fn discard_damaged(cache: &Cache, error: &str) {
    for (entry, record) in stored(cache) {
        let name = record.address.split_once('/').map_or("", |(_host, name)| name);
        if error.contains(name) && error.contains(&record.version) {
            let _ = fs::remove_dir_all(entry);
        }
    }
}

fn stored(cache: &Cache) -> impl Iterator<Item = (PathBuf, Record)> {
    let entries = fs::read_dir(cache.shelf(Shelf::Providers)).into_iter().flatten().flatten();
    let finished = entries.filter(|entry| !entry.file_name().to_string_lossy().contains('-')).map(|entry| entry.path());
    finished.filter_map(|entry| {
        serde_json::from_slice(&fs::read(entry.join(RECORD)).ok()?).ok().map(|record| (entry, record))
    })
}
