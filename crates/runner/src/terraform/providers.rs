//! One store of provider packages for all workspaces.
//!
//! Terraform's plugin cache is not safe under concurrent inits. So each `init` gets a plugin cache of its own, made
//! of links into the store, and what it downloads is then moved there by one rename. Nothing needs a lock.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use anchorwatch_core::hcl::lock::{self, Locked};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Shelf};
use super::engine::Engine;
use super::environment::Environment;
use super::verified::{self, Proxy};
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

impl Record {
    fn fits(&self, lock: &Locked) -> bool {
        lock.address == self.address && lock.version == self.version && !lock.hashes.is_disjoint(&self.hashes)
    }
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
    host::read_code(&folder.join(LOCK_FILE)).map_or(Some(Vec::new()), |text| lock::parse(&text))
}

fn program_in(package: &Path, address: &str) -> Result<PathBuf> {
    let prefix = format!("terraform-provider-{}", address.rsplit('/').next().unwrap_or_default());
    let files = fs::read_dir(package)?.flatten().filter(|file| file.file_name().to_string_lossy().starts_with(&prefix));
    let program = files.map(|file| file.path()).filter(|file| file.is_file()).min();
    program.with_context(|| format!("the package of {address} holds no program"))
}

/// Fills an empty plugin cache with the packages that the lock file allows: the store's, or else the user's own.
pub fn offer(cache: &Cache, engine: &Engine, plugin_cache: &Path) -> Result<Vec<Proxy>> {
    let Some(mut locks) = locked(&engine.folder) else { return Ok(Vec::new()) };
    let (original, stored, mut proxies) = (locks.clone(), Vec::from_iter(stored(cache)), Vec::new());
    for lock in &mut locks {
        let mut packages = Vec::new();
        for (entry, record) in &stored {
            // A lock file from another platform knows this package only by its archive's checksum.
            if record.fits(lock) {
                lock.hashes.extend(record.hashes.clone());
                packages.push((record.platform.clone().into(), entry.join("package")));
            }
        }
        let versions = Path::new(&lock.address).join(&lock.version);
        // The lock file is not checked yet, and could name any path.
        if !versions.components().all(|part| matches!(part, Component::Normal(_))) {
            continue;
        }
        let own = fs::read_dir(engine.environment.data_folder.join("providers").join(&versions));
        let own = own.into_iter().flatten().flatten();
        packages.extend(own.filter_map(|platform| Some((platform.file_name(), platform.path().canonicalize().ok()?))));
        for (platform, package) in packages {
            let place = plugin_cache.join(&versions).join(platform);
            let Ok(program) = program_in(&package, &lock.address) else { continue };
            if !place.exists() && verified::is_allowed(&package, lock, cache).unwrap_or(false) {
                let proxy = Proxy::write(place, package, &program)?;
                lock.hashes.insert(proxy.checksum.clone());
                proxies.push(proxy);
            }
        }
    }
    for (entry, record) in stored {
        let lock = locks.iter().find(|lock| lock.address == record.address);
        // `init` hashes these itself. That is also how a damaged one comes to light.
        if lock.is_none_or(|lock| record.fits(lock)) {
            let versions = plugin_cache.join(record.address).join(record.version);
            fs::create_dir_all(&versions)?;
            let _ = symlink(entry.join("package"), versions.join(record.platform));
        }
    }
    if locks != original {
        write_lock_file(&engine.folder, &locks)?;
    }
    Ok(proxies)
}

/// Leaves the root module as if `init` had been given the packages themselves.
pub fn withdraw(proxies: &[Proxy], folder: &Path) -> Result<()> {
    let Some(mut locks) = locked(folder).filter(|_| !proxies.is_empty()) else { return Ok(()) };
    for proxy in proxies {
        proxy.give_way()?;
        locks.iter_mut().for_each(|lock| _ = lock.hashes.remove(&proxy.checksum));
    }
    write_lock_file(folder, &locks)
}

fn write_lock_file(folder: &Path, locks: &[Locked]) -> Result<()> {
    Ok(host::write_atomically(&folder.join(LOCK_FILE), lock::write(locks).as_bytes())?)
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

        let program = program_in(&package, &address)?;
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
