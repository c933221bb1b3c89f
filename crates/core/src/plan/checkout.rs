//! `abspath()` and `path.cwd` give the mirror's path, and the state holds that of whichever checkout was applied.

use std::collections::{BTreeMap, BTreeSet};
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

/// Where the mirror's path was in one resource's values.
#[derive(Default)]
pub struct Mirrored {
    /// Those whose planned or refreshed value held it.
    pub attributes: BTreeSet<String>,
    /// Of those that are strings, the text as it was planned. Not masked.
    pub planned_texts: BTreeMap<String, String>,
    /// Each checkout that the state names, with the user's folder that now stands for it.
    pub applied_from: BTreeMap<String, String>,
}

/// Why a stored text means the same as a planned one.
enum Sameness {
    SameFolder,
    Moved { then: String, now: String },
}

impl Checkout {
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
            let mut stored_texts = Vec::new();
            stored.get(name).for_each_leaf(name, &mut |_, leaf| stored_texts.extend(text_of(leaf)));
            self.rewrite(value, &stored_texts, mirrored);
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
                if let Some(text) = text_of(leaf).filter(|text| text.contains(&self.mirror_prefix)) {
                    *leaf = value_of(self.outside_the_mirror(text, stored_texts, mirrored).into());
                }
            }
        }
    }

    fn outside_the_mirror(&self, planned: &str, stored_texts: &[&str], mirrored: &mut Mirrored) -> String {
        let here = planned.replace(&self.mirror_prefix, "");
        if stored_texts.contains(&here.as_str()) {
            return here;
        }
        for stored in stored_texts {
            let Some(sameness) = self.sameness(planned, stored) else { continue };
            if let Sameness::Moved { then, now } = sameness {
                mirrored.applied_from.insert(then, now);
            }
            return (*stored).to_owned();
        }
        here
    }

    /// Nothing, unless the same code, applied from some place, would have stored that text.
    fn sameness(&self, planned: &str, stored: &str) -> Option<Sameness> {
        let [planned, stored] = [planned, stored].map(|text| TERRAGRUNT_CACHE.replace_all(text, ".terragrunt-cache"));
        if planned.replace(&self.mirror_prefix, "") == stored {
            return Some(Sameness::SameFolder);
        }
        // Only what lies above the checkout may differ. Outside a repository, the root module's name has to stay.
        let above = Path::new(&self.root_module).ancestors().skip(1).filter_map(Path::to_str);
        for base in self.repository.as_deref().into_iter().chain(above) {
            let pieces: Vec<&str> = planned.split(&format!("{}{base}", self.mirror_prefix)).collect();
            let keeps_a_name =
                self.repository.as_deref() == Some(base) || pieces[1..].iter().all(|it| it.starts_with('/'));
            if keeps_a_name && pieces.iter().all(|piece| !piece.contains(&self.mirror_prefix)) {
                let was_applied_here = stored.contains(&format!("{base}/"));
                if was_applied_here {
                    return None;
                }
                let then = joining_path(&pieces, &stored)?;
                return Some(self.moved(then, base));
            }
        }
        None
    }

    /// The folder above a root module holds other things too, so without a repository only the module has moved.
    fn moved(&self, then: &str, now: &str) -> Sameness {
        let inner = if self.repository.as_deref() == Some(now) { "" } else { &self.root_module[now.len()..] };
        Sameness::Moved { then: format!("{then}{inner}"), now: format!("{now}{inner}") }
    }
}

/// The one path that, put between the pieces, gives the text.
fn joining_path<'t>(pieces: &[&str], text: &'t str) -> Option<&'t str> {
    let length = text.len().checked_sub(pieces.concat().len())? / (pieces.len() - 1);
    let start = pieces[0].len();
    let joint = text.get(start..start + length)?;
    let is_one_path =
        joint.starts_with('/') && !joint.contains(|it: char| it.is_whitespace() || "\"':;,=".contains(it));
    (is_one_path && pieces.join(joint) == text).then_some(joint)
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
            let verdicts = [Some("/home/infra"), None].map(|top| checkout(top).sameness(planned, stored).is_some());
            assert_eq!(verdicts, [in_repository, alone], "{planned} and {stored}");
        }
    }
}
