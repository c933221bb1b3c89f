//! One digest for each thing that is wrong with a resource. A mark that was not there before is news.

use std::collections::BTreeSet;

use super::sift::Sifted;
use super::verdict::Explanation;
use crate::model::facts::Action;
use crate::model::finding::Kind;
use crate::model::value::{Change, Digest, DigestKey};

/// A perpetual diff or a knock-on has other values after each apply, and is still the same trouble.
pub fn of_finding(explanation: &Explanation, key: &DigestKey) -> BTreeSet<Digest> {
    let kind = key.of_text(&explanation.kind.to_string());
    let of_change = |change: &Change| match explanation.kind {
        Kind::Perpetual | Kind::KnockOn => key.of_parts([kind, key.of_text(change.path.attribute())]),
        _ => key.of_parts([
            kind,
            key.of_text(&change.path.keys().collect::<Vec<_>>().join(".")),
            key.of(&change.after),
            removed(change, key),
        ]),
    };
    explanation.changes.iter().map(of_change).chain([kind]).collect()
}

/// Two removals from one collection differ only in what was removed.
fn removed(change: &Change, key: &DigestKey) -> Digest {
    let element = change.members.first().map(|member| key.of(&member.before)).unwrap_or_default();
    if change.after.is_empty() { key.of_parts([element, key.of(&change.before)]) } else { element }
}

/// These hold the code's side alone, so they stay the same while the cloud moves.
pub fn of_code(sifted: &Sifted, kind: Kind, key: &DigestKey) -> Option<BTreeSet<Digest>> {
    let case = sifted.case;
    let of_change = |change: &Change| {
        let place = key.of_text(&change.path.keys().collect::<Vec<_>>().join("."));
        let is_unstable = case.attributes[change.path.attribute()].origin.unstable.is_some();
        if is_unstable || matches!(kind, Kind::Perpetual | Kind::KnockOn) {
            return place;
        }
        let gone = if change.after.is_empty() { key.of(&change.before) } else { Digest::default() };
        key.of_parts([place, key.of(&change.after), gone])
    };
    let changes = sifted.planned.iter().chain(&sifted.planned_beside_replacement).map(of_change);
    let removal = (case.action == Action::Destroy).then(|| key.of_text("destroy"));
    (case.action != Action::Unplanned).then(|| changes.chain(removal).collect())
}
