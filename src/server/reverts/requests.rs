//! What people and pipelines ask about reverts.

use anchorwatch_core::model::finding::{FindingId, FindingState, Kind};
use anchorwatch_core::model::revert::{Revert, RevertStatus};
use anchorwatch_core::model::value::Digest;
use anchorwatch_core::revert::NotApproved;
use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Reverts, SERVICE, audit};
use crate::server::pipeline::{Pipeline, Report};
use crate::server::store::{JobKind, NewJob, RevertId, RevertRecord, Transaction, Urgency, WorkspaceId};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("There is no revert {0}.")]
    NotFound(String),
    #[error("{0}")]
    Unfit(&'static str),
    #[error(transparent)]
    NotApproved(#[from] NotApproved),
    #[error(transparent)]
    Store(#[from] anyhow::Error),
}

impl Reverts {
    /// A finding has one revert at a time, so one that has not ended serves.
    pub async fn request(&self, finding_id: FindingId, actor: &str) -> Result<RevertRecord, Refusal> {
        let mut transaction = self.store.begin().await?;
        let tracked = transaction.finding(finding_id).await?;
        let workspace_id = transaction.workspace_id(&tracked.workspace).await?;
        let Some(pipeline) = transaction.revert_settings(workspace_id).await?.pipeline else {
            return Err(Refusal::Unfit(
                "The workspace has no pipeline, or is no longer watched. Give it a `pipeline`.",
            ));
        };
        if tracked.state != FindingState::Open {
            return Err(Refusal::Unfit("Only an open finding can be reverted."));
        } else if tracked.finding.kind == Kind::Unmanaged {
            return Err(Refusal::Unfit("No state holds this object, so no apply can remove it."));
        }
        let unfinished = transaction.unfinished_reverts(workspace_id).await?;
        if let Some(existing) = unfinished.into_iter().find(|record| record.revert.finding_id == finding_id) {
            return Ok(existing);
        }

        let seen_as =
            transaction.known_finding(finding_id).await?.context("the finding has been deleted")?.trail.digest();
        let revert = Revert::new(&tracked, &pipeline, actor.to_owned(), Timestamp::now());
        let record = queue(&mut transaction, workspace_id, revert, seen_as).await?;
        transaction.commit_and_wake().await?;
        Ok(record)
    }

    /// The digest shows that the approver has seen this very plan.
    pub async fn approve(&self, id: RevertId, digest: &str, actor: &str) -> Result<RevertRecord, Refusal> {
        let mut transaction = self.store.begin().await?;
        let now = Timestamp::now();
        let record = transaction.revert(id).await?.ok_or_else(|| Refusal::NotFound(id.to_string()))?;
        let mut draft = self.open(&mut transaction, record, now).await?;
        let approved = match draft.around.policy {
            Some(policy) => draft.record.revert.approve(actor, digest, policy, now),
            None => Err(NotApproved::NotWaiting(draft.record.revert.status)),
        };
        // It may just have turned out to be outdated, which is stored too.
        let record = self.save(&mut transaction, draft, SERVICE).await?;
        transaction.commit_and_wake().await?;
        approved?;
        Ok(record)
    }

    pub async fn cancel(&self, id: RevertId, actor: &str) -> Result<RevertRecord, Refusal> {
        let mut transaction = self.store.begin().await?;
        let now = Timestamp::now();
        let record = transaction.revert(id).await?.ok_or_else(|| Refusal::NotFound(id.to_string()))?;
        let mut draft = self.open(&mut transaction, record, now).await?;
        if !draft.record.revert.is_before_its_run() {
            return Err(Refusal::Unfit(
                "The revert has ended, or is with its pipeline. A run can be stopped only there.",
            ));
        }
        draft.record.revert.end(RevertStatus::Cancelled, format!("Cancelled by {actor}."), now);
        let record = self.save(&mut transaction, draft, actor).await?;
        transaction.commit_and_wake().await?;
        Ok(record)
    }

    pub async fn take_report(&self, pipeline: &Pipeline, report: &Report) -> Result<(), Refusal> {
        let not_found = || Refusal::NotFound(format!("{:?} for this pipeline", report.revert));
        let number = report.revert.split('-').next().and_then(|number| number.parse().ok());
        let id = number.map(RevertId).filter(|id| self.reference_of(*id) == report.revert).ok_or_else(not_found)?;
        let mut transaction = self.store.begin().await?;
        let record = transaction.revert(id).await?.filter(|record| record.revert.pipeline == pipeline.name);
        self.advance(&mut transaction, record.ok_or_else(not_found)?, Some(&report.news()), Timestamp::now()).await?;
        Ok(transaction.commit_and_wake().await?)
    }
}

/// Stores a new revert with the job that plans it.
pub(super) async fn queue(
    transaction: &mut Transaction,
    workspace_id: WorkspaceId,
    revert: Revert,
    seen_as: Digest,
) -> Result<RevertRecord> {
    let record = transaction.add_revert(workspace_id, revert, seen_as).await?;
    let revert = &record.revert;
    let urgency = if revert.rule.is_some() { Urgency::Prompt } else { Urgency::Requested };
    transaction.add_job(NewJob { kind: JobKind::PlanRevert, subject: record.id.0, workspace_id, urgency }, ()).await?;
    let note = format!("Its pipeline is {}.", revert.pipeline);
    audit(transaction, &record, &revert.requested_by, "requested", &note, revert.requested_at).await?;
    Ok(record)
}
