//! One workspace: what is open, and its history.

use anchorwatch_core::model::finding::FindingState;
use anchorwatch_core::render::{count, shorten, span};
use axum::extract::{Path, State};
use maud::{Markup, html};

use super::parts::{self, empty, exact};
use super::{App, Shown, View};
use crate::server::store::records::{CheckRecord, Snapshot, WorkspaceStatus};
use crate::server::store::{CheckFilter, FindingFilter, Sort, Window};
use crate::server::web::api::{Paging, Query};

const FINDINGS: u16 = 20;
const CHECKS: u16 = 15;

pub async fn page(State(app): State<App>, Path(name): Path<String>, view: View, Query(paging): Query<Paging>) -> Shown {
    app.ensure_known(Some(&name)).await?;
    let (workspace, only) = (app.store.workspace(&name, false).await?, Some(name.clone()));
    let filter = FindingFilter {
        workspace: only.clone(),
        state: Some(FindingState::Open),
        sort: Some(Sort::Severity),
        ..FindingFilter::default()
    };
    let findings = app.store.findings(filter, Window::first(FINDINGS)).await?;
    let checks = app.store.checks(CheckFilter { workspace: only, status: None }, paging.window_of(CHECKS)?).await?;
    let snapshots = app.store.snapshot_times(&name).await?;
    let latest = match snapshots.first() {
        Some((id, _)) => app.store.snapshot(*id).await?.map(|record| record.snapshot),
        None => None,
    };
    let query = serde_urlencoded::to_string([("workspace", &name)]).unwrap_or_default();
    let is_busy = checks.items.iter().any(|check| check.finished_at.is_none());
    let content = html! { div #workspace data-refresh=(if is_busy { 2 } else { 30 }) {
        div.heading {
            div {
                h1 { (name) }
                @match &workspace {
                    Some(workspace) => p.badges { (parts::workspace_status(workspace)) (view.labels(workspace)) span.muted {
                        @if let Some(latest) = &latest { (count(latest.resources, "resource")) " · " }
                        "schedule " (workspace.schedule) " · next check " (view.next_check(workspace))
                        @if let Some(until) = workspace.paused_until { " · alerts resume " (view.time(until)) }
                    } },
                    None => p.muted { "It is no longer watched. This is its history." },
                }
            }
            @if let Some(workspace) = workspace.as_ref().filter(|_| view.may_act()) { div.group {
                form method="post" action={ (view.site.workspace(&name)) "/pause" } {
                    @if workspace.paused_until.is_some() { button name="hours" value="0" { "Resume alerts" } }
                    @else { button name="hours" value="24" { "Pause alerts for a day" } }
                }
                form method="post" action={ (view.site.workspace(&name)) "/checks" } { button.primary { "Check now" } }
            } }
        }
        @if let Some(error) = workspace.as_ref().and_then(|it| it.error.as_ref()) { p.notice.bad { strong { "The last check failed: " } (error) } }
        section.card {
            header { h2 { "Open findings" } a href=(view.site.path(format_args!("/findings?{query}&state="))) { "All, also resolved" } }
            @if findings.items.is_empty() {
                @if workspace.as_ref().is_some_and(|it| it.status == WorkspaceStatus::Clean && !it.is_stale) {
                    (empty("No drift", html! { "The cloud and the code agree." }))
                } @else { (empty("None known", html! { "There is no recent good check, so that does not mean clean." })) }
            }
            ul.rows { @for finding in &findings.items { (view.finding_row(finding, false)) } }
        }
        @if let Some(latest) = &latest { (besides_findings(latest)) }
        section.card {
            header {
                h2 { "History" }
                @if snapshots.len() > 1 { form.filters action=(view.site.path("/compare")) {
                    @for (field, chosen) in [("from", 1), ("to", 0)] { label.check { (field) select name=(field) {
                        @for (place, (id, at)) in snapshots.iter().enumerate() { option value=(id) selected[place == chosen] { (exact(*at)) } }
                    } } }
                    button { "Compare" }
                } }
            }
            (history(&view, &checks.items))
        }
        (view.pager(checks.next.as_deref()))
    } };
    view.page(&name, content)
}

pub fn besides_findings(snapshot: &Snapshot) -> Markup {
    html! {
        @if !snapshot.failed_checks.is_empty() { section.card {
            header { h2 { "Failed check blocks" } }
            ul.rows { @for check in &snapshot.failed_checks { li { code { (check.address) } p { (check.problems.join(" ")) } } } }
        } }
        @if !snapshot.noise.is_empty() { (parts::noise(&snapshot.noise)) }
    }
}

fn history(view: &View, checks: &[CheckRecord]) -> Markup {
    html! { table.list {
        thead { tr { @for name in ["Check", "Result", "When", "Took", "Trigger"] { th scope="col" { (name) } } } }
        tbody { @for check in checks { tr {
            th scope="row" { a href=(view.site.path(format_args!("/checks/{}", check.id))) { "Check " (check.id) } }
            td { (parts::check_status(check)) @if let Some(error) = &check.error { " " span.muted.small { (shorten(error, 80)) } } }
            td data-label="When" { (view.time(check.finished_at.unwrap_or(check.queued_at))) }
            td data-label="Took" { @if let Some((start, end)) = check.started_at.zip(check.finished_at) { (span(end.duration_since(start))) } }
            td data-label="Trigger" { (check.trigger) }
        } } }
    } }
}
