//! The wildcard patterns and conditions that tables are written in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use wildmatch::WildMatch;

use crate::model::value::Value;

/// One pattern or a list, with `*` and `?`. A pattern that starts with `!` excludes.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct Patterns {
    include: Vec<WildMatch>,
    exclude: Vec<WildMatch>,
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

    pub fn matches(&self, text: &str) -> bool {
        let any = |patterns: &[WildMatch]| patterns.iter().any(|pattern| pattern.matches(text));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    /// Whether any scalar in the value matches, once it is in lower case. An empty value counts as `""`.
    pub fn matches_value(&self, value: &Value) -> bool {
        if value.is_empty() {
            return self.matches_scalar("");
        }
        value.any(&|part| part.scalar_text().is_some_and(|text| self.matches_scalar(&text.to_lowercase())))
    }

    fn matches_scalar(&self, text: &str) -> bool {
        // Firewalls use "*" as a value, so that pattern alone matches only itself.
        let fits =
            |pattern: &WildMatch| if pattern.pattern_chars() == ['*'] { text == "*" } else { pattern.matches(text) };
        self.include.iter().any(fits) && !self.exclude.iter().any(fits)
    }
}

/// Field names and the values they must have. `a|b` names alternative fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions(BTreeMap<String, Patterns>);

impl Conditions {
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.keys().flat_map(|names| names.split('|'))
    }

    /// For each condition, whether it holds. `field` looks up a value by its name.
    fn results<'a>(&self, field: impl Fn(&str) -> Option<&'a Value>) -> impl Iterator<Item = bool> {
        self.0
            .iter()
            .map(move |(names, values)| names.split('|').filter_map(&field).any(|value| values.matches_value(value)))
    }

    pub fn all_hold<'a>(&self, field: impl Fn(&str) -> Option<&'a Value>) -> bool {
        self.results(field).all(|holds| holds)
    }

    pub fn any_holds<'a>(&self, field: impl Fn(&str) -> Option<&'a Value>) -> bool {
        self.results(field).any(|holds| holds)
    }
}
