//! Whether a finding is an earlier one that has come back. The address alone does not say: a tag that comes and goes
//! has nothing to do with a port that is opened on the same group.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::model::finding::{Finding, FindingId, Kind, ResolvedFinding, ShownChange};
use crate::model::value::{Digest, DigestKey};

pub struct Recurrence {
    pub id: FindingId,
    /// The digests of the changes that this episode and all before it have had.
    pub pattern: BTreeSet<Digest>,
    /// It has come back with the very same values. If not, a channel hears of it even while the finding is flapping.
    pub has_same_values: bool,
}

/// Of the findings that have had all of these changes in every episode, finds the one that had the fewest others.
pub fn find(finding: &Finding, resolved: &[ResolvedFinding]) -> Option<Recurrence> {
    let mut candidates = Vec::new();
    for earlier in resolved {
        let pattern = earlier.pattern.clone().unwrap_or_else(|| pattern_of(&earlier.finding));
        // Another value in the same setting is the same trouble, unless it is worse.
        let detail = if finding.severity > earlier.finding.severity { Detail::Values } else { Detail::Settings };
        if digests(finding, detail).is_subset(&pattern) {
            candidates.push((earlier, pattern));
        }
    }
    let (earlier, pattern) =
        candidates.into_iter().min_by_key(|(earlier, pattern)| (pattern.len(), std::cmp::Reverse(earlier.id)))?;

    // All secrets are published alike, so two of them cannot be told to be the same.
    let has_same_values = digests(finding, Detail::Values) == digests(&earlier.finding, Detail::Values)
        && finding.planned == earlier.finding.planned
        && !finding.changes.iter().any(ShownChange::holds_secret);
    Some(Recurrence { id: earlier.id, pattern: &pattern & &pattern_of(finding), has_same_values })
}

/// The digests by which a later finding is recognised as this one. They are stored.
pub fn pattern_of(finding: &Finding) -> BTreeSet<Digest> {
    &digests(finding, Detail::Settings) | &digests(finding, Detail::Values)
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    /// A drifted setting counts by its path alone.
    Settings,
    Values,
}

fn digests(finding: &Finding, detail: Detail) -> BTreeSet<Digest> {
    let of_change = |change: &ShownChange| match finding.kind {
        // These have other values after each apply.
        Kind::Perpetual | Kind::KnockOn => json!([change.path.first()]),
        Kind::Changed if detail == Detail::Settings && is_a_setting(change) => json!([change.path]),
        _ if change.after.is_null() => json!([change.path, change.before, null]),
        _ => json!([change.path, change.after]),
    };
    let mut parts: Vec<Json> = finding.changes.iter().map(of_change).collect();
    if parts.is_empty() {
        let on_apply = if finding.kind == Kind::Deleted { None } else { Some(finding.on_apply) };
        parts.push(json!([finding.cause, on_apply]));
    }
    parts.iter().map(|part| DigestKey::PUBLIC.of_parts([finding.kind.to_string(), part.to_string()])).collect()
}

/// Whether the path alone identifies what changed. A rule or a list's item is identified by its value instead.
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
        let earlier: Vec<_> = earlier
            .into_iter()
            .zip(1..)
            .map(|(finding, id)| ResolvedFinding { id: FindingId(id), finding, pattern: None })
            .collect();
        for (now, expected) in [
            (finding("low", json!([set("Owner", "a")])), Some((1, true))),
            (finding("low", json!([set("Owner", "b")])), Some((1, false))),
            (finding("low", json!([set("Team", "a")])), None),
            (finding("critical", json!([open("0.0.0.0/0")])), Some((2, false))),
            (finding("medium", json!([open("10.0.0.1/32")])), None),
            (Finding { kind: Kind::Unapplied, ..finding("low", json!([set("Owner", "a")])) }, None),
        ] {
            assert_eq!(find(&now, &earlier).map(|it| (it.id.0, it.has_same_values)), expected, "{now:?}");
        }
        assert!(find(&finding("high", json!([set("Owner", "worse")])), &earlier[..1]).is_none());
    }
}
