//! The plugin cache of one `init`, which spares it downloading and hashing packages that are already on this machine.
//!
//! `init` would hash a package up to four times in every workspace. So we check a package against the lock file once,
//! and give `init` a small proxy for it. `init` then still decides whether that version is the right one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anchorwatch_core::hcl::lock::Locked;
use anyhow::Result;

use super::store::{self, StoredPackage};
use super::{checksum, program_in, read_lock_file, write_lock_file};
use crate::host;
use crate::terraform::cache::Cache;
use crate::terraform::engine::Engine;

/// A package of one script, which starts the real provider. It takes the real package's place while `init` runs.
pub struct PackageProxy {
    /// Its folder in the plugin cache.
    place: PathBuf,
    package: PathBuf,
    /// The lock file has to list this while `init` runs.
    checksum: String,
}

/// A provider's package that is on this machine, in the store or in the user's own `.terraform`.
struct LocalPackage {
    platform: OsString,
    folder: PathBuf,
}

impl PackageProxy {
    fn write(place: PathBuf, package: PathBuf, program: &Path) -> Result<Self> {
        fs::create_dir_all(&place)?;
        let path = place.join(program.file_name().unwrap_or_default());
        let mut script = File::options().write(true).create_new(true).mode(0o700).open(path)?;
        writeln!(script, "#!/bin/sh\nexec {} \"$@\"", shlex::try_quote(&program.to_string_lossy())?)?;
        Ok(Self { checksum: checksum::of_package(&place)?, place, package })
    }

    /// Afterwards, what `init` has linked to the proxy leads to the real package.
    fn replace_with_link(&self) -> Result<()> {
        fs::remove_dir_all(&self.place)?;
        Ok(symlink(&self.package, &self.place)?)
    }
}

/// Fills an empty plugin cache with the packages that the lock file allows: the store's, or else the user's own. The
/// mirror's lock file gets the proxies' checksums.
pub fn fill_plugin_cache(cache: &Cache, engine: &Engine, plugin_cache: &Path) -> Result<Vec<PackageProxy>> {
    let Some(mut locks) = read_lock_file(&engine.folder) else { return Ok(Vec::new()) };
    let original_locks = locks.clone();
    let stored = store::packages(cache);
    let users_providers = engine.environment.data_folder.join("providers");

    let mut proxies = Vec::new();
    for lock in &mut locks {
        let mut packages = match_stored_packages(lock, &stored);
        let version_folder = Path::new(&lock.address).join(&lock.version);
        // The lock file is not checked yet, and could name any path.
        if !version_folder.components().all(|part| matches!(part, Component::Normal(_))) {
            continue;
        }
        packages.extend(packages_in(&users_providers.join(&version_folder)));

        for package in packages {
            let place = plugin_cache.join(&version_folder).join(package.platform);
            let Ok(program) = program_in(&package.folder, &lock.address) else { continue };
            if !place.exists() && checksum::is_listed(&package.folder, lock, cache).unwrap_or(false) {
                let proxy = PackageProxy::write(place, package.folder, &program)?;
                lock.hashes.insert(proxy.checksum.clone());
                proxies.push(proxy);
            }
        }
    }

    link_remaining_packages(&stored, &locks, plugin_cache)?;
    if locks != original_locks {
        write_lock_file(&engine.folder, &locks)?;
    }
    Ok(proxies)
}

/// Returns the stored packages that fit an entry of the lock file, and adds their hashes to the entry. A lock file from
/// another platform knows a package only by its archive's checksum, which says nothing about the unpacked files.
fn match_stored_packages(lock: &mut Locked, stored: &[StoredPackage]) -> Vec<LocalPackage> {
    let mut packages = Vec::new();
    for package in stored {
        if package.fits(lock) {
            lock.hashes.extend(package.record.hashes.clone());
            packages.push(LocalPackage { platform: package.record.platform.clone().into(), folder: package.folder() });
        }
    }
    packages
}

/// The folder of a provider's version holds one package for each platform.
fn packages_in(version_folder: &Path) -> Vec<LocalPackage> {
    let mut packages = Vec::new();
    for entry in host::entries_in(version_folder) {
        if let Ok(folder) = entry.path().canonicalize() {
            packages.push(LocalPackage { platform: entry.file_name(), folder });
        }
    }
    packages
}

/// Links to the stored packages that got no proxy, unless the lock file rules them out. `init` hashes these itself,
/// which is also how a damaged one comes to light.
fn link_remaining_packages(stored: &[StoredPackage], locks: &[Locked], plugin_cache: &Path) -> Result<()> {
    for package in stored {
        let record = &package.record;
        let lock = locks.iter().find(|lock| lock.address == record.address);
        if lock.is_none_or(|lock| package.fits(lock)) {
            let version_folder = plugin_cache.join(&record.address).join(&record.version);
            fs::create_dir_all(&version_folder)?;
            // This fails where a proxy has the place.
            let _ = symlink(package.folder(), version_folder.join(&record.platform));
        }
    }
    Ok(())
}

/// Leaves the root module as if `init` had been given the packages themselves.
pub fn withdraw_proxies(proxies: &[PackageProxy], root_module: &Path) -> Result<()> {
    if proxies.is_empty() {
        return Ok(());
    }
    let Some(mut locks) = read_lock_file(root_module) else { return Ok(()) };
    for proxy in proxies {
        proxy.replace_with_link()?;
        for lock in &mut locks {
            lock.hashes.remove(&proxy.checksum);
        }
    }
    write_lock_file(root_module, &locks)
}
