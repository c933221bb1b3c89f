//! What needs attention now.

use anchorwatch_core::model::finding::{FindingState, TrackedFinding, TriageStatus};
use anchorwatch_core::render::{count, shorten};
use axum::extract::State;
use maud::{Markup, html};

use super::parts::{self, copyable, empty};
use super::{App, PageResult, View, chart};
use crate::server::store::records::WorkspaceRecord;
use crate::server::store::{FindingFilter, Sort, Totals, Window, WorkspaceFilter};

const MAX_FINDINGS: u16 = 8;
const MAX_WORKSPACES: u32 = 20;
const MAX_TROUBLED: usize = 5;
const MAX_ERROR_CHARACTERS: usize = 220;
const FIRST_WORKSPACE: &str = "[[workspace]]\nname = \"network\"\npath = \"infra/network\"\nschedule = \"15m\"";
const FIRST_REPOSITORY: &str = "[[repository]]\nname = \"infra\"\nurl = \"git@git.example.com:acme/infra.git\"";

pub async fn page(State(app): State<App>, view: View) -> PageResult {
    let totals = app.store.totals(view.now).await?;
    if totals.workspaces == 0 {
        return view.page("Overview", first_steps());
    }
    let untriaged_and_worst_first = FindingFilter {
        state: Some(FindingState::Open),
        triage: Some(TriageStatus::Untriaged),
        sort: Some(Sort::Severity),
        ..FindingFilter::default()
    };
    let findings = app.store.findings(untriaged_and_worst_first, Window::first(MAX_FINDINGS)).await?;
    let workspaces = app.store.worst_workspaces(WorkspaceFilter::default(), (0, MAX_WORKSPACES)).await?;
    let troubled: Vec<&WorkspaceRecord> = workspaces
        .iter()
        .map(|(workspace, _)| workspace)
        .filter(|workspace| workspace.error.is_some() || workspace.is_stale)
        .take(MAX_TROUBLED)
        .collect();
    let chart = chart::card(&app, &view).await?;

    let content = html! {
        div.heading {
            div { h1 { "Overview" } p.muted { (headline(&totals)) } }
            form.filters action=(view.site.path("/findings")) role="search" { (view.search("Search findings")) }
        }
        div #overview data-refresh="30" {
            (tiles(&view, &totals))
            (needs_attention(&view, &totals, &troubled, &findings.items))
            (chart)
            section.card {
                header { h2 { "Workspaces" } a href=(view.site.path("/workspaces")) { "All " (totals.workspaces) } }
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
    let present: Vec<String> =
        states.iter().filter(|(number, _)| *number > 0).map(|(number, state)| format!("{number} {state}")).collect();
    let summary = if present.is_empty() { "all clean".into() } else { present.join(", ") };
    format!("{}: {summary}.", count(totals.workspaces as usize, "workspace"))
}

fn tiles(view: &View, totals: &Totals) -> Markup {
    html! {
        div.tiles {
            (tile(view, "/findings?state=open&severity=critical", "Critical findings", totals.critical, "critical"))
            (tile(view, "/findings?state=open", "Open findings", totals.open, "drifted"))
            (tile(view, "/workspaces?status=failed", "Failing workspaces", totals.failing, "failed"))
            (tile(view, "/workspaces?stale=true", "Stale workspaces", totals.stale, "stale"))
        }
    }
}

fn tile(view: &View, path: &str, name: &str, number: u32, tone: &str) -> Markup {
    html! {
        a class={ "tile " @if number > 0 { (tone) } } href=(view.site.path(path)) {
            strong { (number) }
            span { (name) }
        }
    }
}

fn needs_attention(view: &View, totals: &Totals, troubled: &[&WorkspaceRecord], findings: &[TrackedFinding]) -> Markup {
    html! {
        section.card {
            header {
                h2 { "Needs attention" }
                a href=(view.site.path("/findings?state=open&triage=untriaged")) { "All untriaged" }
            }
            @if troubled.is_empty() && findings.is_empty() { (nothing_needs_attention(totals)) }
            ul.rows {
                @for workspace in troubled { (troubled_row(view, workspace)) }
                @for finding in findings { (view.finding_row(finding, false)) }
            }
        }
    }
}

fn nothing_needs_attention(totals: &Totals) -> Markup {
    if totals.unchecked > 0 {
        let unchecked = count(totals.unchecked as usize, "workspace");
        empty("Nothing so far", html! { (unchecked) " still to be checked for the first time." })
    } else {
        empty("Nothing needs attention", html! { "Every workspace was checked, and no finding waits for a person." })
    }
}

/// A workspace whose checks fail or are overdue.
fn troubled_row(view: &View, workspace: &WorkspaceRecord) -> Markup {
    let trouble = workspace.error.as_deref().unwrap_or("Its checks are overdue, so new drift would go unseen.");
    html! {
        li.finding {
            div.lead { (parts::workspace_status(workspace)) }
            div.what {
                a.name href=(view.site.workspace(&workspace.name)) { (workspace.name) }
                p { (shorten(trouble, MAX_ERROR_CHARACTERS)) }
            }
            div.side {
                @match workspace.last_success_at {
                    Some(at) => span { "last good check " (view.time(at)) },
                    None => span { "no good check yet" },
                }
            }
        }
    }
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
