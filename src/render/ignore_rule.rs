//! The `[[ignore]]` table that would quieten a finding.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::model::{ShownChange, TrackedFinding};

pub fn suggest(tracked: &TrackedFinding) -> String {
    let dotted = |change: &ShownChange| {
        let text = |step: &Json| step.as_str().map_or_else(|| step.to_string(), str::to_owned);
        change.path.iter().map(text).collect::<Vec<_>>().join(".")
    };
    let attributes: BTreeSet<String> = tracked.finding.changes.iter().map(dotted).collect();
    let mut lines = vec![
        "[[ignore]]".to_owned(),
        format!("workspace = {}", pattern(&tracked.workspace)),
        format!("address = {}", pattern(&tracked.finding.address)),
    ];
    let attributes: Vec<String> = attributes.iter().map(|path| pattern(path)).collect();
    lines.extend((!attributes.is_empty()).then(|| format!("attribute = [{}]", attributes.join(", "))));
    lines.join("\n") + "\n"
}

/// Matches the text, and hardly anything else.
fn pattern(text: &str) -> String {
    let text = text.replace('*', "?");
    toml::Value::from(text.strip_prefix('!').map_or_else(|| text.clone(), |rest| format!("?{rest}"))).to_string()
}
