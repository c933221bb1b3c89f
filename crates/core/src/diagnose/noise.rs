//! The tests by which a single difference is set aside.

use jiff::Timestamp;

use super::Context;
use crate::diff::spelling;
use crate::knowledge::{ExactChange, Ignore, Patterns, Watch};
use crate::model::facts::{Attribute, Case};
use crate::model::value::{Change, Form, Path, Step, Value};

pub fn is_under_ignore_changes(case: &Case, path: &Path) -> bool {
    let fits = |wanted: &String, step: &Step| match step {
        Step::Key(key) => key == wanted,
        Step::Index(_) | Step::Member(_) => step.text() == *wanted,
    };
    case.ignored
        .iter()
        .any(|steps| steps.len() <= path.0.len() && steps.iter().zip(&path.0).all(|(wanted, step)| fits(wanted, step)))
}

/// The ignore rules that apply to one resource.
pub struct IgnoreRules<'a>(Vec<&'a Ignore>);

impl<'a> IgnoreRules<'a> {
    pub fn new(case: &Case, context: &Context<'a>) -> Self {
        let allows =
            |patterns: &Option<Patterns>, text: &str| patterns.as_ref().is_none_or(|patterns| patterns.matches(text));
        let applies = |rule: &&Ignore| {
            allows(&rule.type_name, &case.type_name)
                && allows(&rule.workspace, context.workspace)
                && allows(&rule.address, &case.address)
        };
        Self(context.knowledge.ignore.iter().filter(applies).collect())
    }

    pub fn for_whole_resource(&self) -> Option<String> {
        self.0
            .iter()
            .find(|rule| rule.attribute.is_none() && rule.value.is_none() && rule.change.is_none() && !rule.unset)
            .map(|rule| summary(rule))
    }

    /// `expected` is what the state or the code has there.
    pub fn for_change(&self, attribute: &Attribute, path: &Path, expected: &Value, cloud: &Value) -> Option<String> {
        let covers = |patterns: &Patterns| {
            path.prefixes().map(|steps| Path(steps.to_vec())).any(|path| {
                let dotted = path.0.iter().map(Step::text).collect::<Vec<_>>().join(".");
                [path.keys().collect::<Vec<_>>().join("."), dotted, path.to_string()]
                    .iter()
                    .any(|text| patterns.matches(text))
            })
        };
        let has_value =
            |patterns: &Patterns| cloud.any(&|part| part.scalar_text().is_some_and(|text| patterns.matches(&text)));
        let applies = |rule: &&&Ignore| {
            rule.attribute.as_ref().is_none_or(covers)
                && rule.value.as_ref().is_none_or(has_value)
                && rule
                    .change
                    .as_ref()
                    .is_none_or(|exact| *exact == ExactChange::new(&expected.to_json(), &cloud.to_json()))
                && !(rule.unset && attribute.declared.at(path).0.is_set())
        };
        self.0.iter().find(applies).map(|rule| summary(rule))
    }
}

fn summary(rule: &Ignore) -> String {
    rule.reason.as_ref().map_or_else(
        || "An ignore rule covers it.".into(),
        |reason| format!("An ignore rule covers it: {}.", reason.trim_end_matches('.')),
    )
}

pub fn watch<'a>(case: &Case, path: &Path, context: &Context<'a>) -> Option<&'a Watch> {
    let applies = |watch: &&Watch| {
        watch.attribute.matches(path.attribute())
            && watch.type_name.matches(&case.type_name)
            && watch.when.all_hold(|name| case.cloud(name))
    };
    context.knowledge.watch.iter().find(applies)
}

/// By the schema or, without one, by what an unset counter or timestamp looks like.
pub fn is_read_only(attribute: &Attribute, change: &Change) -> bool {
    if let Some(shape) = &attribute.shape {
        return shape.along(&change.path).any(|shape| shape.read_only);
    }
    let field = change.path.keys().next_back().unwrap_or_default();
    let last_word = field.rsplit('_').next().unwrap_or_default();
    let is_time = |value: &Value| value.as_str().is_some_and(|text| text.parse::<Timestamp>().is_ok());
    let is_whole_number = change.after.scalar_text().is_some_and(|text| text.parse::<u64>().is_ok());
    let is_wanted_count =
        ["desired", "node", "instance", "replica", "min", "max"].iter().any(|word| field.contains(word));
    let is_counter = ["version", "revision", "generation", "serial", "count", "bytes"].contains(&last_word)
        || field.starts_with("number_of_");
    let is_stamp = ["etag", "fingerprint"].contains(&last_word) || field.starts_with("last_") || is_time(&change.after);
    let looks_like_one = is_stamp
        || (is_counter && is_whole_number && !is_wanted_count)
        || ["association_id", "private_dns"].contains(&field);
    looks_like_one && !attribute.declared.at(&change.path).0.is_set() && !spelling::is_free_text(&change.path)
}

/// Whether the provider keeps the cloud's value where the code says nothing. Otherwise it would have planned a
/// change, so the lack of one means that the code agrees.
pub fn may_be_computed(attribute: &Attribute, change: &Change) -> bool {
    let Some(shape) = &attribute.shape else {
        // An entry that left a map, and the code as well.
        return !(change.after.is_empty() && attribute.stored.fields().is_some());
    };
    let (_, unset_from) = attribute.declared.at(&change.path);
    let is_map_entry = |depth: usize| {
        depth + 1 == unset_from
            && matches!(shape.along(&change.path).nth(depth).map(|shape| &shape.form), Some(Form::Map(_)))
    };
    shape
        .along(&change.path)
        .enumerate()
        .any(|(depth, shape)| (depth >= unset_from || is_map_entry(depth)) && (shape.computed || shape.block))
}

/// Null against `false` or `0`.
pub fn is_zero_fill(change: &Change) -> bool {
    let is_element = !matches!(change.path.0.last(), Some(Step::Key(_)));
    change.before.is_zero() && change.after.is_zero() && !is_element && change.document_depth.is_none()
}
