//! Chooses the one explanation of a resource's differences.

use std::collections::{BTreeMap, BTreeSet};

use super::knock_on::{self, Story};
use super::noise::{self, IgnoreRules};
use super::sift::{Fate, Sifted, is_replaced_for_its_folder};
use super::{Context, Copies, Estate, Verdict, history, marks, perpetual, severity, wording};
use crate::model::facts::{Action, Observation};
use crate::model::finding::{Cause, Finding, Kind, Link, NoiseReason, OnApply};
use crate::model::value::{Change, Path, Step};

pub struct Facts<'a, 'b> {
    pub sifted: &'b Sifted<'a>,
    pub story: Story<'a, 'b>,
    pub estate: &'b Estate<'a>,
    pub observation: &'b Observation,
    /// Nothing rules out an apply of the whole workspace since the last check.
    pub applied: bool,
}

pub struct Explanation {
    pub kind: Kind,
    pub cause: Cause,
    pub summary: String,
    pub changes: Vec<Change>,
    pub evidence: Vec<String>,
    pub chain: Vec<Link>,
}

pub enum Outcome {
    Finding(Box<Verdict>),
    Noise(NoiseReason, String),
    Nothing,
}

impl Explanation {
    pub fn new(kind: Kind, cause: Cause, summary: String, changes: Vec<Change>) -> Self {
        Self { kind, cause, summary, changes, evidence: Vec::new(), chain: Vec::new() }
    }
}

pub fn judge(facts: &Facts, context: &Context) -> Outcome {
    let (sifted, case) = (facts.sifted, facts.sifted.case);
    if let Some(outcome) = without_finding(facts, context) {
        return outcome;
    }
    let mut memory = history::remember(sifted, facts.observation, context.key);
    let explanation = deleted(sifted)
        .or_else(|| changed(facts, context))
        .or_else(|| perpetual::inline_conflict(sifted))
        .or_else(|| perpetual::unstable_expression(sifted))
        .or_else(|| perpetual::normalisation(sifted, context.key))
        .or_else(|| knock_on::explain(sifted, &facts.story))
        .or_else(|| contested(facts))
        .or_else(|| {
            memory.outlived_apply = history::outlived_apply(sifted, &memory, facts.applied);
            memory.outlived_apply.then(|| perpetual::outlived_apply(sifted))
        })
        .or_else(|| unapplied(facts));
    let Some(mut explanation) = explanation else { return bookkeeping(sifted) };

    let (severity, reasons) = severity::rate(sifted, &explanation, context);
    explanation.evidence.extend(reasons);
    explanation.evidence.extend(wording::statements(&explanation.changes));
    let is_drift = explanation.kind == Kind::Changed;
    let planned: Vec<Change> =
        sifted.conflicts.iter().map(|conflict| &conflict.change).chain(&sifted.planned).cloned().collect();
    let finding = Finding {
        address: case.address.clone(),
        kind: explanation.kind,
        cause: explanation.cause,
        on_apply: on_apply(case.action),
        severity,
        changes: explanation.changes.iter().map(Change::shown).collect(),
        planned: planned.iter().filter(|_| is_drift).map(Change::shown).collect(),
        absorbed: sifted.drift.iter().any(|drift| drift.absorbed) || (memory.deleted && !case.deleted),
        source: case.source.clone(),
        knock_ons: Vec::new(),
        summary: std::mem::take(&mut explanation.summary),
        evidence: std::mem::take(&mut explanation.evidence),
        chain: std::mem::take(&mut explanation.chain),
    };
    Outcome::Finding(Box::new(Verdict {
        marks: marks::of_finding(&explanation, context.key),
        code_marks: marks::of_code(sifted, explanation.kind, context.key),
        holds_secret: explanation
            .changes
            .iter()
            .chain(&planned)
            .any(|it| it.before.holds_secret() || it.after.holds_secret()),
        finding,
        known_as: case.known_as.clone(),
        memory,
        drift: sifted.drift.clone(),
        planned,
        may_be_a_neighbours: sifted.may_be_a_neighbours,
    }))
}

fn without_finding(facts: &Facts, context: &Context) -> Option<Outcome> {
    let case = facts.sifted.case;
    let noise = |reason, summary: &str| Some(Outcome::Noise(reason, summary.to_owned()));
    match case.action {
        Action::Read => Some(Outcome::Nothing),
        Action::Forget => noise(NoiseReason::Forgotten, "The code hands it over; the object itself stays."),
        Action::Nothing if case.deleted => noise(NoiseReason::Adopted, "It is gone from the cloud and from the code."),

        _ => IgnoreRules::new(case, context)
            .for_whole_resource()
            .map(|summary| Outcome::Noise(NoiseReason::IgnoreRule, summary)),
    }
}

