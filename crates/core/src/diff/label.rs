//! What to call a set's element in a path.

use crate::model::value::Value;

const NAMING_FIELDS: &[&str] = &["name", "Sid", "Name", "device_name", "key", "rule_no", "rule_id", "id"];
const MAX_FIELDS: usize = 4;
const MAX_CHARACTERS: usize = 120;

/// The element's own name, if it has one.
pub fn name_of(element: &Value) -> Option<String> {
    NAMING_FIELDS.iter().map(|field| element.get(field)).find(|value| !value.is_empty())?.scalar_text()
}

pub fn of(element: &Value) -> String {
    let label =
        name_of(element).or_else(|| element.scalar_text()).or_else(|| of_statement(element)).unwrap_or_else(|| {
            let telling = element.entries().filter(|(name, value)| !value.is_zero() && *name != "description");
            let fields = telling.filter_map(|(name, value)| Some(format!("{name}={}", value.scalar_text()?)));
            fields.take(MAX_FIELDS).collect::<Vec<_>>().join(" ")
        });
    match element {
        Value::Sensitive(_) => "(sensitive)".into(),
        Value::Unknown => "(unknown)".into(),
        _ if label.is_empty() => "(unnamed)".into(),
        _ => label.chars().take(MAX_CHARACTERS).collect(),
    }
}

fn of_statement(element: &Value) -> Option<String> {
    Some(format!("{} {}", element.get("Effect").as_str()?, element.get("Action").items().first()?.as_str()?))
}
