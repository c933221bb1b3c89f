//! The job that checks a workspace. Its subject is the check.

use anchorwatch_core::lifecycle;
use anchorwatch_core::model::job::{CheckOutcome, FailureKind, Focus, JobResult, Task};
use anyhow::Result;
use jiff::SignedDuration;
use serde::Deserialize;

use super::{Attempt, Context, Job, JobError, Recorded, lookup};
use crate::server::events::prompts;
use crate::server::ingest::{FindingNews, IncomingCheck};
use crate::server::store::records::Trigger;
use crate::server::store::{CheckId, Prompt};

/// A data source or `timestamp()` can change the plan while all that the fingerprint covers stays the same.
const FULL_CHECK_EVERY: SignedDuration = SignedDuration::from_hours(23);

#[derive(Deserialize)]
pub struct Check;

/// A check's outcome, with what it was asked.
pub struct Checked {
    outcome: CheckOutcome,
    focus: Focus,
    prompts: Vec<Prompt>,
}

impl Job for Check {
    type Context = Context;
    type Output = Checked;

    async fn run(&self, attempt: &Attempt, context: &Context) -> Result<Checked> {
        let job = &attempt.job;
        let mut reads = context.store.read().await?;
        let trigger = reads.trigger_of(CheckId(job.subject)).await?;
        let prompts = reads.prompts(job.workspace_id, attempt.now()).await?;
        let wants_handles = context.has_event_sources;
        let lacks_handles = wants_handles && !reads.has_handles(job.workspace_id).await?;
        let mut memories = lifecycle::memories(&reads.known_findings(job.workspace_id).await?);
        let stored = reads.fingerprint(job.workspace_id).await?;
        drop(reads);

        let recent = stored.filter(|stored| attempt.now().duration_since(stored.observed_at).abs() < FULL_CHECK_EVERY);
        let focus = if trigger == Trigger::Event { prompts::focus_of(&prompts) } else { Focus::default() };
        // A failed check may have opened findings that the stored facts know nothing of.
        let may_be_unchanged = job.failures_in_a_row == 0 && focus.is_whole() && !lacks_handles;
        let previous = recent.filter(|_| may_be_unchanged).map(|stored| stored.fingerprint);
        memories.retain(|address, _| focus.is_whole() || focus.targets.contains(address));
        let task = Task::Check { previous, memories, focus: focus.clone(), wants_handles };
        let outcome = match context.handover.ask(attempt, task, trigger == Trigger::Manual).await? {
            JobResult::Checked(outcome) => *outcome,
            other => CheckOutcome::failed(other.into_error()),
        };
        if outcome.failure_kind() == Some(FailureKind::Throttled) {
            attempt.rest_the_group();
        }
        Ok(Checked { outcome, focus, prompts })
    }

    async fn record(result: Result<&Checked, &JobError>, attempt: &Attempt, context: &Context) -> Result<Recorded> {
        match result {
            Ok(checked) => record_outcome(checked, attempt, context).await,
            Err(error) if !attempt.job.is_watched => {
                let mut transaction = attempt.begin().await?;
                transaction.drop_check(CheckId(attempt.job.subject), &error.to_string(), attempt.now()).await?;
                attempt.finish(transaction).await
            }
            Err(error) => {
                let outcome = CheckOutcome::failed(format!("the check could not be completed: {error}"));
                let prompts = context.store.read().await?.prompts(attempt.job.workspace_id, attempt.now()).await?;
                record_outcome(&Checked { outcome, focus: Focus::default(), prompts }, attempt, context).await
            }
        }
    }
}

async fn record_outcome(checked: &Checked, attempt: &Attempt, context: &Context) -> Result<Recorded> {
    let Checked { outcome, focus, prompts } = checked;
    let workspace = context.handover.workspace_of(attempt)?;
    let check = IncomingCheck {
        id: CheckId(attempt.job.subject),
        workspace_id: attempt.job.workspace_id,
        workspace: &workspace,
        started_at: attempt.started_at(),
        earlier_failures: attempt.job.failures_in_a_row,
        outcome,
        targets: (!focus.is_whole()).then_some(&focus.targets),
    };
    let judgement = context.ingest.prepare(&check).await?;

    let mut transaction = attempt.begin().await?;
    let now = attempt.now();
    // Read before this check becomes the last good one.
    let is_needed = workspace.cloudtrail || !prompts.is_empty();
    let last_good_start = if is_needed { transaction.last_good_start(check.workspace_id).await? } else { None };
    let news = context.ingest.record(&mut transaction, &check, judgement, now).await?;
    prompts::attribute(&mut transaction, prompts, &news, last_good_start).await?;
    prompts::settle(&mut transaction, prompts, outcome, &news, now).await?;
    context.reverts.after_check(&mut transaction, check.workspace_id, outcome.has_succeeded(), now).await?;
    context.ingest.alerts.review(&mut transaction, &workspace.name, Some(check.id), now).await?;
    // A first check has no time before which the change cannot have been made, so it asks nothing.
    if let Some(since) = last_good_start.filter(|_| workspace.cloudtrail) {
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
