//! The same change is still planned after an apply. So it is perpetual, although nothing says why.

use super::{Explanation, Inquiry};
use crate::diagnose::wording;
use crate::model::finding::{Cause, Kind};

pub fn explain(inquiry: &Inquiry) -> Option<Explanation> {
    if !has_outlived_an_apply(inquiry) {
        return None;
    }
    let planned = &inquiry.sifted.planned;
    let summary = format!(
        "The change to {} is still planned after an apply, so the cloud does not keep what the code says.",
        wording::paths(planned)
    );
    let evidence = vec!["The state was written while the code and this diff stayed the same.".into()];
    let explanation =
        Explanation { outlived_apply: true, ..Explanation::new(Kind::Perpetual, Cause::Unknown, summary) };
    Some(explanation.with_changes(planned.clone()).with_evidence(evidence))
}

/// The same diff under the same code, although the state was written since, by a run that reached this resource.
fn has_outlived_an_apply(inquiry: &Inquiry) -> bool {
    let now = &inquiry.memory;
    let Some(then) = inquiry.sifted.memory else { return false };
    let is_same_diff = then.diff.is_some() && then.diff == now.diff;
    // An apply with `-target` writes the state too, but leaves what it holds of the other resources behind the cloud.
    let was_reached = then.unstored.is_none() || then.unstored != now.unstored;
    let was_applied = inquiry.may_follow_an_apply && then.state != now.state && then.code == now.code && was_reached;
    is_same_diff && (then.outlived_apply || was_applied)
}
