//! Sorts the changes from the state to the cloud into drift and noise, and says what the next apply does about each.

use super::echo::Children;
use super::{Drift, Fate, SetAside, Sifter, ignore, noise};
use crate::diagnose::copies::PathSet;
use crate::diagnose::history::CloudChange;
use crate::diff::spelling;
use crate::model::facts::Action;
use crate::model::finding::NoiseReason;
use crate::model::value::{Change, Step, Value};

impl Sifter<'_, '_> {
    pub(super) fn sort_drift(&mut self, changes: Vec<CloudChange>) {
        let drifted = PathSet::of(changes.iter().map(|in_cloud| &in_cloud.change));
        let planned = PathSet::of(&self.sifted.planned);
        for CloudChange { change, absorbed } in changes {
            match self.fate(&change, &drifted, &planned) {
                Ok(fate) => {
                    self.sifted.may_be_a_neighbours |= self.may_be_a_neighbours(&change, fate);
                    self.sifted.drift.push(Drift { change, fate, absorbed });
                }
                Err(why) => self.sifted.set_aside(why, change),
            }
        }
    }

    /// What becomes of a drift, or why it is noise.
    fn fate(&self, change: &Change, drifted: &PathSet, planned: &PathSet) -> Result<Fate, SetAside> {
        if let Some(why) = self.noise_whatever_is_planned(change, drifted) {
            return Err(why);
        }
        if is_reverted(change, planned) {
            return Ok(Fate::Reverted);
        }
        if let Some(why) = self.noise_unless_reverted(change) {
            return Err(why);
        }
        Ok(match self.case.action {
            Action::Unplanned => Fate::Unknown,
            Action::Replace | Action::Destroy => Fate::Reverted,
            _ => Fate::Silent,
        })
    }

    fn noise_whatever_is_planned(&self, change: &Change, drifted: &PathSet) -> Option<SetAside> {
        let case = self.case;
        let path = &change.path;
        if let Some(original) = self.copies.repeated(change, drifted) {
            return Some(SetAside::new(NoiseReason::Copy, format!("A copy of {original}.")));
        }
        if ignore::is_under_ignore_changes(case, path)
            || ignore::is_under_ignore_changes(case, &self.copies.in_original(path))
        {
            return Some(SetAside::new(NoiseReason::IgnoreChanges, "The code's ignore_changes covers it."));
        }
        if !case.forces_replacement(path)
            && let Some(why) = self.ignore_rules.for_drift(case.attribute_at(path), change)
        {
            return Some(why);
        }
        let kind_of_value = spelling::respelling(path, &change.before, &change.after)?;
        Some(SetAside::new(NoiseReason::Equivalent, format!("The cloud's spelling of the same {kind_of_value}.")))
    }

    fn noise_unless_reverted(&self, change: &Change) -> Option<SetAside> {
        let attribute = self.case.attribute_at(&change.path);
        let is_copy = self.copies.original(&change.path).is_some();
        let is_watched = noise::watch_for(self.case, &change.path, self.context.knowledge).is_some();

        if noise::is_zero_fill(change) {
            let summary = "The provider filled in false or 0 for a value that was unset.";
            return Some(SetAside::new(NoiseReason::NullOrEmpty, summary));
        }
        if !is_copy && !is_watched && noise::is_read_only(attribute, change) {
            return Some(SetAside::new(NoiseReason::ReadOnly, "The cloud maintains it, and no code can set it."));
        }
        if !is_watched
            && !attribute.is_declared_at(&change.path)
            && let Some(children) = self.children.get(change.path.attribute())
            && let Some(setter) = children.setter_of(change, &self.referrers)
        {
            return Some(SetAside::echo_of(&setter.describe()));
        }
        if self.is_adopted(change) {
            let summary = "The code already says what the cloud says; only the state is behind.";
            return Some(SetAside::new(NoiseReason::Adopted, summary));
        }
        None
    }

    /// Whether the code agrees with the cloud, given that no planned change undoes the drift.
    fn is_adopted(&self, change: &Change) -> bool {
        let attribute = self.case.attribute_at(&change.path);
        // These actions come with no planned values, so only the source code can tell.
        if matches!(self.case.action, Action::Unplanned | Action::Destroy | Action::Forget) {
            return attribute.code_agrees;
        }
        match self.copies.original(&change.path) {
            Some(original) => !original.rule.shows_foreign,
            None => attribute.is_declared_at(&change.path) || !noise::may_be_computed(attribute, change),
        }
    }

    fn may_be_a_neighbours(&self, change: &Change, fate: Fate) -> bool {
        let is_new_member = change.before.is_empty() && !change.members.is_empty() && change.document_depth.is_none();
        let is_tabled = self.children.get(change.path.attribute()).is_some_and(Children::is_tabled);
        is_new_member && (is_tabled || fate == Fate::Silent)
    }
}

/// Whether some planned change undoes the drift.
fn is_reverted(drift: &Change, planned: &PathSet) -> bool {
    if planned.overlaps(&drift.path) {
        return true;
    }
    // A removed element is not in the cloud to be named by, so any change to its collection may restore it.
    if let Some(removed) = drift.members.iter().find(|member| member.after == Value::Null)
        && planned.overlaps(&drift.path.prefix(removed.depth))
    {
        return true;
    }
    // In a document, the two diffs can pair the parts of an element differently, so any change to that element counts.
    if drift.document_depth.is_some()
        && let Some(depth) = drift.path.0.iter().position(|step| matches!(step, Step::Member(_)))
    {
        return planned.overlaps(&drift.path.prefix(depth + 1));
    }
    false
}
