//! Checks. One that has not ended is stored as `queued`, and its job says whether it runs.

use std::collections::BTreeSet;

use anchorwatch_core::model::job::CheckOutcome;
use anchorwatch_core::model::value::Address;
use anyhow::Result;
use jiff::Timestamp;
use sqlx::types::Json;

use super::columns::{Millis, Word};
use super::queries::{Direction, Sql, and_equals};
use super::records::{CheckRecord, CheckStatus, Page, Trigger};
use super::{
    CheckId, JobId, JobKind, NewJob, ReadTransaction, SnapshotId, Store, Transaction, Urgency, Window, WorkspaceId,
};

const SELECT: &str = "
    SELECT c.id, w.name AS workspace, c.trigger, iif(j.status = 'running', 'running', c.status) AS status, c.queued_at,
        coalesce(c.started_at, j.started_at) AS started_at, c.finished_at, c.error, c.diagnostics, c.effort, c.revision,
        c.open_findings, c.snapshot_id, c.targets
    FROM checks c JOIN workspaces w ON w.id = c.workspace_id LEFT JOIN jobs j ON j.kind = 'check' AND j.subject = c.id
    WHERE true";

pub struct CheckFilter {
    pub workspace: Option<String>,
    pub status: Option<CheckStatus>,
}

pub struct FinishedCheck<'a> {
    pub id: CheckId,
    pub workspace_id: WorkspaceId,
    pub outcome: &'a CheckOutcome,
    pub snapshot_id: Option<SnapshotId>,
    pub targets: Option<&'a BTreeSet<Address>>,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
}

impl Store {
    pub async fn checks(&self, filter: CheckFilter, window: Window) -> Result<Page<CheckRecord>> {
        let mut query = Sql::new(SELECT);
        // The sign keeps SQLite from the index by status, which nearly all checks share.
        let status = if filter.workspace.is_some() { "+c.status" } else { "c.status" };
        and_equals(&mut query, "w.name", filter.workspace);
        match filter.status {
            Some(CheckStatus::Queued) => {
                query.push(format_args!(" AND {status} = 'queued' AND j.status != 'running'"));
            }
            Some(CheckStatus::Running) => {
                query.push(format_args!(" AND {status} = 'queued' AND j.status = 'running'"));
            }
            ended => and_equals(&mut query, status, ended),
        }
        window.fetch(&self.readers, query, "c.id", Direction::NewestFirst).await
    }

    pub async fn check(&self, id: CheckId) -> Result<Option<CheckRecord>> {
        let mut query = Sql::new(SELECT);
        query.push(" AND c.id = ").push_bind(id);
        Ok(query.build_query_as().fetch_optional(&self.readers).await?)
    }

    /// How many are queued, and how many run.
    pub async fn count_unfinished_checks(&self) -> Result<(i64, i64)> {
        let query = sqlx::query_as(
            "SELECT count(*) FILTER (WHERE status != 'running'), count(*) FILTER (WHERE status = 'running')
             FROM jobs WHERE kind = 'check'",
        );
        Ok(query.fetch_one(&self.readers).await?)
    }
}

impl ReadTransaction {
    pub async fn trigger_of(&mut self, check_id: CheckId) -> Result<Trigger> {
        let query = sqlx::query_scalar("SELECT trigger FROM checks WHERE id = ?");
        let trigger: Word = query.bind(check_id).fetch_one(self.connection()).await?;
        Ok(trigger.try_into()?)
    }

    /// When the workspace's last good whole check began.
    pub async fn last_good_start(&mut self, workspace_id: WorkspaceId) -> Result<Option<Timestamp>> {
        let query = sqlx::query_scalar(
            "SELECT started_at FROM checks WHERE workspace_id = ? AND +status = 'succeeded' AND targets IS NULL ORDER BY id DESC LIMIT 1",
        );
        let started_at: Option<Millis> = query.bind(workspace_id).fetch_optional(self.connection()).await?;
        Ok(started_at.map(Timestamp::try_from).transpose()?)
    }
}

