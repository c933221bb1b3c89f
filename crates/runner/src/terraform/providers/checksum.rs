//! The `h1` checksum by which a lock file knows an unpacked provider package.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anchorwatch_core::hcl::lock::Locked;
use anchorwatch_core::model::text::hex;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{self, SHA256};
use walkdir::WalkDir;

use crate::host;
use crate::terraform::cache::{Cache, CacheSection};

/// Whether an entry of a lock file lists the package's checksum. That is cached until one of the files changes.
pub fn is_listed(package: &Path, lock: &Locked, cache: &Cache) -> Result<bool> {
    let files = files_in(package)?;
    let mut stamps = Vec::new();
    for name in &files {
        stamps.push(format!("{name} {}", host::file_stamp(&package.join(name))?));
    }

    let path = cache.entry(CacheSection::Checksums, stamps);
    let mut cached = File::options().read(true).append(true).create(true).open(path)?;
    // Of the checks that start together, one does the hashing and the others wait for it.
    cached.lock()?;
    let mut checksum = String::new();
    if cached.read_to_string(&mut checksum)? == 0 {
        checksum = of_files(package, &files)?;
        cached.write_all(checksum.as_bytes())?;
    }
    Ok(lock.hashes.contains(&checksum))
}

pub fn of_package(package: &Path) -> Result<String> {
    of_files(package, &files_in(package)?)
}

/// The paths of a package's files, sorted.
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

/// `h1` is the hash of what `sha256sum` prints for the files.
fn of_files(package: &Path, files: &[String]) -> Result<String> {
    let mut listing = String::new();
    for name in files {
        listing += &format!("{}  {name}\n", sha256_of_file(&package.join(name))?);
    }
    Ok(format!("h1:{}", BASE64_STANDARD.encode(digest::digest(&SHA256, listing.as_bytes()))))
}

fn sha256_of_file(path: &Path) -> Result<String> {
    let mut file = File::open(path)?;
    let mut hash = digest::Context::new(&SHA256);
    let mut buffer = vec![0; 64 << 10];
    loop {
        let count = file.read(&mut buffer)?;
        if count == 0 {
            return Ok(hex(hash.finish()));
        }
        hash.update(&buffer[..count]);
    }
}
