//! The change is planned only because another resource changes, or because a data source is not read until the apply.

use super::{Explanation, Inquiry, unstable_expression};
use crate::diagnose::sift::Sifted;
use crate::diagnose::wording;
use crate::model::facts::{Action, ActionReason, Case};
use crate::model::finding::{Cause, Kind, Link};

pub fn explain(Inquiry { case, sifted, upstream, .. }: &Inquiry) -> Option<Explanation> {
    let parent = upstream.last()?.case;

    // A data source has no finding of its own, so an unstable function in its arguments is reported on its user.
    if upstream.len() == 1
        && parent.action == Action::Read
        && let Some((function, place)) = &parent.origin.unstable
    {
        let subject = format!("An argument of {}", parent.address);
        return Some(unstable_expression::explain_call(sifted, &subject, function, place.as_ref()));
    }

    let steps: Vec<String> = upstream.iter().map(|step| format!("{} {}", step.case.address, role(step))).collect();
    let summary = format!(
        "{}. {}, so the next apply {} this resource.",
        steps.join(", so "),
        consequence(sifted),
        wording::verb(case.action)
    );
    let has_deferred_read = upstream.iter().any(|step| step.case.action == Action::Read);
    let cause = if has_deferred_read { Cause::DeferredRead } else { Cause::Dependency };

    let mut explanation = Explanation::new(Kind::KnockOn, cause, summary).with_changes(sifted.planned.clone());
    explanation.chain = upstream.iter().chain([sifted]).map(|step| link(step)).collect();
    if let Some(reason) = why_deferred(parent) {
        explanation.evidence.push(reason);
    }
    Some(explanation)
}

fn link(sifted: &Sifted) -> Link {
    Link { address: sifted.case.address.clone(), role: role(sifted).into(), source: sifted.case.source.clone() }
}

fn role(sifted: &Sifted) -> &'static str {
    match sifted.case.action {
        _ if sifted.is_deleted() => "was deleted and is created again",
        Action::Read => "is not read until the apply",
        Action::Replace => "is replaced",
        Action::Create => "is created",
        Action::Destroy => "is destroyed",
        _ if unstable_expression::fits(sifted) => "changes on every apply",
        _ => "is updated",
    }
}

fn consequence(sifted: &Sifted) -> String {
    match sifted.planned.first() {
        Some(change) if change.after.holds_unknown() => format!("That leaves {} unknown", change.path.attribute()),
        Some(change) => format!("That changes {}", change.path.attribute()),
        None => "That sets off replace_triggered_by".to_owned(),
    }
}

fn why_deferred(data_source: &Case) -> Option<String> {
    let address = &data_source.address;
    match data_source.reason()? {
        ActionReason::ReadBecauseDependencyPending => {
            Some(format!("{address} depends on something with a pending change."))
        }
        ActionReason::ReadBecauseConfigUnknown => {
            Some(format!("An argument of {address} is not known until the apply."))
        }
        _ => None,
    }
}