impl Transaction {
    /// Returns the check that will answer this request, unless the workspace is not watched.
    ///
    /// One that is already waiting serves. One that is under way serves only the schedule, since it may have read the
    /// cloud before the request came.
    pub async fn request_check(
        &mut self,
        workspace: &str,
        trigger: Trigger,
        now: Timestamp,
    ) -> Result<Option<CheckId>> {
        let watched = sqlx::query_scalar("SELECT id FROM workspaces WHERE name = ? AND is_watched").bind(workspace);
        let Some(workspace_id) = watched.fetch_optional(self.connection()).await? else { return Ok(None) };
        let urgency = match trigger {
            Trigger::Manual => Urgency::Requested,
            Trigger::Push | Trigger::Neighbour | Trigger::Event | Trigger::Revert => Urgency::Prompt,
            Trigger::Schedule => Urgency::Routine,
        };

        let existing = sqlx::query_as(
            "SELECT c.id, j.id FROM checks c INDEXED BY checks_unfinished CROSS JOIN jobs j
             WHERE c.workspace_id = ? AND c.finished_at IS NULL AND j.kind = 'check' AND j.subject = c.id
                 AND (j.status = 'queued' OR (? AND c.trigger != 'event'))
             ORDER BY c.id LIMIT 1",
        );
        let existing = existing.bind(workspace_id).bind(trigger == Trigger::Schedule);
        if let Some((id, job_id)) = existing.fetch_optional(self.connection()).await? {
            self.raise_trigger(id, job_id, trigger, urgency).await?;
            return Ok(Some(id));
        }

        let insert =
            sqlx::query("INSERT INTO checks (workspace_id, trigger, status, queued_at) VALUES (?, ?, 'queued', ?)");
        let insert = insert.bind(workspace_id).bind(trigger.to_string()).bind(now.as_millisecond());
        let id = insert.execute(self.connection()).await?.last_insert_rowid();
        self.add_job(NewJob { kind: JobKind::Check, subject: id, workspace_id, urgency }, ()).await?;
        Ok(Some(CheckId(id)))
    }

    /// A person's request replaces any other trigger, and a push any but a person's. Any replaces an event, since the
    /// check then has to be a whole one.
    async fn raise_trigger(&mut self, id: CheckId, job_id: JobId, trigger: Trigger, urgency: Urgency) -> Result<()> {
        let query = sqlx::query("UPDATE checks SET trigger = ? WHERE id = ? AND trigger = 'event'");
        query.bind(trigger.to_string()).bind(id).execute(self.connection()).await?;
        if matches!(trigger, Trigger::Manual | Trigger::Push) {
            let query = sqlx::query("UPDATE checks SET trigger = ? WHERE id = ? AND trigger != 'manual'");
            query.bind(trigger.to_string()).bind(id).execute(self.connection()).await?;
            self.hurry_job(job_id, urgency).await?;
        }
        Ok(())
    }

    /// Ends a check that never ran, and so says nothing about its workspace.
    pub async fn drop_check(&mut self, id: CheckId, reason: &str, now: Timestamp) -> Result<()> {
        let query = sqlx::query("UPDATE checks SET status = 'failed', error = ?, finished_at = ? WHERE id = ?");
        query.bind(reason).bind(now.as_millisecond()).bind(id).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn finish_check(&mut self, check: &FinishedCheck<'_>) -> Result<()> {
        sqlx::query(
            "UPDATE checks SET status = iif(?4 IS NULL, 'succeeded', 'failed'), started_at = ?2, finished_at = ?3,
                error = ?4, diagnostics = ?5, effort = ?6, snapshot_id = ?7, revision = ?8, targets = ?9,
                open_findings = (SELECT open_count FROM workspaces WHERE id = checks.workspace_id)
             WHERE id = ?1",
        )
        .bind(check.id)
        .bind(check.started_at.as_millisecond())
        .bind(check.finished_at.as_millisecond())
        .bind(check.outcome.error())
        .bind(Json(&check.outcome.diagnostics))
        .bind(Json(check.outcome.effort))
        .bind(check.snapshot_id)
        .bind(check.outcome.revision.as_ref().map(Json))
        .bind(check.targets.map(Json))
        .execute(self.connection())
        .await?;
        Ok(())
    }

    /// Makes it the check that the workspace's status goes by.
    pub async fn note_last_check(
        &mut self,
        check: &FinishedCheck<'_>,
        stale_at: Timestamp,
        source_url: Option<String>,
    ) -> Result<()> {
        sqlx::query(
            "UPDATE workspaces SET last_check_id = ?2, last_check_at = ?4, error = ?3,
                failures_in_a_row = iif(?3 IS NULL, 0, failures_in_a_row + 1), good_checks = good_checks + (?3 IS NULL),
                last_success_at = iif(?3 IS NULL, ?4, last_success_at), surveyed_at = ?4,
                snapshot_id = coalesce(?5, snapshot_id), stale_at = ?6, source_url = ?7
             WHERE id = ?1",
        )
        .bind(check.workspace_id)
        .bind(check.id)
        .bind(check.outcome.error())
        .bind(check.finished_at.as_millisecond())
        .bind(check.snapshot_id)
        .bind(stale_at.as_millisecond())
        .bind(source_url)
        .execute(self.connection())
        .await?;
        Ok(())
    }
}
