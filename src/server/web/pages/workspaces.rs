//! The list of workspaces.

use anchorwatch_core::render::count;
use axum::extract::State;
use jiff::Timestamp;
use maud::{Markup, html};

use super::parts::{self, SEVERITIES, badge, empty, exact};
use super::{App, Shown, View};
use crate::server::store::records::{WorkspaceRecord, WorkspaceStatus};
use crate::server::store::{Tick, WorkspaceFilter};
use crate::server::web::api::Query;

const PAGE_SIZE: u32 = 50;
const STATUSES: [WorkspaceStatus; 4] =
    [WorkspaceStatus::Failed, WorkspaceStatus::Drifted, WorkspaceStatus::Clean, WorkspaceStatus::Unchecked];

pub async fn page(State(app): State<App>, view: View, Query(filter): Query<WorkspaceFilter>) -> Shown {
    let skip: u32 = view.parameter("cursor").parse().unwrap_or_default();
    let (mut found, labels) =
        (app.store.worst_workspaces(filter, (skip, PAGE_SIZE + 1)).await?, app.store.labels().await?);
    let next = (found.len() > PAGE_SIZE as usize).then(|| (skip + PAGE_SIZE).to_string());
    found.truncate(PAGE_SIZE as usize);
    let content = html! {
        div.heading { h1 { "Workspaces" } }
        form.filters role="search" {
            (view.search("Name"))
            (view.select("Status", "status", "Any status", &STATUSES))
            @if !labels.is_empty() { (view.select("Label", "label", "Any label", &labels)) }
            label.check { input type="checkbox" name="stale" value="true" checked[view.parameter("stale") == "true"]; "Stale" }
            button { "Filter" }
        }
        section.card { @if found.is_empty() { (empty("No workspace matches", html! { "Try fewer filters." })) } @else { (view.workspace_table(&found)) } }
        (view.pager(next.as_deref()))
    };
    view.page("Workspaces", content)
}

impl View {
    pub fn workspace_table(&self, all: &[(WorkspaceRecord, Vec<Tick>)]) -> Markup {
        html! { table.list {
            thead { tr { @for name in ["Workspace", "Status", "Open findings", "Recent checks", "Last check", "Next check"] { th scope="col" { (name) } } } }
            tbody { @for (workspace, ticks) in all { tr {
                th scope="row" { a href=(self.site.workspace(&workspace.name)) { (workspace.name) } div { (self.labels(workspace)) } }
                td { (parts::workspace_status(workspace)) }
                td { @for severity in SEVERITIES { @if let Some(number) = workspace.open_findings.get(&severity) {
                    (badge(severity, format_args!("{number} {severity}"))) " "
                } } }
                td { (self.strip(ticks)) }
                td data-label="Last check" { @match workspace.last_check_at { Some(at) => (self.time(at)), None => "never" } }
                td data-label="Next check" { (self.next_check(workspace)) }
            } } }
        } }
    }

    pub fn next_check(&self, workspace: &WorkspaceRecord) -> Markup {
        html! { @if workspace.next_check_at > self.now { (self.time(workspace.next_check_at)) } @else { "due" } }
    }

    pub fn labels(&self, workspace: &WorkspaceRecord) -> Markup {
        html! { @for label in workspace.labels.iter().map(|(key, value)| format!("{key}={value}")) {
            @let query = serde_urlencoded::to_string([("label", &label)]).unwrap_or_default();
            a.label href=(self.site.path(format_args!("/workspaces?{query}"))) { (label) } " "
        } }
    }

    /// Oldest first. A clean check is a low bar, a drifted one a tall bar, and a failed one a tall hatched bar.
    fn strip(&self, ticks: &[Tick]) -> Markup {
        let failed = ticks.iter().filter(|tick| tick.open_findings.is_none()).count();
        html! { span.strip role="img" aria-label={ (count(ticks.len(), "recent check")) ", " (failed) " failed" } { @for tick in ticks.iter().rev() {
            @let (tone, text) = match tick.open_findings {
                None => ("failed", "failed".into()),
                Some(0) => ("clean", "clean".into()),
                Some(number) => ("drifted", count(number as usize, "finding")),
            };
            a class=(tone) href=(self.site.path(format_args!("/checks/{}", tick.id))) tabindex="-1"
                title={ (exact(Timestamp::from_millisecond(tick.at).unwrap_or_default())) ": " (text) } {}
        } } }
    }
}
