//! Checks a provider package against a lock file once, where `init` would hash it up to four times in every workspace.
//!
//! `init` is given a small proxy for a package that has passed, so it still decides whether that version is right.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anchorwatch_core::hcl::lock::Locked;
use anchorwatch_core::model::text::hex;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{self, SHA256};
use walkdir::WalkDir;

use super::cache::{Cache, Shelf};
use crate::host;

/// Takes a package's place in a plugin cache while `init` runs.
pub struct Proxy {
    place: PathBuf,
    package: PathBuf,
    /// The lock file has to list it for that long.
    pub checksum: String,
}

impl Proxy {
    pub fn write(place: PathBuf, package: PathBuf, program: &Path) -> Result<Self> {
        fs::create_dir_all(&place)?;
        let path = place.join(program.file_name().unwrap_or_default());
        let mut script = File::options().write(true).create_new(true).mode(0o700).open(path)?;
        writeln!(script, "#!/bin/sh\nexec {} \"$@\"", shlex::try_quote(&program.to_string_lossy())?)?;
        Ok(Self { checksum: checksum(&place, &files_in(&place)?)?, place, package })
    }

    /// What `init` has linked to the proxy then leads to the package.
    pub fn give_way(&self) -> Result<()> {
        fs::remove_dir_all(&self.place)?;
        Ok(symlink(&self.package, &self.place)?)
    }
}

/// The checksum is remembered until one of the package's files changes.
pub fn is_allowed(package: &Path, lock: &Locked, cache: &Cache) -> Result<bool> {
    let files = files_in(package)?;
    let stamp = |name: &String| host::file_stamp(&package.join(name)).map(|stamp| format!("{name} {stamp}"));
    let place = cache.entry(Shelf::Checksums, files.iter().map(stamp).collect::<Result<Vec<_>, _>>()?);
    let (mut memo, mut known) = (File::options().read(true).append(true).create(true).open(place)?, String::new());
    // Checks that start together wait for one of them.
    memo.lock()?;
    if memo.read_to_string(&mut known)? == 0 {
        known = checksum(package, &files)?;
        memo.write_all(known.as_bytes())?;
    }
    Ok(lock.hashes.contains(&known))
}

fn files_in(package: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in WalkDir::new(package) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            names.push(entry.path().strip_prefix(package)?.to_string_lossy().into_owned());
        }
    }
    names.sort();
    Ok(names)
}

/// The lock file's `h1`, which is the hash of what `sha256sum` prints for the files.
fn checksum(package: &Path, files: &[String]) -> Result<String> {
    let (mut listing, mut buffer) = (String::new(), vec![0; 64 << 10]);
    for name in files {
        let (mut file, mut hash) = (File::open(package.join(name))?, digest::Context::new(&SHA256));
        while let count @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..count]);
        }
        listing += &format!("{}  {name}\n", hex(hash.finish()));
    }
    Ok(format!("h1:{}", BASE64_STANDARD.encode(digest::digest(&SHA256, listing.as_bytes()))))
}
