//! Decides which absolute paths lead into the mirror, and to where in it. All providers of one check share this.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::is_repository_top;
use crate::terraform::mirror::Mirror;
use crate::terraform::source;

pub struct OutsidePaths {
    mirror_prefix: String,
    /// The user's folders that the mirror holds a copy of.
    mirrored: BTreeSet<String>,
    /// The checkouts that the state was applied from, each with the user's folder that now stands for it.
    applied_from: BTreeMap<String, String>,
    /// The paths of files that a provider wrote into the mirror instead. Whoever reads them has to be led there too.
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

    /// Redirects the paths that a data source reads. It should see the code as it is now, and the files that this check
    /// has built from it.
    pub fn for_reading(&self, text: &str) -> String {
        let applied = self.applied_from.iter().map(|(from, to)| Detour { from, to });
        let written = self.written.iter().map(|path| Detour::to_own_copy(path));
        let detours: Vec<Detour> = applied.chain(written).collect();
        self.lead_into_mirror(text, &detours)
    }

    /// Redirects the path of a file that a provider is about to write, wherever that lies.
    pub fn for_writing_a_file(&mut self, path: &str) -> String {
        if !path.starts_with('/') || path.starts_with(&self.mirror_prefix) {
            return path.to_owned();
        }
        self.written.insert(path.to_owned());
        format!("{}{path}", self.mirror_prefix)
    }

    /// Redirects the paths into the user's folders in a program's arguments. Other paths stay, since they may name the
    /// system's files.
    pub fn for_writing_in_folders(&mut self, text: &str) -> Result<String> {
        for start in path_starts(text) {
            let path = text[start..].split(ends_a_path).next().unwrap_or_default();
            self.mirror_other_checkout(Path::new(path))?;
        }
        let detours: Vec<Detour> = self.mirrored.iter().map(|folder| Detour::to_own_copy(folder)).collect();
        Ok(self.lead_into_mirror(text, &detours))
    }

    /// The state can name the checkout that was applied, which may lie on this machine too. If the path leads into such
    /// a checkout, that is copied into the mirror, so that nothing is written to it.
    fn mirror_other_checkout(&mut self, path: &Path) -> Result<()> {
        if path.starts_with(&self.mirror_prefix) || self.mirrored.iter().any(|folder| path.starts_with(folder)) {
            return Ok(());
        }
        let Some(checkout) = path.ancestors().find(|folder| self.looks_like_a_checkout(folder)) else { return Ok(()) };
        let copied_already = self.mirrored.iter().chain([&self.mirror_prefix]).map(PathBuf::from);
        Mirror::new(self.mirror_prefix.clone().into(), copied_already).add(checkout)?;
        self.mirrored.insert(checkout.to_string_lossy().into_owned());
        Ok(())
    }

    fn looks_like_a_checkout(&self, folder: &Path) -> bool {
        let has_known_name = self.mirrored.iter().any(|known| Path::new(known).file_name() == folder.file_name());
        (has_known_name || is_repository_top(folder)) && source::has_source_files(folder)
    }

    /// Applies the first detour that fits to each path in the text.
    fn lead_into_mirror(&self, text: &str, detours: &[Detour]) -> String {
        let mut result = String::new();
        let mut copied_up_to = 0;
        for start in path_starts(text) {
            let rest = &text[start..];
            if start < copied_up_to || rest.starts_with(&self.mirror_prefix) {
                continue;
            }
            if let Some(detour) = detours.iter().find(|detour| detour.fits(rest)) {
                result.extend([&text[copied_up_to..start], &self.mirror_prefix, detour.to]);
                copied_up_to = start + detour.from.len();
            }
        }
        result + &text[copied_up_to..]
    }
}

/// A path that begins with `from` gets the mirror's copy of `to` in place of that beginning.
struct Detour<'a> {
    from: &'a str,
    to: &'a str,
}

impl<'a> Detour<'a> {
    fn to_own_copy(path: &'a str) -> Self {
        Self { from: path, to: path }
    }

    /// A detour from `/app` fits `/app/src`, but not `/apple`.
    fn fits(&self, text: &str) -> bool {
        text.strip_prefix(self.from).is_some_and(|after| !after.starts_with(is_in_a_name))
    }
}

fn is_in_a_name(character: char) -> bool {
    character.is_alphanumeric() || "._-".contains(character)
}

fn ends_a_path(character: char) -> bool {
    character.is_whitespace() || "\"':;,=".contains(character)
}

/// The offsets at which an absolute path may start: those of the slashes that do not follow a name.
fn path_starts(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('/').map(|(offset, _)| offset).filter(|offset| !text[..*offset].ends_with(is_in_a_name))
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
