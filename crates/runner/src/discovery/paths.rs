//! Works with the paths in a tree as text, without asking the file system.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

/// A set of paths that is quick to search, since every Terragrunt unit searches it.
#[derive(Default)]
pub struct PathIndex {
    by_folder: HashMap<PathBuf, Vec<String>>,
    /// `a/b/c` is listed under `a/b/c`, `b/c` and `c`.
    by_end: HashMap<PathBuf, Vec<String>>,
}

impl PathIndex {
    pub fn add(&mut self, path: &str) {
        let folder = Path::new(path).with_file_name("");
        self.by_folder.entry(folder).or_default().push(path.into());
        let shorter_ends = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        for end in shorter_ends.chain([path]) {
            self.by_end.entry(end.into()).or_default().push(path.into());
        }
    }

    pub fn in_and_above(&self, folder: &str) -> impl Iterator<Item = &String> {
        Path::new(folder).ancestors().filter_map(|folder| self.by_folder.get(folder)).flatten()
    }

    pub fn ending_in(&self, end: &Path) -> &[String] {
        self.by_end.get(end).map_or(&[], Vec::as_slice)
    }
}

/// The end of a path in Terragrunt's settings that is known without evaluating it: what follows the last computed part
/// and the last `..`. For `${get_repo_root()}/../stacks//db?ref=v1` that is `stacks/db`.
pub fn literal_end(text: &str) -> PathBuf {
    let after_expressions = text.rsplit(['}', '"']).next().unwrap_or_default();
    let without_query = after_expressions.split('?').next().unwrap_or_default();
    let after_parents = without_query.rsplit("..").next().unwrap_or_default();
    after_parents.split('/').filter(|part| !["", "."].contains(part)).collect()
}

/// Turns a path that starts at `folder` into one that starts at the top. Returns `None` if it leads out of the tree.
pub fn from_top(folder: &str, path: impl AsRef<Path>) -> Option<String> {
    let mut joined = PathBuf::from(folder);
    for component in path.as_ref().components() {
        match component {
            Component::Normal(name) => joined.push(name),
            Component::CurDir => {}
            Component::ParentDir => {
                if !joined.pop() {
                    return None;
                }
            }
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(joined.display().to_string())
}
