//! How resources name each other in their values. A handle is a text that names a resource, such as its id. A link is
//! a text in one resource that may be another's handle.

use super::CheckInputs;
use crate::model::value::{Digest, DigestKey, Value};
use crate::plan::Resource;
use crate::providers;

/// These describe the resource itself, and equal another's handle only by chance. So do its tags.
const NOT_LINKS: [&str; 3] = ["id", "name", "description"];

pub fn handles(inputs: &CheckInputs, resource: &Resource) -> Vec<Digest> {
    let mut names = Vec::from(providers::HANDLE_ATTRIBUTES);
    for echo in &inputs.knowledge.echo {
        if let Some(handle) = &echo.handle
            && echo.parent.matches(&resource.instance.type_name)
        {
            names.push(handle);
        }
    }
    let values = names.into_iter().map(|name| resource.cloud.get(name));
    values.filter(|value| !value.is_empty()).map(|value| inputs.key.of(value)).collect()
}

/// Each link with the name of the field that holds it.
pub fn links<'a>(key: &DigestKey, values: &'a Value) -> Vec<(&'a str, Digest)> {
    let mut links = Vec::new();
    for (name, value) in values.entries() {
        if NOT_LINKS.contains(&name.as_str()) || providers::is_tag_map(name) {
            continue;
        }
        value.for_each_leaf(name, &mut |field, leaf| {
            if matches!(leaf, Value::String(_) | Value::Sensitive(_)) {
                links.push((field, key.of(leaf)));
            }
        });
    }
    links
}
