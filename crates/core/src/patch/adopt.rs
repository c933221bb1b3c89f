//! Makes the code say what the cloud says.

use std::collections::BTreeSet;

use super::edit::Edit;
use super::trail::Tracker;
use super::walk::{Walk, Way};
use super::{Draft, Refusal, Subject, standalone};
use crate::diagnose::{Copies, PathSet};
use crate::hcl::syntax::Block;
use crate::hcl::{Reader, Scope};
use crate::model::finding::{Cause, Kind};
use crate::model::value::{Change, Path, Step, Value};

/// A sample tells whether a value is shared, and the proof covers the rest.
const MAX_SIBLINGS: usize = 50;

pub fn drafts(subject: &Subject) -> Result<Vec<Draft>, Refusal> {
    let finding = &subject.verdict.finding;
    if finding.kind == Kind::KnockOn || matches!(finding.cause, Cause::UnstableExpression | Cause::InlineConflict) {
        return Err(Refusal("The cloud's value is not the cause, so adopting it would not last.".into()));
    }
    let block = subject.block()?;
    let (mut cloud, mut changes) = (subject.resource.cloud.clone(), differences(subject));
    move_out_of_copies(subject, &mut changes, &mut cloud);
    let (of_members, changes): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|change| standalone::is_needed(subject, block, change));
    let new_resources = standalone::draft(subject, &of_members)?;

    let (reader, wanted) = (Reader::new(subject.code, &subject.plan.variables), PathSet::of(&changes));
    let mut styles = Vec::new();
    for is_explicit in [false, true] {
        let tracker = Tracker { subject, reader: &reader };
        let walk = |change| Walk {
            tracker,
            change,
            wanted: &wanted,
            cloud: &cloud,
            is_explicit,
            is_in_document: false,
            json: None,
        };
        styles.push(changes.iter().map(|change| safe_ways(walk(change), block)).collect::<Result<Vec<_>, _>>());
    }
    if styles.iter().all(Result::is_err) {
        styles.remove(0)?;
    }
    let styles: Vec<_> = styles.into_iter().flatten().collect();
    let longest = styles.iter().flatten().map(Vec::len).max().unwrap_or(1);
    let draft = |nearness: usize, all: &Vec<Vec<Vec<Edit>>>| {
        let mut edits = new_resources.edits.clone();
        for way in all.iter().map(|ways| &ways[nearness.min(ways.len() - 1)]) {
            // Several differences can call for the same edit.
            edits.extend(way.iter().filter(|edit| !edits.contains(edit)).cloned().collect::<Vec<_>>());
        }
        Draft { edits, notes: new_resources.notes.clone() }
    };
    Ok((0..longest).flat_map(|nearness| styles.iter().map(move |all| draft(nearness, all))).collect())
}

/// Cloud, then code. Where the finding is drift, an edit of the code that waits to be applied is left alone.
pub fn differences(subject: &Subject) -> Vec<Change> {
    let Subject { verdict, knowledge, resource, .. } = subject;
    let copies = Copies::new(knowledge, &resource.address.type_name);
    let drift: Vec<Change> = verdict.drift.iter().map(|drift| drift.change.reversed()).collect();
    // The drift and the plan can pair or number the elements of one collection differently.
    let collection = |change: &Change| {
        let path = copies.original(&change.path).map_or_else(|| change.path.clone(), |(_, original)| original);
        Path(path.0.into_iter().take_while(|step| matches!(step, Step::Key(_))).collect())
    };
    let drifted: BTreeSet<Path> = drift.iter().map(collection).collect();
    let is_drifted = |change: &&Change| {
        let path = collection(change);
        drift.is_empty() || drifted.iter().any(|other| other.0.starts_with(&path.0) || path.0.starts_with(&other.0))
    };
    let planned: Vec<Change> = verdict.planned.iter().filter(is_drifted).cloned().collect();
    let planned_paths = PathSet::of(&planned);
    let is_planned = |change: &Change| {
        let moved = change.members.iter().find(|member| member.before == Value::Null || member.after == Value::Null);
        planned_paths
            .overlaps(&moved.map_or_else(|| change.path.clone(), |it| Path(change.path.0[..it.depth].to_vec())))
            || (change.document_depth.is_some() && planned_paths.overlaps(&collection(change)))
    };
    let silent: Vec<Change> = drift.iter().filter(|change| !is_planned(change)).cloned().collect();
    [planned, silent].concat()
}

/// What shows only in a copy, such as `tags_all`, is written in the original.
fn move_out_of_copies(subject: &Subject, changes: &mut [Change], cloud: &mut Value) {
    let copies = Copies::new(subject.knowledge, &subject.resource.address.type_name);
    for change in changes {
        let Some((_, original)) = copies.original(&change.path) else { continue };
        if let ([Step::Key(map), Step::Key(key)], Value::Object(attributes)) = (&original.0[..], &mut *cloud) {
            let mut entries = attributes.get(map).and_then(Value::fields).cloned().unwrap_or_default();
            entries.extend((change.before != Value::Null).then(|| (key.clone(), change.before.clone())));
            attributes.insert(map.clone(), Value::Object(entries));
            change.path = original;
        }
    }
}

/// The ways that change no other instance of the block, unless that instance needs the same.
fn safe_ways<'a>(walk: Walk<'a>, block: &'a Block) -> Result<Vec<Vec<Edit>>, Refusal> {
    let subject = walk.tracker.subject;
    let mut ways: Vec<Way> = walk.block(block, &Scope::of(subject.code, &subject.resource.address), 0);
    let keys = walk.steps().iter().take_while(|step| matches!(step, Step::Key(_))).count();
    let differing =
        subject.siblings().filter(|it| Walk { cloud: &it.cloud, ..walk }.cloud_at(keys) != walk.cloud_at(keys));
    for sibling in differing.take(MAX_SIBLINGS) {
        let theirs = walk.block(block, &Scope::of(subject.code, &sibling.address), 0);
        for way in ways.iter_mut().filter(|way| way.is_ok() && theirs.contains(way)) {
            let place = subject.place(way.iter().flatten().find_map(Edit::span));
            *way = Err(Refusal(format!(
                "It shares the value at {place} with {}, which an edit would change too. Give each instance a value of its own first.",
                sibling.label
            )));
        }
    }
    let first_refusal = ways.iter().find_map(|way| way.clone().err());
    let mut safe: Vec<Vec<Edit>> = ways.into_iter().flatten().collect();
    safe.dedup();
    if safe.is_empty() {
        let reason = first_refusal.map_or_else(|| "The code has no place for it.".into(), |refusal| refusal.0);
        return Err(Refusal(format!("{} cannot be adopted. {reason}", walk.change.path)));
    }
    Ok(safe)
}
