//! How much a finding matters, from what changed and from what the next apply would do.

use std::collections::BTreeSet;

use super::sift::{Sifted, forces_replacement};
use super::verdict::Explanation;
use super::{Context, iam};
use crate::knowledge::Risk;
use crate::model::facts::{Action, Case};
use crate::model::finding::{Cause, Kind, Severity};
use crate::model::value::{Change, Value};

const TAG_ATTRIBUTES: [&str; 7] =
    ["tags", "tags_all", "volume_tags", "tag", "labels", "effective_labels", "terraform_labels"];
/// These exist to replace their resource.
const TRIGGER_ATTRIBUTES: [&str; 3] = ["triggers", "triggers_replace", "keepers"];

pub fn is_tag_attribute(name: &str) -> bool {
    TAG_ATTRIBUTES.contains(&name)
}

/// The severity, and a sentence for each thing that raised it.
pub fn rate(sifted: &Sifted, explanation: &Explanation, context: &Context) -> (Severity, Vec<String>) {
    let Explanation { kind, changes, .. } = explanation;
    let case = sifted.case;
    let is_tag = |change: &Change| change.path.keys().any(is_tag_attribute);
    let base = match (kind, explanation.cause) {
        (Kind::Deleted, _) | (_, Cause::InlineConflict) => Severity::High,
        _ if !changes.is_empty() && changes.iter().all(is_tag) => Severity::Low,
        (Kind::Perpetual, Cause::Normalisation | Cause::UnstableExpression) => Severity::Low,
        _ => Severity::Medium,
    };
    let mut reasons: BTreeSet<(Severity, String)> = destruction(sifted, explanation).into_iter().collect();
    if matches!(kind, Kind::Changed | Kind::Unapplied) {
        let risks: Vec<_> =
            context.knowledge.risk.iter().filter(|risk| risk.type_name.matches(&case.type_name)).collect();
        for change in changes {
            let mut found: Vec<_> = risks
                .iter()
                .filter(|risk| applies(risk, change, case, *kind))
                .map(|risk| (risk.severity, risk.reason.as_str()))
                .collect();
            found.extend(iam::widens(change).then_some((Severity::Critical, "grants more access")));
            let worst = found.into_iter().min_by_key(|(severity, _)| std::cmp::Reverse(*severity));
            reasons.extend(
                worst.map(|(severity, reason)| {
                    (severity, format!("The change to {} {reason}.", change.path.attribute()))
                }),
            );
        }
    }
    let severity = reasons.last().map_or(base, |(worst, _)| base.max(*worst));
    (severity, reasons.into_iter().rev().map(|(_, reason)| reason).collect())
}

fn destruction(sifted: &Sifted, explanation: &Explanation) -> Option<(Severity, String)> {
    let case = sifted.case;
    let is_forced_by_drift = sifted.drift.iter().any(|drift| forces_replacement(case, &drift.change.path));
    let is_code_edit = !sifted.planned.is_empty() && sifted.planned.iter().all(|change| !change.after.holds_unknown());
    let is_written =
        explanation.cause == Cause::Code || (explanation.kind == Kind::Changed && !is_forced_by_drift && is_code_edit);
    let is_trigger = case.replace_paths.iter().all(|path| TRIGGER_ATTRIBUTES.contains(&path.attribute()));
    let (severity, reason) = match case.action {
        Action::Destroy if explanation.cause == Cause::TwoOwners => {
            (Severity::Critical, "The next apply destroys an object that is still in use.")
        }
        Action::Destroy => (Severity::High, "The next apply destroys it."),
        Action::Replace if explanation.cause == Cause::UnstableExpression && is_trigger => {
            (Severity::Medium, "Its trigger asks for a replacement on every apply.")
        }
        Action::Replace if is_written => (Severity::High, "The next apply destroys it and creates another."),
        Action::Replace => (Severity::Critical, "The next apply destroys it and creates another, which nobody wrote."),
        _ => return None,
    };
    Some((severity, reason.to_owned()))
}

fn applies(risk: &Risk, change: &Change, case: &Case, kind: Kind) -> bool {
    let element = change.members.first().map(|member| &member.after).filter(|element| element.fields().is_some());
    let field = |name: &str| {
        let planned = || case.attributes.get(name)?.planned.as_ref().filter(|_| kind != Kind::Changed);
        element.and_then(|element| element.fields()?.get(name)).or_else(planned).or_else(|| case.cloud(name))
    };
    let mut is_risky = false;
    for_each_new_value(&change.path.keys().collect::<Vec<_>>().join("."), &change.after, true, &mut |path, value| {
        let is_replaced_by_other = value.is_empty() && is_swapped(change, case, kind);
        is_risky |= risk.attribute.matches(path)
            && match &risk.becomes {
                Some(values) => {
                    values.matches_value(value)
                        && !is_replaced_by_other
                        && !(value.is_zero() && change.before.is_zero())
                }
                None => !value.is_empty(),
            };
    });
    is_risky && risk.when.all_hold(field) && !risk.unless.any_holds(field)
}

/// A block that gave way to another, as one encryption rule to the next, turned nothing off.
fn is_swapped(change: &Change, case: &Case, kind: Kind) -> bool {
    let attribute = &case.attributes[change.path.attribute()];
    let (old, new) = if kind == Kind::Changed {
        (&attribute.stored, Some(&attribute.cloud))
    } else {
        (&attribute.cloud, attribute.planned.as_ref())
    };
    change.path.0.len() == 2
        && !change.members.is_empty()
        && new.is_some_and(|new| new.items().len() >= old.items().len())
}

/// The changed value itself if it is a scalar or was emptied, otherwise each value set within it.
fn for_each_new_value(path: &str, value: &Value, is_whole: bool, visit: &mut impl FnMut(&str, &Value)) {
    match value {
        Value::Object(fields) if !value.is_empty() => {
            fields.iter().for_each(|(name, field)| for_each_new_value(&format!("{path}.{name}"), field, false, visit));
        }
        Value::List(items) if !items.is_empty() => {
            items.iter().for_each(|item| for_each_new_value(path, item, false, visit))
        }
        _ if is_whole || !value.is_zero() => visit(path, value),
        _ => {}
    }
}
