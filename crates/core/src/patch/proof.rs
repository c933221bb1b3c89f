//! Whether a patch did what it should, judged by the diagnoses from before and after it.

use std::collections::HashMap;

use crate::diagnose::Verdict;
use crate::model::finding::Finding;
use crate::model::value::Address;

/// The finding itself if it is still there, and every finding that is new or has grown.
pub fn remaining(address: &Address, before: &[Verdict], after: Vec<Verdict>) -> Vec<Finding> {
    let marks_before: HashMap<_, _> = before.iter().map(|verdict| (&verdict.finding.address, &verdict.marks)).collect();
    let counts = |verdict: &Verdict| {
        let is_new_or_grown =
            marks_before.get(&verdict.finding.address).is_none_or(|marks| !verdict.marks.is_subset(marks));
        verdict.finding.address == *address || is_new_or_grown
    };
    after.into_iter().filter(counts).map(|verdict| verdict.finding).collect()
}
