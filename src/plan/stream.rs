//! The lines of `plan -json`. They carry progress and diagnostics, and no values.

use std::collections::HashSet;

use serde::Deserialize;

use crate::model::{Diagnostic, Location};

/// An interrupted plan reports one error per resource; the first ones tell the story.
const MAX_DIAGNOSTICS: usize = 50;

#[derive(Deserialize)]
pub(super) struct Line {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "@level")]
    _level: String,
    diagnostic: Option<RawDiagnostic>,
    hook: Option<Hook>,
}

#[derive(Deserialize)]
struct Hook {
    resource: Option<HookResource>,
}

#[derive(Deserialize)]
struct HookResource {
    addr: String,
}

/// Its `snippet` is not read, since it quotes source lines and values.
#[derive(Deserialize)]
struct RawDiagnostic {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    address: Option<String>,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: usize,
}

#[derive(Default)]
pub struct Stream {
    pub refreshed: HashSet<String>,
    /// Errors first. Not yet masked: the secrets are known only once the plan has been read.
    pub diagnostics: Vec<Diagnostic>,
}

impl Stream {
    /// Skips lines of other types, and those that are not JSON.
    pub fn read_line(&mut self, line: &[u8]) {
        let Ok(line) = serde_json::from_slice::<Line>(line) else { return };
        if let Some(resource) = line.hook.and_then(|hook| hook.resource).filter(|_| line.kind == "refresh_complete") {
            self.refreshed.insert(resource.addr);
        }
        if let Some(RawDiagnostic { severity, summary, detail, address, range }) = line.diagnostic {
            let source = range.map(|range| Location { file: range.filename, line: range.start.line });
            self.diagnostics.push(Diagnostic { severity, summary, detail, address, source });
            self.diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
            self.diagnostics.truncate(MAX_DIAGNOSTICS);
        }
    }
}
