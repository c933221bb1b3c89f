//! Approved reverts. The core decides each step, and this stores it, in one transaction with all that follows from it:
//! the audit trail, an alert, a check. The jobs in `jobs::revert` plan it and talk to its pipeline.

mod by_rules;
mod requests;

use std::sync::Arc;

use anchorwatch_core::model::finding::MadeFix;
use anchorwatch_core::model::revert::{Policy, Revert, RevertStatus};
use anchorwatch_core::revert::{Circumstances, FindingNow, News};
use anyhow::{Context, Result};
use jiff::Timestamp;

pub use self::requests::Refusal;
use super::alerts::Alerts;
use super::pipeline::{Order, Pipeline};
use super::store::records::Trigger;
use super::store::{JobKind, NewAuditEntry, RevertId, RevertRecord, Store, Transaction, WorkspaceId};

/// The actor of what no person does.
const SERVICE: &str = "anchorwatch";

#[derive(Clone)]
pub struct Reverts {
    pub store: Store,
    pub alerts: Alerts,
    pub pipelines: Arc<[Pipeline]>,
    /// Where the service is reached.
    pub site: String,
}

/// A revert that is being changed inside a transaction. Nothing is stored before [`Reverts::save`].
struct Draft<'a> {
    record: RevertRecord,
    before: Revert,
    around: Circumstances<'a>,
}

impl Reverts {
    pub fn pipeline(&self, name: &str) -> Option<&Pipeline> {
        self.pipelines.iter().find(|pipeline| pipeline.name == name)
    }

    /// Two installations can share a pipeline, and have reverts of the same numbers.
    fn reference_of(&self, id: RevertId) -> String {
        format!("{id}-{:.8}", self.store.key.of_text("revert").to_string())
    }

    pub fn order_of(&self, record: &RevertRecord, pipeline: &Pipeline) -> Result<Order> {
        Order::new(self.reference_of(record.id), &record.revert, pipeline, &self.site)
    }

    pub async fn take_plan(
        &self,
        transaction: &mut Transaction,
        mut record: RevertRecord,
        planned: Result<&MadeFix, String>,
        now: Timestamp,
    ) -> Result<()> {
        let known = transaction.known_finding(record.revert.finding_id).await?;
        record.seen_as = known.map_or(record.seen_as, |known| known.trail.digest());
        record.planned_for = planned.as_ref().ok().map(|made| made.made_for);
        let mut draft = self.open(transaction, record, now).await?;
        let revert = &mut draft.record.revert;
        let needs_a_commit = self.pipeline(&revert.pipeline).is_some_and(|pipeline| pipeline.api.needs_a_commit());
        match (planned, draft.around.policy) {
            (Err(error), _) => revert.end(RevertStatus::Failed, format!("It could not be planned: {error}"), now),
            (Ok(made), _) if needs_a_commit && made.fix.revision.is_none() => {
                let note = "The workspace's code is not a commit on a branch of a git repository, so its pipeline could not check it out.";
                revert.end(RevertStatus::Failed, note, now);
            }
            (Ok(made), Some(policy)) => revert.take_plan(made.fix.clone(), policy, now),
            (Ok(_), None) => {}
        }
        self.review_and_save(transaction, draft).await.map(drop)
    }

    /// Marks an approved revert as starting, unless it no longer holds or its workspace has another under way. Then the
    /// caller alone may ask the pipeline.
    pub async fn claim_start(&self, id: RevertId, now: Timestamp) -> Result<Option<RevertRecord>> {
        let mut transaction = self.store.begin().await?;
        let Some(record) = transaction.revert(id).await? else { return Ok(None) };
        let others = transaction.unfinished_reverts(record.workspace_id).await?;
        let is_busy = others.iter().any(|other| other.revert.is_with_its_pipeline());
        let mut draft = self.open(&mut transaction, record, now).await?;
        let may_start = draft.record.revert.status == RevertStatus::Approved && !is_busy;
        if may_start {
            draft.record.revert.begin_to_start(now);
        }
        let record = self.save(&mut transaction, draft, SERVICE).await?;
        transaction.commit_and_wake().await?;
        Ok(may_start.then_some(record))
    }

    /// Takes in what a pipeline has said, if anything, and whatever else has happened.
    pub async fn advance(
        &self,
        transaction: &mut Transaction,
        record: RevertRecord,
        news: Option<&News>,
        now: Timestamp,
    ) -> Result<RevertRecord> {
        let mut draft = self.open(transaction, record, now).await?;
        if let Some(news) = news {
            draft.record.revert.take_news(news, now);
        }
        self.review_and_save(transaction, draft).await
    }

    /// A check may have ended a revert, outdated one, or found drift that a rule takes.
    pub async fn after_check(
        &self,
        transaction: &mut Transaction,
        workspace_id: WorkspaceId,
        has_succeeded: bool,
        now: Timestamp,
    ) -> Result<()> {
        if self.pipelines.is_empty() {
            return Ok(());
        }
        for record in transaction.unfinished_reverts(workspace_id).await? {
            self.advance(transaction, record, None, now).await?;
        }
        if has_succeeded {
            self.ask_by_rules(transaction, workspace_id, now).await?;
        }
        Ok(())
    }

