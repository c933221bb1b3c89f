//! Two snapshots, compared by resource.

use std::collections::BTreeMap;

use anchorwatch_core::model::finding::Finding;
use anchorwatch_core::render::{self, count};
use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{self, empty, exact_time};
use super::{App, PageResult, Problem, View, snapshot};
use crate::server::store::SnapshotId;
use crate::server::store::records::SnapshotRecord;
use crate::server::web::api::QueryParams;

const MAX_SHOWN: usize = 100;
const MAX_VALUE_CHARACTERS: usize = 200;

/// The ids of two snapshots.
#[derive(Deserialize)]
pub struct CompareParams {
    from: SnapshotId,
    to: SnapshotId,
}

#[derive(Default)]
struct SnapshotComparison<'a> {
    appeared: Vec<&'a Finding>,
    gone: Vec<&'a Finding>,
    /// Each finding as it was, and as it is.
    changed: Vec<(&'a Finding, &'a Finding)>,
    unchanged: usize,
}

pub async fn page(State(app): State<App>, view: View, QueryParams(ids): QueryParams<CompareParams>) -> PageResult {
    let from = find_snapshot(&app, ids.from).await?;
    let to = find_snapshot(&app, ids.to).await?;
    let SnapshotComparison { appeared, gone, changed, unchanged } = compare(&from, &to);

    let content = html! {
        (view.breadcrumbs(&to.workspace, "compare"))
        (heading(&from, &to, unchanged))
        @if appeared.is_empty() && gone.is_empty() && changed.is_empty() {
            section.card {
                (empty("The same findings", html! { "They can still differ in what was set aside as noise." }))
            }
        }
        @if !appeared.is_empty() {
            section.card { header { h2 { "Appeared" } } (snapshot::findings(&view, &to.workspace, appeared)) }
        }
        @if !gone.is_empty() {
            section.card { header { h2 { "Gone" } } (snapshot::findings(&view, &from.workspace, gone)) }
        }
        @if !changed.is_empty() {
            section.card {
                header { h2 { "Changed" } }
                ul.rows { @for (old, new) in changed.iter().take(MAX_SHOWN) { (changed_row(old, new)) } }
            }
        }
    };
    view.page("Compare", content)
}

async fn find_snapshot(app: &App, id: SnapshotId) -> Result<SnapshotRecord, Problem> {
    app.store.snapshot(id).await?.ok_or_else(|| Problem::not_found(format!("snapshot {id}")))
}

fn compare<'a>(from: &'a SnapshotRecord, to: &'a SnapshotRecord) -> SnapshotComparison<'a> {
    let mut unmatched = by_address(from);
    let mut comparison = SnapshotComparison::default();
    for (address, new) in by_address(to) {
        match unmatched.remove(address) {
            None => comparison.appeared.push(new),
            Some(old) if old.kind == new.kind && old.changes == new.changes => comparison.unchanged += 1,
            Some(old) => comparison.changed.push((old, new)),
        }
    }
    comparison.gone = unmatched.into_values().collect();
    comparison
}

fn by_address(record: &SnapshotRecord) -> BTreeMap<&str, &Finding> {
    record.snapshot.findings.iter().map(|finding| (finding.address.as_str(), finding)).collect()
}

fn heading(from: &SnapshotRecord, to: &SnapshotRecord, unchanged: usize) -> Markup {
    html! {
        div.heading {
            div {
                h1 { "Snapshot " (from.id) " → " (to.id) }
                p.muted {
                    (exact_time(from.created_at)) " → " (exact_time(to.created_at))
                    " · " (from.snapshot.resources) " → " (count(to.snapshot.resources, "resource"))
                    " · " (count(unchanged, "finding")) " unchanged"
                }
            }
        }
    }
}

fn changed_row(old: &Finding, new: &Finding) -> Markup {
    html! {
        li {
            div { (parts::severity(new.severity)) " " span.name { (new.address) } }
            pre {
                @for change in changes_only_in(old, new) { span.line.removed { "- " (change) "\n" } }
                @for change in changes_only_in(new, old) { span.line.added { "+ " (change) "\n" } }
            }
        }
    }
}

/// The changes of `finding` that `other` does not have, each as a line.
fn changes_only_in(finding: &Finding, other: &Finding) -> Vec<String> {
    let changes = finding.changes.iter().take(MAX_SHOWN).filter(|change| !other.changes.contains(change));
    changes.map(|change| render::change(change, MAX_VALUE_CHARACTERS)).collect()
}
