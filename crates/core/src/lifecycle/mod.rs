//! Compares a check's verdicts with the findings already known. Only a check that succeeded, and that looked at
//! the resource, resolves one.

pub mod recurrence;
mod resolution;

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::diagnose::{Diagnosis, Verdict};
use crate::model::facts::{Case, Memory, Observation};
use crate::model::finding::{Finding, FindingState, Kind, KnownFinding, Noise, OnApply, Resolution, Trail};
use crate::model::value::DigestKey;

pub struct Sighting<'a> {
    pub observation: &'a Observation,
    pub diagnosis: &'a Diagnosis,
    pub key: &'a DigestKey,
    pub succeeded: bool,
    /// This very check ran a normal plan.
    pub planned: bool,
}

#[derive(Debug)]
pub enum Update {
    /// New, or recurring if a resolved finding had the same changes.
    Open {
        /// A resolved finding of this resource that still has a trail.
        trailing: Option<i64>,
        finding: Finding,
        trail: Trail,
    },
    Continue {
        id: i64,
        finding: Finding,
        trail: Trail,
        has_grown: bool,
        /// It has grown or shrunk, so a fix from before no longer fits.
        is_different: bool,
    },
    Resolve {
        id: i64,
        resolution: Resolution,
        keep_trail: bool,
    },
    /// The state has caught up with a resolved finding.
    DropTrail {
        id: i64,
    },
}

pub fn memories(followed: &[KnownFinding]) -> BTreeMap<String, Memory> {
    followed.iter().map(|known| (known.finding.address.clone(), known.trail.memory.clone())).collect()
}

/// Findings may have opened, moved or been accepted since the facts were gathered.
pub fn link_cases(observation: &mut Observation, memories: &BTreeMap<String, Memory>) {
    for case in &mut observation.cases {
        let names = [Some(case.address.clone()), case.known_as.take()];
        case.known_as = names.into_iter().flatten().find(|name| memories.contains_key(name));
    }
}

pub fn reconcile(followed: &[KnownFinding], seen: &Sighting) -> Vec<Update> {
    let mut unseen: BTreeMap<&str, &KnownFinding> =
        followed.iter().map(|known| (known.finding.address.as_str(), known)).collect();
    let mut updates = Vec::new();
    // A verdict at a finding's own address has the first call on it.
    let (stayed, moved): (Vec<_>, Vec<_>) =
        seen.diagnosis.verdicts.iter().partition(|verdict| unseen.contains_key(verdict.finding.address.as_str()));
    for verdict in stayed.into_iter().chain(moved) {
        let known = verdict.known_as.as_deref().and_then(|address| unseen.remove(address));
        updates.extend(follow(known, verdict, seen.succeeded));
    }
    if !seen.succeeded {
        return updates;
    }
    let cases = seen.observation.cases.iter();
    let cases: HashMap<&str, &Case> = cases.filter_map(|case| Some((case.known_as.as_deref()?, case))).collect();
    let mut noise: HashMap<&str, Vec<&Noise>> = HashMap::new();
    seen.diagnosis.noise.iter().for_each(|entry| noise.entry(&entry.address).or_default().push(entry));
    for (address, known) in unseen {
        let case = cases.get(address).copied();
        let noise = case.and_then(|case| noise.get(case.address.as_str())).map_or(&[][..], Vec::as_slice);
        updates.extend(close(known, case, noise, seen));
    }
    updates
}

pub fn trail_of(verdict: &Verdict) -> Trail {
    let finding = &verdict.finding;
    let is_settled = matches!(finding.on_apply, OnApply::Nothing | OnApply::Unknown);
    let can_be_accepted = finding.kind == Kind::Changed
        && finding.absorbed
        && is_settled
        && verdict.drift.iter().all(|drift| drift.absorbed);
    Trail {
        marks: verdict.marks.clone(),
        code_marks: verdict.code_marks.clone(),
        memory: verdict.memory.clone(),
        can_be_accepted,
    }
}

fn follow(known: Option<&KnownFinding>, verdict: &Verdict, succeeded: bool) -> Option<Update> {
    let finding = verdict.finding.clone();
    let mut trail = trail_of(verdict);
    let Some(known) = known.filter(|known| known.state == FindingState::Open) else {
        return Some(Update::Open { trailing: known.map(|known| known.id), finding, trail });
    };
    let before = &known.trail;
    trail.code_marks = trail.code_marks.or_else(|| before.code_marks.clone());
    let code_marks = trail.code_marks.as_ref().zip(before.code_marks.as_ref());
    let has_new_marks =
        !trail.marks.is_subset(&before.marks) || code_marks.is_some_and(|(now, then)| !now.is_subset(then));
    let has_other_marks = trail.marks != before.marks || code_marks.is_some_and(|(now, then)| now != then);
    // Under another key, the same secret has another digest.
    let is_comparable = trail.memory.masked_under == before.memory.masked_under || !verdict.holds_secret;
    let has_grown = (is_comparable && has_new_marks) || finding.severity > known.finding.severity;
    let is_different = has_grown || (succeeded && is_comparable && has_other_marks);
    if !succeeded {
        // It saw only a part, so what it no longer shows may still be there.
        trail.marks.extend(&before.marks);
        trail.code_marks.iter_mut().for_each(|marks| marks.extend(before.code_marks.iter().flatten()));
    }
    let is_worth_storing = has_grown || (succeeded && (finding != known.finding || trail != *before));
    is_worth_storing.then_some(Update::Continue { id: known.id, finding, trail, has_grown, is_different })
}

fn close(known: &KnownFinding, case: Option<&Case>, noise: &[&Noise], seen: &Sighting) -> Option<Update> {
    let address = case.map_or(&known.finding.address, |case| &case.address);
    // A check gathers the facts of the findings that were open when it began.
    let was_not_asked_about = case.is_none() && seen.observation.addresses.contains(address);
    if was_not_asked_about || (seen.observation.unchecked.contains(address) && !resolution::is_handed_over(case)) {
        return None;
    }
    // Where absorbed drift is undone, the state is left with the drifted value, and that is not new drift.
    let drifted: HashSet<&String> = known.trail.memory.baseline.keys().collect();
    let is_state_behind = case.is_some_and(|case| {
        let mut attributes = case.attributes.iter().filter(|(name, _)| drifted.contains(name));
        attributes.any(|(_, attribute)| seen.key.of(&attribute.stored) != seen.key.of(&attribute.cloud))
    });
    if known.state == FindingState::Resolved {
        return (!is_state_behind).then_some(Update::DropTrail { id: known.id });
    }
    let resolution = resolution::of(known, case, noise, seen);
    let needs_a_plan = !matches!(known.finding.kind, Kind::Changed | Kind::Deleted);
    let keep_trail = is_state_behind && resolution == Resolution::Reverted;
    (seen.planned || !needs_a_plan || resolution == Resolution::Ignored).then_some(Update::Resolve {
        id: known.id,
        resolution,
        keep_trail,
    })
}
