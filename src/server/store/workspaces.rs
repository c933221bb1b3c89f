//! Workspaces, and when each is due.

use std::collections::HashMap;

use anchorwatch_core::model::workspace::Workspace;
use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::FromRow;
use sqlx::types::Json;
use utoipa::IntoParams;

use super::columns::Millis;
use super::queries::{Direction, Sql, and_equals, like};
use super::records::{Page, WorkspaceRecord, WorkspaceStatus};
use super::{ReadTransaction, Store, Transaction, Window, WorkspaceId};

#[derive(Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WorkspaceFilter {
    pub status: Option<WorkspaceStatus>,
    pub stale: Option<bool>,
    /// Whether its alerts are held back.
    pub paused: Option<bool>,
    /// Lists those that are no longer watched, in place of the others.
    pub archived: Option<bool>,
    /// As in `team=payments`.
    pub label: Option<String>,
    /// A part of the name.
    pub q: Option<String>,
}

#[derive(FromRow)]
pub struct Timetable {
    pub schedule: String,
    #[sqlx(try_from = "Millis")]
    pub due_at: Timestamp,
}

/// How much of a workspace's history is kept.
#[derive(FromRow)]
pub struct HistoryTotals {
    pub checks: u32,
    pub snapshots: u32,
}

#[derive(FromRow)]
struct NamedTimetable {
    name: String,
    #[sqlx(flatten)]
    timetable: Timetable,
}

pub(super) fn select(query: &mut Sql, filter: WorkspaceFilter) {
    let now = Timestamp::now().as_millisecond();
    query.push("SELECT w.*, NOT w.is_watched AS is_archived, w.stale_at <= ").push_bind(now);
    query.push(" AS is_stale, iif(w.paused_until > ").push_bind(now);
    query.push(", w.paused_until, NULL) AS running_pause FROM workspaces w WHERE ");
    query.push(if filter.archived == Some(true) { "NOT w.is_watched" } else { "w.is_watched" });
    and_equals(query, "w.status", filter.status);
    and_labelled(query, filter.label);
    if let Some(is_stale) = filter.stale {
        query.push(" AND is_stale = ").push_bind(is_stale);
    }
    if let Some(is_paused) = filter.paused {
        query.push(" AND (running_pause IS NOT NULL) = ").push_bind(is_paused);
    }
    if let Some(part) = &filter.q {
        like(query.push(" AND w.name"), part);
    }
}

pub(super) fn and_labelled(query: &mut Sql, label: Option<String>) {
    if let Some(label) = label {
        query
            .push(" AND EXISTS (SELECT 1 FROM json_each(labels) WHERE key || '=' || value = ")
            .push_bind(label)
            .push(")");
    }
}

fn selection(filter: WorkspaceFilter) -> Sql {
    let mut query = Sql::new("");
    select(&mut query, filter);
    query
}

impl Store {
    pub async fn workspaces(&self, filter: WorkspaceFilter, window: Window) -> Result<Page<WorkspaceRecord>> {
        window.fetch(&self.readers, selection(filter), "w.id", Direction::OldestFirst).await
    }

    pub async fn count_workspaces(&self, filter: WorkspaceFilter) -> Result<u32> {
        let mut query = Sql::new("SELECT count(*) FROM (");
        select(&mut query, filter);
        Ok(query.push(")").build_query_scalar().fetch_one(&self.readers).await?)
    }

    pub async fn history_totals(&self, workspace: &str) -> Result<HistoryTotals> {
        let query = sqlx::query_as(
            "SELECT (SELECT count(*) FROM checks WHERE workspace_id = w.id) AS checks,
                (SELECT count(*) FROM snapshots WHERE workspace_id = w.id) AS snapshots
             FROM workspaces w WHERE w.name = ?",
        );
        Ok(query.bind(workspace).fetch_one(&self.readers).await?)
    }

    pub async fn all_workspaces(&self) -> Result<Vec<WorkspaceRecord>> {
        Ok(selection(WorkspaceFilter::default()).build_query_as().fetch_all(&self.readers).await?)
    }

