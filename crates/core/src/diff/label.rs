//! What to call a set's element in a path.

use crate::model::value::Value;
use crate::providers::policy;

const NAMING_FIELDS: &[&str] =
    &["name", policy::STATEMENT_ID, "Name", "device_name", "key", "rule_no", "rule_id", "id"];
const MAX_FIELDS: usize = 4;
const MAX_CHARACTERS: usize = 120;

/// The element's own name, if it has one.
pub fn name_of(element: &Value) -> Option<String> {
    NAMING_FIELDS.iter().map(|field| element.get(field)).find(|value| !value.is_empty())?.scalar_text()
}

pub fn of(element: &Value) -> String {
    match element {
        Value::Sensitive(_) => return "(sensitive)".into(),
        Value::Unknown => return "(unknown)".into(),
        _ => {}
    }
    let label = name_of(element)
        .or_else(|| element.scalar_text())
        .or_else(|| policy::statement_label(element))
        .unwrap_or_else(|| first_fields(element));
    if label.is_empty() { "(unnamed)".into() } else { label.chars().take(MAX_CHARACTERS).collect() }
}

/// Such as `from_port=22 protocol=tcp to_port=22`.
fn first_fields(element: &Value) -> String {
    let telling = element.entries().filter(|(name, value)| !value.is_zero() && *name != "description");
    let fields = telling.filter_map(|(name, value)| Some(format!("{name}={}", value.scalar_text()?)));
    fields.take(MAX_FIELDS).collect::<Vec<_>>().join(" ")
}
