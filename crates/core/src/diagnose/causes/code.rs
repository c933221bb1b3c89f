//! The code was changed, and nobody has applied it.

use super::{Explanation, Inquiry};
use crate::diagnose::wording;
use crate::model::facts::Action;
use crate::model::finding::{Cause, Kind};

pub fn explain(Inquiry { case, sifted, .. }: &Inquiry) -> Option<Explanation> {
    let unapplied = |summary: &str| Explanation::new(Kind::Unapplied, Cause::Code, summary);
    match case.action {
        Action::Create => Some(unapplied("It is in the code but was never applied. The next apply creates it.")),
        Action::Destroy => Some(unapplied("It is no longer in the code. The next apply destroys it.")),
        Action::Update | Action::Replace if !sifted.planned.is_empty() => {
            let summary = format!(
                "The code {}, and was not applied. The next apply {} it.",
                wording::planned(&sifted.planned),
                wording::verb(case.action)
            );
            Some(unapplied(&summary).with_changes(sifted.planned.clone()))
        }
        _ => None,
    }
}
