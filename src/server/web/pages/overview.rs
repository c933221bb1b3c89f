//! What needs attention now.

use anchorwatch_core::model::finding::{FindingState, TrackedFinding, TriageStatus};
use anchorwatch_core::render::count;
use axum::extract::State;
use maud::{Markup, html};

use super::parts::{self, copyable, empty};
use super::{App, PageResult, View, channels, chart, revert, waiting};
use crate::server::store::records::WorkspaceRecord;
use crate::server::store::{EventSourceRecord, FindingFilter, Sort, Totals, Window, WorkspaceFilter};

const MAX_FINDINGS: u16 = 8;
const MAX_WORKSPACES: u32 = 20;
const MAX_TROUBLED: usize = 10;
const FIRST_WORKSPACE: &str = "[[workspace]]\nname = \"network\"\npath = \"infra/network\"\nschedule = \"15m\"";
const FIRST_REPOSITORY: &str = "[[repository]]\nname = \"infra\"\nurl = \"git@git.example.com:acme/infra.git\"";

/// The first rows of "Needs attention", and how many there are in all.
struct Attention {
    channels: Vec<Markup>,
    workspaces: Vec<Markup>,
    all_workspaces: usize,
    findings: Vec<TrackedFinding>,
    all_findings: usize,
}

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
    let workspaces = app.store.worst_workspaces(WorkspaceFilter::default(), (0, MAX_WORKSPACES)).await?;
    let mut attention = Attention {
        channels: channels::failing_rows(&app, &view).await?,
        workspaces: Vec::new(),
        all_workspaces: totals.failing_or_stale as usize,
        findings: app.store.findings(untriaged_and_worst_first, Window::first(MAX_FINDINGS)).await?.items,
        all_findings: app.store.count_untriaged().await? as usize,
    };
    for (workspace, _) in workspaces.iter().take(MAX_TROUBLED) {
        if workspace.error.is_some() || workspace.is_stale {
            attention.workspaces.push(troubled_row(&view, workspace, waiting::in_short(&app, &view, workspace).await?));
        }
    }
    let chart = chart::card(&app, &view).await?;
    let waiting_reverts = revert::notices(&app, &view).await?;
    let sources = app.store.event_sources(view.now).await?;

    let content = html! {
        div.heading {
            div {
                h1 { "Overview" }
                p.muted #headline { (headline(&totals, attention.channels.len())) }
                (findings_line(&view, &totals))
            }
            form.filters action=(view.site.path("/findings")) role="search" { (view.search("Search findings")) }
        }
        @for source in &sources { (trouble_of_source(&view, source)) }
        (waiting_reverts)
        (tiles(&view, &totals))
        (needs_attention(&view, &totals, &attention))
        (chart)
        section.card {
            header {
                h2 { "Workspaces" }
                a href=(view.site.path("/workspaces")) {
                    @if workspaces.len() < totals.workspaces as usize { "The worst " (workspaces.len()) " of " } @else { "All " }
                    (totals.workspaces)
                }
            }
            (view.workspace_table(&workspaces))
        }
    };
    view.page("Overview", content)
}

fn trouble_of_source(view: &View, source: &EventSourceRecord) -> Markup {
    html! {
        @if let Some(error) = &source.error {
            p.notice.bad { "The event source " (source.name) " is down, so news waits for the schedule: " (error) }
        } @else if source.is_silent {
            p.notice.triaged {
                "The event source " (source.name) " is silent. "
                @if let Some(at) = source.last_event_at { "Its last event came " (view.time(at)) "." } @else { "No event has ever come." }
            }
        }
    }
}

fn headline(totals: &Totals, failing_channels: usize) -> String {
    let states = [
        (totals.drifted, "drifted"),
        (totals.failing, "failing"),
        (totals.stale, "stale"),
        (totals.unchecked, "not checked yet"),
        (totals.paused, "paused"),
    ];
    let mut parts = Vec::new();
    if totals.clean == totals.workspaces {
        parts.push("all clean".to_owned());
    }
    parts.extend(states.iter().filter(|(number, _)| *number > 0).map(|(number, state)| format!("{number} {state}")));
    let workspaces = format!("{}: {}.", count(totals.workspaces as usize, "workspace"), parts.join(", "));
    match failing_channels {
        0 => workspaces,
        number => format!("{workspaces} Alerts do not reach {}.", count(number, "channel")),
    }
}

fn findings_line(view: &View, totals: &Totals) -> Markup {
    html! {
        @if totals.open > 0 {
            p.muted {
                a href=(view.site.path("/findings?state=open")) { (count(totals.open as usize, "open finding")) } ", "
                a href=(view.site.path("/findings?state=open&severity=critical")) { (totals.critical) " critical" } "."
            }
        }
    }
}

/// A workspace can count in several, such as drifted, stale and paused. Only a clean one is never stale.
fn tiles(view: &View, totals: &Totals) -> Markup {
    html! {
        div.tiles {
            (tile(view, "status=clean&stale=false", "Clean", totals.clean, "clean"))
            (tile(view, "status=drifted", "Drifted", totals.drifted, "drifted"))
            (tile(view, "status=failed", "Failing", totals.failing, "failed"))
            (tile(view, "stale=true", "Stale", totals.stale, "stale"))
            (tile(view, "paused=true", "Paused", totals.paused, "triaged"))
        }
    }
}

fn tile(view: &View, filter: &str, name: &str, number: u32, tone: &str) -> Markup {
    html! {
        a class={ "tile " @if number > 0 { (tone) } } href=(view.site.path(format_args!("/workspaces?{filter}"))) {
            strong { (number) }
            span { (name) }
        }
    }
}

fn needs_attention(view: &View, totals: &Totals, attention: &Attention) -> Markup {
    let Attention { channels, workspaces, all_workspaces, findings, all_findings } = attention;
    let total = channels.len() + all_workspaces + all_findings;
    let shown = channels.len() + workspaces.len() + findings.len();
    html! {
        section.card #attention {
            header {
                h2 { "Needs attention" }
                @if shown < total { span.muted { "The first " (shown) " of " (total) } }
                @else if total > 0 { span.muted { (total) " in all" } }
            }
            @if total == 0 { (nothing_needs_attention(totals)) }
            ul.rows {
                @for row in channels.iter().chain(workspaces) { (row) }
                @if workspaces.len() < *all_workspaces {
                    li { a href=(view.site.path("/workspaces")) { "All " (all_workspaces) " failing or stale workspaces" } }
                }
                @for finding in findings { (view.finding_row(finding, false)) }
                @if findings.len() < *all_findings {
                    li {
                        a href=(view.site.path("/findings?state=open&triage=untriaged")) {
                            "All " (all_findings) " untriaged findings"
                        }
                    }
                }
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
fn troubled_row(view: &View, workspace: &WorkspaceRecord, trouble: Markup) -> Markup {
    html! {
        li.finding {
            div.lead { (parts::workspace_status(workspace)) }
            div.what {
                a.name href=(view.site.workspace(&workspace.name)) { (workspace.name) }
                (trouble)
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
