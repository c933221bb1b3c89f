//! The object was deleted outside Terraform.

use super::{Explanation, Inquiry};
use crate::model::facts::Action;
use crate::model::finding::{Cause, Kind};

pub fn explain(Inquiry { case, sifted, .. }: &Inquiry) -> Option<Explanation> {
    if !sifted.is_deleted() {
        return None;
    }
    let next_apply = if case.action == Action::Create { " The next apply creates it again." } else { "" };
    Some(Explanation::new(Kind::Deleted, Cause::OutOfBand, format!("It was deleted outside Terraform.{next_apply}")))
}
