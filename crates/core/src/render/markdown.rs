//! The report for a pull request comment or a job summary.

use super::{count, headline, on_apply, one_line, path, shorten, sides, value};
use crate::model::finding::{Finding, Fix, Report, Strategy, TrackedFinding, WorkspaceReport};
use crate::model::value::Address;

/// GitLab takes 255 and GitHub 65,536.
const MAX_TITLE_CHARACTERS: usize = 200;
const MAX_DESCRIPTION_CHARACTERS: usize = 60_000;
const MAX_CHANGES: usize = 30;
const MAX_VALUE_CHARACTERS: usize = 300;

pub fn render(report: &Report) -> String {
    report.workspaces.iter().flat_map(section).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// The title and the description of a pull request.
pub fn proposal(tracked: &TrackedFinding, strategy: Strategy, fix: &Fix) -> (String, String) {
    // Forges act on words in a title and a commit message, and an instance key can hold any.
    let block = Address::parse(&tracked.finding.address).map(|address| address.block_name()).unwrap_or_default();
    let verb = if strategy == Strategy::Ignore { "Ignore" } else { "Adopt" };
    let mut parts = vec![
        format!("anchorwatch found this in the workspace {}.", code(&tracked.workspace)),
        "## Proof".into(),
        text(&fix.summary),
    ];
    parts.extend(fix.revision.iter().map(|revision| format!("It planned commit {} with this patch.", revision.commit)));
    parts.extend(fix.notes.iter().map(|note| format!("- {}", text(note))));
    parts.push("## Finding".into());
    parts.extend(finding(&tracked.finding));
    (
        shorten(&format!("{verb} the drift of {block}"), MAX_TITLE_CHARACTERS),
        shorten(&parts.join("\n\n"), MAX_DESCRIPTION_CHARACTERS),
    )
}

fn section(workspace: &WorkspaceReport) -> Vec<String> {
    let mut parts = vec![format!("## {}: {}", text(&workspace.name), headline(workspace))];
    parts.extend(workspace.error.iter().flat_map(|error| error.lines()).map(|line| format!("> {}", text(line))));
    let warnings = workspace.diagnostics.iter().filter(|diagnostic| !diagnostic.is_error());
    parts.extend(warnings.map(|warning| format!("> Warning: {}", text(&warning.to_string()))));
    parts.extend(workspace.findings.iter().flat_map(finding));
    let checks = workspace.failed_checks.iter();
    parts.extend(
        checks.map(|check| format!("**Failed check** {}: {}", code(&check.address), text(&check.problems.join(" ")))),
    );
    if !workspace.noise.is_empty() {
        let items = workspace.noise.iter().map(|noise| format!("- {}: {}", code(&noise.address), text(&noise.summary)));
        parts.push(format!(
            "<details><summary>{} set aside as noise</summary>",
            count(workspace.noise.len(), "difference")
        ));
        parts.extend([items.collect::<Vec<_>>().join("\n"), "</details>".into()]);
    }
    parts
}

fn finding(finding: &Finding) -> Vec<String> {
    let mut facts =
        vec![format!("**{}**", finding.severity), format!("`{}`", finding.kind), format!("`{}`", finding.cause)];
    facts.extend(
        [on_apply(finding).to_owned()].into_iter().chain(finding.source.iter().map(|it| code(&it.to_string()))),
    );
    let mut parts = vec![format!("### {}", code(&finding.address)), facts.join(" · "), text(&finding.summary)];
    if !finding.changes.is_empty() {
        let [before, after] = sides(finding);
        let mut rows = vec![format!("| path | {before} | {after} |"), "|---|---|---|".into()];
        for change in finding.changes.iter().take(MAX_CHANGES) {
            let cells =
                [path(change), value(&change.before, MAX_VALUE_CHARACTERS), value(&change.after, MAX_VALUE_CHARACTERS)];
            rows.push(format!("| {} |", cells.map(|cell| text(&cell)).join(" | ")));
        }
        rows.extend(
            (finding.changes.len() > MAX_CHANGES)
                .then(|| format!("| and {} more | | |", finding.changes.len() - MAX_CHANGES)),
        );
        parts.push(rows.join("\n"));
    }
    if !finding.evidence.is_empty() {
        parts.push(finding.evidence.iter().map(|fact| format!("- {}", text(fact))).collect::<Vec<_>>().join("\n"));
    }
    parts
}

/// An underscore within a word marks nothing. An invisible joiner keeps `@name` from notifying anyone.
fn text(text: &str) -> String {
    let characters: Vec<char> = one_line(text).chars().collect();
    let is_word = |at: Option<usize>| at.and_then(|at| characters.get(at)).is_some_and(|c| c.is_alphanumeric());
    let escape = |(at, character): (usize, &char)| match character {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '@' => "@&#8288;".to_owned(),
        '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => "_".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => format!("\\{character}"),
        other => other.to_string(),
    };
    characters.iter().enumerate().map(escape).collect()
}

fn code(name: &str) -> String {
    if name.contains(['`', '<']) { text(name) } else { format!("`{}`", one_line(name)) }
}
