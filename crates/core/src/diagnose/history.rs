//! What one plan cannot show: drift that the state has absorbed, and a diff that outlives an apply.

use std::collections::{BTreeMap, HashSet};

use super::Context;
use super::sift::Sifted;
use crate::model::facts::{Action, Case, Memory, Observation};
use crate::model::value::{Change, Digest, DigestKey, Path};

/// What was remembered of this very object. A replacement starts afresh.
pub fn memory_of<'a>(case: &Case, context: &Context<'a>) -> Option<&'a Memory> {
    let memory = context.memories.get(case.known_as.as_ref()?)?;
    (memory.id == case.id || case.id == Digest::default()).then_some(memory)
}

/// The drift since before the finding opened, each change with whether the state has absorbed it. Other
/// differences from that old value are the work of later applies.
pub fn with_absorbed(memory: &Memory, since_baseline: Vec<Change>, live: &[Change]) -> Vec<(Change, bool)> {
    let live_paths: HashSet<_> = live.iter().map(|change| &change.path).collect();
    let seen: HashSet<_> = since_baseline.iter().map(|change| change.path.clone()).collect();
    // Live drift that is neither remembered nor a difference from the baseline undoes a later apply.
    let later = live.iter().filter(|change| {
        !seen.contains(&change.path) && !memory.drifted_paths.iter().any(|path| is_same_place(path, change))
    });
    let later: Vec<_> = later.map(|change| (change.clone(), false)).collect();
    let relevant = since_baseline
        .into_iter()
        .filter(|change| live_paths.contains(&change.path) || memory.drifted_paths.contains(&change.path));
    let with_flag = |change: Change| {
        let absorbed = !live_paths.contains(&change.path);
        (change, absorbed)
    };
    relevant.map(with_flag).chain(later).collect()
}

/// An element is named by the cloud's side, so a reverted edit may come back under another name.
fn is_same_place(path: &Path, change: &Change) -> bool {
    *path == change.path
        || (!change.before.is_empty() && !change.after.is_empty() && path.keys().eq(change.path.keys()))
}

/// An apply of the whole workspace leaves nothing to create or destroy that was pending before it.
pub fn whole_apply_may_have_run(observation: &Observation, context: &Context) -> bool {
    let was_pending =
        |case: &Case| case.known_as.as_ref().is_some_and(|address| context.memories.contains_key(address));
    !observation.cases.iter().any(|case| matches!(case.action, Action::Create | Action::Destroy) && was_pending(case))
}

pub fn diff_digest(key: &DigestKey, changes: &[Change]) -> Digest {
    key.of_parts(
        changes
            .iter()
            .flat_map(|change| [key.of_text(&change.path.to_string()), key.of(&change.before), key.of(&change.after)]),
    )
}

/// The same diff under the same code, although the state was written since, by a run that reached this resource.
pub fn outlived_apply(sifted: &Sifted, now: &Memory, whole_apply: bool) -> bool {
    sifted.memory.is_some_and(|then| {
        let was_reached = then.unstored.is_none() || then.unstored != now.unstored;
        let was_applied = whole_apply && then.state != now.state && then.code == now.code && was_reached;
        then.diff.is_some() && then.diff == now.diff && (then.outlived_apply || was_applied)
    })
}

pub fn remember(sifted: &Sifted, observation: &Observation, key: &DigestKey) -> Memory {
    let case = sifted.case;
    let baseline =
        sifted.drift.iter().map(|drift| drift.change.path.attribute()).collect::<HashSet<_>>().into_iter().map(
            |name| {
                let earlier = sifted.memory.and_then(|memory| memory.baseline.get(name));
                (name.to_owned(), earlier.unwrap_or(&case.attributes[name].stored).clone())
            },
        );
    let baseline: BTreeMap<_, _> = baseline.collect();
    let unstored: Vec<_> = case
        .attributes
        .iter()
        .filter(|(_, attribute)| attribute.stored != attribute.cloud)
        .map(|(name, _)| name)
        .collect();
    Memory {
        id: case.id,
        deleted: is_deleted(sifted),
        cloud: case.cloud_digest(key, baseline.keys()),
        baseline,
        drifted_paths: sifted.drift.iter().map(|drift| drift.change.path.clone()).collect(),
        diff: (!sifted.planned.is_empty()).then(|| diff_digest(key, &sifted.planned)),
        code: observation.code,
        state: observation.state,
        unstored: (!unstored.is_empty()).then(|| key.of_parts(unstored)),
        outlived_apply: false,
        masked_under: observation.masked_under,
    }
}

/// After `apply -refresh-only`, a deleted resource looks like new code.
pub fn is_deleted(sifted: &Sifted) -> bool {
    sifted.case.deleted || (sifted.case.action == Action::Create && sifted.memory.is_some_and(|memory| memory.deleted))
}
