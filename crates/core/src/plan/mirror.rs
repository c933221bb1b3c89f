//! Takes the mirror's paths out of a plan. Terraform runs in a mirror of the code, so `abspath()` and `path.cwd` give
//! the mirror's path, while the state holds the path of whichever checkout was applied.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Resource, value_of};
use crate::model::value::Value;

/// Terragrunt names these two folders after hashes of absolute paths.
static TERRAGRUNT_CACHE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\.terragrunt-cache/[\w-]+/[\w-]+").expect("a valid pattern"));

/// Where the user's code lies, and where its mirror does.
pub struct MirrorPaths {
    /// What the mirror puts before the user's absolute paths.
    pub mirror_prefix: String,
    pub root_module: String,
    /// The top of the repository, which each clone may name as it likes.
    pub repository: Option<String>,
}

/// Where the mirror's path was in one resource's values.
#[derive(Default)]
pub struct Mirrored {
    /// The attributes whose planned or refreshed value held the mirror's path.
    pub attributes: BTreeSet<String>,
    /// For each of those that is a string, the text as it was planned. It is not masked.
    pub planned_texts: BTreeMap<String, String>,
    /// Each checkout that the state names, with the user's folder that now stands for it.
    pub applied_from: BTreeMap<String, String>,
}

/// Why a stored text means the same as a planned one.
enum Sameness {
    SameFolder,
    /// The code was applied from the folder `then`, and lies in `now`.
    Moved {
        then: String,
        now: String,
    },
}

impl MirrorPaths {
    /// Turns the mirror's paths into the state's where they name the same file, and otherwise into the user's.
    pub(super) fn leave_mirror(&self, resource: &mut Resource) {
        let mirrored = &mut resource.mirrored;
        // The relay has led a path into the mirror, and the provider has given that one back.
        let redirected = resource.cloud.entries().filter(|(_, value)| self.is_named_in(value));
        let redirected: Vec<String> = redirected.map(|(name, _)| name.clone()).collect();
        self.rewrite(&mut resource.cloud, &[], mirrored);

        let Some(Value::Object(planned)) = &mut resource.planned else { return };
        mirrored.attributes.extend(redirected);
        let stored = resource.drifted_from.as_ref().unwrap_or(&resource.cloud);
        for (name, value) in planned.iter_mut().filter(|(_, value)| self.is_named_in(value)) {
            mirrored.attributes.insert(name.clone());
            if let Some(text) = text_of(value) {
                mirrored.planned_texts.insert(name.clone(), text.to_owned());
            }
            self.rewrite(value, &texts_in(stored.get(name)), mirrored);
        }
    }

    fn is_named_in(&self, value: &Value) -> bool {
        value.any(&|part| text_of(part).is_some_and(|text| text.contains(&self.mirror_prefix)))
    }

    fn rewrite(&self, value: &mut Value, stored_texts: &[&str], mirrored: &mut Mirrored) {
        match value {
            Value::List(items) => items.iter_mut().for_each(|item| self.rewrite(item, stored_texts, mirrored)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.rewrite(field, stored_texts, mirrored)),
            leaf => {
                if let Some(text) = text_of(leaf)
                    && text.contains(&self.mirror_prefix)
                {
                    *leaf = value_of(self.outside_the_mirror(text, stored_texts, mirrored).into());
                }
            }
        }
    }

    fn outside_the_mirror(&self, planned: &str, stored_texts: &[&str], mirrored: &mut Mirrored) -> String {
        let with_users_paths = planned.replace(&self.mirror_prefix, "");
        if stored_texts.contains(&with_users_paths.as_str()) {
            return with_users_paths;
        }
        for stored in stored_texts {
            let Some(sameness) = self.sameness(planned, stored) else { continue };
            if let Sameness::Moved { then, now } = sameness {
                mirrored.applied_from.insert(then, now);
            }
            return (*stored).to_owned();
        }
        with_users_paths
    }

