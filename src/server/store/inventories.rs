//! What each workspace owns, indexed so that a check loads only the neighbours that share an object with it.

use std::collections::BTreeSet;

use anchorwatch_core::model::facts::{Inventory, Neighbour};
use anchorwatch_core::model::value::Digest;
use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::Columns;
use super::{Claimed, Transaction};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum KeyRole {
    Inventory,
    Finding,
}

impl Transaction {
    /// Whether it differs from the stored one.
    pub async fn put_inventory(&mut self, workspace_id: i64, inventory: &Inventory, now: Timestamp) -> Result<bool> {
        let survey = sqlx::query("UPDATE workspaces SET surveyed_at = ? WHERE id = ?");
        survey.bind(now.as_millisecond()).bind(workspace_id).execute(&mut *self.0).await?;
        let put =
            sqlx::query("INSERT INTO inventories VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2 WHERE body != ?2");
        Ok(put.bind(workspace_id).bind(Json(inventory)).execute(&mut *self.0).await?.rows_affected() > 0)
    }

    pub async fn put_keys(&mut self, workspace_id: i64, role: KeyRole, keys: &BTreeSet<Digest>) -> Result<()> {
        let statements = [
            "DELETE FROM object_keys WHERE workspace_id = ?1 AND role = ?2 AND digest NOT IN (SELECT value FROM json_each(?3))",
            "INSERT OR IGNORE INTO object_keys SELECT ?1, ?2, value FROM json_each(?3)",
        ];
        for statement in statements {
            sqlx::query(statement)
                .bind(workspace_id)
                .bind(role.to_string())
                .bind(Json(keys))
                .execute(&mut *self.0)
                .await?;
        }
        Ok(())
    }

    pub async fn keys(&mut self, workspace_id: i64, role: KeyRole) -> Result<BTreeSet<Digest>> {
        let query =
            sqlx::query("SELECT json_group_array(digest) AS keys FROM object_keys WHERE workspace_id = ? AND role = ?");
        query.bind(workspace_id).bind(role.to_string()).fetch_one(&mut *self.0).await?.json("keys")
    }

    pub async fn neighbours(&mut self, workspace_id: i64, keys: &BTreeSet<Digest>) -> Result<Vec<Neighbour>> {
        let query = sqlx::query(
            "SELECT w.name, i.body FROM inventories i JOIN workspaces w ON w.id = i.workspace_id
             WHERE w.is_watched AND w.id != ? AND w.id IN (
                SELECT workspace_id FROM object_keys WHERE role = 'inventory' AND digest IN (SELECT value FROM json_each(?)))
             ORDER BY w.name",
        );
        let read = |row: &SqliteRow| Ok(Neighbour { name: row.try_get("name")?, inventory: row.json("body")? });
        query.bind(workspace_id).bind(Json(keys)).fetch_all(&mut *self.0).await?.iter().map(read).collect()
    }

    /// The other workspaces that have a finding on an object in this one's inventory.
    pub async fn concerned_by_inventory(&mut self, workspace_id: i64) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT w.name FROM object_keys mine
             JOIN object_keys theirs ON theirs.digest = mine.digest AND theirs.role = 'finding'
             JOIN workspaces w ON w.id = theirs.workspace_id
             WHERE mine.workspace_id = ?1 AND mine.role = 'inventory' AND w.id != ?1 AND w.is_watched",
        );
        Ok(query.bind(workspace_id).fetch_all(&mut *self.0).await?)
    }

    /// A workspace that was never checked, and those with one of `keys` that were last checked before this
    /// check began. Each comes with whether it was ever checked.
    // The signs keep SQLite from an index that holds every watched workspace.
    pub async fn unsurveyed(&mut self, check: &Claimed, keys: &BTreeSet<Digest>) -> Result<Vec<(String, bool)>> {
        let query = sqlx::query_as(
            "SELECT name, surveyed_at IS NOT NULL FROM workspaces WHERE +is_watched AND NOT is_failing AND id != ?1 AND id IN (
                SELECT * FROM (SELECT id FROM workspaces WHERE surveyed_at IS NULL AND +is_watched AND id != ?1 LIMIT 1)
                UNION ALL SELECT workspace_id FROM object_keys
                WHERE role = 'inventory' AND digest IN (SELECT value FROM json_each(?3))
            ) AND (surveyed_at IS NULL OR surveyed_at < ?2)",
        );
        let query = query.bind(check.workspace_id).bind(check.started_at.as_millisecond()).bind(Json(keys));
        Ok(query.fetch_all(&mut *self.0).await?)
    }
}
