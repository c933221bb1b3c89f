//! Whether a patch did what it should, judged by the diagnoses from before and after it.

use std::collections::HashMap;

use crate::diagnose::Verdict;
use crate::model::finding::Finding;

/// The finding itself if it is still there, and every finding that is new or has grown.
pub fn remaining(address: &str, before: &[Verdict], after: Vec<Verdict>) -> Vec<Finding> {
    let known: HashMap<&str, _> = before.iter().map(|it| (it.finding.address.as_str(), &it.marks)).collect();
    let counts = |verdict: &Verdict| {
        verdict.finding.address == address
            || known.get(verdict.finding.address.as_str()).is_none_or(|marks| !verdict.marks.is_subset(marks))
    };
    after.into_iter().filter(counts).map(|verdict| verdict.finding).collect()
}
