//! The lines of `plan -json`. They carry progress and diagnostics, and no values.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::model::finding::{Diagnostic, Location};
use crate::model::value::Address;

/// An interrupted plan reports one error per resource; the first ones tell the story.
const MAX_DIAGNOSTICS: usize = 50;
const MAX_LINE_BYTES: usize = 1 << 20;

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
    addr: Address,
}

/// Its `snippet` is not read, since it quotes source lines and values.
#[derive(Deserialize)]
struct RawDiagnostic {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    address: Option<Address>,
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
    pub refreshed: HashSet<Address>,
    /// The plan got past validation, to a resource or a data source.
    pub has_read_anything: bool,
    /// Errors come first. They are not masked yet, since the secrets are known only once the plan has been read.
    pub diagnostics: Vec<Diagnostic>,
    unfinished_line: Vec<u8>,
}

impl Stream {
    pub fn feed(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.unfinished_line.len() < MAX_LINE_BYTES {
                self.unfinished_line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unfinished_line);
                self.read_line(&line);
            }
        }
    }

    /// Skips lines of other types, and those that are not JSON.
    fn read_line(&mut self, line: &[u8]) {
        let Ok(line) = serde_json::from_slice::<Line>(line) else { return };
        self.has_read_anything |= line.hook.is_some();
        if line.kind == "refresh_complete"
            && let Some(resource) = line.hook.and_then(|hook| hook.resource)
        {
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

static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ +on (.+?) line (\d+)").expect("a valid pattern"));
static SNIPPET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ *(\d+:|[│├])").expect("a valid pattern"));

/// Takes the source lines out of what a command printed, and also the lines on which Terragrunt quotes the values that
/// an expression refers to.
pub fn without_quoted_code(text: &str) -> String {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^ *(with +)?[\w.\[\]\x22-]+ as ").expect("a valid pattern"));
    let kept = text.lines().filter(|line| !line.trim().is_empty() && !SNIPPET.is_match(line) && !VALUE.is_match(line));
    kept.collect::<Vec<_>>().join("\n")
}

/// The errors in what a command printed for people, without the source lines and values that they quote.
pub fn errors_in_text(text: &str) -> Vec<Diagnostic> {
    let mut errors = vec![Diagnostic::error("", String::new())];
    for line in text.lines().filter(|line| !line.trim().is_empty() && !SNIPPET.is_match(line)) {
        let Some(current) = errors.last_mut() else { break };
        if let Some(summary) = line.strip_prefix("Error: ") {
            errors.push(Diagnostic::error(summary, String::new()));
        } else if let Some(place) = PLACE.captures(line) {
            current.source = place[2].parse().ok().map(|line| Location { file: place[1].to_owned(), line });
        } else {
            if !current.detail.is_empty() {
                current.detail.push(' ');
            }
            current.detail.push_str(line.trim());
        }
    }
    // What comes before the first error is an introduction, unless it is all there is.
    let introduction = errors.remove(0).detail;
    if errors.is_empty() && !introduction.is_empty() {
        errors.push(Diagnostic::error(&introduction, String::new()));
    }
    errors.truncate(MAX_DIAGNOSTICS);
    errors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_may_arrive_in_pieces_among_garbage() {
        let mut stream = Stream::default();
        stream.feed(b"\xff garbage\n{\"@level\":\"info\",\"type\":\"refresh_comp");
        stream.feed(b"lete\",\"hook\":{\"resource\":{\"addr\":\"a.b\"}}}\n");
        assert_eq!(stream.refreshed, HashSet::from(["a.b".into()]));
    }

    #[test]
    fn printed_errors_lose_their_source_lines() {
        let text = "Problems were found.\n\nError: Bad value\n\n  on db.tf line 3, in locals:\n   3:   pin = \"hunter2\"\n    \
                    ├────\n    │ var.x is \"hunter2\"\n\nA number\nis required.\n";
        let errors: Vec<String> = errors_in_text(text).iter().map(ToString::to_string).collect();
        assert_eq!(errors, ["Bad value (db.tf:3): A number is required."]);
    }
}
