//! A private copy of the files that a plan reads, each under its own absolute path, so that `../` still works.
//! No link in it leads out, so whatever Terraform or a data source writes by a relative path stays inside.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use anchorwatch_core::model::finding::PatchedFile;
use anyhow::{Context, Result, ensure};

const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 2 << 30;
const MAX_LINKS_IN_A_ROW: usize = 40;
const SKIPPED_NAMES: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

pub struct Mirror {
    root: PathBuf,
    excluded: Vec<PathBuf>,
    copied: HashSet<PathBuf>,
    /// The outermost of the copied folders.
    folders: BTreeSet<PathBuf>,
    bytes: u64,
    /// Of every file that is not a state.
    contents: BTreeMap<PathBuf, blake3::Hash>,
    /// These take the place of the user's files.
    pub patched: Vec<PatchedFile>,
}

impl Mirror {
    pub fn new(root: PathBuf, excluded: impl IntoIterator<Item = PathBuf>) -> Self {
        let excluded =
            excluded.into_iter().flat_map(|path| fs::canonicalize(&path).into_iter().chain([path])).collect();
        Self {
            root,
            excluded,
            copied: HashSet::new(),
            folders: BTreeSet::new(),
            bytes: 0,
            contents: BTreeMap::new(),
            patched: Vec::new(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn place_of(&self, absolute: &Path) -> PathBuf {
        self.root.join(absolute.strip_prefix("/").unwrap_or(absolute))
    }

    /// The same wherever `origin` lies.
    pub fn contents(&self, origin: &Path) -> impl Iterator<Item = Vec<u8>> {
        let entry = |(path, hash): (&PathBuf, &blake3::Hash)| {
            [hash.as_bytes(), relative(origin, path).as_os_str().as_encoded_bytes()].concat()
        };
        BTreeSet::from_iter(self.contents.iter().map(entry)).into_iter()
    }

    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter()
    }

    /// The user's files that have been copied, but for states.
    pub fn originals(&self) -> impl Iterator<Item = &PathBuf> {
        self.contents.keys()
    }

    /// Copies a file or a folder, and whatever its links lead to. What does not exist is passed over.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let mut waiting = vec![path.to_owned()];
        while let Some(next) = waiting.pop() {
            let copied =
                self.follow(&next, &mut 0).and_then(|real| real.map_or(Ok(()), |real| self.copy(&real, &mut waiting)));
            copied.with_context(|| {
                format!(
                    "cannot copy {} into the check's mirror (list what the plan does not read in `mirror_exclude`)",
                    path.display()
                )
            })?;
        }
        Ok(())
    }

    /// The real path, once the folders and links on the way to it are in the mirror.
    fn follow(&mut self, path: &Path, links: &mut usize) -> Result<Option<PathBuf>> {
        let mut real = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            let Ok(kind) = fs::symlink_metadata(&real).map(|entry| entry.file_type()) else { return Ok(None) };
            if kind.is_dir() {
                fs::create_dir_all(self.place_of(&real))?;
            } else if kind.is_symlink() {
                *links += 1;
                let target = real.parent().unwrap_or(&real).join(fs::read_link(&real)?);
                let found = if *links > MAX_LINKS_IN_A_ROW { None } else { self.follow(&target, links)? };
                let Some(found) = found else { return Ok(None) };
                let folder = real.parent().unwrap_or(&real);
                match symlink(Path::new(".").join(relative(folder, &found)), self.place_of(&real)) {
                    Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                    _ => real = found,
                }
            }
        }
        Ok(Some(real))
    }

    fn copy(&mut self, real: &Path, links: &mut Vec<PathBuf>) -> Result<()> {
        if real.parent().is_none() || self.is_excluded(real) || !self.copied.insert(real.to_owned()) {
            return Ok(());
        }
        let unreadable = || format!("cannot read {}", real.display());
        let entry = match fs::symlink_metadata(real) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entry => entry.with_context(unreadable)?,
        };
        self.bytes += entry.len();
        ensure!(
            self.copied.len() <= MAX_FILES && self.bytes <= MAX_BYTES,
            "it passes the limit of {MAX_FILES} files or {} GiB at {}",
            MAX_BYTES >> 30,
            real.display()
        );
        let place = self.place_of(real);
        if entry.is_symlink() {
            links.push(real.to_owned());
        } else if entry.is_dir() {
            fs::create_dir_all(&place)?;
            if !real.ancestors().any(|above| self.folders.contains(above)) {
                self.folders.insert(real.to_owned());
            }
            for inner in fs::read_dir(real).with_context(unreadable)? {
                let inner = inner?;
                if !SKIPPED_NAMES.iter().any(|name| inner.file_name() == *name) {
                    self.copy(&inner.path(), links)?;
                }
            }
        } else if entry.is_file() {
            match self.patched.iter().find(|file| file.path == real) {
                Some(file) => fs::write(&place, &file.after)?,
                None => drop(fs::copy(real, &place).with_context(unreadable)?),
            }
            if !real.to_string_lossy().contains(".tfstate") && !real.iter().any(|name| name == ".git") {
                self.contents
                    .insert(real.to_owned(), blake3::Hasher::new().update_reader(File::open(&place)?)?.finalize());
            }
        }
        Ok(())
    }

    fn is_excluded(&self, real: &Path) -> bool {
        self.excluded.iter().any(|excluded| real == excluded)
    }
}

/// The way from one real folder to a real path.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(left, right)| left == right).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_through_a_mirrored_link_leaves_the_original_alone() {
        let (user, private) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let user = user.path().canonicalize().unwrap();
        for folder in ["app/.terraform", "app/big", "common"] {
            fs::create_dir_all(user.join(folder)).unwrap();
        }
        fs::write(user.join("common/versions.tf"), "original").unwrap();
        symlink(user.join("common/versions.tf"), user.join("app/absolute.tf")).unwrap();
        symlink("../common", user.join("app/common")).unwrap();
        symlink("loop", user.join("app/loop")).unwrap();
        symlink(".", user.join("app/itself")).unwrap();

        let mut mirror = Mirror::new(private.path().to_owned(), [user.join("app/big")]);
        mirror.add(&user.join("app")).unwrap();

        let app = mirror.place_of(&user.join("app"));
        fs::write(app.join("absolute.tf"), "written").unwrap();
        assert_eq!(fs::read_to_string(app.join("itself/common/versions.tf")).unwrap(), "written");
        assert_eq!(fs::read_to_string(user.join("common/versions.tf")).unwrap(), "original");
        assert!(!app.join(".terraform").exists() && !app.join("big").exists());
    }
}
