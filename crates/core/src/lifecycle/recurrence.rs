//! Whether a finding is an earlier one that has come back. The address alone does not say: a tag that comes and goes
//! has nothing to do with a port that is opened on the same group.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::model::finding::{Finding, Kind, ResolvedFinding, ShownChange};
use crate::model::value::{Digest, DigestKey};

pub struct Recurrence {
    pub id: i64,
    /// What this episode and all before it have had.
    pub pattern: BTreeSet<Digest>,
    /// Otherwise a channel hears of it even while the finding is flapping.
    pub has_same_values: bool,
}

/// Of the findings that have had all of these changes in every episode, the one that had the fewest others.
pub fn find(finding: &Finding, earlier: &[ResolvedFinding]) -> Option<Recurrence> {
    let candidates = earlier.iter().filter_map(|earlier| {
        let pattern = earlier.pattern.clone().unwrap_or_else(|| pattern_of(&earlier.finding));
        // Another value in the same setting is the same trouble, unless it is worse.
        let wanted = digests(finding, finding.severity > earlier.finding.severity);
        wanted.is_subset(&pattern).then_some((earlier, pattern))
    });
    let (earlier, pattern) = candidates.min_by_key(|(earlier, pattern)| (pattern.len(), -earlier.id))?;
    let is_visible = |change: &ShownChange| !change.holds_secret();
    Some(Recurrence {
        id: earlier.id,
        pattern: &pattern & &pattern_of(finding),
        has_same_values: digests(finding, true) == digests(&earlier.finding, true)
            && finding.planned == earlier.finding.planned
            && finding.changes.iter().all(is_visible),
    })
}

pub fn pattern_of(finding: &Finding) -> BTreeSet<Digest> {
    &digests(finding, false) | &digests(finding, true)
}

fn digests(finding: &Finding, with_values: bool) -> BTreeSet<Digest> {
    let of_change = |change: &ShownChange| match finding.kind {
        // These have other values after each apply.
        Kind::Perpetual | Kind::KnockOn => json!([change.path.first()]),
        Kind::Changed if !with_values && is_a_setting(change) => json!([change.path]),
        _ if change.after.is_null() => json!([change.path, change.before, null]),
        _ => json!([change.path, change.after]),
    };
    let mut parts: Vec<Json> = finding.changes.iter().map(of_change).collect();
    if parts.is_empty() {
        parts.push(json!([finding.cause, (finding.kind != Kind::Deleted).then_some(finding.on_apply)]));
    }
    parts.iter().map(|part| DigestKey::PUBLIC.of_parts([finding.kind.to_string(), part.to_string()])).collect()
}

/// And not a rule or a list's item, which its value identifies.
fn is_a_setting(change: &ShownChange) -> bool {
    let is_single = |value: &Json| !value.is_array() && (!value.is_object() || value["sensitive"] == true);
    change.path.last().is_some_and(Json::is_string) && is_single(&change.before) && is_single(&change.after)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(severity: &str, changes: Json) -> Finding {
        let fields = json!({"address": "a.b", "kind": "changed", "cause": "out_of_band", "on_apply": "update",
            "severity": severity, "summary": "", "changes": changes});
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn only_the_same_change_comes_back() {
        let set = |name: &str, value: &str| json!({"path": ["tags", name], "before": null, "after": value});
        let open = |from: &str| json!({"path": ["ingress", "port=22"], "before": null, "after": {"cidr": [from]}});
        let earlier = [
            finding("low", json!([set("Owner", "a")])),
            finding("critical", json!([set("Owner", "a"), open("0.0.0.0/0")])),
        ];
        let earlier: Vec<_> =
            earlier.into_iter().zip(1..).map(|(finding, id)| ResolvedFinding { id, finding, pattern: None }).collect();
        for (now, expected) in [
            (finding("low", json!([set("Owner", "a")])), Some((1, true))),
            (finding("low", json!([set("Owner", "b")])), Some((1, false))),
            (finding("low", json!([set("Team", "a")])), None),
            (finding("critical", json!([open("0.0.0.0/0")])), Some((2, false))),
            (finding("medium", json!([open("10.0.0.1/32")])), None),
            (Finding { kind: Kind::Unapplied, ..finding("low", json!([set("Owner", "a")])) }, None),
        ] {
            assert_eq!(find(&now, &earlier).map(|it| (it.id, it.has_same_values)), expected, "{now:?}");
        }
        assert!(find(&finding("high", json!([set("Owner", "worse")])), &earlier[..1]).is_none());
    }
}
