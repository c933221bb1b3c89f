//! The wildcard patterns and conditions that tables are written in.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use wildmatch::WildMatch;

use crate::model::value::{Path, Value};

/// One pattern or a list, with `*` and `?`. A pattern that starts with `!` excludes.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct Patterns {
    // These are most of a table, and its copies share them.
    include: Arc<[WildMatch]>,
    exclude: Arc<[WildMatch]>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a pattern in quotes, such as \"aws_*\", or a list of them")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl From<OneOrMany> for Patterns {
    fn from(written: OneOrMany) -> Self {
        let texts = match written {
            OneOrMany::One(text) => vec![text],
            OneOrMany::Many(texts) => texts,
        };
        Self {
            include: texts.iter().filter(|text| !text.starts_with('!')).map(|text| WildMatch::new(text)).collect(),
            exclude: texts.iter().filter_map(|text| text.strip_prefix('!')).map(WildMatch::new).collect(),
        }
    }
}

impl Serialize for Patterns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let included = self.include.iter().map(WildMatch::pattern);
        let excluded = self.exclude.iter().map(|pattern| format!("!{}", pattern.pattern()));
        serializer.collect_seq(included.chain(excluded))
    }
}

impl Patterns {
    pub fn any() -> Self {
        OneOrMany::One("*".into()).into()
    }

    pub fn of(texts: Vec<String>) -> Self {
        OneOrMany::Many(texts).into()
    }

    /// Patterns that only exclude, or none at all, match all that they do not name.
    pub fn names_anything(&self) -> bool {
        !self.include.is_empty()
    }

    /// The patterns that have no wildcard, and so name one thing.
    pub fn literals(&self) -> impl Iterator<Item = String> {
        self.include.iter().map(WildMatch::pattern).filter(|text| !text.contains(['*', '?']))
    }

    pub fn matches(&self, text: &str) -> bool {
        let any =
            |patterns: &[WildMatch]| patterns.iter().any(|pattern| may_match(pattern, text) && pattern.matches(text));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    /// Whether the path or a beginning of it matches, as names joined by dots.
    pub fn covers(&self, path: &Path) -> bool {
        let mut dotted = String::new();
        let mut is_included = self.include.is_empty();
        for key in path.keys() {
            if !dotted.is_empty() {
                dotted.push('.');
            }
            dotted.push_str(key);
            if self.exclude.iter().any(|pattern| pattern.matches(&dotted)) {
                return false;
            }
            is_included |= self.include.iter().any(|pattern| pattern.matches(&dotted));
        }
        is_included
    }

    /// Whether any scalar in the value matches, once it is in lower case. An empty value counts as `""`, and a
    /// secret matches only a pattern for any text, such as `?*`.
    pub fn matches_value(&self, value: &Value) -> bool {
        if value.is_empty() {
            return self.matches_scalar("");
        }
        value.any(&|part| match part {
            Value::Sensitive(_) => self.matches_scalar("(masked)"),
            _ => part.scalar_text().is_some_and(|text| self.matches_scalar(&text.to_lowercase())),
        })
    }

    fn matches_scalar(&self, text: &str) -> bool {
        // Firewalls use "*" as a value, so that pattern alone matches only itself.
        let fits =
            |pattern: &WildMatch| if pattern.pattern_chars() == ['*'] { text == "*" } else { pattern.matches(text) };
        self.include.iter().any(fits) && !self.exclude.iter().any(fits)
    }
}

/// Most patterns differ from a text in its last character already, and this is much cheaper than the match itself.
fn may_match(pattern: &WildMatch, text: &str) -> bool {
    pattern.pattern_chars().last().is_none_or(|last| ['*', '?'].contains(last) || text.ends_with(*last))
}

/// Fields and the values they must have. A field is a name or a dotted path, and `a|b` names alternatives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions(BTreeMap<String, Patterns>);

impl Conditions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The top-level attributes that the conditions ask about.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        let paths = self.0.keys().flat_map(|paths| paths.split('|'));
        paths.filter_map(|path| path.split('.').next())
    }

    /// For each condition, whether it holds. `values_at` looks up what a field's path leads to.
    fn results<'a>(&self, values_at: impl Fn(&str) -> Vec<&'a Value>) -> impl Iterator<Item = bool> {
        self.0
            .iter()
            .map(move |(paths, wanted)| paths.split('|').flat_map(&values_at).any(|value| wanted.matches_value(value)))
    }

    pub fn all_hold<'a>(&self, values_at: impl Fn(&str) -> Vec<&'a Value>) -> bool {
        self.results(values_at).all(|holds| holds)
    }

    pub fn any_holds<'a>(&self, values_at: impl Fn(&str) -> Vec<&'a Value>) -> bool {
        self.results(values_at).any(|holds| holds)
    }
}
