//! The sentences of a verdict.

use std::collections::BTreeSet;

use super::sift::{Fate, Sifted, forces_replacement};
use crate::model::facts::Action;
use crate::model::text::shorten;
use crate::model::value::{Change, Step, Value};

const MAX_VALUE_CHARACTERS: usize = 110;
const MAX_NAMED: usize = 3;

/// A value in a few words: without its empty fields, and cut short.
pub fn show(value: &Value) -> String {
    fn compact(value: &Value) -> String {
        match value {
            Value::Null => "nothing".into(),
            Value::Unknown => "a value known after apply".into(),
            _ if matches!(value, Value::Sensitive(_)) || value.is_secret_list() => "a secret".into(),
            Value::Document(document) => compact(&document.tree),
            Value::List(items) if items.len() == 1 => compact(&items[0]),
            Value::List(items) => format!("[{}]", items.iter().take(20).map(compact).collect::<Vec<_>>().join(", ")),
            Value::Object(fields) => {
                let set = fields.iter().filter(|(_, field)| !field.is_zero()).take(20);
                format!(
                    "{{{}}}",
                    set.map(|(name, field)| format!("{name} = {}", compact(field))).collect::<Vec<_>>().join(", ")
                )
            }
            scalar => scalar.to_json().to_string(),
        }
    }
    shorten(&compact(value), MAX_VALUE_CHARACTERS)
}

/// "a", "a and b", or "a, b, c and 4 more".
pub fn list(names: BTreeSet<String>) -> String {
    let total = names.len();
    join(names.into_iter().take(MAX_NAMED).collect(), total)
}

fn join(mut named: Vec<String>, total: usize) -> String {
    let last = if total > named.len() { Some(format!("{} more", total - named.len())) } else { named.pop() };
    let last = last.unwrap_or_default();
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

pub fn verb(action: Action) -> &'static str {
    match action {
        Action::Replace => "replaces",
        Action::Create => "creates",
        Action::Destroy => "destroys",
        _ => "updates",
    }
}

fn subject(change: &Change) -> String {
    match change.path.0.as_slice() {
        [Step::Key(map), Step::Key(name)] if map == "tags" || map == "tags_all" => format!("tag {name}"),
        [Step::Key(map), Step::Key(name)] if map.ends_with("labels") => format!("label {name}"),
        _ => change.path.to_string(),
    }
}

/// For an element that came or went: its collection.
fn collection(change: &Change) -> Option<String> {
    let is_element = !matches!(change.path.0.last(), Some(Step::Key(_)))
        && (change.before == Value::Null || change.after == Value::Null);
    is_element.then(|| change.path.keys().collect::<Vec<_>>().join("."))
}

/// What happened, as a clause that "outside Terraform" can follow.
pub fn drift(changes: &[Change]) -> String {
    let clause = |change: &Change| match (collection(change), change.before.is_empty(), change.after.is_empty()) {
        (Some(collection), true, _) => format!("{collection} gained {}", show(&change.after)),
        (Some(collection), ..) => format!("{collection} lost {}", show(&change.before)),
        (None, true, _) if change.path.0.len() > 1 && change.members.is_empty() => {
            format!("{} was added", subject(change))
        }
        (None, true, _) => format!("{} was set to {}", subject(change), show(&change.after)),
        (None, _, true) => format!("{} was removed", subject(change)),
        _ if change.before.holds_secret() || change.after.holds_secret() => {
            format!("the secret in {} was changed", subject(change))
        }
        _ => format!("{} was changed from {} to {}", subject(change), show(&change.before), show(&change.after)),
    };
    let text = match changes {
        [_] | [_, _] => changes.iter().map(clause).collect::<Vec<_>>().join(", and "),
        _ => format!("{}, and {} other values changed", clause(&changes[0]), changes.len() - 1),
    };
    // An attribute's name keeps its case.
    match ["tag ", "label ", "the "].iter().any(|word| text.starts_with(word)) {
        true => text[..1].to_uppercase() + &text[1..],
        false => text,
    }
}

/// What the code does, as a predicate.
pub fn planned(changes: &[Change]) -> String {
    let clause = |change: &Change| match (collection(change), change.before.is_empty(), change.after.is_empty()) {
        (Some(collection), true, _) => format!("adds {} to {collection}", show(&change.after)),
        (Some(collection), ..) => format!("removes {} from {collection}", show(&change.before)),
        (None, true, _) => format!("sets {} to {}", subject(change), show(&change.after)),
        (None, _, true) => format!("removes {}", subject(change)),
        _ if change.before.holds_secret() || change.after.holds_secret() => {
            format!("changes the secret in {}", subject(change))
        }
        _ => format!("changes {} from {} to {}", subject(change), show(&change.before), show(&change.after)),
    };
    join(changes.iter().take(2).map(clause).collect(), changes.len())
}

/// What the next apply does about the drift.
pub fn next_apply(sifted: &Sifted) -> String {
    let having = |fate| sifted.drift.iter().filter(move |drift| drift.fate == fate).map(|drift| &drift.change);
    let names = |fate| list(having(fate).map(|change| change.path.attribute().to_owned()).collect());
    let it = if sifted.drift.len() == 1 { "it" } else { "them" };
    match (sifted.case.action, having(Fate::Reverted).count(), having(Fate::Silent).count()) {
        (Action::Unplanned, ..) => String::new(),
        (Action::Destroy, ..) => "The next apply destroys the resource.".into(),
        (Action::Replace, ..) if having(Fate::Reverted).any(|change| forces_replacement(sifted.case, &change.path)) => {
            format!("To undo {it}, the next apply replaces the resource.")
        }
        (Action::Replace, ..) => "The next apply replaces the resource, for another reason.".into(),
        (_, 0, _) => format!("An apply leaves {it} in place."),
        (_, _, 0) if having(Fate::Reverted).all(|change| change.before.is_empty()) => {
            format!("The next apply removes {it}.")
        }
        (_, _, 0) if having(Fate::Reverted).all(|change| change.after.is_empty()) => {
            format!("The next apply restores {it}.")
        }
        (_, _, 0) => format!("The next apply reverts {it}."),
        _ => format!("The next apply reverts {} but leaves {} in place.", names(Fate::Reverted), names(Fate::Silent)),
    }
}

/// The whole of each policy statement in which something differs.
pub fn statements(changes: &[Change]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let members =
        changes.iter().filter_map(super::iam::statement).filter(|member| seen.insert(std::sync::Arc::as_ptr(member)));
    let edited = members.filter(|member| member.before != Value::Null && member.after != Value::Null);
    edited
        .take(5)
        .map(|member| {
            format!("The statement that differs reads {}, and was {}.", member.after.to_json(), member.before.to_json())
        })
        .collect()
}
