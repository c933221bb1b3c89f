//! What a provider's schema says about a value, cut down to what the diff and the diagnosis ask.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Path, Step};

/// Resource shapes by provider address, then by resource type.
pub type Schemas = BTreeMap<String, BTreeMap<String, Shape>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    #[serde(skip_serializing_if = "is_default")]
    pub form: Form,
    /// The provider fills it in when the code does not.
    #[serde(skip_serializing_if = "is_default")]
    pub computed: bool,
    /// The code cannot set it.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// It is written as nested blocks. The plugin protocol does not say whether a block is computed.
    #[serde(skip_serializing_if = "is_default")]
    pub block: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// A scalar, or a value of any type.
    #[default]
    Plain,
    Object(BTreeMap<String, Shape>),
    List(Box<Shape>),
    Set(Box<Shape>),
    Map(Box<Shape>),
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Shape {
    pub fn field(&self, name: &str) -> Option<&Self> {
        match &self.form {
            Form::Object(fields) => fields.get(name),
            Form::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn element(&self) -> Option<&Self> {
        match &self.form {
            Form::List(element) | Form::Set(element) => Some(element),
            _ => None,
        }
    }

    /// This attribute's shape, then that of each further step of a path into it, as far as the schema goes.
    pub fn along<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Self> {
        let mut steps = path.0.iter().skip(1);
        std::iter::successors(Some(self), move |shape| match steps.next()? {
            Step::Key(name) => shape.field(name),
            _ => shape.element(),
        })
    }
}

impl From<Form> for Shape {
    fn from(form: Form) -> Self {
        Self { form, ..Self::default() }
    }
}
