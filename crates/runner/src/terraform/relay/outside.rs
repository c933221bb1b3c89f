//! Decides which absolute paths lead into the mirror, and to where in it. All providers of one check share this.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::terraform::mirror::Mirror;
use crate::terraform::source;

pub struct OutsidePaths {
    mirror_prefix: String,
    /// The user's folders that the mirror holds a copy of.
    mirrored: BTreeSet<String>,
    /// The checkouts that the state was applied from, each with the user's folder that now stands for it.
    applied_from: BTreeMap<String, String>,
    /// Files that a provider wrote into the mirror in place of here, so their readers have to follow.
    written: BTreeSet<String>,
}

impl OutsidePaths {
    pub fn new(mirror_prefix: String) -> Self {
        Self { mirror_prefix, mirrored: BTreeSet::new(), applied_from: BTreeMap::new(), written: BTreeSet::new() }
    }

    pub fn add_mirrored(&mut self, folders: impl IntoIterator<Item = String>) {
        self.mirrored.extend(folders);
    }

    pub fn add_applied_from(&mut self, checkouts: BTreeMap<String, String>) {
        self.applied_from.extend(checkouts);
    }

    /// For a data source, which should see the code as it is now, and what this check has built from it.
    pub fn for_reading(&self, text: &str) -> String {
        let applied = self.applied_from.iter().map(|(then, now)| (then.as_str(), now.as_str()));
        let written = self.written.iter().map(|path| (path.as_str(), path.as_str()));
        self.lead_into_mirror(text, &applied.chain(written).collect::<Vec<_>>())
    }

    /// For the path of a file that a provider is about to write, wherever that lies.
    pub fn for_writing_a_file(&mut self, path: &str) -> String {
        if !path.starts_with('/') || path.starts_with(&self.mirror_prefix) {
            return path.to_owned();
        }
        self.written.insert(path.to_owned());
        format!("{}{path}", self.mirror_prefix)
    }

    /// For a program's arguments, which may name the system's files as well as the user's folders.
    pub fn for_writing_in_folders(&mut self, text: &str) -> Result<String> {
        for start in path_starts(text) {
            let path = text[start..].split(|it: char| it.is_whitespace() || "\"':;,=".contains(it)).next();
            self.mirror_other_checkout(Path::new(path.unwrap_or_default()))?;
        }
        let folders: Vec<_> = self.mirrored.iter().map(|folder| (folder.as_str(), folder.as_str())).collect();
        Ok(self.lead_into_mirror(text, &folders))
    }

    /// The state can name the checkout that was applied, which may lie on this machine too.
    fn mirror_other_checkout(&mut self, path: &Path) -> Result<()> {
        if path.starts_with(&self.mirror_prefix) || self.mirrored.iter().any(|folder| path.starts_with(folder)) {
            return Ok(());
        }
        let is_checkout = |folder: &&Path| {
            let has_known_name = self.mirrored.iter().any(|it| Path::new(it).file_name() == folder.file_name());
            (has_known_name || folder.join(".git").exists()) && source::has_source_files(folder)
        };
        let Some(checkout) = path.ancestors().find(is_checkout) else { return Ok(()) };
        let copied_already = self.mirrored.iter().chain([&self.mirror_prefix]).map(PathBuf::from);
        Mirror::new(self.mirror_prefix.clone().into(), copied_already).add(checkout)?;
        self.mirrored.insert(checkout.to_string_lossy().into_owned());
        Ok(())
    }

    /// Where a path begins with the first of a pair, it gets the mirror's copy of the second instead.
    fn lead_into_mirror(&self, text: &str, pairs: &[(&str, &str)]) -> String {
        let mut result = String::new();
        let mut copied_up_to = 0;
        for start in path_starts(text) {
            let rest = &text[start..];
            if start < copied_up_to || rest.starts_with(&self.mirror_prefix) {
                continue;
            }
            let begins_with =
                |path: &str| rest.strip_prefix(path).is_some_and(|after| !after.starts_with(is_in_a_name));
            if let Some((from, to)) = pairs.iter().find(|(from, _)| begins_with(from)) {
                result.extend([&text[copied_up_to..start], &self.mirror_prefix, to]);
                copied_up_to = start + from.len();
            }
        }
        result + &text[copied_up_to..]
    }
}

fn is_in_a_name(character: char) -> bool {
    character.is_alphanumeric() || "._-".contains(character)
}

fn path_starts(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('/').map(|(at, _)| at).filter(|at| !text[..*at].ends_with(is_in_a_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths() -> OutsidePaths {
        let mut paths = OutsidePaths::new("/app/m".into());
        paths.add_mirrored(["/app".into()]);
        paths
    }

    #[test]
    fn a_folder_is_redirected_where_a_path_begins_with_it() {
        for (text, expected) in [
            ("/app", "/app/m/app"),
            (r#"{"cwd":"/app/src","out":"/app/m/app/x"}"#, r#"{"cwd":"/app/m/app/src","out":"/app/m/app/x"}"#),
            ("/apple /usr/app ./app /tmp/x", "/apple /usr/app ./app /tmp/x"),
        ] {
            assert_eq!(paths().for_writing_in_folders(text).unwrap(), expected);
        }
        assert_eq!(paths().for_writing_a_file("/tmp/x"), "/app/m/tmp/x");
    }

    #[test]
    fn a_reader_follows_what_was_written_and_where_the_code_lies_now() {
        let mut paths = paths();
        paths.for_writing_a_file("/tmp/x.zip");
        paths.add_applied_from([("/ci/job".into(), "/app".into())].into());
        assert_eq!(paths.for_reading("/tmp/x.zip /tmp/y.zip /ci/job/a"), "/app/m/tmp/x.zip /tmp/y.zip /app/m/app/a");
    }
}
