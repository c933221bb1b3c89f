//! Small pieces that several pages use. A colour always comes with a word or a shape.

use std::fmt::Display;

use anchorwatch_core::model::finding::{Noise, Severity, TrackedFinding};
use anchorwatch_core::render::{self, count, span};
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use super::View;
use crate::server::store::records::{CheckRecord, CheckStatus, WorkspaceRecord, WorkspaceStatus};

const MAX_NOISE: usize = 200;
const MAX_NOISE_CHANGES: usize = 10;
pub const SEVERITIES: [Severity; 4] = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];

/// A name from the API, as a word of a sentence.
pub fn words(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

pub fn badge(tone: impl Display, text: impl Display) -> Markup {
    html! { span class={ "badge " (tone) } { (text) } }
}

pub fn severity(severity: Severity) -> Markup {
    badge(severity, severity)
}

pub fn workspace_status(workspace: &WorkspaceRecord) -> Markup {
    html! {
        @if !workspace.is_stale || workspace.status != WorkspaceStatus::Clean { (badge(workspace.status, workspace.status)) " " }
        @if workspace.is_stale { (badge("stale", "stale")) " " }
        @if workspace.paused_until.is_some() { (badge("triaged", "paused")) }
    }
}

pub fn check_status(check: &CheckRecord) -> Markup {
    match (check.status, check.open_findings) {
        (CheckStatus::Succeeded, Some(0)) => badge("clean", "clean"),
        (CheckStatus::Succeeded, open) => badge("drifted", count(open.unwrap_or_default() as usize, "finding")),
        (status, _) => badge(status, status),
    }
}

pub fn standing(finding: &TrackedFinding) -> Markup {
    html! {
        @if let Some(resolution) = finding.resolution { (badge("clean", words(resolution))) }
        @else if let Some(triage) = &finding.triage { (badge("triaged", triage.status)) }
    }
}

pub fn copyable(label: &str, content: Markup) -> Markup {
    html! { div.copyable {
        button.quiet.scripted type="button" data-copy aria-label={ "Copy " (label) } { "Copy" }
        pre tabindex="0" { (content) }
    } }
}

pub fn empty(heading: &str, text: Markup) -> Markup {
    html! { div.empty { h3 { (heading) } p.muted { (text) } } }
}

pub fn exact(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub fn noise(all: &[Noise]) -> Markup {
    html! { details.card #noise {
        summary { h2 { "Set aside as noise" } span.muted { (count(all.len(), "difference")) } }
        ul.rows { @for noise in all.iter().take(MAX_NOISE) { li {
            div { code { (noise.address) } " " (badge("plain", words(noise.reason))) }
            p.muted { (noise.summary) }
            @for change in noise.changes.iter().take(MAX_NOISE_CHANGES) { p.small { code { (render::change(change, 160)) } } }
        } } }
        @if all.len() > MAX_NOISE { p.muted.padded { "The API's snapshot has the other " (all.len() - MAX_NOISE) "." } }
    } }
}

impl View {
    pub fn time(&self, at: Timestamp) -> Markup {
        let gap = self.now.duration_since(at);
        let rough = |gap: SignedDuration| if gap.as_secs() < 10 { format!("{} s", gap.as_secs()) } else { span(gap) };
        let text = if gap.is_negative() { format!("in {}", rough(gap.abs())) } else { format!("{} ago", rough(gap)) };
        html! { time datetime=(at) title=(exact(at)) { (text) } }
    }

    pub fn select(&self, label: &str, name: &str, any: &str, options: &[impl Display]) -> Markup {
        html! { label { span.hidden { (label) } select name=(name) {
            option value="" { (any) }
            @for option in options.iter().map(ToString::to_string) {
                option value=(option) selected[option == self.parameter(name)] { @if name == "label" { (option) } @else { (words(&option)) } }
            }
        } } }
    }

    pub fn search(&self, placeholder: &str) -> Markup {
        html! { label.grow { span.hidden { "Search" } input type="search" name="q" value=(self.parameter("q")) placeholder=(placeholder); } }
    }

    pub fn pager(&self, next: Option<&str>) -> Markup {
        let is_first = self.parameter("cursor").is_empty();
        html! { @if !is_first || next.is_some() { nav.pager aria-label="Pages" {
            @if !is_first { a.button href=(self.link_with("cursor", "")) { "First page" } }
            @if let Some(next) = next { a.button href=(self.link_with("cursor", next)) rel="next" { "Next page" } }
        } } }
    }
}
