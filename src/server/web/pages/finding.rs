//! One finding.

use anchorwatch_core::model::finding::{Finding, FindingState, Link, Location, OnApply, Resolution, TrackedFinding};
use anchorwatch_core::model::value::Address;
use anchorwatch_core::render::source_link;
use axum::extract::{Path, State};
use maud::{Markup, html};

use super::parts::{self, badge, words};
use super::{App, Shown, View, fixes, timeline, values};
use crate::server::store::Window;

const MAX_FOLLOWERS: usize = 8;

pub async fn page(State(app): State<App>, Path(id): Path<i64>, view: View) -> Shown {
    let tracked = app.finding(id).await?;
    let (finding, is_open) = (&tracked.finding, tracked.state == FindingState::Open);
    let workspace = app.store.workspace(&tracked.workspace, false).await?;
    let template = workspace.as_ref().and_then(|workspace| workspace.source_url.as_deref());
    let case = if is_open { app.store.case(&tracked.workspace, &finding.address).await? } else { None };
    let (fixes, timeline) =
        (app.store.fixes(id, Window::first(30)).await?.items, timeline::card(&app, &view, id).await?);
    let content = html! {
        nav.crumbs aria-label="Path" { a href=(view.site.workspace(&tracked.workspace)) { (tracked.workspace) } " / finding " (id) }
        h1.address { (finding.address) }
        p.badges {
            (parts::severity(finding.severity)) (badge("plain", words(finding.kind))) (badge("plain", words(finding.cause)))
            @if finding.absorbed { (badge("plain", "absorbed by the state")) }
            (parts::standing(&tracked))
        }
        p.verdict { (finding.summary) }
        @if let Some((resolution, at)) = tracked.resolution.zip(tracked.resolved_at) {
            p.notice.good { "Resolved " (view.time(at)) ". " (resolution.sentence()) }
        } @else if workspace.as_ref().is_some_and(|it| it.error.is_some() || it.is_stale) {
            p.notice.bad { "This workspace's checks are failing or overdue, so this may be out of date." }
        }
        div.columns {
            div {
                (values::card(finding, case.as_ref()))
                @if !finding.chain.is_empty() || !finding.knock_ons.is_empty() { (chain(&view, &tracked, template)) }
                @if !finding.evidence.is_empty() {
                    section.card.padded { h2 { "Evidence" } ul.facts { @for fact in &finding.evidence { li { (fact) } } } }
                }
                @if is_open || !fixes.is_empty() { (fixes::card(&view, &tracked, &fixes)) }
                (timeline)
            }
            aside {
                @if is_open { (triage(&view, &tracked)) }
                @if tracked.resolution == Some(Resolution::Accepted) && view.may_act() { (undo_acceptance(&view, id)) }
                section.card.padded { h2 { "Details" } dl {
                    dt { "Next apply" } dd { (next_apply(finding)) }
                    @if let Some(location) = &finding.source { dt { "Source" } dd { (source(location, template)) } }
                    dt { "Opened" } dd { (view.time(tracked.opened_at)) }
                    dt { "First seen" } dd { (view.time(tracked.first_seen_at)) }
                    dt { "Episodes" } dd { (tracked.episodes) }
                } }
                @if let Some(attribution) = &tracked.attribution {
                    section.card.padded { h2 { "Who changed it" } p { (attribution.sentence()) } }
                }
            }
        }
    };
    view.page(&finding.address, content)
}

fn next_apply(finding: &Finding) -> &'static str {
    match finding.on_apply {
        OnApply::Nothing => "Leaves it as it is",
        OnApply::Update => "Updates it in place",
        OnApply::Replace => "Destroys and recreates it",
        OnApply::Create => "Creates it",
        OnApply::Destroy => "Destroys it",
        OnApply::Unknown => "Not known without a normal plan",
    }
}

fn source(location: &Location, template: Option<&str>) -> Markup {
    html! { @match template.and_then(|template| source_link(template, location)) {
        Some(url) => a href=(url) { code { (location) } },
        None => code { (location) },
    } }
}

fn triage(view: &View, tracked: &TrackedFinding) -> Markup {
    html! { section.card.padded {
        h2 { "Triage" }
        @match &tracked.triage {
            Some(triage) => {
                p { strong.capital { (triage.status) } " by " (triage.by) " " (view.time(triage.at))
                    @if let Some(until) = triage.until { ", ends " (view.time(until)) } "." }
                @if !triage.note.is_empty() { blockquote { (triage.note) } }
            }
            None => p.muted { "Nobody has triaged it. A further change undoes any triage, and alerts again." },
        }
        @if view.may_act() {
            form.stack method="post" action=(view.site.path("/triage")) {
                input type="hidden" name="id" value=(tracked.id);
                (view.triage_controls(tracked.triage.is_some()))
            }
        }
    } }
}

fn undo_acceptance(view: &View, id: i64) -> Markup {
    html! { section.card.padded {
        h2 { "Triage" }
        p.muted { "It was accepted, and is still in the cloud. Clearing that opens it again." }
        form method="post" action=(view.site.path("/triage")) {
            input type="hidden" name="id" value=(id);
            input type="hidden" name="next" value=(view.here());
            button name="action" value="clear" title="Undo the triage" { "Clear" }
        }
    } }
}

/// From the root cause down to this resource, and on to what follows from it.
fn chain(view: &View, tracked: &TrackedFinding, template: Option<&str>) -> Markup {
    let finding = &tracked.finding;
    let alone =
        [Link { address: finding.address.clone(), role: "is the root cause".into(), source: finding.source.clone() }];
    let name = |address: &str| {
        let query = serde_urlencoded::to_string([("workspace", tracked.workspace.as_str()), ("address", address)]);
        let is_data = Address::parse(address).is_some_and(|address| address.is_data);
        html! { @if is_data || address == finding.address { span.name { (address) } } @else {
            a.name href=(view.site.path(format_args!("/findings?{}", query.unwrap_or_default()))) { (address) }
        } }
    };
    html! { section.card {
        header { h2 { "Chain of causes" } }
        ol.graph {
            @for link in if finding.chain.is_empty() { &alone[..] } else { &finding.chain } {
                li { div.node aria-current=[(link.address == finding.address).then_some("true")] {
                    (name(&link.address))
                    span.muted { (link.role) @if let Some(location) = &link.source { " · " (source(location, template)) } }
                } }
            }
            @if !finding.knock_ons.is_empty() { li {
                @for address in finding.knock_ons.iter().take(MAX_FOLLOWERS) { div.node { (name(address)) span.muted { "follows from it" } } }
                @if finding.knock_ons.len() > MAX_FOLLOWERS { div.node { "and " (finding.knock_ons.len() - MAX_FOLLOWERS) " more" } }
            } }
        }
    } }
}