const FOLDER_PATH: &str = "Only the absolute path of the planned folder differs.";

fn bookkeeping(sifted: &Sifted) -> Outcome {
    let case = sifted.case;
    match (&case.previous_address, sifted.plan_set_aside) {
        (Some(previous), _) => Outcome::Noise(NoiseReason::Moved, format!("It moved here from {previous}.")),
        _ if case.importing => Outcome::Noise(NoiseReason::Imported, "It is imported, and matches the code.".into()),
        (_, Some(NoiseReason::FolderPath)) => Outcome::Noise(NoiseReason::FolderPath, FOLDER_PATH.into()),
        (_, None) if case.action == Action::Update => {
            Outcome::Noise(NoiseReason::Equivalent, "The planned update changes no value.".into())
        }
        _ => Outcome::Nothing,
    }
}

fn deleted(sifted: &Sifted) -> Option<Explanation> {
    if !history::is_deleted(sifted) {
        return None;
    }
    if let Some(parent) = &sifted.case.inline_parent {
        let summary = format!(
            "The inline blocks of {parent} remove it, so applies take turns removing and restoring it. Use one form only."
        );
        return Some(Explanation::new(Kind::Perpetual, Cause::InlineConflict, summary, Vec::new()));
    }
    let next = if sifted.case.action == Action::Create { " The next apply creates it again." } else { "" };
    Some(Explanation::new(
        Kind::Deleted,
        Cause::OutOfBand,
        format!("It was deleted outside Terraform.{next}"),
        Vec::new(),
    ))
}

fn changed(facts: &Facts, context: &Context) -> Option<Explanation> {
    let (sifted, case) = (facts.sifted, facts.sifted.case);
    let changes: Vec<Change> = sifted.drift.iter().map(|drift| drift.change.clone()).collect();
    if changes.is_empty() {
        return None;
    }
    let what = wording::drift(&changes);
    let mut next = wording::next_apply(sifted);
    let from_code = planned_beside_drift(sifted, context);
    if !from_code.is_empty() {
        next += &format!(" The code also {}.", wording::planned(&from_code));
    }
    let (cause, summary) = match facts.estate.other_owner(case) {
        Some(other) => (
            Cause::TwoOwners,
            format!("{what}. {other} manages the same object, and each apply undoes the other's. {next}"),
        ),
        None => (Cause::OutOfBand, format!("{what} outside Terraform. {next}")),
    };
    let mut evidence: BTreeSet<String> = BTreeSet::new();
    for drift in &sifted.drift {
        let path = &drift.change.path;
        if let Some(watch) = noise::watch(case, path, context) {
            evidence.insert(format!("{} is read-only, but {}.", path.attribute(), watch.reason));
        } else if drift.fate == Fate::Silent {
            evidence.insert(format!(
                "The code does not set {}, so Terraform accepts whatever the cloud has.",
                path.keys().take(2).collect::<Vec<_>>().join(".")
            ));
        }
        if drift.absorbed {
            evidence.insert(
                "The state has absorbed this drift, so a plan no longer shows it as such. It is still in the cloud."
                    .into(),
            );
        }
    }
    evidence.extend(perpetual::inline_conflict(sifted).map(|conflict| conflict.summary));
    Some(Explanation {
        evidence: evidence.into_iter().collect(),
        ..Explanation::new(Kind::Changed, cause, summary.trim_end().into(), changes)
    })
}

/// What the code asks for, other than undoing the drift.
fn planned_beside_drift(sifted: &Sifted, context: &Context) -> Vec<Change> {
    let copies = Copies::new(context.knowledge, &sifted.case.type_name);
    // The drift and the plan can pair the elements of a collection differently, so those count as one place.
    let place_of = |change: &Change| {
        let path = copies.original(&change.path).map_or_else(|| change.path.clone(), |(_, original)| original);
        Path(path.0.into_iter().take_while(|step| matches!(step, Step::Key(_))).collect())
    };
    let drifted: BTreeMap<Path, &Change> =
        sifted.drift.iter().map(|drift| (place_of(&drift.change), &drift.change)).collect();
    let undoes_drift = |planned: &Change| {
        let place = place_of(planned);
        match drifted.get(&place) {
            Some(drift) if drift.path == place && planned.path == place && !drift.before.is_collection() => {
                drift.before == planned.after || (drift.before.is_zero() && planned.after.is_zero())
            }
            Some(_) => true,
            None => drifted.keys().any(|other| other.0.starts_with(&place.0) || place.0.starts_with(&other.0)),
        }
    };
    let all = sifted.planned.iter().chain(&sifted.planned_beside_replacement);
    all.filter(|planned| !planned.after.holds_unknown() && !undoes_drift(planned)).cloned().collect()
}

