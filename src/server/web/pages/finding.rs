//! One finding.

use anchorwatch_core::model::finding::{
    CloudObject, Finding, FindingId, FindingState, Link, Location, OnApply, Resolution, TrackedFinding,
};
use anchorwatch_core::model::value::Address;
use anchorwatch_core::render::source_link;
use axum::extract::{Path, State};
use maud::{Markup, html};

use super::parts::{self, badge, words};
use super::{App, PageResult, View, fixes, resolved, revert, timeline, triage, values};
use crate::server::store::Window;
use crate::server::store::records::WorkspaceRecord;

const MAX_FIXES: u16 = 30;
const MAX_KNOCK_ONS: usize = 8;

pub async fn page(State(app): State<App>, Path(id): Path<FindingId>, view: View) -> PageResult {
    let tracked = app.finding(id).await?;
    let finding = &tracked.finding;
    let is_open = tracked.state == FindingState::Open;
    let workspace = app.store.workspace(&tracked.workspace, false).await?;
    let source_url = workspace.as_ref().and_then(|workspace| workspace.source_url.as_deref());
    let case = if is_open { app.store.case(&tracked.workspace, &finding.address).await? } else { None };
    let fixes = app.store.fixes(id, Window::first(MAX_FIXES)).await?.items;
    let fixes = fixes::card(&app, &view, &tracked, &fixes, workspace.is_some());
    let pipeline = workspace.as_ref().and_then(|workspace| workspace.pipeline.as_deref());
    let revert = revert::card(&app, &view, &tracked, pipeline).await?;
    let is_accepted = tracked.resolution == Some(Resolution::Accepted);
    let can_be_reopened = is_accepted && app.store.can_restore_accepted(id).await?;
    let facts = resolved::evidence(&tracked);
    let timeline = timeline::card(&app, &view, id).await?;

    let content = html! {
        (view.breadcrumbs(&tracked.workspace, format_args!("finding {id}")))
        (heading(&tracked))
        (notice(&view, &tracked, workspace.as_ref()))
        div.columns {
            div {
                (values::card(finding, case.as_ref()))
                @if !finding.chain.is_empty() || !finding.knock_ons.is_empty() { (chain(&view, &tracked, source_url)) }
                @if !facts.is_empty() { (evidence(&facts)) }
                (revert)
                (fixes)
                (timeline)
            }
            aside {
                @if is_open { (triage(&view, &tracked)) }
                @if can_be_reopened && view.may_act() { (undo_acceptance(&view, id)) }
                @if let Some(object) = &finding.object { (cloud_object(object)) }
                (details(&view, &tracked, source_url))
                @if let Some(attribution) = &tracked.attribution {
                    section.card.padded { h2 { "Who changed it" } p { (attribution.sentence()) } }
                }
            }
        }
    };
    view.page(&finding.address, content)
}

fn heading(tracked: &TrackedFinding) -> Markup {
    let finding = &tracked.finding;
    html! {
        h1.address { (finding.address) }
        p.badges {
            (parts::severity(finding.severity))
            (badge("plain", words(finding.kind)))
            (badge("plain", words(finding.cause)))
            @if finding.absorbed { (badge("plain", "absorbed by the state")) }
            (parts::finding_status(tracked))
        }
        p.verdict { (resolved::summary(tracked)) }
    }
}

/// Says that the finding is resolved or may be out of date, if either holds.
fn notice(view: &View, tracked: &TrackedFinding, workspace: Option<&WorkspaceRecord>) -> Markup {
    if let Some(resolution) = tracked.resolution
        && let Some(at) = tracked.resolved_at
    {
        return html! { p.notice.good { "Resolved " (view.time(at)) ". " (resolution.sentence()) } };
    }
    html! {
        @if workspace.is_none() {
            p.notice.triaged { "Its workspace is no longer watched, so this is neither checked nor fixed any more." }
        }
        @if workspace.is_some_and(|workspace| workspace.error.is_some() || workspace.is_stale) {
            p.notice.bad { "This workspace's checks are failing or overdue, so this may be out of date." }
        }
    }
}

fn evidence(facts: &[&String]) -> Markup {
    html! {
        section.card.padded {
            h2 { "Evidence" }
            ul.facts { @for fact in facts { li { (fact) } } }
        }
    }
}

fn cloud_object(object: &CloudObject) -> Markup {
    let fields = [("Name", &object.name), ("ID", &object.id), ("Account", &object.account), ("Region", &object.region)];
    html! {
        @if object.label().is_some() {
            section.card.padded {
                h2 { "Object" }
                dl {
                    @for (term, value) in fields {
                        @if let Some(value) = value { dt { (term) } dd { code { (value) } } }
                    }
                    @if let Some(url) = object.link() { dt { "Console" } dd { a href=(url) rel="noreferrer" { "Open" } } }
                }
            }
        }
    }
}

