//! Sorts every difference of one resource into drift, planned change or noise. When unsure, it is not noise.

use std::collections::{BTreeMap, BTreeSet};

use super::copies::{Copies, PathSet};
use super::echo::Children;
use super::estate::{Estate, Pointer};
use super::noise::{self, IgnoreRules};
use super::{Context, history, wording};
use crate::diff::{self, spelling};
use crate::model::facts::{Action, Attribute, Case, Declared, Memory};
use crate::model::finding::NoiseReason;
use crate::model::value::{Change, Path, Step, Value};

/// What the next apply does about a drift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Reverted,
    Silent,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Drift {
    pub change: Change,
    pub fate: Fate,
    /// The state holds the drifted value, and only history shows it.
    pub absorbed: bool,
}

/// A member that the parent's inline blocks remove and a standalone resource manages.
pub struct Conflict<'a> {
    pub change: Change,
    pub child: Pointer<'a>,
}

pub struct Sifted<'a> {
    pub case: &'a Case,
    pub memory: Option<&'a Memory>,
    pub drift: Vec<Drift>,
    /// Cloud, then code. For a replacement, only what forces it.
    pub planned: Vec<Change>,
    /// What a replacement also changes, without being forced by it.
    pub planned_beside_replacement: Vec<Change>,
    /// Planned, but only as "known after apply" on what the code does not set.
    pub derived: Vec<Change>,
    pub conflicts: Vec<Conflict<'a>>,
    /// Why a planned change was set aside, if one was.
    pub plan_set_aside: Option<NoiseReason>,
    pub may_be_a_neighbours: bool,
    pub noise: BTreeMap<(NoiseReason, String), Vec<Change>>,
}

struct Sifter<'a, 'b> {
    sifted: Sifted<'a>,
    context: &'b Context<'a>,
    pointers: Vec<Pointer<'a>>,
    copies: Copies<'a>,
    rules: IgnoreRules<'a>,
    children: BTreeMap<&'a str, Children<'a>>,
}

pub fn sift<'a>(case: &'a Case, estate: &Estate<'a>, context: &Context<'a>) -> Sifted<'a> {
    let sifted = Sifted {
        case,
        memory: history::memory_of(case, context),
        drift: Vec::new(),
        planned: Vec::new(),
        planned_beside_replacement: Vec::new(),
        derived: Vec::new(),
        conflicts: Vec::new(),
        plan_set_aside: None,
        may_be_a_neighbours: false,
        noise: BTreeMap::new(),
    };
    let (copies, rules) = (Copies::new(context.knowledge, &case.type_name), IgnoreRules::new(case, context));
    let pointers = estate.pointing_at(case, context.key);
    let mut sifter = Sifter { sifted, context, pointers, copies, rules, children: BTreeMap::new() };
    let (mut drift, mut planned) = (Vec::new(), Vec::new());
    for (name, attribute) in &case.attributes {
        sifter.compare(name, attribute, &mut drift, &mut planned);
    }
    sifter.sort_planned(planned);
    sifter.sort_drift(drift);
    if case.action == Action::Replace && !is_replaced_for_its_folder(&sifter.sifted) {
        let beside = sifter.sifted.planned.extract_if(.., |change| !forces_replacement(case, &change.path));
        // The new object's defaults and computed values differ too, but nobody wrote those.
        let is_written =
            |change: &Change| case.attributes[change.path.attribute()].declared.at(&change.path).0.is_set();
        sifter.sifted.planned_beside_replacement = beside.filter(is_written).collect();
    }
    sifter.sifted
}

pub fn forces_replacement(case: &Case, path: &Path) -> bool {
    case.replace_paths.iter().any(|forcing| forcing.keys().zip(path.keys()).all(|(left, right)| left == right))
}

