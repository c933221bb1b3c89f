//! How a finding that a check no longer shows came to its end.

use super::Sighting;
use crate::model::facts::{Action, Case, Memory};
use crate::model::finding::{Finding, Kind, KnownFinding, Noise, NoiseReason, OnApply, Resolution, ShownChange};
use crate::model::value::{Digest, DigestKey};

/// Whether a `removed` block takes the object out of the state, and leaves it in the cloud.
pub fn is_handed_over(case: Option<&Case>) -> bool {
    case.is_some_and(|case| case.action == Action::Forget)
}

/// `case` and `noise` are what the check has on the finding's resource.
pub fn of(known: &KnownFinding, case: Option<&Case>, noise: &[&Noise], seen: &Sighting) -> Resolution {
    match case {
        Some(managed) if !is_handed_over(case) => of_managed(known, managed, noise, seen),
        _ => of_unmanaged(&known.finding, case.is_none()),
    }
}

/// `is_gone` says that the resource is in neither the state nor the code.
fn of_unmanaged(finding: &Finding, is_gone: bool) -> Resolution {
    match (finding.kind, finding.on_apply) {
        (Kind::Unapplied, OnApply::Destroy) if is_gone => Resolution::Applied,
        (Kind::Unapplied, OnApply::Create) => Resolution::CodeChanged,
        _ => Resolution::Unmanaged,
    }
}

fn of_managed(known: &KnownFinding, case: &Case, noise: &[&Noise], seen: &Sighting) -> Resolution {
    let kind = known.finding.kind;
    let memory = &known.trail.memory;
    let is_set_aside_as = |reason| noise.iter().any(|entry| entry.reason == reason && is_about_finding(entry, memory));

    let is_replaced = memory.id != case.id && memory.id != Digest::default();
    let has_drifted = !memory.baseline.is_empty();
    let is_echo = is_set_aside_as(NoiseReason::Echo);
    let code_changed = memory.code != seen.observation.code;
    let state_changed = memory.state != seen.observation.state;
    let cloud_changed = case.cloud_digest(seen.key, memory.baseline.keys()) != memory.cloud;
    match kind {
        Kind::Changed if is_replaced => Resolution::Replaced,
        Kind::Changed if has_drifted && has_baseline_again(case, memory, seen.key) => Resolution::Reverted,
        _ if is_set_aside_as(NoiseReason::IgnoreChanges) || is_set_aside_as(NoiseReason::IgnoreRule) => {
            Resolution::Ignored
        }
        _ if is_set_aside_as(NoiseReason::Adopted) => Resolution::Adopted,
        Kind::Deleted => Resolution::Recreated,
        // A parent that echoes standalone members never has its stored value again.
        Kind::Changed if has_drifted && is_echo && cloud_changed => Resolution::Reverted,
        Kind::Changed if has_drifted && (code_changed || is_echo) => Resolution::Adopted,
        Kind::Changed if has_drifted => Resolution::Cleared,
        Kind::Unapplied | Kind::KnockOn if state_changed && !code_changed => Resolution::Applied,
        _ if code_changed && (!state_changed || kind == Kind::Perpetual) => Resolution::CodeChanged,
        _ => Resolution::Cleared,
    }
}

/// Noise is about the finding if it covers the whole resource, or an attribute that had drifted.
fn is_about_finding(noise: &Noise, memory: &Memory) -> bool {
    let mut attributes = noise.changes.iter().filter_map(ShownChange::attribute);
    noise.changes.is_empty() || attributes.any(|name| memory.baseline.contains_key(name))
}

fn has_baseline_again(case: &Case, memory: &Memory, key: &DigestKey) -> bool {
    memory.baseline.iter().all(|(name, old)| case.cloud(name).is_some_and(|now| key.of(now) == key.of(old)))
}
