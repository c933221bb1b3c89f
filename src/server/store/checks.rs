//! Checks, which are their own queue.

use anchorwatch_core::model::job::{CheckOutcome, FailureKind};
use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::{Columns, Direction, Query, and_equals};
use super::{Store, Transaction, Window};
use crate::server::store::records::{CheckRecord, CheckStatus, Page, Trigger};

const SELECT: &str = "SELECT c.*, w.name FROM checks c JOIN workspaces w ON w.id = c.workspace_id WHERE true";

pub struct CheckFilter {
    pub workspace: Option<String>,
    pub status: Option<CheckStatus>,
}

/// A check that has been taken from the queue.
#[derive(Clone)]
pub struct Claimed {
    pub id: i64,
    pub workspace_id: i64,
    pub workspace: String,
    pub started_at: Timestamp,
    /// How often the service died while it ran.
    pub crashes: u32,
    pub failures_in_a_row: u32,
    pub trigger: Trigger,
}

/// What has no room for another job.
#[derive(Default, Serialize)]
pub struct Full {
    /// The empty name stands for this process.
    pub pools: Vec<String>,
    pub groups: Vec<String>,
    /// Outside their hours, where only what a person asks for runs.
    pub closed_groups: Vec<String>,
    /// This process, for workspaces whose last check failed.
    pub for_failing: bool,
}

/// Of the workspace `w`, with [`Full`] as the first parameter.
macro_rules! has_room {
    () => {
        "coalesce(w.pool, '') NOT IN (SELECT value FROM json_each(?1, '$.pools'))
         AND coalesce(w.limit_group, '') NOT IN (SELECT value FROM json_each(?1, '$.groups'))
         AND w.id NOT IN busy_workspaces"
    };
}
pub(super) use has_room;

const NEXT_IN_QUEUE: &str = concat!("SELECT c.id, c.workspace_id, c.attempts, c.trigger, w.name, w.failures_in_a_row, w.pool
     FROM checks c INDEXED BY checks_queue CROSS JOIN workspaces w ON w.id = c.workspace_id
     WHERE c.status = 'queued' AND (c.trigger = 'schedule') = ?2 AND c.id > ?3
       AND NOT (w.is_failing AND w.pool IS NULL AND ?1 ->> 'for_failing')
       AND (c.trigger = 'manual' OR coalesce(w.limit_group, '') NOT IN (SELECT value FROM json_each(?1, '$.closed_groups')))
       AND ", has_room!(), " ORDER BY c.id LIMIT 1");

pub struct Ending<'a> {
    pub outcome: &'a CheckOutcome,
    pub snapshot_id: Option<i64>,
    pub at: Timestamp,
    pub stale_at: Timestamp,
    pub source_url: Option<String>,
}

fn record(row: &SqliteRow) -> Result<CheckRecord> {
    Ok(CheckRecord {
        id: row.try_get("id")?,
        workspace: row.try_get("name")?,
        trigger: row.word("trigger")?,
        status: if row.optional_text("status")? == Some("sent") { CheckStatus::Queued } else { row.word("status")? },
        queued_at: row.time("queued_at")?,
        started_at: row.optional_time("started_at")?,
        finished_at: row.optional_time("finished_at")?,
        error: row.try_get("error")?,
        diagnostics: row.json("diagnostics")?,
        effort: row.optional_json("effort")?,
        progress: None,
        revision: row.optional_json("revision")?,
        open_findings: row.try_get("open_findings")?,
        snapshot_id: row.try_get("snapshot_id")?,
    })
}

impl Store {
    pub async fn checks(&self, filter: CheckFilter, window: Window) -> Result<Page<CheckRecord>> {
        let mut query = Query::new(SELECT);
        // The sign keeps SQLite from the index by status, which nearly all checks share.
        let status = if filter.workspace.is_some() { "+c.status" } else { "c.status" };
        and_equals(&mut query, "w.name", filter.workspace);
        match filter.status {
            Some(CheckStatus::Queued) => _ = query.push(format_args!(" AND {status} IN ('queued', 'sent')")),
            other => and_equals(&mut query, status, other),
        }
        window.fetch(&self.readers, query, ("c.id", Direction::NewestFirst), record).await
    }

    pub async fn check(&self, id: i64) -> Result<Option<CheckRecord>> {
        let mut query = Query::new(SELECT);
        query.push(" AND c.id = ").push_bind(id);
        query.build().fetch_optional(&self.readers).await?.as_ref().map(record).transpose()
    }

    pub async fn count_checks(&self, status: CheckStatus) -> Result<i64> {
        let query =
            sqlx::query_scalar("SELECT count(*) FROM checks WHERE status IN (?1, iif(?1 = 'queued', 'sent', ?1))");
        Ok(query.bind(status.to_string()).fetch_one(&self.readers).await?)
    }
}

impl Transaction {
    /// The check that will answer this request, unless the workspace is not watched. One that is already waiting
    /// serves. A running one serves only the schedule, since it may have read the cloud before the request came.
    pub async fn request_check(&mut self, workspace: &str, trigger: Trigger, now: Timestamp) -> Result<Option<i64>> {
        let existing = sqlx::query_scalar(
            "UPDATE checks SET trigger = iif(?2 = 'manual' OR (?2 = 'push' AND trigger != 'manual'), ?2, trigger)
             WHERE workspace_id = (SELECT id FROM workspaces WHERE name = ?1 AND is_watched)
               AND finished_at IS NULL AND (status = 'queued' OR ?2 = 'schedule')
             RETURNING id",
        );
        let existing: Vec<i64> = existing.bind(workspace).bind(trigger.to_string()).fetch_all(&mut *self.0).await?;
        if !existing.is_empty() {
            return Ok(existing.into_iter().min());
        }
        let insert = sqlx::query_scalar(
            "INSERT INTO checks (workspace_id, trigger, status, queued_at)
             SELECT id, ?2, 'queued', ?3 FROM workspaces WHERE name = ?1 AND is_watched RETURNING id",
        );
        let insert = insert.bind(workspace).bind(trigger.to_string()).bind(now.as_millisecond());
        Ok(insert.fetch_all(&mut *self.0).await?.pop())
    }