/// Nothing but the mirror's path forces the replacement.
pub fn is_replaced_for_its_folder(sifted: &Sifted) -> bool {
    let case = sifted.case;
    let holds_folder = |path: &Path| case.attributes.get(path.attribute()).is_some_and(|it| it.holds_folder);
    case.action_reason.as_deref() == Some("replace_because_cannot_update")
        && !case.replace_paths.is_empty()
        && case.replace_paths.iter().all(holds_folder)
        && !sifted.planned.iter().any(|change| forces_replacement(case, &change.path))
}

impl<'a> Sifter<'a, '_> {
    fn set_aside(&mut self, reason: NoiseReason, summary: impl Into<String>, change: Change) {
        self.sifted.noise.entry((reason, summary.into())).or_default().push(change);
    }

    fn attribute(&self, change: &Change) -> &'a Attribute {
        &self.sifted.case.attributes[change.path.attribute()]
    }

    /// Diffs one attribute, less what standalone resources account for.
    fn compare(
        &mut self,
        name: &'a str,
        attribute: &'a Attribute,
        drift: &mut Vec<(Change, bool)>,
        planned: &mut Vec<Change>,
    ) {
        let (case, key, shape) = (self.sifted.case, self.context.key, attribute.shape.as_ref());
        let whole = || Change::of_attribute(name, &attribute.stored, &attribute.cloud);
        let baseline = self.sifted.memory.and_then(|memory| memory.baseline.get(name));
        let has_drifted = key.of(&attribute.stored) != key.of(&attribute.cloud);
        if !has_drifted && attribute.stored != attribute.cloud {
            match attribute.cloud {
                Value::Document(_) => {
                    self.set_aside(NoiseReason::Equivalent, "The same JSON, written another way.", whole())
                }
                _ => self.set_aside(NoiseReason::NullOrEmpty, "Null and empty mean the same.", whole()),
            }
        }
        if !has_drifted
            && baseline.is_none()
            && attribute.planned.as_ref().is_none_or(|planned| *planned == attribute.cloud)
        {
            return;
        }

        let children = Children::new(case, name, &self.pointers, self.context);
        let is_declared = attribute.declared.is_set();
        if let Some(child) = children.sole_manager(attribute) {
            let reverts =
                attribute.planned.iter().flat_map(|planned| diff::planned(key, name, shape, &attribute.cloud, planned));
            self.sifted.conflicts.extend(reverts.filter(|_| is_declared).map(|change| Conflict { change, child }));
            if has_drifted {
                self.set_aside(NoiseReason::Echo, format!("It echoes {}.", child.describe()), whole());
            }
            return;
        }
        let (cloud, echoed) = self.take_out_children(name, attribute, &children);
        let in_cloud = children.member_digests(&cloud);
        // A parent's state is not updated when a standalone member is changed or destroyed, so it goes stale.
        let is_stale = |member: &Value| {
            !is_declared && (children.is_tabled() || !echoed.is_empty()) && !in_cloud.contains(&key.of(member))
        };
        let against_cloud = |earlier: &Value| {
            let is_echo =
                |member: &Value| !in_cloud.contains(&key.of(member)) && children.manager_of(member, true).is_some();
            diff::drift(
                key,
                name,
                shape,
                &children.without(earlier, |member| is_stale(member) || is_echo(member)),
                &cloud,
            )
        };
        let live = against_cloud(&attribute.stored);
        if has_drifted && (live.is_empty() || !echoed.is_empty()) {
            let summary = if echoed.is_empty() {
                "It drops a member that its own code never declared.".into()
            } else {
                format!("It echoes {}.", wording::list(echoed.clone()))
            };
            self.set_aside(NoiseReason::Echo, summary, whole());
        }
        match self.sifted.memory.zip(baseline) {
            Some((memory, baseline)) => drift.extend(history::with_absorbed(memory, against_cloud(baseline), &live)),
            None => drift.extend(live.into_iter().map(|change| (change, false))),
        }
        if let Some(code) = &attribute.planned {
            let is_echo =
                |member: &Value| !in_cloud.contains(&key.of(member)) && children.manager_of(member, false).is_some();
            let changes = diff::planned(key, name, shape, &cloud, &children.without(code, is_echo));
            let is_respelled = changes.is_empty()
                && matches!((&cloud, code), (Value::Document(_), Value::Document(_)))
                && cloud != *code;
            planned.extend(changes.into_iter().chain(is_respelled.then(|| Change::of_attribute(name, &cloud, code))));
        }
        self.children.insert(name, children);
    }

    /// The cloud's collection less its standalone members, and who manages those.
    fn take_out_children(
        &mut self,
        name: &str,
        attribute: &Attribute,
        children: &Children<'a>,
    ) -> (Value, BTreeSet<String>) {
        let key = self.context.key;
        let inline = attribute
            .planned
            .as_ref()
            .filter(|_| self.sifted.case.action == Action::Update && attribute.declared.is_set());
        let inline = inline.filter(|planned| **planned != Value::Unknown);
        let kept_by_plan = inline.map(|planned| children.member_digests(planned));
        let mut managers = BTreeSet::new();
        let rest = children.without(&attribute.cloud, |member| {
            let Some(child) = children.manager_of(member, false) else { return false };
            if kept_by_plan.as_ref().is_some_and(|kept| !kept.contains(&key.of(member))) {
                let removal = diff::planned(
                    key,
                    name,
                    attribute.shape.as_ref(),
                    &Value::List(vec![member.clone()]),
                    &Value::Null,
                );
                self.sifted.conflicts.extend(removal.into_iter().map(|change| Conflict { change, child }));
            }
            managers.insert(child.describe());
            true
        });
        (rest, managers)
    }

    fn sort_planned(&mut self, changes: Vec<Change>) {
        let (case, changed) = (self.sifted.case, PathSet::of(&changes));
        let mut zero_fills = Vec::new();
        for change in
            changes.into_iter().filter(|change| self.copies.repeated(change, &changed).is_none()).collect::<Vec<_>>()
        {
            let attribute = self.attribute(&change);
            let declared = attribute.declared.at(&change.path).0;
            let has_origin = attribute.origin.unstable.is_some() || !attribute.origin.upstream.is_empty();
            let is_written = declared.is_set()
                || (has_origin && (*declared == Declared::Unsure || attribute.declared == Declared::Unset));
            let is_forcing = forces_replacement(case, &change.path);
            let is_read_only = attribute.shape.is_some()
                && noise::is_read_only(attribute, &change)
                && self.copies.original(&change.path).is_none();
            if !is_forcing && ((change.after == Value::Unknown && !is_written) || is_read_only) {
                self.sifted.derived.push(change);
            } else if let Some(summary) =
                self.rules.for_change(attribute, &change.path, &change.after, &change.before).filter(|_| !is_forcing)
            {
                self.sifted.plan_set_aside = Some(NoiseReason::IgnoreRule);
                self.sifted.noise.entry((NoiseReason::IgnoreRule, summary)).or_default();
            } else if noise::is_zero_fill(&change) && !is_forcing {
                zero_fills.extend((declared.is_set() && change.after != Value::Null).then_some(change));
            } else {
                self.sifted.planned.push(change);
            }
        }
        if case.attributes.values().any(|attribute| attribute.holds_folder) {
            self.sifted.plan_set_aside.get_or_insert(NoiseReason::FolderPath);
        }
        if self.sifted.planned.is_empty()
            && self.sifted.conflicts.is_empty()
            && self.sifted.plan_set_aside.is_none()
            && !case.importing
        {
            self.sifted.planned = zero_fills;
        }
    }

    fn sort_drift(&mut self, changes: Vec<(Change, bool)>) {
        let drifted = PathSet::of(changes.iter().map(|(change, _)| change));
        let planned = PathSet::of(&self.sifted.planned);
        for (change, absorbed) in changes {
            match self.fate(&change, &drifted, &planned) {
                Ok(fate) => {
                    let is_tabled = self.children.get(change.path.attribute()).is_some_and(Children::is_tabled);
                    let is_new_member =
                        change.before.is_empty() && !change.members.is_empty() && change.document_depth.is_none();
                    self.sifted.may_be_a_neighbours |= is_new_member && (is_tabled || fate == Fate::Silent);
                    self.sifted.drift.push(Drift { change, fate, absorbed });
                }
                Err((reason, summary)) => self.set_aside(reason, summary, change),
            }
        }
    }

    /// What becomes of a drift, or why it is noise.
    fn fate(&self, change: &Change, drifted: &PathSet, planned: &PathSet) -> Result<Fate, (NoiseReason, String)> {
        let (case, attribute) = (self.sifted.case, self.attribute(change));
        let copy = self.copies.original(&change.path);
        let is_watched = noise::watch(case, &change.path, self.context).is_some();
        let noise = |reason, summary: &str| Err((reason, summary.to_owned()));

        if let Some(original) = self.copies.repeated(change, drifted) {
            return noise(NoiseReason::Copy, &format!("A copy of {original}."));
        } else if [Some(&change.path), copy.as_ref().map(|(_, path)| path)]
            .into_iter()
            .flatten()
            .any(|path| noise::is_under_ignore_changes(case, path))
        {
            return noise(NoiseReason::IgnoreChanges, "The code's ignore_changes covers it.");
        } else if let Some(summary) = self
            .rules
            .for_change(attribute, &change.path, &change.before, &change.after)
            .filter(|_| !forces_replacement(case, &change.path))
        {
            return noise(NoiseReason::IgnoreRule, &summary);
        } else if let Some(what) = spelling::respelling(&change.path, &change.before, &change.after) {
            return noise(NoiseReason::Equivalent, &format!("The cloud's spelling of the same {what}."));
        } else if is_reverted(change, planned) {
            return Ok(Fate::Reverted);
        } else if noise::is_zero_fill(change) {
            return noise(NoiseReason::NullOrEmpty, "The provider filled in false or 0 for a value that was unset.");
        } else if copy.is_none() && !is_watched && noise::is_read_only(attribute, change) {
            return noise(NoiseReason::ReadOnly, "The cloud maintains it, and no code can set it.");
        }

        let is_declared = attribute.declared.at(&change.path).0.is_set();
        let setter =
            self.children.get(change.path.attribute()).and_then(|children| children.setter_of(change, &self.pointers));
        if let Some(child) = setter.filter(|_| !is_declared && !is_watched) {
            return noise(NoiseReason::Echo, &format!("It echoes {}.", child.describe()));
        }
        let is_adopted = match (case.action, copy) {
            (Action::Unplanned | Action::Destroy | Action::Forget, _) => attribute.code_agrees,
            (_, Some((rule, _))) => !rule.shows_foreign,
            _ => is_declared || !noise::may_be_computed(attribute, change),
        };
        match case.action {
            _ if is_adopted => {
                noise(NoiseReason::Adopted, "The code already says what the cloud says; only the state is behind.")
            }
            Action::Unplanned => Ok(Fate::Unknown),
            Action::Replace | Action::Destroy => Ok(Fate::Reverted),
            _ => Ok(Fate::Silent),
        }
    }
}

fn is_reverted(change: &Change, planned: &PathSet) -> bool {
    // A removed element is not in the cloud to be named by, so any change to its collection may restore it.
    let removed = change.members.iter().find(|member| member.after == Value::Null);
    let collection = removed.map(|member| Path(change.path.0[..member.depth].to_vec()));
    // The two diffs can pair an element differently.
    let element = change
        .path
        .0
        .iter()
        .position(|step| matches!(step, Step::Member(_)))
        .filter(|_| change.document_depth.is_some());
    let document = element.map(|depth| Path(change.path.0[..=depth].to_vec()));
    [Some(change.path.clone()), collection, document].into_iter().flatten().any(|path| planned.overlaps(&path))
}
