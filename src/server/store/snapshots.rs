//! Snapshots, and the facts behind each workspace's last one.

use anchorwatch_core::model::facts::{Case, Observation};
use anchorwatch_core::model::job::Fingerprint;
use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::{Columns, Direction, Query, and_equals};
use super::{Store, Transaction, Window};
use crate::server::store::records::{Page, Snapshot, SnapshotRecord};

const SELECT: &str = "SELECT s.*, w.name FROM snapshots s JOIN workspaces w ON w.id = s.workspace_id WHERE true";
/// Another version may gather other facts, so it starts with a full check.
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn record(row: &SqliteRow) -> Result<SnapshotRecord> {
    Ok(SnapshotRecord {
        id: row.try_get("id")?,
        workspace: row.try_get("name")?,
        created_at: row.time("created_at")?,
        snapshot: row.json("body")?,
    })
}

impl Store {
    pub async fn snapshots(&self, workspace: Option<String>, window: Window) -> Result<Page<SnapshotRecord>> {
        let mut query = Query::new(SELECT);
        and_equals(&mut query, "w.name", workspace);
        window.fetch(&self.readers, query, ("s.id", Direction::NewestFirst), record).await
    }

    /// The latest, newest first.
    pub async fn snapshot_times(&self, workspace: &str) -> Result<Vec<(i64, Timestamp)>> {
        let query = sqlx::query(
            "SELECT id, created_at FROM snapshots WHERE workspace_id = (SELECT id FROM workspaces WHERE name = ?)
             ORDER BY id DESC LIMIT 200",
        );
        let rows = query.bind(workspace).fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.try_get("id")?, row.time("created_at")?))).collect()
    }

    pub async fn snapshot_before(&self, id: Option<i64>) -> Result<Option<i64>> {
        let query = sqlx::query_scalar(
            "SELECT max(id) FROM snapshots WHERE id < ?1 AND workspace_id = (SELECT workspace_id FROM snapshots WHERE id = ?1)",
        );
        Ok(query.bind(id).fetch_one(&self.readers).await?)
    }

    /// One resource's masked values, as the last good check saw them.
    pub async fn case(&self, workspace: &str, address: &str) -> Result<Option<Case>> {
        let query = sqlx::query(
            "SELECT cases.value FROM observations o JOIN workspaces w ON w.id = o.workspace_id, json_each(o.body, '$.cases') cases
             WHERE w.name = ? AND o.version = ? AND NOT w.is_failing AND cases.value ->> 'address' = ?",
        );
        query
            .bind(workspace)
            .bind(VERSION)
            .bind(address)
            .fetch_optional(&self.readers)
            .await?
            .map(|row| row.json("value"))
            .transpose()
    }

    pub async fn snapshot(&self, id: i64) -> Result<Option<SnapshotRecord>> {
        let mut query = Query::new(SELECT);
        query.push(" AND s.id = ").push_bind(id);
        query.build().fetch_optional(&self.readers).await?.as_ref().map(record).transpose()
    }
}

impl Transaction {
    /// The last snapshot's id, if this one is the same.
    pub async fn add_snapshot(&mut self, workspace_id: i64, snapshot: &Snapshot, now: Timestamp) -> Result<i64> {
        let body = serde_json::to_string(snapshot)?;
        let same = sqlx::query_scalar(
            "SELECT id FROM snapshots WHERE id = (SELECT snapshot_id FROM workspaces WHERE id = ?) AND body = ?",
        );
        if let Some(id) = same.bind(workspace_id).bind(&body).fetch_optional(&mut *self.0).await? {
            return Ok(id);
        }
        let insert = sqlx::query("INSERT INTO snapshots (workspace_id, created_at, body) VALUES (?, ?, ?)");
        let insert = insert.bind(workspace_id).bind(now.as_millisecond()).bind(body);
        Ok(insert.execute(&mut *self.0).await?.last_insert_rowid())
    }

    /// Of the stored facts, and when they were gathered.
    pub async fn fingerprint(&mut self, workspace_id: i64) -> Result<Option<(Fingerprint, Timestamp)>> {
        let query =
            sqlx::query("SELECT fingerprint, observed_at FROM observations WHERE workspace_id = ? AND version = ?");
        let row = query.bind(workspace_id).bind(VERSION).fetch_optional(&mut *self.0).await?;
        row.map(|row| Ok((row.json("fingerprint")?, row.time("observed_at")?))).transpose()
    }

    pub async fn observation(&mut self, workspace_id: i64) -> Result<Observation> {
        let query = sqlx::query("SELECT body FROM observations WHERE workspace_id = ?");
        query.bind(workspace_id).fetch_one(&mut *self.0).await?.json("body")
    }

    pub async fn put_observation(
        &mut self,
        workspace_id: i64,
        (observation, fingerprint): (&Observation, Fingerprint),
        now: Timestamp,
    ) -> Result<()> {
        let query = sqlx::query("INSERT OR REPLACE INTO observations VALUES (?, ?, ?, ?, ?)");
        let query = query.bind(workspace_id).bind(VERSION).bind(now.as_millisecond());
        query.bind(Json(fingerprint)).bind(Json(observation)).execute(&mut *self.0).await?;
        Ok(())
    }

    /// For when the same facts turned up in a saved plan with other bytes.
    pub async fn put_fingerprint(&mut self, workspace_id: i64, fingerprint: Fingerprint) -> Result<()> {
        let query =
            sqlx::query("UPDATE observations SET fingerprint = ?2 WHERE workspace_id = ?1 AND fingerprint != ?2");
        query.bind(workspace_id).bind(Json(fingerprint)).execute(&mut *self.0).await?;
        Ok(())
    }
}
