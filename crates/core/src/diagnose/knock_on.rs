//! Changes that are planned only because of another resource, and the chain from the root cause down to each.

use std::collections::HashMap;

use super::sift::Sifted;
use super::verdict::Explanation;
use super::{Verdict, history, perpetual, wording};
use crate::model::facts::{Action, Upstream};
use crate::model::finding::{Cause, Kind, Link};
use crate::model::value::{Change, Value};

/// Only the end of a longer chain is told.
const MAX_CHAIN: usize = 32;

/// For each case, the one whose planned change it follows from.
pub struct Stories {
    parents: Vec<Option<usize>>,
}

/// The cases that lead to one, from the root cause down to its parent.
pub type Story<'a, 'b> = Vec<&'b Sifted<'a>>;

impl Stories {
    pub fn new(all: &[Sifted]) -> Self {
        let positions: HashMap<&str, usize> = all.iter().map(|one| one.case.address.as_str()).zip(0..).collect();
        Self { parents: all.iter().map(|one| parent(one, all, &positions)).collect() }
    }

    pub fn of<'a, 'b>(&self, position: usize, all: &'b [Sifted<'a>]) -> Story<'a, 'b> {
        let mut story = Vec::new();
        for at in std::iter::successors(self.parents[position], |&at| self.parents[at]).take(MAX_CHAIN) {
            story.insert(0, &all[at]);
            if has_cause_of_its_own(&all[at]) {
                break;
            }
        }
        story
    }
}

fn has_cause_of_its_own(sifted: &Sifted) -> bool {
    history::is_deleted(sifted)
        || !sifted.drift.is_empty() && sifted.planned.iter().all(|change| !change.after.holds_unknown())
        || perpetual::unstable_expression(sifted).is_some()
}

fn parent(sifted: &Sifted, all: &[Sifted], positions: &HashMap<&str, usize>) -> Option<usize> {
    let case = sifted.case;
    let pending = |upstream: &Upstream| {
        positions
            .get(upstream.address.as_str())
            .copied()
            .filter(|&at| all[at].case.action.is_pending() && all[at].case.address != case.address)
    };
    if case.action == Action::Read || case.action_reason.as_deref() == Some("replace_by_triggers") {
        // Of several, a cause that no apply will end matters most.
        let rank =
            |&at: &usize| (perpetual::unstable_expression(&all[at]).is_none(), all[at].case.action == Action::Read);
        return case.origin.upstream.iter().filter_map(pending).min_by_key(rank);
    }
    let explaining = sifted.planned.iter().flat_map(|change| {
        let upstream = &case.attributes[change.path.attribute()].origin.upstream;
        upstream.iter().filter_map(move |upstream| pending(upstream).filter(|&at| explains(&all[at], upstream, change)))
    });
    explaining.min_by_key(|&at| all[at].case.action != Action::Read)
}

fn explains(source: &Sifted, reference: &Upstream, change: &Change) -> bool {
    let attribute = reference.attribute.as_ref().map(|name| source.case.attributes.get(name));
    match (source.case.action, attribute) {
        (Action::Read, _) => change.after.holds_unknown(),
        // Pointing at a resource that is new in the code is itself an edit of the code.
        (Action::Create, _) => change.after.holds_unknown() && history::is_deleted(source),
        (_, None) => change.after.holds_unknown(),
        (_, Some(attribute)) => attribute.is_some_and(|attribute| match &attribute.planned {
            Some(planned) if planned.holds_unknown() => change.after.holds_unknown(),
            Some(planned) => {
                *planned != attribute.cloud
                    && carries(&change.before, &attribute.cloud)
                    && carries(&change.after, planned)
            }
            None => false,
        }),
    }
}

/// Whether a value is another, or is built around it.
pub fn carries(value: &Value, source: &Value) -> bool {
    let text = source.scalar_text().filter(|text| !text.is_empty());
    value.any(&|part| {
        part == source || part.as_str().zip(text.as_deref()).is_some_and(|(whole, text)| whole.contains(text))
    })
}

fn role(sifted: &Sifted) -> &'static str {
    match sifted.case.action {
        _ if history::is_deleted(sifted) => "was deleted and is created again",
        Action::Read => "is not read until the apply",
        Action::Replace => "is replaced",
        Action::Create => "is created",
        Action::Destroy => "is destroyed",
        _ if perpetual::unstable_expression(sifted).is_some() => "changes on every apply",
        _ => "is updated",
    }
}

pub fn explain(sifted: &Sifted, story: &Story) -> Option<Explanation> {
    let (root, parent) = (story.first()?, story.last()?);
    if let (Action::Read, Some((function, place)), 1) = (root.case.action, &root.case.origin.unstable, story.len()) {
        return Some(perpetual::unstable(
            sifted,
            &format!("An argument of {}", root.case.address),
            function,
            place.as_ref(),
        ));
    }
    let link = |one: &Sifted| Link {
        address: one.case.address.clone(),
        role: role(one).into(),
        source: one.case.source.clone(),
    };
    let steps: Vec<_> = story.iter().map(|one| format!("{} {}", one.case.address, role(one))).collect();
    let consequence = match sifted.planned.first() {
        Some(change) if change.after.holds_unknown() => format!("That leaves {} unknown", change.path.attribute()),
        Some(change) => format!("That changes {}", change.path.attribute()),
        None => "That sets off replace_triggered_by".to_owned(),
    };
    let summary = format!(
        "{}. {consequence}, so the next apply {} this resource.",
        steps.join(", so "),
        wording::verb(sifted.case.action)
    );
    let cause =
        if story.iter().any(|one| one.case.action == Action::Read) { Cause::DeferredRead } else { Cause::Dependency };
    let evidence = match parent.case.action_reason.as_deref() {
        Some("read_because_dependency_pending") => {
            vec![format!("{} depends on something with a pending change.", parent.case.address)]
        }
        Some("read_because_config_unknown") => {
            vec![format!("An argument of {} is not known until the apply.", parent.case.address)]
        }
        _ => Vec::new(),
    };
    let chain = story.iter().copied().chain([sifted]).map(link).collect();
    Some(Explanation { evidence, chain, ..Explanation::new(Kind::KnockOn, cause, summary, sifted.planned.clone()) })
}

/// Tells each root cause what follows from it.
pub fn list_on_roots(verdicts: &mut [Verdict]) {
    let mut followers: HashMap<String, Vec<String>> = HashMap::new();
    for finding in verdicts.iter().map(|verdict| &verdict.finding) {
        finding
            .chain
            .first()
            .into_iter()
            .for_each(|root| followers.entry(root.address.clone()).or_default().push(finding.address.clone()));
    }
    for finding in verdicts.iter_mut().map(|verdict| &mut verdict.finding) {
        finding.knock_ons = followers.remove(&finding.address).unwrap_or_default();
    }
}
