//! `abspath()` and `path.cwd` give the mirror's path, and the state holds that of whichever checkout was applied.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{Resource, value_of};
use crate::model::value::Value;

/// Terragrunt names these two folders after hashes of absolute paths.
static TERRAGRUNT_CACHE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\.terragrunt-cache/[\w-]+/[\w-]+").expect("a valid pattern"));

/// Where the planned code lies.
pub struct Checkout {
    /// What the mirror puts before the user's absolute paths.
    pub mirror_prefix: String,
    pub root_module: String,
    /// The top of the repository, which each clone may name as it likes.
    pub repository: Option<String>,
}

impl Checkout {
    /// Turns the mirror's paths into the state's where they name the same file, and otherwise into the user's.
    pub(super) fn leave_mirror(&self, resource: &mut Resource) {
        self.rewrite(&mut resource.cloud, &[]);
        let Some(Value::Object(planned)) = &mut resource.planned else { return };
        let stored = resource.drifted_from.as_ref().unwrap_or(&resource.cloud);
        for (name, value) in planned {
            if !value.any(&|part| text_of(part).is_some_and(|text| text.contains(&self.mirror_prefix))) {
                continue;
            }
            let mut stored_texts = Vec::new();
            stored.get(name).for_each_leaf(name, &mut |_, leaf| stored_texts.extend(text_of(leaf)));
            self.rewrite(value, &stored_texts);
            resource.mirrored.push(name.clone());
        }
    }

    fn rewrite(&self, value: &mut Value, stored_texts: &[&str]) {
        match value {
            Value::List(items) => items.iter_mut().for_each(|item| self.rewrite(item, stored_texts)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.rewrite(field, stored_texts)),
            leaf => {
                let Some(text) = text_of(leaf).filter(|text| text.contains(&self.mirror_prefix)) else { return };
                let here = text.replace(&self.mirror_prefix, "");
                let same = match stored_texts.contains(&here.as_str()) {
                    true => None,
                    false => stored_texts.iter().find(|stored| self.is_same_elsewhere(text, stored)),
                };
                *leaf = value_of(same.map_or(here, |stored| (*stored).to_owned()).into());
            }
        }
    }

    /// Whether the same code, applied from another place, would have stored that text.
    fn is_same_elsewhere(&self, planned: &str, stored: &str) -> bool {
        let [planned, stored] = [planned, stored].map(|text| TERRAGRUNT_CACHE.replace_all(text, ".terragrunt-cache"));
        if planned.replace(&self.mirror_prefix, "") == stored {
            return true;
        }
        // Only what lies above the checkout may differ. Outside a repository, the root module's name has to stay.
        let above = Path::new(&self.root_module).ancestors().skip(1).filter_map(Path::to_str);
        for base in self.repository.as_deref().into_iter().chain(above) {
            let pieces: Vec<&str> = planned.split(&format!("{}{base}", self.mirror_prefix)).collect();
            let keeps_a_name =
                self.repository.as_deref() == Some(base) || pieces[1..].iter().all(|it| it.starts_with('/'));
            if keeps_a_name && pieces.iter().all(|piece| !piece.contains(&self.mirror_prefix)) {
                let was_applied_here = stored.contains(&format!("{base}/"));
                return !was_applied_here && is_joined_by_a_path(&pieces, &stored);
            }
        }
        false
    }
}

fn is_joined_by_a_path(pieces: &[&str], text: &str) -> bool {
    let Some(rest) = text.len().checked_sub(pieces.concat().len()) else { return false };
    let start = pieces[0].len();
    let Some(joint) = text.get(start..start + rest / (pieces.len() - 1)) else { return false };
    let is_one_path =
        joint.starts_with('/') && !joint.contains(|it: char| it.is_whitespace() || "\"':;,=".contains(it));
    is_one_path && pieces.join(joint) == text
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
        let checkout = |repository: Option<&str>| Checkout {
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
            let verdicts = [Some("/home/infra"), None].map(|top| checkout(top).is_same_elsewhere(planned, stored));
            assert_eq!(verdicts, [in_repository, alone], "{planned} and {stored}");
        }
    }
}
