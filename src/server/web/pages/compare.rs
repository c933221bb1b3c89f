//! Two snapshots, compared by resource.

use std::collections::BTreeMap;

use anchorwatch_core::model::finding::Finding;
use anchorwatch_core::render::{self, count};
use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::parts::{self, empty, exact};
use super::{App, Problem, Shown, View};
use crate::server::store::records::SnapshotRecord;
use crate::server::web::api::Query;

const MAX_SHOWN: usize = 100;

#[derive(Deserialize)]
pub struct Pair {
    from: i64,
    to: i64,
}

fn by_address(record: &SnapshotRecord) -> BTreeMap<&str, &Finding> {
    record.snapshot.findings.iter().map(|finding| (finding.address.as_str(), finding)).collect()
}

pub async fn page(State(app): State<App>, view: View, Query(pair): Query<Pair>) -> Shown {
    let find = async |id| app.store.snapshot(id).await?.ok_or_else(|| Problem::not_found(format!("snapshot {id}")));
    let (from, to) = (find(pair.from).await?, find(pair.to).await?);
    let (old, new) = (by_address(&from), by_address(&to));
    let appeared: Vec<&Finding> = new.values().copied().filter(|it| !old.contains_key(&*it.address)).collect();
    let gone: Vec<&Finding> = old.values().copied().filter(|it| !new.contains_key(&*it.address)).collect();
    let both = new.iter().filter_map(|(address, now)| Some((*old.get(address)?, *now)));
    let (changed, same): (Vec<_>, Vec<_>) =
        both.partition(|(then, now)| (&then.changes, then.kind) != (&now.changes, now.kind));
    let content = html! {
        nav.crumbs aria-label="Path" { a href=(view.site.workspace(&to.workspace)) { (to.workspace) } " / compare" }
        div.heading { div {
            h1 { "Snapshot " (from.id) " → " (to.id) }
            p.muted { (exact(from.created_at)) " → " (exact(to.created_at)) " · " (from.snapshot.resources) " → "
                (count(to.snapshot.resources, "resource")) " · " (count(same.len(), "finding")) " unchanged" }
        } }
        @if appeared.is_empty() && gone.is_empty() && changed.is_empty() {
            section.card { (empty("The same findings", html! { "They can still differ in what was set aside as noise." })) }
        }
        @for (heading, workspace, all) in [("Appeared", &to.workspace, appeared), ("Gone", &from.workspace, gone)] { @if !all.is_empty() {
            section.card { header { h2 { (heading) } } (view.past_findings(workspace, all.into_iter())) }
        } }
        @if !changed.is_empty() { section.card {
            header { h2 { "Changed" } }
            ul.rows { @for (then, now) in changed.iter().take(MAX_SHOWN) { li {
                div { (parts::severity(now.severity)) " " span.name { (now.address) } }
                pre { @for (class, sign, these, others) in [("removed", "- ", then, now), ("added", "+ ", now, then)] {
                    @for change in these.changes.iter().take(MAX_SHOWN).filter(|change| !others.changes.contains(change)) {
                        span.line.(class) { (sign) (render::change(change, 200)) "\n" }
                    }
                } }
            } } }
        } }
    };
    view.page("Compare", content)
}
