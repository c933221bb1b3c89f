//! The two jobs of a revert, which is their subject. One plans it. The other runs again and again until it has ended.

use anchorwatch_core::model::finding::{MadeFix, Strategy};
use anchorwatch_core::model::revert::{Revert, RevertStatus};
use anchorwatch_core::revert::News;
use anyhow::{Context as _, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::fix::{self, Background};
use super::{Attempt, Context, Job, JobError, Recorded};
use crate::server::store::{JobKind, NewJob, RevertId, Urgency};

/// The longer a run takes, the less often it is asked about.
const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_secs(30);
const BEHIND_ANOTHER_REVERT: SignedDuration = SignedDuration::from_secs(5);
const AFTER_A_FAILURE: SignedDuration = SignedDuration::from_mins(1);

#[derive(Deserialize)]
pub struct PlanRevert;

#[derive(Deserialize)]
pub struct AdvanceRevert;

impl Job for PlanRevert {
    type Context = Context;
    type Output = MadeFix;

    async fn run(&self, attempt: &Attempt, context: &Context) -> Result<MadeFix> {
        let mut reads = context.store.read().await?;
        let revert = reads.revert(RevertId(attempt.job.subject)).await?.context("its finding has been deleted")?.revert;
        ensure!(revert.finished_at.is_none(), "it has ended");
        let background = Background::read(&mut reads, attempt.job.workspace_id).await?;
        drop(reads);
        fix::ask(background.for_fix(Some(revert.address), Strategy::Revert), attempt, context).await
    }

    async fn record(result: Result<&MadeFix, &JobError>, attempt: &Attempt, context: &Context) -> Result<Recorded> {
        let job = &attempt.job;
        let mut transaction = attempt.begin().await?;
        if let Some(record) = transaction.revert(RevertId(job.subject)).await? {
            context
                .reverts
                .take_plan(&mut transaction, record, result.map_err(JobError::to_string), attempt.now())
                .await?;
            let next = NewJob {
                kind: JobKind::AdvanceRevert,
                subject: job.subject,
                workspace_id: job.workspace_id,
                urgency: Urgency::Prompt,
            };
            transaction.add_job(next, ()).await?;
        }
        attempt.finish(transaction).await
    }
}

impl Job for AdvanceRevert {
    type Context = Context;
    type Output = Option<News>;

    async fn run(&self, attempt: &Attempt, context: &Context) -> Result<Option<News>> {
        let reverts = &context.reverts;
        let Some(record) = context.store.read().await?.revert(RevertId(attempt.job.subject)).await? else {
            return Ok(None);
        };
        let revert = &record.revert;
        let Some(pipeline) = reverts.pipeline(&revert.pipeline) else { return Ok(None) };
        Ok(match (revert.status, revert.started_at, revert.run.as_ref().and_then(|run| run.id)) {
            (RevertStatus::Approved, ..) => match reverts.claim_start(record.id, attempt.now()).await? {
                Some(claimed) => Some(pipeline.start(&reverts.order_of(&claimed, pipeline)?).await),
                None => None,
            },
            (RevertStatus::Running, _, Some(run_id)) => pipeline.follow(run_id).await,
            (RevertStatus::Starting | RevertStatus::Running, Some(asked_at), _) => {
                Some(pipeline.find_run(&reverts.order_of(&record, pipeline)?, asked_at).await)
            }
            _ => None,
        })
    }

    async fn record(
        result: Result<&Option<News>, &JobError>,
        attempt: &Attempt,
        context: &Context,
    ) -> Result<Recorded> {
        let mut transaction = attempt.begin().await?;
        let now = attempt.now();
        let Some(record) = transaction.revert(RevertId(attempt.job.subject)).await? else {
            return attempt.finish(transaction).await;
        };
        let news = match result {
            Ok(news) => news.as_ref(),
            Err(error) => Some(&News::Unsure(error.to_string())),
        };
        let revert = context.reverts.advance(&mut transaction, record, news, now).await?.revert;
        if revert.finished_at.is_none() {
            return attempt.repeat_at(transaction, now + pause_for(&revert, now)).await;
        }
        let recorded = attempt.finish(transaction).await?;
        tracing::info!(workspace = revert.workspace, revert = attempt.job.subject, status = %revert.status, "revert ended");
        Ok(recorded)
    }
}

/// Whatever else changes its status also wakes the job.
fn pause_for(revert: &Revert, now: Timestamp) -> SignedDuration {
    let until_expiry = revert.expires_at.map_or(LONGEST_PAUSE, |end| end.duration_since(now));
    match revert.status {
        RevertStatus::Waiting => until_expiry.min(SignedDuration::from_hours(1)),
        RevertStatus::Approved if revert.note.is_some() => AFTER_A_FAILURE.min(until_expiry),
        RevertStatus::Approved => BEHIND_ANOTHER_REVERT,
        _ => (now.duration_since(revert.started_at.unwrap_or(now)) / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
    }
}