    /// Takes the next check of a workspace that has none running. Those that somebody waits for go first.
    /// It looks on from the `last` one taken, so that one round reads a long queue once.
    pub async fn claim_check(
        &mut self,
        full: &Full,
        last: Option<&Claimed>,
        now: Timestamp,
    ) -> Result<Option<Claimed>> {
        let (was_scheduled, after) = last.map_or((false, 0), |it| (it.trigger == Trigger::Schedule, it.id));
        let mut found = None;
        for (is_scheduled, after) in [(was_scheduled, after)].into_iter().chain((!was_scheduled).then_some((true, 0))) {
            if found.is_none() {
                found = sqlx::query(NEXT_IN_QUEUE)
                    .bind(Json(full))
                    .bind(is_scheduled)
                    .bind(after)
                    .fetch_optional(&mut *self.0)
                    .await?;
            }
        }
        let Some(row) = found else { return Ok(None) };
        let claimed = Claimed {
            id: row.try_get("id")?,
            workspace_id: row.try_get("workspace_id")?,
            workspace: row.try_get("name")?,
            started_at: now,
            crashes: row.try_get("attempts")?,
            failures_in_a_row: row.try_get("failures_in_a_row")?,
            trigger: row.word("trigger")?,
        };
        if row.optional_text("pool")?.is_some() {
            sqlx::query("UPDATE checks SET status = 'sent' WHERE id = ?")
                .bind(claimed.id)
                .execute(&mut *self.0)
                .await?;
        } else {
            self.start_check(claimed.id, now).await?;
        }
        Ok(Some(claimed))
    }

    pub async fn start_check(&mut self, id: i64, now: Timestamp) -> Result<()> {
        let start =
            sqlx::query("UPDATE checks SET status = 'running', started_at = ? WHERE id = ? AND finished_at IS NULL");
        start.bind(now.as_millisecond()).bind(id).execute(&mut *self.0).await?;
        Ok(())
    }

    /// For when no check is under way. Those marked so go back into the queue.
    pub async fn requeue_checks(&mut self, after_crash: bool) -> Result<()> {
        let requeue = sqlx::query(
            "UPDATE checks SET status = 'queued', started_at = NULL,
                attempts = attempts + (? AND (SELECT pool IS NULL FROM workspaces WHERE id = workspace_id))
             WHERE status IN ('running', 'sent')",
        );
        requeue.bind(after_crash).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn drop_work_of_unwatched(&mut self, now: Timestamp) -> Result<()> {
        for table in ["checks", "fixes"] {
            let mut query = Query::new(format!(
                "UPDATE {table} SET status = 'failed', error = 'the workspace is no longer watched', finished_at = "
            ));
            query.push_bind(now.as_millisecond());
            query.push(" WHERE status = 'queued' AND workspace_id IN (SELECT id FROM workspaces WHERE NOT is_watched)");
            query.build().execute(&mut *self.0).await?;
        }
        Ok(())
    }

    pub async fn is_running(&mut self, check: &Claimed) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT status IN ('running', 'sent') FROM checks WHERE id = ?");
        Ok(query.bind(check.id).fetch_one(&mut *self.0).await?)
    }

    pub async fn finish_check(&mut self, check: &Claimed, ending: Ending<'_>) -> Result<()> {
        let Ending { outcome, snapshot_id, at, stale_at, source_url } = ending;
        sqlx::query(
            "UPDATE checks SET status = iif(?3 IS NULL, 'succeeded', 'failed'), finished_at = ?2, error = ?3,
                started_at = coalesce(started_at, ?8), diagnostics = ?4, effort = ?5, snapshot_id = ?6,
                revision = ?7, open_findings = (SELECT open_count FROM workspaces WHERE id = checks.workspace_id)
             WHERE id = ?1",
        )
        .bind(check.id)
        .bind(at.as_millisecond())
        .bind(outcome.error())
        .bind(Json(&outcome.diagnostics))
        .bind(Json(outcome.effort))
        .bind(snapshot_id)
        .bind(outcome.revision.as_ref().map(Json))
        .bind(check.started_at.as_millisecond())
        .execute(&mut *self.0)
        .await?;
        if outcome.failure_kind() == Some(FailureKind::MetAnApply) {
            return Ok(());
        }
        sqlx::query(
            "UPDATE workspaces SET last_check_id = ?2, last_check_at = ?4, error = ?3,
                failures_in_a_row = iif(?3 IS NULL, 0, failures_in_a_row + 1), good_checks = good_checks + (?3 IS NULL),
                last_success_at = iif(?3 IS NULL, ?4, last_success_at), surveyed_at = ?4,
                snapshot_id = coalesce(?5, snapshot_id), stale_at = ?6, source_url = ?7
             WHERE id = ?1",
        )
        .bind(check.workspace_id)
        .bind(check.id)
        .bind(outcome.error())
        .bind(at.as_millisecond())
        .bind(snapshot_id)
        .bind(stale_at.as_millisecond())
        .bind(source_url)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
