//! Errors and diagnostics in a form that may be stored and shown.

use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::finding::{Diagnostic, Location};
use anchorwatch_core::model::job::{CheckJob, CheckOutcome, Failure, FailureKind};
use anchorwatch_core::model::text::shorten;
use anchorwatch_core::model::workspace::Workspace;
use anchorwatch_core::plan::{Scrubber, Secrets};
use jiff::SignedDuration;

use super::overlap::Overlap;
use crate::process::Stopped;
use crate::terraform::{Subcommand, ToolFailed};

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

    /// An outcome that has seen nothing yet. `guard` withholds a plan's messages that could quote a secret.
    pub fn outcome(
        &self,
        job: &CheckJob,
        error: Option<anyhow::Error>,
        warnings: Vec<Diagnostic>,
        guard: impl Fn(&Diagnostic) -> Diagnostic,
    ) -> CheckOutcome {
        let failed = error.as_ref().and_then(anyhow::Error::downcast_ref::<ToolFailed>);
        let diagnostics: Vec<Diagnostic> = match failed {
            Some(failed) if !failed.is_of_a_plan() => failed.diagnostics.clone(),
            Some(failed) => failed.diagnostics.iter().map(guard).collect(),
            None => warnings.iter().map(guard).collect(),
        };
        let diagnostics: Vec<Diagnostic> = diagnostics.iter().map(|diagnostic| self.diagnostic(diagnostic)).collect();
        let failure = error.map(|error| Failure {
            kind: kind_of(&error, &job.knowledge),
            message: self.message(&error, &diagnostics, &job.workspace),
        });
        CheckOutcome { failure, diagnostics, ..CheckOutcome::default() }
    }

    fn message(&self, error: &anyhow::Error, masked: &[Diagnostic], workspace: &Workspace) -> String {
        if let Some(failed) = error.downcast_ref::<ToolFailed>() {
            let errors = masked.iter().filter(|diagnostic| diagnostic.is_error()).take(MAX_ERRORS_QUOTED);
            return format!("{failed}: {}", errors.map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"));
        }
        if error.downcast_ref() == Some(&Stopped::TimedOut) {
            let limit = SignedDuration::try_from(workspace.timeout).unwrap_or_default();
            return format!(
                "the check timed out after {limit:#}. See whether the cloud and the backend answer, or raise `timeout`"
            );
        }
        self.text(&format!("{error:#}"))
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

fn kind_of(error: &anyhow::Error, knowledge: &Knowledge) -> FailureKind {
    if error.is::<Overlap>() {
        return FailureKind::MetAnApply;
    }
    let Some(failed) = error.downcast_ref::<ToolFailed>() else { return FailureKind::Other };
    if failed.diagnostics.iter().any(|diagnostic| knowledge.is_throttling(diagnostic)) {
        return FailureKind::Throttled;
    }
    match failed.subcommand {
        Subcommand::Init => FailureKind::Init,
        Subcommand::Plan => FailureKind::Plan,
        Subcommand::Other(_) => FailureKind::Other,
    }
}
