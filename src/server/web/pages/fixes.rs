//! The ways out of a finding, each with its latest result.

use anchorwatch_core::model::finding::{FindingState, Fix, FixOutcome, Strategy, TrackedFinding};
use maud::{Markup, html};

use super::View;
use super::parts::{badge, copyable};
use crate::server::store::records::FixRecord;

const WAYS: [(Strategy, &str, &str); 3] = [
    (Strategy::Adopt, "Make a patch", "Make the code say what the cloud says."),
    (Strategy::Ignore, "Make a patch", "Hide the difference with ignore_changes."),
    (
        Strategy::Revert,
        "Get the command",
        "Make the cloud say what the code says. You run it; anchorwatch never applies.",
    ),
];

pub fn card(view: &View, finding: &TrackedFinding, fixes: &[FixRecord]) -> Markup {
    let may_ask = view.may_act() && finding.state == FindingState::Open;
    let fixes: Vec<_> = fixes.iter().filter(|fix| fix.episode == finding.episodes).collect();
    let is_running = fixes.iter().any(|fix| fix.finished_at.is_none());
    let proposed = fixes.iter().filter(|fix| !fix.is_outdated()).find_map(|fix| fix.pull_request_url.as_ref());
    html! { section.card #fixes data-refresh=[is_running.then_some(1)] {
        header { h2 { "Fixes" } @if let Some(url) = proposed { a href=(url) { "See the pull request" } } }
        ul.rows { @for (strategy, ask, purpose) in WAYS {
            @let fix = fixes.iter().find(|fix| fix.strategy == strategy);
            li id=(strategy) {
                div.spread {
                    div { h3.capital { (strategy) } p.muted { (purpose) } }
                    @if fix.is_some_and(|fix| fix.finished_at.is_none()) { span role="status" { (badge("running", "planning")) } }
                    @else if may_ask {
                        form method="post" action={ (view.site.finding(finding.id)) "/fixes" } {
                            button name="strategy" value=(strategy) { @if fix.is_some() { "Again" } @else { (ask) } }
                        }
                    }
                }
                @if let Some(fix) = fix {
                    @if let Some(error) = &fix.error { p.notice.bad { (error) } }
                    @if let Some(result) = &fix.result {
                        (outcome(view, fix, result))
                        @if may_ask && proposed.is_none() && result.outcome == FixOutcome::Verified && result.revision.is_some() {
                            form method="post" action=(view.site.path(format_args!("/fixes/{}/pull-request", fix.id))) {
                                button.primary { "Open a pull request" }
                            }
                        }
                    }
                }
            }
        } }
    } }
}

fn outcome(view: &View, fix: &FixRecord, result: &Fix) -> Markup {
    let tone = match result.outcome {
        FixOutcome::Verified => "clean",
        FixOutcome::Unverified => "failed",
        FixOutcome::Advice | FixOutcome::Outdated => "plain",
    };
    let class = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@' | b'd', ..] => "muted",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        _ => "",
    };
    html! {
        p { (badge(tone, result.outcome)) " " (result.summary) " " span.muted { (view.time(fix.finished_at.unwrap_or(fix.queued_at))) } }
        @if let Some(patch) = &result.patch {
            // A browser turns a carriage return in a page into a line feed.
            div data-exact=[patch.contains('\r').then(|| serde_json::Value::from(patch.as_str()))] {
                (copyable("the patch", html! { @for line in patch.split_inclusive('\n') { span.line.(class(line)) { (line) } } }))
            }
        }
        @if let Some(command) = &result.command { (copyable("the command", html! { (command) })) }
        ul.facts {
            @for note in &result.notes { li { (note) } }
            @for finding in &result.remaining { li { code { (finding.address) } ": " (finding.summary) } }
        }
    }
}