    /// A revert that has not started is reviewed at once, so that nothing acts on one that has expired or is outdated.
    async fn open(&self, transaction: &mut Transaction, mut record: RevertRecord, now: Timestamp) -> Result<Draft<'_>> {
        let before = record.revert.clone();
        let around = self.circumstances(transaction, &record, now).await?;
        if record.revert.is_before_its_run() {
            record.revert.review(&around);
        }
        Ok(Draft { record, before, around })
    }

    async fn circumstances(
        &self,
        transaction: &mut Transaction,
        record: &RevertRecord,
        now: Timestamp,
    ) -> Result<Circumstances<'_>> {
        let revert = &record.revert;
        let settings = transaction.revert_settings(record.workspace_id).await?;
        let pipeline =
            self.pipeline(&revert.pipeline).filter(|pipeline| settings.pipeline.as_ref() == Some(&pipeline.name));
        let policy: Option<&Policy> = pipeline.map(|pipeline| &pipeline.policy);

        let seen_as =
            transaction.known_finding(revert.finding_id).await?.context("the finding has been deleted")?.trail.digest();
        let finding = match transaction.resolution_of(revert.finding_id, revert.episode).await? {
            Some(resolution) => FindingNow::Resolved(resolution),
            None if revert.status == RevertStatus::Planning || record.is_for(seen_as) => FindingNow::AsPlanned,
            None => FindingNow::Changed,
        };
        let tracked = transaction.finding(revert.finding_id).await?;
        let mut rules =
            policy.iter().flat_map(|policy| &policy.rules).filter(|rule| Some(&rule.name) == revert.rule.as_ref());
        let is_wanted_by_its_rule =
            record.planned_for == Some(seen_as) && rules.any(|rule| by_rules::may_act(rule, &tracked, &settings, now));
        let last_check_at = transaction.last_good_start(record.workspace_id).await?;
        Ok(Circumstances { policy, finding, is_wanted_by_its_rule, last_check_at, now })
    }

    async fn review_and_save(&self, transaction: &mut Transaction, mut draft: Draft<'_>) -> Result<RevertRecord> {
        draft.record.revert.review(&draft.around);
        self.save(transaction, draft, SERVICE).await
    }

    /// `actor` is who has ended it, if it has ended.
    async fn save(&self, transaction: &mut Transaction, draft: Draft<'_>, actor: &str) -> Result<RevertRecord> {
        let Draft { record, before, around: Circumstances { now, .. } } = draft;
        let revert = &record.revert;
        transaction.put_revert(&record).await?;
        for approval in &revert.approvals[before.approvals.len()..] {
            let note = format!("Its digest is {}.", revert.digest().unwrap_or_default());
            audit(transaction, &record, &approval.by, "approved", &note, now).await?;
        }
        if let (None, Some(run)) = (&before.run, &revert.run) {
            let note = run.url.clone().unwrap_or_else(|| format!("The pipeline {} has it.", revert.pipeline));
            audit(transaction, &record, SERVICE, "started", &note, now).await?;
        }
        // A run that has failed may have applied a part.
        if before.run_ended_at.is_none() && revert.run_ended_at.is_some() {
            transaction.request_check(&revert.workspace, Trigger::Revert, now).await?;
        }
        if before.finished_at.is_none() && revert.finished_at.is_some() {
            let note = revert.note.as_deref().unwrap_or_default();
            audit(transaction, &record, actor, &revert.status.to_string(), note, now).await?;
            // Whoever approved it counts on it, and may have left.
            if matches!(revert.status, RevertStatus::Failed | RevertStatus::Expired) && !revert.approvals.is_empty() {
                self.tell(transaction, &record, &format!("A revert has {}", revert.status), now).await?;
            }
        }
        if before.status != revert.status {
            transaction.wake_job(JobKind::AdvanceRevert, record.id.0).await?;
        }
        Ok(record)
    }

    async fn tell(
        &self,
        transaction: &mut Transaction,
        record: &RevertRecord,
        title: &str,
        now: Timestamp,
    ) -> Result<()> {
        let labels = transaction.revert_settings(record.workspace_id).await?.labels;
        self.alerts.tell_of_revert(transaction, &record.revert, &labels, title, now).await
    }
}

async fn audit(
    transaction: &mut Transaction,
    record: &RevertRecord,
    actor: &str,
    step: &str,
    note: &str,
    now: Timestamp,
) -> Result<()> {
    let entry = NewAuditEntry {
        actor,
        action: &format!("revert_{step}"),
        workspace: Some(&record.revert.workspace),
        finding_id: Some(record.revert.finding_id),
        note: &format!("Revert {}. {note}", record.id),
    };
    transaction.add_audit_entry(entry, now).await
}
