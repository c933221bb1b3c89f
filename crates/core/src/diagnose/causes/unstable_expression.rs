//! The code takes a value from a function such as `timestamp()`, so every plan shows a change.

use super::{Explanation, Inquiry};
use crate::diagnose::sift::Sifted;
use crate::diagnose::wording;
use crate::hcl::syntax::UNRECORDED;
use crate::model::finding::{Cause, Kind, Location};
use crate::model::value::Change;

/// A planned change whose value comes from an unstable function.
struct UnstableChange<'a> {
    change: &'a Change,
    function: &'a str,
    place: Option<&'a Location>,
}

pub fn explain(Inquiry { sifted, .. }: &Inquiry) -> Option<Explanation> {
    let UnstableChange { change, function, place } = find(sifted)?;
    Some(explain_call(sifted, &change.path.to_string(), function, place))
}

pub fn fits(sifted: &Sifted) -> bool {
    find(sifted).is_some()
}

fn find<'a>(sifted: &'a Sifted) -> Option<UnstableChange<'a>> {
    for change in &sifted.planned {
        let Some((function, place)) = &sifted.case.attribute_at(&change.path).origin.unstable else { continue };
        // Terraform leaves the results of these functions unknown until the apply, except that of plantimestamp().
        let is_new_plan_time = function == "plantimestamp" && !change.before.is_empty() && !change.after.is_empty();
        if change.after.holds_unknown() || is_new_plan_time {
            return Some(UnstableChange { change, function, place: place.as_ref() });
        }
    }
    None
}

/// `subject` names what the function's result goes into.
pub(super) fn explain_call(sifted: &Sifted, subject: &str, function: &str, place: Option<&Location>) -> Explanation {
    let call = match function {
        UNRECORDED => "a function such as timestamp() or uuid()".into(),
        name => format!("{name}()"),
    };
    let summary = format!(
        "{subject} comes from {call}, which gives a new value on every run, so every apply {} it.",
        wording::verb(sifted.case.action)
    );
    let mut explanation =
        Explanation::new(Kind::Perpetual, Cause::UnstableExpression, summary).with_changes(sifted.planned.clone());
    if let Some(place) = place {
        explanation.code_places.push(format!("{call} is called at {place}."));
    }
    explanation
}
