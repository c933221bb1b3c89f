//! The rules that approve by themselves. They take only an update that puts back values which anybody may read.

use std::collections::BTreeMap;

use crate::model::finding::{Cause, Finding, Fix, FixOutcome, Kind, OnApply, ShownChange};
use crate::model::revert::Rule;
use crate::model::value::{Path, Step, Value};
use crate::providers;

impl Rule {
    /// Whether a revert is worth planning. Where two workspaces own one object, it would only start a fight.
    pub fn asks_for(&self, finding: &Finding, labels: &BTreeMap<String, String>) -> bool {
        (finding.kind, finding.cause, finding.on_apply) == (Kind::Changed, Cause::OutOfBand, OnApply::Update)
            && finding.severity <= self.max_severity
            && self.labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && finding.address.type_name().is_some_and(|name| self.type_name.matches(&name))
            && finding.changes.iter().all(|change| self.covers(change) && !change.holds_secret())
    }

    /// Why it leaves this plan to people, if it does.
    pub fn objection_to(&self, plan: &Fix) -> Option<&'static str> {
        let Some(apply) = plan.apply.as_ref().filter(|_| plan.outcome == FixOutcome::Verified) else {
            return Some("an apply does not undo all of the drift");
        };
        // The provider fills these in anew, as it does a time of the last change.
        let is_set_by_the_apply = |change: &&ShownChange| change.after != Value::Unknown.to_json();
        let mut changes = apply.resources.iter().flat_map(|resource| &resource.changes).filter(is_set_by_the_apply);
        if apply.resources.iter().any(|resource| resource.action != OnApply::Update) {
            Some("it does more than update in place")
        } else if !apply.only_undoes_drift {
            Some("it does more than undo the drift")
        } else if !apply.uncovered.is_empty() {
            Some("the digest does not cover all of its values")
        } else if !changes.all(|change| self.covers(change)) {
            Some("it changes an attribute that the rule does not name")
        } else {
            None
        }
    }

    /// A copy, such as `tags_all`, goes with the attribute that it copies.
    fn covers(&self, change: &ShownChange) -> bool {
        let attribute = change.attribute().unwrap_or_default();
        let keys = change.path.iter().skip(1).filter_map(|step| step.as_str());
        [attribute, providers::original_of_copy(attribute)].into_iter().any(|name| {
            let steps = std::iter::once(name).chain(keys.clone()).map(|key| Step::Key(key.to_owned()));
            self.attribute.covers(&Path(steps.collect()))
        })
    }
}
