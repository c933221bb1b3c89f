//! A finding's latest revert: what it changes, who has approved it, and how it has gone.

use anchorwatch_core::model::finding::{FindingId, FindingState, Fix, Kind, OnApply, TrackedFinding};
use anchorwatch_core::model::revert::{PlannedResource, Revert, RevertStatus};
use axum::Form;
use axum::extract::{Path, State};
use axum::response::Redirect;
use maud::{Markup, html};

use super::parts::{badge, copyable};
use super::{App, Problem, View, values};
use crate::server::pipeline::Pipeline;
use crate::server::store::{RevertFilter, RevertId, RevertRecord, Window};
use crate::server::web::api::ApprovalRequest;

const MAX_NOTICES: u16 = 5;

pub async fn card(app: &App, view: &View, tracked: &TrackedFinding, pipeline: Option<&str>) -> anyhow::Result<Markup> {
    let filter = RevertFilter { finding: Some(tracked.id), ..RevertFilter::default() };
    let latest = app.store.reverts(filter, Window::first(1)).await?.items.pop();
    let latest =
        latest.filter(|record| record.revert.episode == tracked.episodes || record.revert.finished_at.is_none());
    let can_be_reverted = tracked.state == FindingState::Open && tracked.finding.kind != Kind::Unmanaged;
    let pipeline = pipeline.and_then(|name| app.reverts.pipeline(name)).filter(|_| can_be_reverted);
    if pipeline.is_none() && latest.is_none() {
        return Ok(html! {});
    }
    let unfinished = latest.as_ref().filter(|record| record.revert.finished_at.is_none());
    let is_moving = unfinished.is_some_and(|record| record.revert.status != RevertStatus::Waiting);
    Ok(html! {
        section.card #revert data-refresh=[is_moving.then_some(1)] {
            header {
                h2 { "Revert through your pipeline" }
                @if let Some(url) = latest.as_ref().and_then(|record| record.revert.run.as_ref()?.url.as_ref()) {
                    a href=(url) rel="noreferrer" { "See the run" }
                }
            }
            ul.rows {
                @if let Some(record) = &latest { (rows_of(view, record)) }
                @if let Some(pipeline) = pipeline { (next_step(view, tracked, pipeline, unfinished)) }
            }
        }
    })
}

/// For the overview.
pub async fn notices(app: &App, view: &View) -> anyhow::Result<Markup> {
    let filter = RevertFilter { status: Some(RevertStatus::Waiting), ..RevertFilter::default() };
    let waiting = app.store.reverts(filter, Window::first(MAX_NOTICES)).await?;
    Ok(html! {
        @for RevertRecord { revert, .. } in &waiting.items {
            p.notice.triaged {
                "A revert of " a href=(link_to(view, revert)) { (revert.address) } " in " (revert.workspace) " waits for approval."
            }
        }
        @if waiting.next.is_some() { p.notice.triaged { "Earlier ones wait too." } }
    })
}

fn link_to(view: &View, revert: &Revert) -> String {
    format!("{}#revert", view.site.finding(revert.finding_id))
}

fn rows_of(view: &View, RevertRecord { id, revert, .. }: &RevertRecord) -> Markup {
    html! {
        li id={ "revert-" (id) } {
            p role="status" { (badge(tone_of(revert.status), revert.status)) " " (revert.note.as_deref().unwrap_or(meaning_of(revert.status))) }
            p.muted {
                "Asked for by " (revert.requested_by) " " (view.time(revert.requested_at)) "."
                @for approval in &revert.approvals { " Approved by " (approval.by) " " (view.time(approval.at)) "." }
                @if let Some(end) = revert.expires_at.filter(|_| revert.is_before_its_run()) { " It expires " (view.time(end)) "." }
            }
        }
        @if let Some(plan) = &revert.plan { (plan_rows(plan, revert.finished_at.is_none())) }
    }
}

fn plan_rows(plan: &Fix, is_unfinished: bool) -> Markup {
    let Some(apply) = &plan.apply else {
        return html! {
            li {
                ul.facts { @for note in &plan.notes { li { (note) } } }
                @if let Some(command) = &plan.command { (copyable("the command", html! { (command) })) }
            }
        };
    };
    html! {
        li {
            details open[is_unfinished] {
                summary { "The plan" }
                @for resource in &apply.resources { (planned_resource(resource)) }
                ul.facts { @for note in &plan.notes { li { (note) } } }
                p.muted.small { "Digest " code { (plan.digest.as_deref().unwrap_or_default()) } }
            }
            @if let Some(warning) = apply.warning().filter(|_| is_unfinished) { p.notice.drifted { (warning) } }
        }
    }
}

