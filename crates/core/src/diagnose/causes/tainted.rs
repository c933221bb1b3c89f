//! The state itself asks for the object to go: it is tainted, or it is left over from a failed replacement.

use super::{Explanation, Inquiry};
use crate::model::facts::{Action, ActionReason};
use crate::model::finding::{Cause, Kind};

pub fn explain(Inquiry { case, .. }: &Inquiry) -> Option<Explanation> {
    let summary = match case.action {
        Action::Destroy if case.deposed => {
            "It is left over from a replacement that failed half way. The next apply destroys it."
        }
        Action::Replace if case.reason() == Some(ActionReason::ReplaceBecauseTainted) => {
            "It is marked as tainted in the state. The next apply replaces it."
        }
        _ => return None,
    };
    Some(Explanation::new(Kind::Unapplied, Cause::Tainted, summary))
}
