//! How much a finding matters. It starts from the finding's kind, and is raised if the next apply destroys the object
//! or if a change matches a `[[risk]]` row.

use std::collections::BTreeSet;

use super::causes::Explanation;
use super::sift::Sifted;
use crate::knowledge::{Knowledge, Risk};
use crate::model::facts::{Action, Case};
use crate::model::finding::{Cause, Kind, Severity};
use crate::model::value::{Change, Value};
use crate::providers::{self, policy};

/// These exist to replace their resource.
const TRIGGER_ATTRIBUTES: [&str; 3] = ["triggers", "triggers_replace", "keepers"];

pub struct Rating {
    pub severity: Severity,
    /// A sentence for each thing that raised it, worst first.
    pub reasons: Vec<String>,
}

/// A reason for at least this severity.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Concern {
    severity: Severity,
    sentence: String,
}

pub fn rate(sifted: &Sifted, explanation: &Explanation, knowledge: &Knowledge) -> Rating {
    let case = sifted.case;
    let mut concerns = BTreeSet::new();
    if let Some(concern) = destruction(sifted, explanation) {
        concerns.insert(concern);
    }
    if matches!(explanation.kind, Kind::Changed | Kind::Unapplied) {
        let risks: Vec<&Risk> = knowledge.risk.iter().filter(|risk| risk.type_name.matches(&case.type_name)).collect();
        let is_drift = explanation.kind == Kind::Changed;
        let changes = explanation.changes.iter().map(|change| RatedChange { change, case, is_drift });
        concerns.extend(changes.filter_map(|change| change.worst_concern(&risks)));
    }

    let base = base_severity(explanation);
    Rating {
        severity: concerns.last().map_or(base, |worst| base.max(worst.severity)),
        reasons: concerns.into_iter().rev().map(|concern| concern.sentence).collect(),
    }
}

fn base_severity(Explanation { kind, cause, changes, .. }: &Explanation) -> Severity {
    let is_tag = |change: &Change| change.path.keys().any(providers::is_tag_attribute);
    match (kind, cause) {
        (Kind::Deleted, _) | (_, Cause::InlineConflict) => Severity::High,
        _ if !changes.is_empty() && changes.iter().all(is_tag) => Severity::Low,
        (Kind::Perpetual, Cause::Normalisation | Cause::UnstableExpression) => Severity::Low,
        _ => Severity::Medium,
    }
}

fn destruction(sifted: &Sifted, explanation: &Explanation) -> Option<Concern> {
    let case = sifted.case;
    let is_only_trigger = case.replace_paths.iter().all(|path| TRIGGER_ATTRIBUTES.contains(&path.attribute()));
    let (severity, sentence) = match case.action {
        Action::Destroy if explanation.cause == Cause::TwoOwners => {
            (Severity::Critical, "The next apply destroys an object that is still in use.")
        }
        Action::Destroy => (Severity::High, "The next apply destroys it."),
        Action::Replace if explanation.cause == Cause::UnstableExpression && is_only_trigger => {
            (Severity::Medium, "Its trigger asks for a replacement on every apply.")
        }
        Action::Replace if is_replacement_written(sifted, explanation) => {
            (Severity::High, "The next apply destroys it and creates another.")
        }
        Action::Replace => (Severity::Critical, "The next apply destroys it and creates another, which nobody wrote."),
        _ => return None,
    };
    Some(Concern { severity, sentence: sentence.to_owned() })
}

/// Whether an edit of the code asks for the replacement, so that somebody may expect it.
fn is_replacement_written(sifted: &Sifted, explanation: &Explanation) -> bool {
    let is_forced_by_drift = sifted.drift.iter().any(|drift| sifted.case.forces_replacement(&drift.change.path));
    let is_code_edit = !sifted.planned.is_empty() && sifted.planned.iter().all(|change| !change.after.holds_unknown());
    explanation.cause == Cause::Code || (explanation.kind == Kind::Changed && !is_forced_by_drift && is_code_edit)
}

/// One change, with the resource around it that a risk's conditions ask about.
struct RatedChange<'a> {
    change: &'a Change,
    case: &'a Case,
    /// The new value is the cloud's. Otherwise it is the planned one.
    is_drift: bool,
}

impl<'a> RatedChange<'a> {
    /// Of equally severe rows, the first gives the reason.
    fn worst_concern(&self, risks: &[&Risk]) -> Option<Concern> {
        let matching = risks.iter().filter(|risk| self.matches(risk));
        let mut found: Vec<(Severity, &str)> = matching.map(|risk| (risk.severity, risk.reason.as_str())).collect();
        if policy::grants_more(self.change) {
            found.push((Severity::Critical, "grants more access"));
        }
        let (severity, reason) = found.into_iter().min_by_key(|(severity, _)| std::cmp::Reverse(*severity))?;
        Some(Concern { severity, sentence: format!("The change to {} {reason}.", self.change.path.attribute()) })
    }

    fn matches(&self, risk: &Risk) -> bool {
        let mut has_risky_value = false;
        for_each_new_value(&self.change.path.dotted_keys(), &self.change.after, true, &mut |path, value| {
            has_risky_value |= risk.attribute.matches(path) && self.is_risky_value(value, risk);
        });
        has_risky_value
            && risk.when.all_hold(|name| self.field(name))
            && !risk.unless.any_holds(|name| self.field(name))
    }

    fn is_risky_value(&self, value: &Value, risk: &Risk) -> bool {
        let Some(risky_values) = &risk.becomes else { return !value.is_empty() };
        let gave_way_to_another = value.is_empty() && self.is_swapped_element();
        let was_off_already = value.is_zero() && self.change.before.is_zero();
        risky_values.matches_value(value) && !gave_way_to_another && !was_off_already
    }

    /// The field that a condition names: in the changed element if that has it, and otherwise in the resource.
    fn field(&self, name: &str) -> Option<&'a Value> {
        let element = self.change.members.first().and_then(|member| member.after.fields());
        if let Some(value) = element.and_then(|fields| fields.get(name)) {
            return Some(value);
        }
        if !self.is_drift
            && let Some(planned) = self.case.attributes.get(name).and_then(|attribute| attribute.planned.as_ref())
        {
            return Some(planned);
        }
        self.case.cloud(name)
    }

    /// A block that gave way to another, as one encryption rule to the next, turned nothing off.
    fn is_swapped_element(&self) -> bool {
        let attribute = self.case.attribute_at(&self.change.path);
        let old = if self.is_drift { &attribute.stored } else { &attribute.cloud };
        let new = if self.is_drift { Some(&attribute.cloud) } else { attribute.planned.as_ref() };
        let is_whole_element = self.change.path.0.len() == 2 && !self.change.members.is_empty();
        is_whole_element && new.is_some_and(|new| new.items().len() >= old.items().len())
    }
}

/// Visits the changed value itself if it is a scalar or was emptied, and otherwise each value that is set within it.
fn for_each_new_value(path: &str, value: &Value, is_whole: bool, visit: &mut impl FnMut(&str, &Value)) {
    match value {
        Value::Object(fields) if !value.is_empty() => {
            for (name, field) in fields {
                for_each_new_value(&format!("{path}.{name}"), field, false, visit);
            }
        }
        Value::List(items) if !items.is_empty() => {
            for item in items {
                for_each_new_value(path, item, false, visit);
            }
        }
        _ if is_whole || !value.is_zero() => visit(path, value),
        _ => {}
    }
}
