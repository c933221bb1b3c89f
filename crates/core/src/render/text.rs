//! The report for a terminal. It always holds colour codes, which the output stream drops where they are unwanted.

use anstyle::{AnsiColor, Style};

use super::{console_link, count, coverage, headline, object_label, on_apply, one_line, path, sides, value};
use crate::model::finding::{Finding, Fix, FixOutcome, Noise, Report, Severity, ShownChange, Status, WorkspaceReport};
use crate::model::revert::PlannedApply;

const MAX_CHANGES: usize = 30;
const MAX_VALUE_CHARACTERS: usize = 400;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", one_line(text))
}

pub fn render(report: &Report, show_noise: bool) -> String {
    let sections = report.workspaces.iter().map(|workspace| section(workspace, show_noise).join("\n") + "\n");
    sections.collect::<Vec<_>>().join("\n")
}

/// All of a fix but its patch or command.
pub fn fix(fix: &Fix) -> String {
    let colour = if fix.outcome == FixOutcome::Verified { GREEN } else { YELLOW };
    let mut lines = vec![format!("{}: {}", paint(colour.bold(), &fix.outcome.to_string()), one_line(&fix.summary))];
    lines.extend(fix.notes.iter().map(|note| format!("  {}", one_line(note))));
    if let Some(digest) = &fix.digest {
        lines.push(format!("  For `anchorwatch guard`, its digest is {digest}"));
    }
    lines.extend(fix.apply.as_ref().and_then(PlannedApply::warning).map(|warning| format!("  {}", one_line(&warning))));
    if let Some(rules) = &fix.ignore_rule {
        lines.push(String::new());
        lines.extend(rules.lines().map(one_line));
    }
    lines.extend(fix.remaining.iter().flat_map(finding));
    for adopted in fix.adopted.iter().flatten() {
        let colour = if adopted.severity >= Severity::High { RED } else { GREEN };
        let label = paint(colour, &format!("adopted ({})", adopted.severity));
        lines.push(format!("{label} {}", paint(BOLD, &adopted.address)));
    }
    for left in fix.left.iter().flatten() {
        let label = paint(YELLOW, &format!("left ({})", left.finding.severity));
        lines.push(format!("{label} {}: {}", paint(BOLD, &left.finding.address), one_line(&left.reason)));
        lines.extend(left.advice.iter().map(|advice| format!("  {}", one_line(advice))));
        let rule = left.ignore_rule.iter().flat_map(|rule| rule.lines());
        lines.extend(rule.map(|line| format!("    {}", one_line(line))));
    }
    lines.join("\n") + "\n"
}

fn section(workspace: &WorkspaceReport, show_noise: bool) -> Vec<String> {
    let colour = match workspace.status {
        Status::Clean => GREEN,
        Status::Drifted => YELLOW,
        Status::Failed => RED,
    };
    let mut lines = vec![format!("{}: {}", paint(BOLD, &workspace.name), paint(colour.bold(), &headline(workspace)))];
    lines.extend(workspace.error.iter().flat_map(|error| error.lines()).map(|line| format!("  {}", paint(RED, line))));
    let warnings = workspace.diagnostics.iter().filter(|diagnostic| !diagnostic.is_error());
    lines.extend(warnings.map(|warning| format!("  {}", paint(DIM, &format!("Warning: {warning}")))));
    lines.extend(workspace.findings.iter().flat_map(finding));
    for check in &workspace.failed_checks {
        let line = format!(
            "  {} {}: {}",
            paint(YELLOW, "FAILED CHECK"),
            one_line(&check.address),
            one_line(&check.problems.join(" "))
        );
        lines.extend([String::new(), line]);
    }
    if let Some(coverage) = &workspace.coverage {
        lines.push(String::new());
        lines.extend(coverage::lines(coverage).iter().map(|line| format!("  {}", paint(DIM, line))));
    }
    if show_noise {
        lines.extend(workspace.noise.iter().flat_map(noise));
    } else if !workspace.noise.is_empty() {
        let note = format!("{} set aside as noise (--show-noise).", count(workspace.noise.len(), "difference"));
        lines.extend([String::new(), format!("  {}", paint(DIM, &note))]);
    }
    lines
}

fn noise(noise: &Noise) -> Vec<String> {
    let address = one_line(&noise.address);
    let line = format!("  {} {address} ({}): {}", paint(DIM, "NOISE"), noise.reason, one_line(&noise.summary));
    let mut lines = vec![String::new(), line];
    lines.extend(changes(&noise.changes));
    lines
}

fn finding(finding: &Finding) -> Vec<String> {
    let colour = match finding.severity {
        Severity::Critical => RED.bold(),
        Severity::High => RED,
        Severity::Medium => YELLOW,
        Severity::Low => Style::new(),
    };
    let mut facts = vec![finding.kind.to_string(), finding.cause.to_string(), on_apply(finding).to_owned()];
    if let Some(source) = &finding.source {
        facts.push(source.to_string());
    }
    if let Some(inner) = &finding.module_source {
        facts.push(format!("in the module at {inner}"));
    }
    let severity = paint(colour, &finding.severity.to_string().to_uppercase());
    let mut lines = vec![
        String::new(),
        format!("  {severity} {} {}", paint(BOLD, &finding.address), paint(DIM, &format!("({})", facts.join(", ")))),
        format!("    {}", one_line(&finding.summary)),
    ];
    lines.extend(object_label(finding).map(|label| format!("    {} {}", paint(DIM, "Object:"), one_line(&label))));
    lines.extend(console_link(finding).map(|url| format!("    {}", paint(DIM, url))));
    if !finding.changes.is_empty() {
        lines.push(format!("    {}", paint(DIM, &sides(finding).join(" → "))));
    }
    lines.extend(changes(&finding.changes));
    let followers = finding.knock_ons.iter().map(|address| format!("It also causes the change to {address}."));
    lines.extend(finding.evidence.iter().cloned().chain(followers).map(|fact| format!("    {}", paint(DIM, &fact))));
    lines
}

fn changes(all: &[ShownChange]) -> Vec<String> {
    let mut lines: Vec<String> = all.iter().take(MAX_CHANGES).map(change).collect();
    if all.len() > MAX_CHANGES {
        lines.push(format!("    and {} more (--format json has them all)", all.len() - MAX_CHANGES));
    }
    lines
}

fn change(change: &ShownChange) -> String {
    let path = one_line(&path(change));
    let before = paint(RED, &value(&change.before, MAX_VALUE_CHARACTERS));
    let after = paint(GREEN, &value(&change.after, MAX_VALUE_CHARACTERS));
    if change.before.is_null() {
        format!("    {} {path}: {after}", paint(GREEN, "+"))
    } else if change.after.is_null() {
        format!("    {} {path}: {before}", paint(RED, "-"))
    } else {
        format!("    {} {path}: {before} → {after}", paint(YELLOW, "~"))
    }
}