fn details(view: &View, tracked: &TrackedFinding, source_url: Option<&str>) -> Markup {
    let finding = &tracked.finding;
    html! {
        section.card.padded {
            h2 { "Details" }
            dl {
                @if tracked.state == FindingState::Open { dt { "Next apply" } dd { (next_apply(finding)) } }
                @if let Some(location) = &finding.source { dt { "Source" } dd { (source(location, source_url)) } }
                @if let Some(location) = &finding.module_source { dt { "In the module" } dd { code { (location) } } }
                dt { "Opened" } dd { (view.time(tracked.opened_at)) }
                dt { "First seen" } dd { (view.time(tracked.first_seen_at)) }
                dt { "Episodes" } dd { (tracked.episodes) }
            }
        }
    }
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

/// A place in the code. It is a link if the workspace has a `source_url`.
fn source(location: &Location, source_url: Option<&str>) -> Markup {
    match source_url.and_then(|template| source_link(template, location)) {
        Some(url) => html! { a href=(url) { code { (location) } } },
        None => html! { code { (location) } },
    }
}

fn triage(view: &View, tracked: &TrackedFinding) -> Markup {
    html! {
        section.card.padded {
            h2 { "Triage" }
            @if let Some(triage) = &tracked.triage {
                p {
                    strong.capital { (triage.status) } " by " (triage.by) " " (view.time(triage.at))
                    @if let Some(until) = triage.until { ", ends " (view.time(until)) }
                    "."
                }
                @if !triage.note.is_empty() { blockquote { (triage.note) } }
            } @else {
                p.muted { "Nobody has triaged it. A further change undoes any triage, and alerts again." }
            }
            @if view.may_act() {
                form.stack method="post" action=(view.site.path(triage::PATH)) autocomplete="off" {
                    input type="hidden" name="id" value=(tracked.id);
                    (view.triage_controls(tracked.triage.is_some()))
                }
            } @else {
                p.muted { "Only an operator can triage it." }
            }
        }
    }
}

fn undo_acceptance(view: &View, id: FindingId) -> Markup {
    html! {
        section.card.padded {
            h2 { "Triage" }
            p.muted { "It was accepted, and is still in the cloud. Clearing that opens it again." }
            form method="post" action=(view.site.path(triage::PATH)) {
                input type="hidden" name="id" value=(id);
                input type="hidden" name="next" value=(view.here());
                button name="action" value="clear" title="Undo the triage" { "Clear" }
            }
        }
    }
}

/// The chain leads from the root cause down to this resource, and on to what follows from it.
fn chain(view: &View, tracked: &TrackedFinding, source_url: Option<&str>) -> Markup {
    let finding = &tracked.finding;
    let as_root_cause =
        [Link { address: finding.address.clone(), role: "is the root cause".into(), source: finding.source.clone() }];
    let links = if finding.chain.is_empty() { &as_root_cause[..] } else { &finding.chain };
    html! {
        section.card {
            header { h2 { "Chain of causes" } }
            ol.graph {
                @for link in links { (chain_link(view, tracked, link, source_url)) }
                @if !finding.knock_ons.is_empty() { (knock_ons(view, tracked)) }
            }
        }
    }
}

fn chain_link(view: &View, tracked: &TrackedFinding, link: &Link, source_url: Option<&str>) -> Markup {
    let is_this_finding = link.address == tracked.finding.address;
    html! {
        li {
            div.node aria-current=[is_this_finding.then_some("true")] {
                (resource_name(view, tracked, &link.address))
                span.muted {
                    (link.role)
                    @if let Some(location) = &link.source { " · " (source(location, source_url)) }
                }
            }
        }
    }
}

fn knock_ons(view: &View, tracked: &TrackedFinding) -> Markup {
    let addresses = &tracked.finding.knock_ons;
    html! {
        li {
            @for address in addresses.iter().take(MAX_KNOCK_ONS) {
                div.node { (resource_name(view, tracked, address)) span.muted { "follows from it" } }
            }
            @if addresses.len() > MAX_KNOCK_ONS {
                div.node { "and " (addresses.len() - MAX_KNOCK_ONS) " more" }
            }
        }
    }
}

/// The name links to that resource's findings, unless it is this resource or a data source, which has none.
fn resource_name(view: &View, tracked: &TrackedFinding, address: &Address) -> Markup {
    if address.is_data() || *address == tracked.finding.address {
        return html! { span.name { (address) } };
    }
    let search = [("workspace", tracked.workspace.as_str()), ("address", address)];
    html! { a.name href=(view.site.path_with_query("/findings", &search)) { (address) } }
}
