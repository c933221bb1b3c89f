//! A root cause and its knock-ons are routed as one: a channel that wants any of them hears of all.

use std::collections::HashMap;

use crate::model::alert::{FindingCondition, Route};
use crate::model::finding::{FindingId, Severity};
use crate::model::value::Address;

#[derive(Clone, Copy)]
pub struct Family {
    /// The id of the root cause.
    pub root: FindingId,
    /// The route wants at least one member.
    pub is_wanted: bool,
    /// The severity of the worst member.
    pub severity: Severity,
}

/// The family of each finding, in the same order. Only open findings count towards a family.
pub fn of_each(route: &Route, findings: &[FindingCondition]) -> Vec<Family> {
    let open = || findings.iter().filter(|finding| finding.resolved_at.is_none());
    let id_by_address: HashMap<&Address, FindingId> = open().map(|finding| (&finding.address, finding.id)).collect();
    let alone = |finding: &FindingCondition| Family {
        root: finding.root.as_ref().and_then(|root| id_by_address.get(root)).copied().unwrap_or(finding.id),
        is_wanted: route.wants(finding.kind, finding.severity),
        severity: finding.severity,
    };

    let mut by_root: HashMap<FindingId, Family> = HashMap::new();
    for member in open().map(alone) {
        let family = by_root.entry(member.root).or_insert(member);
        family.is_wanted |= member.is_wanted;
        family.severity = family.severity.max(member.severity);
    }
    findings.iter().map(alone).map(|member| by_root.get(&member.root).copied().unwrap_or(member)).collect()
}
