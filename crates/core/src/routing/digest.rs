//! The digest: all that is open, in one message.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::model::alert::{Route, Summary, SummaryGroup};
use crate::model::finding::{Kind, Severity};

/// A watched workspace, as far as a digest asks.
pub struct WorkspaceHealth {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub paused_until: Option<Timestamp>,
    pub is_failing_or_stale: bool,
}

#[derive(Default)]
struct OpenFindings {
    total: u32,
    workspaces: BTreeSet<String>,
}

/// `open` holds the number of findings that nobody has snoozed or accepted, for each workspace, kind and severity.
/// If nothing is wrong, there is no digest.
pub fn compile(
    route: &Route,
    workspaces: &[WorkspaceHealth],
    open: &[(String, Kind, Severity, u32)],
    now: Timestamp,
) -> Option<Summary> {
    let mut covered = BTreeSet::new();
    let mut troubled = BTreeSet::new();
    for workspace in workspaces {
        let is_paused = workspace.paused_until.is_some_and(|until| until > now);
        if route.covers(&workspace.labels) && !is_paused {
            covered.insert(&workspace.name);
            if workspace.is_failing_or_stale {
                troubled.insert(workspace.name.clone());
            }
        }
    }

    let mut worst_first: BTreeMap<(Reverse<Severity>, Kind), OpenFindings> = BTreeMap::new();
    for (workspace, kind, severity, number) in open {
        if covered.contains(workspace) && route.wants(*kind, *severity) {
            let findings = worst_first.entry((Reverse(*severity), *kind)).or_default();
            findings.total += number;
            findings.workspaces.insert(workspace.clone());
        }
    }
    if troubled.is_empty() && worst_first.is_empty() {
        return None;
    }

    let total: u32 = worst_first.values().map(|findings| findings.total).sum();
    let title = format!("Digest: {total} open, {} failing or stale", troubled.len());
    let mut groups = Vec::new();
    if !troubled.is_empty() {
        let text = "New drift would go unseen.".into();
        groups.push(SummaryGroup { heading: "failing or stale".into(), text, workspaces: troubled });
    }
    for ((Reverse(severity), kind), OpenFindings { total, workspaces }) in worst_first {
        groups.push(SummaryGroup { heading: format!("{total} {severity} · {kind}"), text: String::new(), workspaces });
    }
    Some(Summary { at: now, title, groups })
}
