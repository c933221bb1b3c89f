//! Attributes that repeat another, as `tags_all` repeats `tags`.

use std::collections::HashSet;

use crate::knowledge::{Copy, Knowledge};
use crate::model::value::{Change, Path, Step};

pub struct Copies<'a> {
    rules: Vec<&'a Copy>,
}

impl<'a> Copies<'a> {
    pub fn new(knowledge: &'a Knowledge, type_name: &str) -> Self {
        Self { rules: knowledge.copy.iter().filter(|rule| rule.type_name.matches(type_name)).collect() }
    }

    /// The rule by which a path lies in a copy, and the same place in the original.
    pub fn original(&self, path: &Path) -> Option<(&'a Copy, Path)> {
        path.0.iter().enumerate().find_map(|(depth, step)| {
            let rule = *self.rules.iter().find(|rule| matches!(step, Step::Key(name) if *name == rule.attribute))?;
            // Only a map's keys carry over: a list of names may copy a list of ids.
            let rest = path.0[depth + 1..].iter().take_while(|step| matches!(step, Step::Key(_)));
            Some((
                rule,
                Path(path.0[..depth].iter().chain([&Step::Key(rule.of.clone())]).chain(rest).cloned().collect()),
            ))
        })
    }

    /// The original's name, if the change only repeats one in it. What shows in the copy alone, such as a
    /// provider's default tag, is a change of its own.
    pub fn repeated(&self, change: &Change, changed: &PathSet) -> Option<&'a str> {
        self.original(&change.path).filter(|(_, original)| changed.overlaps(original)).map(|(rule, _)| rule.of.as_str())
    }
}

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
