//! What needs attention now.

use anchorwatch_core::model::finding::{FindingState, TriageStatus};
use anchorwatch_core::render::{count, shorten};
use axum::extract::State;
use maud::{Markup, html};

use super::parts::{self, copyable, empty};
use super::{App, Shown, View, chart};
use crate::server::store::records::WorkspaceRecord;
use crate::server::store::{FindingFilter, Sort, Totals, Window, WorkspaceFilter};

const FINDINGS: u16 = 8;
const WORKSPACES: u32 = 20;
const TROUBLED: usize = 5;
const FIRST_WORKSPACE: &str = "[[workspace]]\nname = \"network\"\npath = \"infra/network\"\nschedule = \"15m\"";

const FIRST_REPOSITORY: &str = "[[repository]]\nname = \"infra\"\nurl = \"git@git.example.com:acme/infra.git\"";

pub async fn page(State(app): State<App>, view: View) -> Shown {
    let totals = app.store.totals(view.now).await?;
    if totals.workspaces == 0 {
        return view.page("Overview", first_steps());
    }
    let (state, triage, sort) = (Some(FindingState::Open), Some(TriageStatus::Untriaged), Some(Sort::Severity));
    let findings = app
        .store
        .findings(FindingFilter { state, triage, sort, ..FindingFilter::default() }, Window::first(FINDINGS))
        .await?;
    let workspaces = app.store.worst_workspaces(WorkspaceFilter::default(), (0, WORKSPACES)).await?;
    let troubled = workspaces.iter().map(|(workspace, _)| workspace).filter(|it| it.error.is_some() || it.is_stale);
    let troubled: Vec<_> = troubled.take(TROUBLED).collect();
    let (site, chart) = (&view.site, chart::card(&app, &view).await?);
    let content = html! {
        div.heading {
            div { h1 { "Overview" } p.muted { (headline(&totals)) } }
            form.filters action=(site.path("/findings")) role="search" { (view.search("Search findings")) }
        }
        div #overview data-refresh="30" {
            div.tiles {
                (tile(&view, "/findings?state=open&severity=critical", "Critical findings", totals.critical, "critical"))
                (tile(&view, "/findings?state=open", "Open findings", totals.open, "drifted"))
                (tile(&view, "/workspaces?status=failed", "Failing workspaces", totals.failing, "failed"))
                (tile(&view, "/workspaces?stale=true", "Stale workspaces", totals.stale, "stale"))
            }
            section.card {
                header { h2 { "Needs attention" } a href=(site.path("/findings?state=open&triage=untriaged")) { "All untriaged" } }
                @if troubled.is_empty() && findings.items.is_empty() {
                    @if totals.unchecked > 0 {
                        (empty("Nothing so far", html! { (count(totals.unchecked as usize, "workspace")) " still to be checked for the first time." }))
                    } @else {
                        (empty("Nothing needs attention", html! { "Every workspace was checked, and no finding waits for a person." }))
                    }
                }
                ul.rows {
                    @for workspace in troubled { (trouble(&view, workspace)) }
                    @for finding in &findings.items { (view.finding_row(finding, false)) }
                }
            }
            (chart)
            section.card {
                header { h2 { "Workspaces" } a href=(site.path("/workspaces")) { "All " (totals.workspaces) } }
                (view.workspace_table(&workspaces))
            }
        }
    };
    view.page("Overview", content)
}

fn headline(totals: &Totals) -> String {
    let states = [
        (totals.drifted, "drifted"),
        (totals.failing, "failing"),
        (totals.stale, "stale"),
        (totals.unchecked, "not checked yet"),
    ];
    let named: Vec<String> =
        states.iter().filter(|(number, _)| *number > 0).map(|(number, state)| format!("{number} {state}")).collect();
    format!(
        "{}: {}.",
        count(totals.workspaces as usize, "workspace"),
        if named.is_empty() { "all clean".into() } else { named.join(", ") }
    )
}

fn tile(view: &View, path: &str, name: &str, number: u32, tone: &str) -> Markup {
    html! { a class={ "tile " @if number > 0 { (tone) } } href=(view.site.path(path)) { strong { (number) } span { (name) } } }
}

fn trouble(view: &View, workspace: &WorkspaceRecord) -> Markup {
    html! { li.finding {
        div.lead { (parts::workspace_status(workspace)) }
        div.what {
            a.name href=(view.site.workspace(&workspace.name)) { (workspace.name) }
            p { (shorten(workspace.error.as_deref().unwrap_or("Its checks are overdue, so new drift would go unseen."), 220)) }
        }
        div.side { @match workspace.last_success_at {
            Some(at) => span { "last good check " (view.time(at)) },
            None => span { "no good check yet" },
        } }
    } }
}

fn first_steps() -> Markup {
    html! { section.card.padded.narrow {
        h1 { "Nothing is watched yet" }
        p { "Name a root module when you start the service:" }
        (copyable("the command", html! { "anchorwatch serve infra/network" }))
        p { "Or add it to " code { "anchorwatch.toml" } ", and start the service again:" }
        (copyable("the configuration", html! { (FIRST_WORKSPACE) }))
        p { "Or have every root module of a repository found and watched:" }
        (copyable("the repository's configuration", html! { (FIRST_REPOSITORY) }))
        p.muted { "It needs terraform or tofu, and read-only credentials. The first check starts at once." }
    } }
}
