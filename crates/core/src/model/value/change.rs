//! One difference between two values, and where it lies.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Value;
use crate::model::finding::ShownChange;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Key(String),
    Index(usize),
    /// A set's element, by what identifies it.
    Member(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: Path,
    pub before: Value,
    pub after: Value,
    /// The list or set elements that the path passes through, outermost first.
    pub members: Vec<Arc<Member>>,
    /// Inside a JSON document: how many steps of the path lead to the string that holds it.
    pub document_depth: Option<usize>,
}

/// Both sides of an element, such as the whole rule or statement in which one field differs.
#[derive(Debug, PartialEq)]
pub struct Member {
    /// The index in the path of the step that names this element.
    pub depth: usize,
    pub before: Value,
    pub after: Value,
}

impl Step {
    pub fn text(&self) -> String {
        match self {
            Self::Key(text) | Self::Member(text) => text.clone(),
            Self::Index(index) => index.to_string(),
        }
    }
}

impl Path {
    pub fn attribute(&self) -> &str {
        self.keys().next().unwrap_or_default()
    }

    /// The attribute, field and map key names, without the steps that pick elements.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Key(key) => Some(key.as_str()),
            _ => None,
        })
    }

    pub fn prefixes(&self) -> impl Iterator<Item = &[Step]> {
        (1..=self.0.len()).map(|length| &self.0[..length])
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if position == 0 => out.write_str(key)?,
                Step::Key(key)
                    if key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '_') =>
                {
                    write!(out, ".{key}")?
                }
                Step::Key(key) => write!(out, "[{key:?}]")?,
                Step::Index(_) | Step::Member(_) => write!(out, "[{}]", step.text())?,
            }
        }
        Ok(())
    }
}

impl Change {
    pub fn of_attribute(name: &str, before: &Value, after: &Value) -> Self {
        let path = Path(vec![Step::Key(name.to_owned())]);
        Self { path, before: before.clone(), after: after.clone(), members: Vec::new(), document_depth: None }
    }

    pub fn reversed(&self) -> Self {
        let swap = |member: &Arc<Member>| {
            Arc::new(Member { depth: member.depth, before: member.after.clone(), after: member.before.clone() })
        };
        Self {
            before: self.after.clone(),
            after: self.before.clone(),
            members: self.members.iter().map(swap).collect(),
            ..self.clone()
        }
    }

    pub fn shown(&self) -> ShownChange {
        let path = self.path.0.iter().map(|step| match step {
            Step::Index(index) => (*index).into(),
            named => named.text().into(),
        });
        ShownChange { path: path.collect(), before: self.before.to_json(), after: self.after.to_json() }
    }
}
