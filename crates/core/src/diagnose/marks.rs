//! One digest for each thing that is wrong with a resource. A mark that was not there before is news.
//!
//! Marks are stored. If the way they are made changes, every open finding alerts again.

use std::collections::BTreeSet;

use super::causes::Explanation;
use super::sift::Sifted;
use crate::model::facts::Action;
use crate::model::finding::Kind;
use crate::model::value::{Change, Digest, DigestKey};

/// One mark for the finding's kind, and one for each of its changes.
pub fn of_finding(explanation: &Explanation, key: &DigestKey) -> BTreeSet<Digest> {
    let kind = key.of_text(&explanation.kind.to_string());
    let mut marks = BTreeSet::from([kind]);
    for change in &explanation.changes {
        let mark = if has_passing_values(explanation.kind) {
            key.of_parts([kind, key.of_text(change.path.attribute())])
        } else {
            key.of_parts([kind, key.of_text(&change.path.dotted_keys()), key.of(&change.after), former(change, key)])
        };
        marks.insert(mark);
    }
    marks
}

/// One mark for each planned change. These hold the code's side alone, so they stay the same while the cloud moves.
pub fn of_code(sifted: &Sifted, kind: Kind, key: &DigestKey) -> Option<BTreeSet<Digest>> {
    let case = sifted.case;
    if case.action == Action::Unplanned {
        return None;
    }
    let mut marks = BTreeSet::new();
    for change in sifted.planned.iter().chain(&sifted.planned_beside_replacement) {
        let place = key.of_text(&change.path.dotted_keys());
        let is_unstable = case.attribute_at(&change.path).origin.unstable.is_some();
        if is_unstable || has_passing_values(kind) {
            marks.insert(place);
        } else {
            let removed = if change.after.is_empty() { key.of(&change.before) } else { Digest::default() };
            marks.insert(key.of_parts([place, key.of(&change.after), removed]));
        }
    }
    if case.action == Action::Destroy {
        marks.insert(key.of_text("destroy"));
    }
    Some(marks)
}

/// A perpetual diff or a knock-on has other values after each apply, and is still the same trouble.
fn has_passing_values(kind: Kind) -> bool {
    matches!(kind, Kind::Perpetual | Kind::KnockOn)
}

/// The element in which the change lies, and what it removed. Two removals from one collection differ only in that.
fn former(change: &Change, key: &DigestKey) -> Digest {
    let element = change.members.first().map(|member| key.of(&member.before)).unwrap_or_default();
    if change.after.is_empty() { key.of_parts([element, key.of(&change.before)]) } else { element }
}