    pub async fn workspace(&self, name: &str, is_archived: bool) -> Result<Option<WorkspaceRecord>> {
        let mut query = selection(WorkspaceFilter { archived: Some(is_archived), ..WorkspaceFilter::default() });
        and_equals(&mut query, "w.name", Some(name));
        Ok(query.build_query_as().fetch_optional(&self.readers).await?)
    }

    /// Whether it is watched now, or was in the past.
    pub async fn knows_workspace(&self, name: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM workspaces WHERE name = ?)");
        Ok(query.bind(name).fetch_one(&self.readers).await?)
    }

    pub async fn due_workspaces(&self, now: Timestamp) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT name FROM workspaces WHERE is_watched AND due_at <= ? ORDER BY due_at");
        Ok(query.bind(now.as_millisecond()).fetch_all(&self.readers).await?)
    }
}

impl ReadTransaction {
    pub async fn workspace_id(&mut self, name: &str) -> Result<WorkspaceId> {
        Ok(sqlx::query_scalar("SELECT id FROM workspaces WHERE name = ?")
            .bind(name)
            .fetch_one(self.connection())
            .await?)
    }
}

impl Transaction {
    /// Marks every workspace as no longer watched, and returns when each was due.
    pub async fn unwatch_all(&mut self) -> Result<HashMap<String, Timetable>> {
        let query = sqlx::query_as("UPDATE workspaces SET is_watched = 0 RETURNING name, schedule, due_at");
        let rows: Vec<NamedTimetable> = query.fetch_all(self.connection()).await?;
        Ok(rows.into_iter().map(|row| (row.name, row.timetable)).collect())
    }

    /// `stale_at` counts only for a new workspace, a new schedule, or a clock that had run ahead. Channels may have
    /// changed too, so it is reviewed, but one that went stale while the service was down first gets its turn.
    pub async fn watch(&mut self, workspace: &Workspace, timetable: &Timetable, stale_at: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO workspaces (name, is_watched, schedule, due_at, stale_at, labels, review_at, pool, limit_group, pipeline)
             VALUES (?1, 1, ?2, ?3, ?4, ?5, ?4, ?6, ?7, ?8)
             ON CONFLICT (name) DO UPDATE
             SET is_watched = 1, schedule = ?2, due_at = ?3, stale_at = iif(schedule = ?2 AND stale_at <= ?4 + 3600000, stale_at, ?4), labels = ?5,
                review_at = iif(stale_at <= ?3, ?4, 0), pool = ?6, limit_group = ?7, pipeline = ?8",
        );
        let query = query.bind(&workspace.name).bind(&timetable.schedule).bind(timetable.due_at.as_millisecond());
        let query = query.bind(stale_at.as_millisecond()).bind(Json(&workspace.labels));
        query.bind(&workspace.pool).bind(&workspace.group).bind(&workspace.pipeline).execute(self.connection()).await?;
        Ok(())
    }

    /// Clears the failure of an archived workspace that never had a good check. Returns whether there was one.
    pub async fn end_trouble_of_archived(&mut self, workspace: &str, stale_at: Timestamp) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE workspaces SET failures_in_a_row = 0, error = NULL, last_check_id = NULL, stale_at = ?
             WHERE name = ? AND NOT is_watched AND is_failing AND good_checks = 0",
        );
        Ok(query.bind(stale_at.as_millisecond()).bind(workspace).execute(self.connection()).await?.rows_affected() > 0)
    }

    /// Returns whether the workspace is watched.
    pub async fn set_pause(&mut self, workspace: &str, until: Option<Timestamp>) -> Result<bool> {
        let query = sqlx::query("UPDATE workspaces SET paused_until = ? WHERE name = ? AND is_watched");
        Ok(query
            .bind(until.map(|at| at.as_millisecond()))
            .bind(workspace)
            .execute(self.connection())
            .await?
            .rows_affected()
            > 0)
    }

    pub async fn set_due(&mut self, workspace: &str, due_at: Timestamp) -> Result<()> {
        let query = sqlx::query("UPDATE workspaces SET due_at = ? WHERE name = ?");
        query.bind(due_at.as_millisecond()).bind(workspace).execute(self.connection()).await?;
        Ok(())
    }
}
