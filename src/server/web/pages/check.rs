//! One check, live while it runs.

use anchorwatch_core::model::finding::Finding;
use anchorwatch_core::render::{count, span};
use axum::extract::{Path, State};
use maud::{Markup, html};

use super::parts::{self, badge, empty, exact};
use super::{App, Shown, View, workspace};

const MAX_FINDINGS: usize = 200;

pub async fn page(State(app): State<App>, Path(id): Path<i64>, view: View) -> Shown {
    let check = app.check(id).await?;
    let snapshot = match check.snapshot_id {
        Some(id) => app.store.snapshot(id).await?,
        None => None,
    };
    let earlier = app.store.snapshot_before(check.snapshot_id).await?;
    let content = html! { div #check data-refresh=[check.finished_at.is_none().then_some(1)] {
        nav.crumbs aria-label="Path" { a href=(view.site.workspace(&check.workspace)) { (check.workspace) } " / check " (id) }
        div.heading {
            div {
                h1 { "Check " (id) }
                p.badges { (parts::check_status(&check)) span.muted {
                    (check.trigger) " · " (exact(check.started_at.unwrap_or(check.queued_at)))
                    @if let Some((start, end)) = check.started_at.zip(check.finished_at) { " · took " (span(end.duration_since(start))) }
                    @if let Some(revision) = &check.revision { " · commit " code { (revision.commit.get(..10).unwrap_or_default()) } }
                } }
            }
            @if let Some((from, to)) = earlier.zip(check.snapshot_id) {
                a.button href=(view.site.path(format_args!("/compare?from={from}&to={to}"))) { "Compare with the snapshot before" }
            }
        }
        @if check.finished_at.is_none() { section.card.padded role="status" {
            progress {}
            p { (check.progress.as_deref().unwrap_or(if check.started_at.is_some() { "Starting" } else { "Waiting for its turn" })) }
        } }
        @if let Some(error) = &check.error { p.notice.bad { strong { "It failed, and so resolved nothing: " } (error) } }
        @if !check.diagnostics.is_empty() { section.card {
            header { h2 { "Diagnostics" } span.muted { "Secrets are masked" } }
            ul.rows { @for diagnostic in &check.diagnostics { li {
                div { (badge(if diagnostic.is_error() { "failed" } else { "medium" }, &diagnostic.severity)) " " strong { (diagnostic.summary) }
                    @for place in diagnostic.address.iter().cloned().chain(diagnostic.source.iter().map(ToString::to_string)) { " " code { (place) } } }
                @if !diagnostic.detail.is_empty() { pre { (diagnostic.detail) } }
            } } }
        } }
        @if let Some(record) = &snapshot {
            section.card {
                header { h2 { "Findings at that time" } span.muted { (count(record.snapshot.resources, "resource")) } }
                @if record.snapshot.findings.is_empty() { (empty("No drift", html! { "The cloud and the code agreed." })) }
                (view.past_findings(&check.workspace, record.snapshot.findings.iter()))
            }
            (workspace::besides_findings(&record.snapshot))
        }
    } };
    view.page(&format!("Check {id}"), content)
}

impl View {
    pub fn past_findings<'a>(&self, workspace: &str, all: impl Iterator<Item = &'a Finding>) -> Markup {
        let mut all: Vec<&Finding> = all.collect();
        all.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        html! { ul.rows {
            @for finding in all.iter().take(MAX_FINDINGS) { li.finding {
                @let query = serde_urlencoded::to_string([("workspace", workspace), ("address", &finding.address), ("state", "")]);
                div.lead { (parts::severity(finding.severity)) }
                div.what {
                    a.name href=(self.site.path(format_args!("/findings?{}", query.unwrap_or_default()))) { (finding.address) }
                    p { (finding.summary) }
                }
            } }
            @if all.len() > MAX_FINDINGS { li.muted { "The API's snapshot has the other " (all.len() - MAX_FINDINGS) "." } }
        } }
    }
}
