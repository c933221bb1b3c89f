//! Diffs that the workspace's own code plans again after every apply.

use super::sift::Sifted;
use super::verdict::Explanation;
use super::wording::{self, show};
use crate::diff::spelling;
use crate::hcl::syntax::UNRECORDED;
use crate::model::finding::{Cause, Kind, Location};
use crate::model::value::{Change, DigestKey, Value};

pub fn inline_conflict(sifted: &Sifted) -> Option<Explanation> {
    let first = sifted.conflicts.first()?;
    let attribute = first.change.path.attribute();
    let children = wording::list(sifted.conflicts.iter().map(|conflict| conflict.child.describe()).collect());
    let is_foreign = sifted.conflicts.iter().any(|conflict| conflict.child.workspace.is_some());
    let (kind, cause) =
        if is_foreign { (Kind::Changed, Cause::TwoOwners) } else { (Kind::Perpetual, Cause::InlineConflict) };
    let summary = format!(
        "Its inline {attribute} undoes what {children} manages, so applies take turns removing and restoring it. Use one form only."
    );
    let places = sifted.conflicts.iter().filter_map(|conflict| {
        Some(format!("{} is at {}.", conflict.child.describe(), conflict.child.claim.source.as_ref()?))
    });
    let removals = sifted.conflicts.iter().map(|conflict| &conflict.change).chain(&sifted.planned);
    let changes = removals.map(|change| if is_foreign { change.reversed() } else { change.clone() }).collect();
    Some(Explanation { evidence: places.take(10).collect(), ..Explanation::new(kind, cause, summary, changes) })
}

pub fn unstable_expression(sifted: &Sifted) -> Option<Explanation> {
    let (change, (function, place)) = sifted.planned.iter().find_map(|change| {
        let unstable = sifted.case.attributes[change.path.attribute()].origin.unstable.as_ref()?;
        // Only plantimestamp() is known during the plan.
        let is_new_time = unstable.0 == "plantimestamp" && !change.before.is_empty() && !change.after.is_empty();
        (change.after.holds_unknown() || is_new_time).then_some((change, unstable))
    })?;
    Some(unstable(sifted, &change.path.to_string(), function, place.as_ref()))
}

pub fn unstable(sifted: &Sifted, subject: &str, function: &str, place: Option<&Location>) -> Explanation {
    let call = if function == UNRECORDED {
        "a function such as timestamp() or uuid()".into()
    } else {
        format!("{function}()")
    };
    let summary = format!(
        "{subject} comes from {call}, which gives a new value on every run, so every apply {} it.",
        wording::verb(sifted.case.action)
    );
    let evidence = place.map(|place| format!("{call} is called at {place}.")).into_iter().collect();
    Explanation {
        evidence,
        ..Explanation::new(Kind::Perpetual, Cause::UnstableExpression, summary, sifted.planned.clone())
    }
}

pub fn normalisation(sifted: &Sifted, key: &DigestKey) -> Option<Explanation> {
    let respelled: Vec<_> =
        sifted.planned.iter().filter_map(|change| Some((change, respelling(change, key)?))).collect();
    let (first, what) = respelled.first()?;
    let summary = format!(
        "The code's {} and the cloud's {} in {} are the same {what}, so every plan shows a change. Write the cloud's spelling.",
        show(&first.after),
        show(&first.before),
        first.path.attribute(),
    );
    let advice = |(change, _): &(&Change, _)| {
        format!("In {}, write {} for {}.", change.path.attribute(), show(&change.before), show(&change.after))
    };
    let evidence = respelled.iter().take(10).map(advice).collect();
    Some(Explanation {
        evidence,
        ..Explanation::new(Kind::Perpetual, Cause::Normalisation, summary, sifted.planned.clone())
    })
}

fn respelling(change: &Change, key: &DigestKey) -> Option<&'static str> {
    let sorted = |value: &Value| {
        let mut texts = value.items().iter().map(Value::scalar_text).collect::<Option<Vec<_>>>()?;
        let was_sorted = texts.is_sorted();
        texts.sort();
        Some((texts, was_sorted))
    };
    match (&change.before, &change.after) {
        (cloud @ Value::Document(_), code) if key.of(cloud) == key.of(code) => {
            (!spelling::is_free_text(&change.path)).then_some("JSON")
        }
        (cloud @ Value::List(_), code @ Value::List(_)) => {
            let ((in_cloud, is_sorted), (in_code, _)) = (sorted(cloud)?, sorted(code)?);
            (is_sorted && in_cloud == in_code).then_some("list, which the cloud sorts")
        }
        (cloud, code) => spelling::respelling(&change.path, code, cloud),
    }
}

pub fn outlived_apply(sifted: &Sifted) -> Explanation {
    let subject = wording::list(sifted.planned.iter().map(|change| change.path.to_string()).collect());
    let summary = format!(
        "The change to {subject} is still planned after an apply, so the cloud does not keep what the code says."
    );
    let evidence = vec!["The state was written while the code and this diff stayed the same.".into()];
    Explanation { evidence, ..Explanation::new(Kind::Perpetual, Cause::Unknown, summary, sifted.planned.clone()) }
}