fn planned_resource(resource: &PlannedResource) -> Markup {
    let (tone, action) = match resource.action {
        OnApply::Create => ("plain", "creates"),
        OnApply::Update => ("plain", "updates"),
        OnApply::Replace => ("failed", "destroys and recreates"),
        OnApply::Destroy => ("failed", "destroys"),
        OnApply::Nothing | OnApply::Unknown => ("plain", "changes only the state of"),
    };
    html! {
        p.badges { (badge(tone, action)) code { (resource.address) } }
        @if !resource.changes.is_empty() { (values::before_and_after(&resource.changes)) }
    }
}

fn next_step(view: &View, tracked: &TrackedFinding, pipeline: &Pipeline, unfinished: Option<&RevertRecord>) -> Markup {
    let Some(RevertRecord { id, revert, .. }) = unfinished else {
        return html! {
            li {
                div.spread {
                    p.muted { "See what an apply would change. Once that is approved, the pipeline " (pipeline.name) " applies just that." }
                    @if view.may_act() {
                        form method="post" action={ (view.site.finding(tracked.id)) "/reverts" } { button { "Plan a revert" } }
                    }
                }
            }
        };
    };
    let has_approved = revert.approvals.iter().any(|approval| approval.by == view.actor.name);
    let is_the_last = revert.approvals.len() + 1 >= pipeline.policy.approvers.into();
    let action = |step: &str| view.site.path(format_args!("/reverts/{id}/{step}"));
    html! {
        @if view.may_act() && revert.is_before_its_run() {
            li id={ "decide-" (id) } {
                div.stack {
                    @if let Some(digest) = revert.digest().filter(|_| revert.status == RevertStatus::Waiting) {
                        @if has_approved {
                            p.muted { "It needs a second approver." }
                        } @else {
                            form method="post" action=(action("approve")) {
                                input type="hidden" name="digest" value=(digest);
                                button.primary { @if is_the_last { "Approve and apply" } @else { "Approve" } }
                            }
                        }
                    }
                    form method="post" action=(action("cancel")) { button { "Cancel the revert" } }
                }
            }
        }
    }
}

fn tone_of(status: RevertStatus) -> &'static str {
    match status {
        RevertStatus::Waiting => "triaged",
        RevertStatus::Succeeded => "clean",
        RevertStatus::Failed | RevertStatus::Stopped => "failed",
        RevertStatus::Expired | RevertStatus::Cancelled | RevertStatus::Outdated => "plain",
        _ => "running",
    }
}

/// One that has ended has a note instead.
fn meaning_of(status: RevertStatus) -> &'static str {
    match status {
        RevertStatus::Planning => "Nothing is changed before it is approved.",
        RevertStatus::Waiting => "Read the plan. The pipeline applies exactly this, or nothing.",
        RevertStatus::Approved => "It starts once no other revert of this workspace is running.",
        RevertStatus::Starting => "The pipeline has been asked.",
        RevertStatus::Running => "The pipeline plans it again, and applies it if the plan is still this one.",
        RevertStatus::Checking => "The run has succeeded. A check is looking at the result.",
        _ => "",
    }
}

pub async fn request(State(app): State<App>, Path(id): Path<FindingId>, view: View) -> Result<Redirect, Problem> {
    let record = app.reverts.request(app.finding(id).await?.id, &view.actor.name).await?;
    Ok(Redirect::to(&link_to(&view, &record.revert)))
}

pub async fn approve(
    State(app): State<App>,
    Path(id): Path<RevertId>,
    view: View,
    Form(ApprovalRequest { digest }): Form<ApprovalRequest>,
) -> Result<Redirect, Problem> {
    let record = app.reverts.approve(id, &digest, &view.actor.name).await?;
    Ok(Redirect::to(&link_to(&view, &record.revert)))
}

pub async fn cancel(State(app): State<App>, Path(id): Path<RevertId>, view: View) -> Result<Redirect, Problem> {
    let record = app.reverts.cancel(id, &view.actor.name).await?;
    Ok(Redirect::to(&link_to(&view, &record.revert)))
}
