//! Attributes in which a provider repeats another, as the `[[copy]]` rows describe them.

use std::collections::HashSet;

use crate::knowledge::{Copy, Knowledge};
use crate::model::value::{Change, Path, Step};

/// The copies that one resource type has.
pub struct Copies<'a> {
    rules: Vec<&'a Copy>,
}

/// Where a path that lies in a copy has its original.
pub struct Original<'a> {
    pub rule: &'a Copy,
    pub path: Path,
}

impl<'a> Copies<'a> {
    pub fn new(knowledge: &'a Knowledge, type_name: &str) -> Self {
        Self { rules: knowledge.copy.iter().filter(|rule| rule.type_name.matches(type_name)).collect() }
    }

    /// The same place in the original, if the path lies in a copy.
    pub fn original(&self, path: &Path) -> Option<Original<'a>> {
        for (depth, step) in path.0.iter().enumerate() {
            let Step::Key(name) = step else { continue };
            let Some(rule) = self.rules.iter().find(|rule| rule.attribute == *name) else { continue };
            let mut original = path.prefix(depth);
            original.0.push(Step::Key(rule.of.clone()));
            // Only a map's keys carry over: a list of names may copy a list of ids.
            original.0.extend(path.0[depth + 1..].iter().take_while(|step| matches!(step, Step::Key(_))).cloned());
            return Some(Original { rule, path: original });
        }
        None
    }

    /// The path in the original if it lies in a copy, and otherwise the path itself.
    pub fn in_original(&self, path: &Path) -> Path {
        match self.original(path) {
            Some(original) => original.path,
            None => path.clone(),
        }
    }

    /// The place by which a drift and a planned change are matched. The two diffs can pair or number the elements of
    /// a collection differently, so a whole collection counts as one place.
    pub fn place_of(&self, change: &Change) -> Path {
        self.in_original(&change.path).up_to_first_element()
    }

    /// The original's name, if the change only repeats one in it. What shows in the copy alone, such as a
    /// provider's default tag, is a change of its own.
    pub fn repeated(&self, change: &Change, changed: &PathSet) -> Option<&'a str> {
        let original = self.original(&change.path)?;
        if changed.overlaps(&original.path) { Some(&original.rule.of) } else { None }
    }
}

/// The paths of some changes, kept so that overlaps are quick to find.
#[derive(Default)]
pub struct PathSet {
    whole: HashSet<Vec<Step>>,
    prefixes: HashSet<Vec<Step>>,
}

impl PathSet {
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut set = Self::default();
        for change in changes {
            set.whole.insert(change.path.0.clone());
            set.prefixes.extend(change.path.prefixes().map(<[Step]>::to_vec));
        }
        set
    }

    /// Whether some path in the set is this one, lies within it, or holds it.
    pub fn overlaps(&self, path: &Path) -> bool {
        self.prefixes.contains(&path.0) || path.prefixes().any(|prefix| self.whole.contains(prefix))
    }
}
