//! One value that became another, as an ignore rule names it.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// A side that the rule leaves out is null: the value was added, or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Sides")]
pub struct ExactChange {
    #[serde(skip_serializing_if = "Json::is_null")]
    from: Json,
    #[serde(skip_serializing_if = "Json::is_null")]
    to: Json,
}

/// The two sides as the user wrote them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sides {
    from: Json,
    to: Json,
}

impl From<Sides> for ExactChange {
    fn from(Sides { from, to }: Sides) -> Self {
        Self::new(&from, &to)
    }
}

impl ExactChange {
    pub fn new(from: &Json, to: &Json) -> Self {
        Self { from: without_unset(from), to: without_unset(to) }
    }
}

/// The state, the cloud and the code each have their own way to say that a field is not set.
fn without_unset(value: &Json) -> Json {
    let is_unset = |field: &Json| field.is_null() || *field == false || *field == 0;
    match value {
        Json::String(text) if text.is_empty() => Json::Null,
        Json::Array(items) if items.is_empty() => Json::Null,
        Json::Array(items) => items.iter().map(without_unset).collect(),
        Json::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| (name, without_unset(field)));
            fields.filter(|(_, field)| !is_unset(field)).collect()
        }
        scalar => scalar.clone(),
    }
}
