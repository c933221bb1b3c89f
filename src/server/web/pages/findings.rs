//! The list of findings, with its filters and triage in bulk.

use anchorwatch_core::model::finding::{FindingState, Kind, TrackedFinding, TriageStatus};
use anchorwatch_core::render::on_apply;
use axum::extract::State;
use axum::http::Uri;
use jiff::SignedDuration;
use maud::{Markup, html};

use super::parts::{self, SEVERITIES, empty, words};
use super::{App, Shown, View};
use crate::server::store::{FindingFilter, Sort};
use crate::server::web::api::{Paging, Query};

const PAGE_SIZE: u16 = 50;
const KINDS: [Kind; 5] = [Kind::Changed, Kind::Deleted, Kind::Perpetual, Kind::KnockOn, Kind::Unapplied];
const TRIAGE: [TriageStatus; 4] =
    [TriageStatus::Untriaged, TriageStatus::Acknowledged, TriageStatus::Snoozed, TriageStatus::Accepted];

pub async fn page(
    State(app): State<App>,
    mut view: View,
    Query(mut filter): Query<FindingFilter>,
    Query(paging): Query<Paging>,
    uri: Uri,
) -> Shown {
    // `state=` asks for every state, and no `state` at all for the usual one.
    if !uri.query().unwrap_or_default().split('&').any(|pair| pair.starts_with("state=")) {
        filter.state = Some(FindingState::Open);
        view.query.push(("state".into(), "open".into()));
    } else if filter.state.is_none() {
        view.query.push(("state".into(), String::new()));
    }
    app.ensure_known(filter.workspace.as_deref()).await?;
    filter.sort.get_or_insert(Sort::Severity);
    let (page, labels) = (app.store.findings(filter, paging.window_of(PAGE_SIZE)?).await?, app.store.labels().await?);
    let can_triage = view.may_act() && page.items.iter().any(|finding| finding.state == FindingState::Open);
    let rows = html! { ul.rows { @for finding in &page.items { (view.finding_row(finding, can_triage)) } } };
    let content = html! {
        div.heading {
            h1 { "Findings" @if !view.parameter("workspace").is_empty() { span.muted { " in " (view.parameter("workspace")) } } }
            a.button href=(view.site.path(format_args!("/api/v1/findings.csv{}", view.query_with("cursor", "")))) { "Export CSV" }
        }
        form.filters role="search" {
            input type="hidden" name="workspace" value=(view.parameter("workspace"));
            (view.search("Address or workspace"))
            (view.select("State", "state", "Any state", &[FindingState::Open, FindingState::Resolved]))
            (view.select("Severity", "severity", "Any severity", &SEVERITIES))
            (view.select("Kind", "kind", "Any kind", &KINDS))
            (view.select("Triage", "triage", "Any triage", &TRIAGE))
            @if !labels.is_empty() { (view.select("Label", "label", "Any label", &labels)) }
            button { "Filter" }
        }
        @if page.items.is_empty() {
            section.card { (empty("No finding matches", html! { "The " a href=(view.site.path("/")) { "overview" } " shows whether every check succeeded." })) }
        } @else if can_triage {
            form.card method="post" action=(view.site.path("/triage")) {
                header.bulk {
                    label.scripted.check { input type="checkbox" data-select-all; "All" }
                    (view.triage_controls(true))
                }
                (rows)
            }
        } @else { section.card { (rows) } }
        (view.pager(page.next.as_deref()))
    };
    view.page("Findings", content)
}

impl View {
    pub fn finding_row(&self, tracked: &TrackedFinding, is_selectable: bool) -> Markup {
        let finding = &tracked.finding;
        html! { li.finding {
            div.lead {
                @if is_selectable {
                    input type="checkbox" name="id" value=(tracked.id) disabled[tracked.state != FindingState::Open]
                        aria-label={ "Select " (finding.address) " in " (tracked.workspace) };
                }
                (parts::severity(finding.severity))
            }
            div.what {
                a.name href=(self.site.finding(tracked.id)) { (finding.address) } " " (parts::standing(tracked))
                p { (finding.summary) }
            }
            div.side {
                a href=(self.site.workspace(&tracked.workspace)) { (tracked.workspace) }
                span { (words(finding.kind)) " · " (on_apply(finding)) }
                span { (self.time(tracked.resolved_at.unwrap_or(tracked.opened_at))) @if tracked.episodes > 1 { " · " (tracked.episodes) " times" } }
            }
        } }
    }

    pub fn triage_controls(&self, can_clear: bool) -> Markup {
        let tomorrow = (self.now + SignedDuration::from_hours(24)).strftime("%Y-%m-%dT%H:%M").to_string();
        html! {
            input type="hidden" name="next" value=(self.here());
            input type="hidden" name="as_of" value=(self.now);
            label.grow { span.hidden { "Note" } input name="note" placeholder="Note" maxlength="2000"; }
            div.group {
                button name="action" value="acknowledge" title="Someone is on it" { "Acknowledge" }
                button name="action" value="accept" title="This value may stay" { "Accept" }
                @if can_clear { button name="action" value="clear" title="Undo the triage" { "Clear" } }
            }
            div.group {
                button name="action" value="snooze" { "Snooze" }
                label.check { "until" input type="datetime-local" name="until" value=(tomorrow); "UTC" }
            }
        }
    }
}
