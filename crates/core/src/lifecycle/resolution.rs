//! How a finding that a check no longer shows came to its end.

use super::Sighting;
use crate::model::facts::{Action, Case};
use crate::model::finding::{Kind, KnownFinding, Noise, NoiseReason, OnApply, Resolution};
use crate::model::value::Digest;

pub fn is_handed_over(case: Option<&Case>) -> bool {
    case.is_some_and(|case| case.action == Action::Forget)
}

pub fn of(known: &KnownFinding, case: Option<&Case>, noise: &[&Noise], seen: &Sighting) -> Resolution {
    let (finding, memory) = (&known.finding, &known.trail.memory);
    let Some(case) = case.filter(|_| !is_handed_over(case)) else {
        return match (finding.kind, finding.on_apply) {
            (Kind::Unapplied, OnApply::Destroy) if case.is_none() => Resolution::Applied,
            (Kind::Unapplied, OnApply::Create) => Resolution::CodeChanged,
            _ => Resolution::Unmanaged,
        };
    };
    let is_set_aside_as = |reasons: &[NoiseReason]| {
        let is_about_it = |entry: &Noise| {
            let mut changed = entry.changes.iter().filter_map(|change| change.path.first()?.as_str());
            entry.changes.is_empty() || changed.any(|name| memory.baseline.contains_key(name))
        };
        noise.iter().any(|entry| reasons.contains(&entry.reason) && is_about_it(entry))
    };
    let (code_changed, state_changed) = (memory.code != seen.observation.code, memory.state != seen.observation.state);
    let is_replaced = memory.id != case.id && memory.id != Digest::default();
    let has_old_values = || {
        let mut baseline = memory.baseline.iter();
        baseline.all(|(name, old)| case.cloud(name).is_some_and(|now| seen.key.of(now) == seen.key.of(old)))
    };
    let (has_drifted, is_echo) = (!memory.baseline.is_empty(), is_set_aside_as(&[NoiseReason::Echo]));
    let cloud_changed = || case.cloud_digest(seen.key, memory.baseline.keys()) != memory.cloud;
    match finding.kind {
        Kind::Changed if is_replaced => Resolution::Replaced,
        Kind::Changed if has_drifted && has_old_values() => Resolution::Reverted,
        _ if is_set_aside_as(&[NoiseReason::IgnoreChanges, NoiseReason::IgnoreRule]) => Resolution::Ignored,
        _ if is_set_aside_as(&[NoiseReason::Adopted]) => Resolution::Adopted,
        Kind::Deleted => Resolution::Recreated,
        // A parent that echoes standalone members never has its stored value again.
        Kind::Changed if has_drifted && is_echo && cloud_changed() => Resolution::Reverted,
        Kind::Changed if has_drifted && (code_changed || is_echo) => Resolution::Adopted,
        Kind::Changed if has_drifted => Resolution::Cleared,
        Kind::Unapplied | Kind::KnockOn if state_changed && !code_changed => Resolution::Applied,
        _ if code_changed && (!state_changed || finding.kind == Kind::Perpetual) => Resolution::CodeChanged,
        _ => Resolution::Cleared,
    }
}
