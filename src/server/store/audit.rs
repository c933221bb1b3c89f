//! The audit trail, and triage.

use anchorwatch_core::model::finding::{Triage, TriageStatus};
use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::{Columns, Direction, Query};
use super::{Store, Transaction, Window};
use crate::server::store::records::{AuditEntry, Page};

#[derive(Default)]
pub struct NewAuditEntry<'a> {
    pub actor: &'a str,
    pub action: &'a str,
    /// Without it, that of the finding.
    pub workspace: Option<&'a str>,
    pub finding_id: Option<i64>,
    pub note: &'a str,
}

impl Store {
    pub async fn audit(&self, finding_id: Option<i64>, window: Window) -> Result<Page<AuditEntry>> {
        let mut query = Query::new("SELECT * FROM audit WHERE true");
        if let Some(id) = finding_id {
            query.push(" AND finding_id = ").push_bind(id);
        }
        let read = |row: &SqliteRow| {
            Ok(AuditEntry {
                id: row.try_get("id")?,
                at: row.time("at")?,
                actor: row.try_get("actor")?,
                action: row.try_get("action")?,
                workspace: row.try_get("workspace")?,
                finding_id: row.try_get("finding_id")?,
                note: row.try_get("note")?,
            })
        };
        window.fetch(&self.readers, query, ("id", Direction::NewestFirst), read).await
    }

    pub async fn ended_snoozes(&self, now: Timestamp) -> Result<Vec<i64>> {
        let query = sqlx::query_scalar("SELECT id FROM findings WHERE snoozed_until <= ?");
        Ok(query.bind(now.as_millisecond()).fetch_all(&self.readers).await?)
    }
}

impl Transaction {
    pub async fn add_audit_entry(&mut self, entry: NewAuditEntry<'_>, now: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO audit (at, actor, action, workspace, finding_id, note) VALUES (?1, ?2, ?3, coalesce(?4,
                (SELECT w.name FROM findings f JOIN workspaces w ON w.id = f.workspace_id WHERE f.id = ?5)), ?5, ?6)",
        );
        let query = query.bind(now.as_millisecond()).bind(entry.actor).bind(entry.action).bind(entry.workspace);
        query.bind(entry.finding_id).bind(entry.note).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Whether that changed anything.
    pub async fn put_triage(&mut self, finding_id: i64, triage: Option<&Triage>) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE findings SET triage = ?2, triage_status = ?3, snoozed_until = ?4 WHERE id = ?1 AND triage IS NOT ?2",
        );
        let status = triage.map_or(TriageStatus::Untriaged, |triage| triage.status);
        let query = query.bind(finding_id).bind(triage.map(Json)).bind(status.to_string());
        let until = triage.and_then(|triage| triage.until).map(|until| until.as_millisecond());
        Ok(query.bind(until).execute(&mut *self.0).await?.rows_affected() > 0)
    }

    pub async fn has_news_since(&mut self, finding_id: i64, since: Timestamp) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM events WHERE finding_id = ? AND at > ?)");
        Ok(query.bind(finding_id).bind(since.as_millisecond()).fetch_one(&mut *self.0).await?)
    }
}
