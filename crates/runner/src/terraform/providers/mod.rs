//! One store of provider packages for all workspaces.
//!
//! Terraform's plugin cache is not safe under concurrent inits. So each `init` gets a plugin cache of its own, made
//! of links into the store, and what it downloads is then moved there by one rename. Nothing needs a lock.

mod checksum;
mod plugin_cache;
mod store;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anchorwatch_core::hcl::lock::{self, Locked};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::plugin_cache::{fill_plugin_cache, withdraw_proxies};
use self::store::PackageRecord;
pub use self::store::discard_damaged;
use super::cache::{Cache, CacheSection};
use super::environment::Environment;
use crate::host;

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// A provider that `init` has verified.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstalledProvider {
    pub address: String,
    pub version: String,
    pub program: PathBuf,
    /// The program's [`host::file_stamp`] at that time.
    stamp: String,
}

impl InstalledProvider {
    /// For example, `aws` for `registry.terraform.io/hashicorp/aws`.
    pub fn name(&self) -> &str {
        name_in(&self.address)
    }

    pub fn is_unchanged(&self) -> bool {
        host::file_stamp(&self.program).is_ok_and(|stamp| stamp == self.stamp)
    }

    /// Where its schema is cached in that `format`. A schema depends on the program, and on the true-or-false variables
    /// by which providers switch on preview features.
    pub fn schema_file(&self, format: &str, environment: &Environment, cache: &Cache) -> PathBuf {
        let mut identity = Vec::new();
        for (name, value) in environment.texts() {
            let is_switch = ["true", "false", "1", "0"].iter().any(|word| value.eq_ignore_ascii_case(word));
            // The shell's count of nested shells only looks like a switch.
            if is_switch && name != "SHLVL" {
                identity.push(format!("{name}={value}"));
            }
        }
        identity.extend([format.to_owned(), self.stamp.clone()]);
        cache.entry(CacheSection::Schemas, identity)
    }
}

/// Moves what `init` downloaded into the store, and links the root module to each package's lasting place.
pub fn adopt_installed(cache: &Cache, root_module: &Path, run_folder: &Path) -> Result<Vec<InstalledProvider>> {
    let mut providers = Vec::new();
    for Locked { address, version, hashes } in read_lock_file(root_module).unwrap_or_default() {
        let platforms = root_module.join(".terraform/providers").join(&address).join(&version);
        // A provider that is overridden or attached by the user is not installed.
        let Some(link) = host::entries_in(platforms).map(|entry| entry.path()).find(|path| path.is_dir()) else {
            continue;
        };

        let mut package = fs::canonicalize(&link)?;
        if package.starts_with(run_folder) {
            let platform = link.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let record = PackageRecord { address: address.clone(), version: version.clone(), platform, hashes };
            package = store::add(cache, &package, &record)?;
        } else if let Some(entry) = package.parent()
            && entry.starts_with(cache.root())
        {
            // The cache drops entries that it takes to be unused.
            fs::File::open(entry)?.set_modified(SystemTime::now())?;
        }
        let _ = fs::remove_file(&link);
        symlink(&package, &link)?;

        let program = program_in(&package, &address)?;
        providers.push(InstalledProvider { address, version, stamp: host::file_stamp(&program)?, program });
    }
    Ok(providers)
}

/// A missing lock file has no entries. Returns `None` for one that does not parse.
fn read_lock_file(root_module: &Path) -> Option<Vec<Locked>> {
    match host::read_code(&root_module.join(LOCK_FILE)) {
        Ok(text) => lock::parse(&text),
        Err(_) => Some(Vec::new()),
    }
}

fn write_lock_file(root_module: &Path, locks: &[Locked]) -> Result<()> {
    Ok(host::write_atomically(&root_module.join(LOCK_FILE), lock::write(locks).as_bytes())?)
}

fn name_in(address: &str) -> &str {
    address.rsplit('/').next().unwrap_or_default()
}

fn program_in(package: &Path, address: &str) -> Result<PathBuf> {
    let prefix = format!("terraform-provider-{}", name_in(address));
    fs::read_dir(package)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
        .map(|entry| entry.path())
        .filter(|path| path.is_file())
        .min()
        .with_context(|| format!("the package of {address} holds no program"))
}
