//! The report as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use crate::model::finding::{Finding, Report, Severity, WorkspaceReport};

const RESERVED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> Json {
    let findings = || report.workspaces.iter().flat_map(|it| it.findings.iter().map(move |finding| (it, finding)));
    let rules: BTreeSet<String> = findings().map(|(_, finding)| rule(finding)).collect();
    let rules =
        rules.iter().map(|id| json!({"id": id, "shortDescription": {"text": id.replace('/', ": ").replace('_', " ")}}));
    let note =
        |level: &str, name: &str, text: &str| json!({"level": level, "message": message(&format!("{name}: {text}"))});
    let notes = report.workspaces.iter().flat_map(|workspace| {
        let checks = workspace
            .failed_checks
            .iter()
            .map(|check| format!("{} failed. {}", check.address, check.problems.join(" ")));
        let errors = workspace.error.iter().map(|error| note("error", &workspace.name, error));
        errors.chain(checks.map(|text| note("warning", &workspace.name, &text)))
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "anchorwatch", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}},
            "invocations": [{
                "executionSuccessful": report.workspaces.iter().all(|workspace| workspace.error.is_none()),
                "toolExecutionNotifications": Vec::from_iter(notes),
            }],
            "results": Vec::from_iter(findings().map(|(workspace, finding)| result(workspace, finding))),
        }],
    })
}

fn rule(finding: &Finding) -> String {
    format!("{}/{}", finding.kind, finding.cause)
}

/// Square brackets would make a link.
fn message(text: &str) -> Json {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]")})
}

fn result(workspace: &WorkspaceReport, finding: &Finding) -> Json {
    // Code scanning refuses a result without a file, and a resource that left the code has none.
    let (file, line) = finding.source.as_ref().map_or(("", 1), |source| (&source.file, source.line));
    let identity = blake3::hash(format!("{}\n{}", workspace.name, finding.address).as_bytes());
    json!({
        "ruleId": rule(finding),
        "level": match finding.severity {
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low => "note",
        },
        "message": message(&format!("{}: {}", finding.address, finding.summary)),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri(&workspace.folder, file)}, "region": {"startLine": line}},
            "logicalLocations": [{"fullyQualifiedName": finding.address, "kind": "resource"}],
        }],
        "partialFingerprints": {"anchorwatch/v1": identity.to_hex().as_str()},
        "properties": {"workspace": workspace.name, "severity": finding.severity, "on_apply": finding.on_apply},
    })
}

fn uri(folder: &str, file: &str) -> String {
    let (path, mut parts) = (Path::new(folder).join(file), Vec::new());
    for part in path.components().filter(|part| *part != Component::CurDir) {
        match (part, parts.last()) {
            (Component::ParentDir, Some(Component::Normal(_))) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let text = std::path::PathBuf::from_iter(parts).to_string_lossy().into_owned();
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(if text.is_empty() { "." } else { &text }, RESERVED_IN_URI))
}
