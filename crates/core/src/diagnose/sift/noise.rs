//! Tests for differences that come from the provider or the cloud, and not from a person.

use jiff::Timestamp;

use crate::diff::spelling;
use crate::knowledge::{Knowledge, Watch};
use crate::model::facts::{Attribute, Case};
use crate::model::value::{Change, Form, Path, Shape};
use crate::providers;

/// The `[[watch]]` row by which a change at this path matters, although it is read-only.
pub fn watch_for<'a>(case: &Case, path: &Path, knowledge: &'a Knowledge) -> Option<&'a Watch> {
    knowledge.watch.iter().find(|watch| {
        watch.attribute.matches(path.attribute())
            && watch.type_name.matches(&case.type_name)
            && watch.when.all_hold(|name| case.cloud(name))
    })
}

/// Goes by the schema. Without one, it takes an unset field that looks like a counter or a timestamp as read-only.
pub fn is_read_only(attribute: &Attribute, change: &Change) -> bool {
    if attribute.shape.is_some() {
        return is_read_only_by_schema(attribute, change);
    }
    looks_read_only(change) && !attribute.is_declared_at(&change.path) && !spelling::is_free_text(&change.path)
}

pub fn is_read_only_by_schema(attribute: &Attribute, change: &Change) -> bool {
    attribute.shape.as_ref().is_some_and(|shape| shape.along(&change.path).any(|part| part.read_only))
}

fn looks_read_only(change: &Change) -> bool {
    let field = change.path.last_key().unwrap_or_default();
    let last_word = field.rsplit('_').next().unwrap_or_default();

    let is_time = change.after.as_str().is_some_and(|text| text.parse::<Timestamp>().is_ok());
    let is_stamp = is_time || ["etag", "fingerprint"].contains(&last_word) || field.starts_with("last_");

    let is_named_like_a_counter = ["version", "revision", "generation", "serial", "count", "bytes"]
        .contains(&last_word)
        || field.starts_with("number_of_");
    let is_whole_number = change.after.scalar_text().is_some_and(|text| text.parse::<u64>().is_ok());
    // A person chooses a number such as `desired_count`.
    let is_chosen = ["desired", "node", "instance", "replica", "min", "max"].iter().any(|word| field.contains(word));
    let is_counter = is_named_like_a_counter && is_whole_number && !is_chosen;

    is_stamp || is_counter || providers::is_known_read_only(field)
}

/// Whether the provider keeps the cloud's value where the code says nothing. Otherwise it would have planned a
/// change, so the lack of one means that the code agrees.
pub fn may_be_computed(attribute: &Attribute, change: &Change) -> bool {
    let Some(shape) = &attribute.shape else {
        // An entry that left a map, and that no plan puts back, has left the code as well.
        let is_removed_map_entry = change.after.is_empty() && attribute.stored.fields().is_some();
        return !is_removed_map_entry;
    };
    let (_, unset_depth) = attribute.declared.with_depth_at(&change.path);
    // Only a part that the code leaves unset can be filled in. For an entry of a map, the map's flag decides.
    let may_be_filled_in = |depth: usize, part: &Shape| {
        let is_map_of_unset_entry = depth + 1 == unset_depth && matches!(part.form, Form::Map(_));
        (depth >= unset_depth || is_map_of_unset_entry) && (part.computed || part.block)
    };
    shape.along(&change.path).enumerate().any(|(depth, part)| may_be_filled_in(depth, part))
}

/// Whether the change is only null against `false` or `0`, which providers store for an argument that nobody set.
pub fn is_zero_fill(change: &Change) -> bool {
    change.before.is_zero()
        && change.after.is_zero()
        && !change.path.ends_at_element()
        && change.document_depth.is_none()
}
