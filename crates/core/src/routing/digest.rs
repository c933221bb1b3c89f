//! All that is open, in one message.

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

/// `open` counts the findings that nobody has snoozed or accepted, by workspace. There is no digest of nothing.
pub fn compile(
    route: &Route,
    workspaces: &[WorkspaceHealth],
    open: &[(String, Kind, Severity, u32)],
    now: Timestamp,
) -> Option<Summary> {
    let covered =
        || workspaces.iter().filter(|it| route.covers(&it.labels) && it.paused_until.is_none_or(|until| until <= now));
    let names: BTreeSet<&String> = covered().map(|workspace| &workspace.name).collect();
    let mut by_class: BTreeMap<_, (u32, BTreeSet<String>)> = BTreeMap::new();
    for (workspace, kind, severity, number) in open {
        if names.contains(workspace) && route.wants(*kind, *severity) {
            let (total, workspaces) = by_class.entry((Reverse(*severity), *kind)).or_default();
            *total += number;
            workspaces.insert(workspace.clone());
        }
    }
    let troubled: BTreeSet<String> = covered().filter(|it| it.is_failing_or_stale).map(|it| it.name.clone()).collect();
    let title =
        format!("Digest: {} open, {} failing or stale", by_class.values().map(|it| it.0).sum::<u32>(), troubled.len());
    let troubled = SummaryGroup {
        heading: "failing or stale".into(),
        text: "New drift would go unseen.".into(),
        workspaces: troubled,
    };
    let findings = by_class.into_iter().map(|((Reverse(severity), kind), (total, workspaces))| SummaryGroup {
        heading: format!("{total} {severity} · {kind}"),
        text: String::new(),
        workspaces,
    });
    let groups: Vec<SummaryGroup> =
        std::iter::once(troubled).chain(findings).filter(|group| !group.workspaces.is_empty()).collect();
    (!groups.is_empty()).then_some(Summary { at: now, title, groups })
}