    /// Finds out whether the same code, applied from some folder, would have stored this text.
    fn sameness(&self, planned: &str, stored: &str) -> Option<Sameness> {
        let planned = TERRAGRUNT_CACHE.replace_all(planned, ".terragrunt-cache");
        let stored = TERRAGRUNT_CACHE.replace_all(stored, ".terragrunt-cache");
        if planned.replace(&self.mirror_prefix, "") == stored {
            return Some(Sameness::SameFolder);
        }

        // Only what lies above the checkout may differ. So look for the deepest folder that holds all planned paths.
        let above_root_module = Path::new(&self.root_module).ancestors().skip(1).filter_map(Path::to_str);
        for base in self.repository.as_deref().into_iter().chain(above_root_module) {
            let pieces: Vec<&str> = planned.split(&format!("{}{base}", self.mirror_prefix)).collect();
            let holds_all_paths = pieces.iter().all(|piece| !piece.contains(&self.mirror_prefix));
            // A clone may have any name. Outside a repository, the name of a folder below the base has to stay.
            let keeps_a_name = self.is_repository(base) || pieces[1..].iter().all(|piece| piece.starts_with('/'));
            if !holds_all_paths || !keeps_a_name {
                continue;
            }
            let was_applied_here = stored.contains(&format!("{base}/"));
            if was_applied_here {
                return None;
            }
            let then = joining_path(&pieces, &stored)?;
            return Some(self.moved(then, base));
        }
        None
    }

    /// The folder above a root module holds other things too, so without a repository only the module has moved.
    fn moved(&self, then: &str, now: &str) -> Sameness {
        let inner = if self.is_repository(now) { "" } else { &self.root_module[now.len()..] };
        Sameness::Moved { then: format!("{then}{inner}"), now: format!("{now}{inner}") }
    }

    fn is_repository(&self, folder: &str) -> bool {
        self.repository.as_deref() == Some(folder)
    }
}

/// The one path that, put between the pieces, gives the text.
fn joining_path<'t>(pieces: &[&str], text: &'t str) -> Option<&'t str> {
    let gaps = pieces.len() - 1;
    let length = text.len().checked_sub(pieces.concat().len())? / gaps;
    let start = pieces[0].len();
    let path = text.get(start..start + length)?;

    let is_separator = |character: char| character.is_whitespace() || "\"':;,=".contains(character);
    let is_one_path = path.starts_with('/') && !path.contains(is_separator);
    if is_one_path && pieces.join(path) == text { Some(path) } else { None }
}

fn texts_in(value: &Value) -> Vec<&str> {
    let mut texts = Vec::new();
    value.for_each_leaf("", &mut |_, leaf| {
        if let Some(text) = text_of(leaf) {
            texts.push(text);
        }
    });
    texts
}

fn text_of(value: &Value) -> Option<&str> {
    match value {
        Value::Document(document) => document.text.as_deref(),
        other => other.as_str(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_place_of_the_checkout_may_differ() {
        let checkout = |repository: Option<&str>| MirrorPaths {
            mirror_prefix: "/mirror".into(),
            root_module: "/home/infra/app".into(),
            repository: repository.map(Into::into),
        };
        for (planned, stored, in_repository, alone) in [
            ("/mirror/home/infra/app/a.zip", "/ci/job/app/a.zip", true, true),
            ("cp /mirror/home/infra/app/a /mirror/home/infra/lib", "cp /ci/app/a /ci/lib", true, true),
            ("/mirror/home/infra", "/ci/clone", true, false),
            ("/mirror/home/infra/app/.terragrunt-cache/a/b/x", "/home/infra/app/.terragrunt-cache/c/d/x", true, true),
            ("/mirror/home/infra/app/v2/a.zip", "/ci/app/v1/a.zip", false, false),
            ("/mirror/home/infra/app/a.zip", "/home/infra/app/old/app/a.zip", false, false),
            ("/mirror/home/infra/app/a.zip", "/opt/a.zip", false, false),
            ("/mirror/home/infra/app/run", "/bin/sudo /ci/app/run", false, false),
            ("v2 /mirror/home/infra/app", "v1 /ci/app", false, false),
        ] {
            let verdicts = [Some("/home/infra"), None].map(|top| checkout(top).sameness(planned, stored).is_some());
            assert_eq!(verdicts, [in_repository, alone], "{planned} and {stored}");
        }
    }
}
