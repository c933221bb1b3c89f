//! The audit trail.

use anchorwatch_core::model::finding::FindingId;
use anyhow::Result;
use jiff::Timestamp;

use super::queries::{Direction, Sql};
use super::records::{AuditEntry, Page};
use super::{Store, Transaction, Window};

#[derive(Default)]
pub struct NewAuditEntry<'a> {
    pub actor: &'a str,
    pub action: &'a str,
    /// If this is left out, the finding's workspace is noted.
    pub workspace: Option<&'a str>,
    pub finding_id: Option<FindingId>,
    pub note: &'a str,
}

impl Store {
    pub async fn audit(&self, finding_id: Option<FindingId>, window: Window) -> Result<Page<AuditEntry>> {
        let mut query = Sql::new("SELECT * FROM audit WHERE true");
        if let Some(id) = finding_id {
            query.push(" AND finding_id = ").push_bind(id.0);
        }
        window.fetch(&self.readers, query, "id", Direction::NewestFirst).await
    }
}

impl Transaction {
    pub async fn add_audit_entry(&mut self, entry: NewAuditEntry<'_>, now: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO audit (at, actor, action, workspace, finding_id, note) VALUES (?1, ?2, ?3, coalesce(?4,
                (SELECT w.name FROM findings f JOIN workspaces w ON w.id = f.workspace_id WHERE f.id = ?5)), ?5, ?6)",
        );
        let query = query.bind(now.as_millisecond()).bind(entry.actor).bind(entry.action).bind(entry.workspace);
        query.bind(entry.finding_id.map(|id| id.0)).bind(entry.note).execute(self.connection()).await?;
        Ok(())
    }
}
