//! Errors and diagnostics in a form that may be stored and shown.

use anchorwatch_core::model::finding::{Diagnostic, Location};
use anchorwatch_core::model::job::Outcome;
use anchorwatch_core::model::text::shorten;
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::{Scrubber, Secrets};
use jiff::SignedDuration;

use crate::process::Stopped;
use crate::terraform::ToolFailed;

const MAX_CHARACTERS: usize = 2000;
const MAX_ERRORS_QUOTED: usize = 3;

pub struct Words<'a> {
    scrubber: Scrubber,
    mirror_prefix: &'a str,
}

impl<'a> Words<'a> {
    pub fn new(secrets: &Secrets, mirror_prefix: &'a str) -> Self {
        Self { scrubber: secrets.scrubber(), mirror_prefix }
    }

    /// An outcome that has seen nothing yet.
    pub fn outcome(&self, workspace: &Workspace, error: Option<anyhow::Error>, warnings: Vec<Diagnostic>) -> Outcome {
        let failed = error.as_ref().and_then(anyhow::Error::downcast_ref::<ToolFailed>);
        let diagnostics = failed.map_or(&warnings, |failed| &failed.diagnostics);
        let diagnostics: Vec<Diagnostic> = diagnostics.iter().map(|diagnostic| self.diagnostic(diagnostic)).collect();
        let error = error.as_ref().map(|error| match (failed, error.downcast_ref()) {
            (Some(failed), _) => {
                let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).take(MAX_ERRORS_QUOTED);
                format!("{failed}: {}", errors.map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
            }
            (_, Some(Stopped::TimedOut)) => {
                let limit = SignedDuration::try_from(workspace.timeout).unwrap_or_default();
                format!("the check timed out after {limit:#}. See whether the cloud and the backend answer, or raise `timeout`")
            }
            _ => self.text(&format!("{error:#}")),
        });
        Outcome { error, diagnostics, ..Outcome::default() }
    }

    fn diagnostic(&self, diagnostic: &Diagnostic) -> Diagnostic {
        Diagnostic {
            severity: self.text(&diagnostic.severity),
            summary: self.text(&diagnostic.summary),
            detail: self.text(&diagnostic.detail),
            address: diagnostic.address.as_deref().map(|address| self.text(address)),
            source: diagnostic
                .source
                .as_ref()
                .map(|source| Location { file: self.text(&source.file), line: source.line }),
        }
    }

    /// Masks before it cuts, or half a secret would go unrecognised.
    fn text(&self, text: &str) -> String {
        shorten(&self.scrubber.scrub(&text.replace(self.mirror_prefix, "")), MAX_CHARACTERS)
    }
}
