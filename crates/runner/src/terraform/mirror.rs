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
    /// The real path of every file, folder and link that has been copied.
    copied: HashSet<PathBuf>,
    /// The outermost of the copied folders.
    folders: BTreeSet<PathBuf>,
    copied_bytes: u64,
    /// The hash of each copied file that is an input of the plan, by the user's path. States are left out.
    hashes: BTreeMap<PathBuf, blake3::Hash>,
    /// These take the place of the user's files.
    pub patched: Vec<PatchedFile>,
}

impl Mirror {
    pub fn new(root: PathBuf, excluded_paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut excluded = Vec::new();
        for path in excluded_paths {
            if let Ok(real) = fs::canonicalize(&path) {
                excluded.push(real);
            }
            excluded.push(path);
        }
        Self {
            root,
            excluded,
            copied: HashSet::new(),
            folders: BTreeSet::new(),
            copied_bytes: 0,
            hashes: BTreeMap::new(),
            patched: Vec::new(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the copy of one of the user's paths lies.
    pub fn place_of(&self, absolute: &Path) -> PathBuf {
        self.root.join(absolute.strip_prefix("/").unwrap_or(absolute))
    }

    /// Each copied file's hash, followed by its path from `origin`. These stay the same if the whole checkout moves.
    pub fn file_hashes(&self, origin: &Path) -> BTreeSet<Vec<u8>> {
        let mut entries = BTreeSet::new();
        for (path, hash) in &self.hashes {
            entries.insert([hash.as_bytes(), relative(origin, path).as_os_str().as_encoded_bytes()].concat());
        }
        entries
    }

    /// The user's folders that have been copied whole.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter()
    }

    /// The user's files that have been copied, except for states.
    pub fn originals(&self) -> impl Iterator<Item = &PathBuf> {
        self.hashes.keys()
    }

    /// Copies a file or a folder, and whatever its links lead to. What does not exist is passed over.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        self.copy_with_link_targets(path).with_context(|| {
            format!(
                "cannot copy {} into the check's mirror (list what the plan does not read in `mirror_exclude`)",
                path.display()
            )
        })
    }

    fn copy_with_link_targets(&mut self, path: &Path) -> Result<()> {
        let mut waiting = vec![path.to_owned()];
        while let Some(next) = waiting.pop() {
            let mut links_followed = 0;
            if let Some(real) = self.follow(&next, &mut links_followed)? {
                self.copy(&real, &mut waiting)?;
            }
        }
        Ok(())
    }

    /// Resolves a path, and creates the folders and links on the way to it in the mirror. Returns the real path, or
    /// `None` if the path leads nowhere.
    fn follow(&self, path: &Path, links_followed: &mut usize) -> Result<Option<PathBuf>> {
        let mut real = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            let Ok(metadata) = fs::symlink_metadata(&real) else { return Ok(None) };
            if metadata.is_dir() {
                fs::create_dir_all(self.place_of(&real))?;
            } else if metadata.is_symlink() {
                let Some(target) = self.follow_link(&real, links_followed)? else { return Ok(None) };
                real = target;
            }
        }
        Ok(Some(real))
    }

    /// Returns the real path of a link's target. The link's copy is relative, so it leads to the target's copy.
    fn follow_link(&self, link: &Path, links_followed: &mut usize) -> Result<Option<PathBuf>> {
        let folder = link.parent().unwrap_or(link);
        let written_target = folder.join(fs::read_link(link)?);
        *links_followed += 1;
        if *links_followed > MAX_LINKS_IN_A_ROW {
            return Ok(None);
        }
        let Some(target) = self.follow(&written_target, links_followed)? else { return Ok(None) };
        match symlink(Path::new(".").join(relative(folder, &target)), self.place_of(link)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
            _ => Ok(Some(target)),
        }
    }

    /// Copies a file or a folder. The links that it meets are added to `links`, for the caller to follow.
    fn copy(&mut self, real: &Path, links: &mut Vec<PathBuf>) -> Result<()> {
        let is_whole_file_system = real.parent().is_none();
        if is_whole_file_system || self.is_excluded(real) {
            return Ok(());
        }
        let is_new = self.copied.insert(real.to_owned());
        if !is_new {
            return Ok(());
        }

        let metadata = match fs::symlink_metadata(real) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            metadata => metadata.with_context(|| cannot_read(real))?,
        };
        self.copied_bytes += metadata.len();
        ensure!(
            self.copied.len() <= MAX_FILES && self.copied_bytes <= MAX_BYTES,
            "it passes the limit of {MAX_FILES} files or {} GiB at {}",
            MAX_BYTES >> 30,
            real.display()
        );

        if metadata.is_symlink() {
            links.push(real.to_owned());
        } else if metadata.is_dir() {
            self.copy_folder(real, links)?;
        } else if metadata.is_file() {
            self.copy_file(real)?;
        }
        Ok(())
    }

    fn copy_folder(&mut self, real: &Path, links: &mut Vec<PathBuf>) -> Result<()> {
        fs::create_dir_all(self.place_of(real))?;
        if !real.ancestors().any(|above| self.folders.contains(above)) {
            self.folders.insert(real.to_owned());
        }
        for entry in fs::read_dir(real).with_context(|| cannot_read(real))? {
            let entry = entry?;
            if !SKIPPED_NAMES.iter().any(|name| entry.file_name() == *name) {
                self.copy(&entry.path(), links)?;
            }
        }
        Ok(())
    }

    fn copy_file(&mut self, real: &Path) -> Result<()> {
        let place = self.place_of(real);
        if let Some(patched) = self.patched.iter().find(|file| file.path == real) {
            fs::write(&place, &patched.after)?;
        } else {
            fs::copy(real, &place).with_context(|| cannot_read(real))?;
        }

        let is_state = real.to_string_lossy().contains(".tfstate");
        let is_of_git = real.iter().any(|name| name == ".git");
        if !is_state && !is_of_git {
            let hash = blake3::Hasher::new().update_reader(File::open(&place)?)?.finalize();
            self.hashes.insert(real.to_owned(), hash);
        }
        Ok(())
    }

    fn is_excluded(&self, real: &Path) -> bool {
        self.excluded.iter().any(|excluded| real == excluded)
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// The relative path from a folder to another path. Neither may hold links or `..`.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(left, right)| left == right).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let down = to.components().skip(shared);
    up.chain(down).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_through_a_mirrored_link_leaves_the_original_alone() {
        let user = tempfile::tempdir().unwrap();
        let private = tempfile::tempdir().unwrap();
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