/// The other owner's values are already in this workspace's state, so no drift shows, but the plan undoes them.
fn contested(facts: &Facts) -> Option<Explanation> {
    let planned = &facts.sifted.planned;
    let other = facts.estate.other_owner(facts.sifted.case).filter(|_| !planned.is_empty())?;
    let subject = wording::list(planned.iter().map(|change| change.path.to_string()).collect());
    let summary = format!(
        "{other} manages the same object, and each apply undoes the other's. The next apply here changes {subject}."
    );
    Some(Explanation::new(Kind::Changed, Cause::TwoOwners, summary, planned.iter().map(Change::reversed).collect()))
}

fn unapplied(facts: &Facts) -> Option<Explanation> {
    let (sifted, case) = (facts.sifted, facts.sifted.case);
    let verb = wording::verb(case.action);
    let explain = |cause, summary: String, changes: &[Change]| {
        Some(Explanation::new(Kind::Unapplied, cause, summary, changes.to_vec()))
    };
    match case.action {
        Action::Create => {
            explain(Cause::Code, "It is in the code but was never applied. The next apply creates it.".into(), &[])
        }
        Action::Destroy if case.deposed => explain(
            Cause::Tainted,
            "It is left over from a replacement that failed half way. The next apply destroys it.".into(),
            &[],
        ),
        Action::Destroy => match facts.estate.other_owner(case) {
            Some(other) => explain(
                Cause::TwoOwners,
                format!(
                    "It is no longer in the code, so the next apply destroys it, although {other} manages the same object."
                ),
                &[],
            ),
            None => explain(Cause::Code, "It is no longer in the code. The next apply destroys it.".into(), &[]),
        },
        Action::Replace if case.action_reason.as_deref() == Some("replace_because_tainted") => {
            explain(Cause::Tainted, "It is marked as tainted in the state. The next apply replaces it.".into(), &[])
        }
        Action::Update | Action::Replace if !sifted.planned.is_empty() => {
            let what = wording::planned(&sifted.planned);
            match sifted.planned.iter().find_map(|change| moved_source(facts, change)) {
                Some(source) => explain(
                    Cause::Dependency,
                    format!("{source} now gives another value, which {what}. The next apply {verb} it."),
                    &sifted.planned,
                ),
                None => explain(
                    Cause::Code,
                    format!("The code {what}, and was not applied. The next apply {verb} it."),
                    &sifted.planned,
                ),
            }
        }
        Action::Replace if !is_replaced_for_its_folder(sifted) => {
            let reason = case.action_reason.as_ref().map_or_else(String::new, |reason| format!(" ({reason})"));
            explain(Cause::Unknown, format!("The next apply replaces it{reason}, although no value differs."), &[])
        }
        Action::Update if !sifted.derived.is_empty() && sifted.plan_set_aside.is_none() && !case.importing => explain(
            Cause::Unknown,
            "The provider plans an update, although nothing that the code sets differs.".into(),
            &sifted.derived,
        ),
        _ => None,
    }
}

/// The data source or drifted resource that a planned value follows, with no edit of the code.
fn moved_source(facts: &Facts, change: &Change) -> Option<String> {
    let origin = &facts.sifted.case.attributes[change.path.attribute()].origin;
    let followed = origin.upstream.iter().find(|upstream| {
        let cases = &facts.observation.cases;
        let source = cases.binary_search_by(|case| case.address.cmp(&upstream.address)).ok().map(|at| &cases[at]);
        let attribute = source.zip(upstream.attribute.as_ref()).and_then(|(source, name)| source.attributes.get(name));
        attribute.is_some_and(|it| {
            it.stored != it.cloud
                && knock_on::carries(&change.before, &it.stored)
                && knock_on::carries(&change.after, &it.cloud)
        })
    });
    followed.map(|upstream| upstream.address.clone()).or_else(|| origin.looked_up_in.clone())
}

fn on_apply(action: Action) -> OnApply {
    match action {
        Action::Unplanned => OnApply::Unknown,
        Action::Nothing | Action::Forget | Action::Read => OnApply::Nothing,
        Action::Create => OnApply::Create,
        Action::Update => OnApply::Update,
        Action::Replace => OnApply::Replace,
        Action::Destroy => OnApply::Destroy,
    }
}
