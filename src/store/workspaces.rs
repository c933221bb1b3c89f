use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use super::rows::{Columns, Order, Query, and_equals};
use super::{Store, Transaction, Window};
use crate::model::{Page, WorkspaceRecord, WorkspaceStatus};

const SELECT: &str = "
    SELECT * FROM (
        SELECT w.*, c.error, c.finished_at,
            CASE WHEN c.id IS NULL THEN 'unchecked'
                 WHEN w.is_failing THEN 'failed'
                 WHEN EXISTS (SELECT 1 FROM findings WHERE workspace_id = w.id AND state = 'open') THEN 'drifted'
                 ELSE 'clean' END AS status,
            (SELECT json_group_object(severity, number) FROM (
                SELECT severity, count(*) AS number FROM findings
                WHERE workspace_id = w.id AND state = 'open' GROUP BY severity)) AS open_findings
        FROM workspaces w LEFT JOIN checks c ON c.id = w.last_check_id)
    WHERE is_watched";

pub struct Timetable {
    pub schedule: String,
    pub due_at: Timestamp,
}

fn record(row: &SqliteRow) -> Result<WorkspaceRecord> {
    Ok(WorkspaceRecord {
        name: row.try_get("name")?,
        status: row.word("status")?,
        error: row.try_get("error")?,
        schedule: row.try_get("schedule")?,
        open_findings: row.json("open_findings")?,
        last_check_id: row.try_get("last_check_id")?,
        last_check_at: row.optional_time("finished_at")?,
        last_success_at: row.optional_time("last_success_at")?,
        next_check_at: row.time("due_at")?,
        snapshot_id: row.try_get("snapshot_id")?,
    })
}

impl Store {
    pub async fn workspaces(&self, status: Option<WorkspaceStatus>, window: Window) -> Result<Page<WorkspaceRecord>> {
        let mut query = Query::new(SELECT);
        and_equals(&mut query, "status", status);
        window.fetch(&self.readers, query, ("id", Order::OldestFirst), record).await
    }

    pub async fn all_workspaces(&self) -> Result<Vec<WorkspaceRecord>> {
        sqlx::query(SELECT).fetch_all(&self.readers).await?.iter().map(record).collect()
    }

    pub async fn workspace(&self, name: &str) -> Result<Option<WorkspaceRecord>> {
        let mut query = Query::new(SELECT);
        and_equals(&mut query, "name", Some(name));
        query.build().fetch_optional(&self.readers).await?.as_ref().map(record).transpose()
    }

    /// Watched now or in the past.
    pub async fn knows_workspace(&self, name: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM workspaces WHERE name = ?)");
        Ok(query.bind(name).fetch_one(&self.readers).await?)
    }

    pub async fn due_workspaces(&self, now: Timestamp) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT name FROM workspaces WHERE is_watched AND due_at <= ? ORDER BY due_at");
        Ok(query.bind(now.as_millisecond()).fetch_all(&self.readers).await?)
    }
}

impl Transaction {
    /// Marks every workspace as no longer watched, and returns when each was due.
    pub async fn unwatch_all(&mut self) -> Result<HashMap<String, Timetable>> {
        let query = sqlx::query("UPDATE workspaces SET is_watched = 0 RETURNING name, schedule, due_at");
        let read = |row: &SqliteRow| {
            Ok((row.try_get("name")?, Timetable { schedule: row.try_get("schedule")?, due_at: row.time("due_at")? }))
        };
        query.fetch_all(&mut *self.0).await?.iter().map(read).collect()
    }

    pub async fn watch(&mut self, name: &str, timetable: &Timetable) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO workspaces (name, is_watched, schedule, due_at) VALUES (?1, 1, ?2, ?3)
             ON CONFLICT (name) DO UPDATE SET is_watched = 1, schedule = ?2, due_at = ?3",
        );
        query
            .bind(name)
            .bind(&timetable.schedule)
            .bind(timetable.due_at.as_millisecond())
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }
}
