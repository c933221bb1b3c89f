//! Checks, which are their own queue.

use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::{Columns, Order, Query, and_equals};
use super::{Store, Transaction, Window};
use crate::model::{CheckRecord, CheckStatus, Outcome, Page, Trigger};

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
    /// The workspace's last check failed.
    pub is_failing: bool,
}

pub struct Ending<'a> {
    pub outcome: &'a Outcome,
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
        status: row.word("status")?,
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
        and_equals(&mut query, status, filter.status);
        window.fetch(&self.readers, query, ("c.id", Order::NewestFirst), record).await
    }

    pub async fn check(&self, id: i64) -> Result<Option<CheckRecord>> {
        let mut query = Query::new(SELECT);
        query.push(" AND c.id = ").push_bind(id);
        query.build().fetch_optional(&self.readers).await?.as_ref().map(record).transpose()
    }

    pub async fn count_checks(&self, status: CheckStatus) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT count(*) FROM checks WHERE status = ?");
        Ok(query.bind(status.to_string()).fetch_one(&self.readers).await?)
    }
}

impl Transaction {
    /// The check that will answer this request, unless the workspace is not watched. One that is already waiting
    /// serves. A running one serves only the schedule, since it may have read the cloud before the request came.
    pub async fn request_check(&mut self, workspace: &str, trigger: Trigger, now: Timestamp) -> Result<Option<i64>> {
        let existing = sqlx::query_scalar(
            "UPDATE checks SET trigger = iif(?2 = 'manual', ?2, trigger)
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
    pub async fn claim_check(&mut self, may_be_failing: bool, now: Timestamp) -> Result<Option<Claimed>> {
        let next = sqlx::query(
            "SELECT c.id, c.workspace_id, c.attempts, w.name, w.is_failing
             FROM checks c JOIN workspaces w ON w.id = c.workspace_id
             WHERE c.status = 'queued' AND (? OR NOT w.is_failing)
               AND c.workspace_id NOT IN busy_workspaces
             ORDER BY c.trigger = 'schedule', c.id LIMIT 1",
        );
        let Some(row) = next.bind(may_be_failing).fetch_optional(&mut *self.0).await? else { return Ok(None) };
        let claimed = Claimed {
            id: row.try_get("id")?,
            workspace_id: row.try_get("workspace_id")?,
            workspace: row.try_get("name")?,
            started_at: now,
            crashes: row.try_get("attempts")?,
            is_failing: row.try_get("is_failing")?,
        };
        let start = sqlx::query("UPDATE checks SET status = 'running', started_at = ? WHERE id = ?");
        start.bind(now.as_millisecond()).bind(claimed.id).execute(&mut *self.0).await?;
        Ok(Some(claimed))
    }

    /// For when no check is running. Those marked so go back into the queue, and unwatched workspaces leave it.
    pub async fn requeue_checks(&mut self, after_crash: bool, now: Timestamp) -> Result<()> {
        let requeue = sqlx::query(
            "UPDATE checks SET status = 'queued', started_at = NULL, attempts = attempts + ? WHERE status = 'running'",
        );
        requeue.bind(after_crash).execute(&mut *self.0).await?;
        let drop = sqlx::query(
            "UPDATE checks SET status = 'failed', finished_at = ?, error = 'the workspace left the configuration'
             WHERE status = 'queued' AND workspace_id IN (SELECT id FROM workspaces WHERE NOT is_watched)",
        );
        drop.bind(now.as_millisecond()).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn is_running(&mut self, check: &Claimed) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT status = 'running' FROM checks WHERE id = ?");
        Ok(query.bind(check.id).fetch_one(&mut *self.0).await?)
    }

    pub async fn finish_check(&mut self, check: &Claimed, ending: Ending<'_>) -> Result<()> {
        let Ending { outcome, snapshot_id, at, stale_at, source_url } = ending;
        sqlx::query(
            "UPDATE checks SET status = iif(?3 IS NULL, 'succeeded', 'failed'), finished_at = ?2, error = ?3,
                diagnostics = ?4, effort = ?5, snapshot_id = ?6,
                revision = ?7, open_findings = (SELECT open_count FROM workspaces WHERE id = checks.workspace_id)
             WHERE id = ?1",
        )
        .bind(check.id)
        .bind(at.as_millisecond())
        .bind(&outcome.error)
        .bind(Json(&outcome.diagnostics))
        .bind(Json(outcome.effort))
        .bind(snapshot_id)
        .bind(outcome.revision.as_ref().map(Json))
        .execute(&mut *self.0)
        .await?;
        sqlx::query(
            "UPDATE workspaces SET last_check_id = ?2, last_check_at = ?4, error = ?3,
                failures_in_a_row = iif(?3 IS NULL, 0, failures_in_a_row + 1), good_checks = good_checks + (?3 IS NULL),
                last_success_at = iif(?3 IS NULL, ?4, last_success_at), surveyed_at = ?4,
                snapshot_id = coalesce(?5, snapshot_id), stale_at = ?6, source_url = ?7
             WHERE id = ?1",
        )
        .bind(check.workspace_id)
        .bind(check.id)
        .bind(&outcome.error)
        .bind(at.as_millisecond())
        .bind(snapshot_id)
        .bind(stale_at.as_millisecond())
        .bind(source_url)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
