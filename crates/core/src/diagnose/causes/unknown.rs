//! Terraform plans to touch the object, although no value that the code sets differs.

use super::{Explanation, Inquiry};
use crate::model::facts::Action;
use crate::model::finding::{Cause, Kind};

pub fn explain(Inquiry { case, sifted, .. }: &Inquiry) -> Option<Explanation> {
    match case.action {
        Action::Replace if !sifted.is_replaced_for_its_folder() => {
            let reason = case.action_reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
            let summary = format!("The next apply replaces it{reason}, although no value differs.");
            Some(Explanation::new(Kind::Unapplied, Cause::Unknown, summary))
        }
        Action::Update if !sifted.derived.is_empty() && sifted.plan_set_aside.is_none() && !case.importing => {
            let summary = "The provider plans an update, although nothing that the code sets differs.";
            Some(Explanation::new(Kind::Unapplied, Cause::Unknown, summary).with_changes(sifted.derived.clone()))
        }
        _ => None,
    }
}
