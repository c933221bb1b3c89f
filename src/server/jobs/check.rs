//! The job that checks a workspace. Its subject is the check.

use anchorwatch_core::lifecycle;
use anchorwatch_core::model::job::{CheckOutcome, FailureKind, JobResult, Task};
use anyhow::Result;
use jiff::SignedDuration;
use serde::Deserialize;

use super::{Attempt, Context, Job, JobError, Recorded, lookup};
use crate::server::ingest::{FindingNews, IncomingCheck};
use crate::server::store::CheckId;
use crate::server::store::records::Trigger;

/// A data source or `timestamp()` can change the plan while all that the fingerprint covers stays the same.
const FULL_CHECK_EVERY: SignedDuration = SignedDuration::from_hours(23);

#[derive(Deserialize)]
pub struct Check;

impl Job for Check {
    type Context = Context;
    type Output = CheckOutcome;

    async fn run(&self, attempt: &Attempt, context: &Context) -> Result<CheckOutcome> {
        let job = &attempt.job;
        let mut reads = context.store.read().await?;
        let trigger = reads.trigger_of(CheckId(job.subject)).await?;
        let memories = lifecycle::memories(&reads.known_findings(job.workspace_id).await?);
        let stored = reads.fingerprint(job.workspace_id).await?;
        drop(reads);

        let recent = stored.filter(|stored| attempt.now().duration_since(stored.observed_at).abs() < FULL_CHECK_EVERY);
        // A failed check may have opened findings that the stored facts know nothing of.
        let previous = if job.failures_in_a_row == 0 { recent.map(|stored| stored.fingerprint) } else { None };
        let task = Task::Check { previous, memories };
        let outcome = match context.handover.ask(attempt, task, trigger == Trigger::Manual).await? {
            JobResult::Checked(outcome) => *outcome,
            other => CheckOutcome::failed(other.into_error()),
        };
        if outcome.failure_kind() == Some(FailureKind::Throttled) {
            attempt.rest_the_group();
        }
        Ok(outcome)
    }

    async fn record(
        result: Result<&CheckOutcome, &JobError>,
        attempt: &Attempt,
        context: &Context,
    ) -> Result<Recorded> {
        match result {
            Ok(outcome) => record_outcome(outcome, attempt, context).await,
            Err(error) if !attempt.job.is_watched => {
                let mut transaction = attempt.begin().await?;
                transaction.drop_check(CheckId(attempt.job.subject), &error.to_string(), attempt.now()).await?;
                attempt.finish(transaction).await
            }
            Err(error) => {
                let outcome = CheckOutcome::failed(format!("the check could not be completed: {error}"));
                record_outcome(&outcome, attempt, context).await
            }
        }
    }
}

async fn record_outcome(outcome: &CheckOutcome, attempt: &Attempt, context: &Context) -> Result<Recorded> {
    let workspace = context.handover.workspace_of(attempt)?;
    let check = IncomingCheck {
        id: CheckId(attempt.job.subject),
        workspace_id: attempt.job.workspace_id,
        workspace: &workspace,
        started_at: attempt.started_at(),
        earlier_failures: attempt.job.failures_in_a_row,
        outcome,
    };
    let judgement = context.ingest.prepare(&check).await?;

    let mut transaction = attempt.begin().await?;
    let now = attempt.now();
    // Read before this check becomes the last good one.
    let last_good_start =
        if workspace.cloudtrail { transaction.last_good_start(check.workspace_id).await? } else { None };
    let news = context.ingest.record(&mut transaction, &check, judgement, now).await?;
    // A first check has no time before which the change cannot have been made, so it asks nothing.
    if let Some(since) = last_good_start {
        lookup::request(&mut transaction, check.workspace_id, &news, since, now).await?;
    }
    let recorded = attempt.finish(transaction).await?;

    let seconds = attempt.now().duration_since(check.started_at).as_millis() as f64 / 1000.0;
    context.metrics.count_check(outcome, seconds);
    log(&check, &news, seconds);
    Ok(recorded)
}

fn log(check: &IncomingCheck, news: &[FindingNews], seconds: f64) {
    let workspace = check.workspace.name.as_str();
    match check.outcome.error() {
        Some(error) => tracing::warn!(workspace, check = check.id.0, seconds, error, "check failed"),
        None => tracing::info!(workspace, check = check.id.0, seconds, "check succeeded"),
    }
    for FindingNews { event, tracked, .. } in news {
        let address: &str = &tracked.finding.address;
        let severity = tracked.finding.severity;
        tracing::info!(workspace, check = check.id.0, id = tracked.id.0, address, %severity, "finding is {event}");
    }
}
