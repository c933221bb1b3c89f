//! Questions to a cloud's audit log, and their answers.

use anchorwatch_core::model::finding::{Attribution, Question};
use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::Columns;
use super::{Store, Transaction};

#[derive(Clone)]
pub struct Lookup {
    pub id: i64,
    pub workspace: String,
    pub attempts: usize,
    pub question: Question,
}

impl Store {
    /// The worst finding's first.
    pub async fn due_lookup(&self, now: Timestamp) -> Result<Option<Lookup>> {
        let query = sqlx::query(
            "SELECT l.*, w.name FROM lookups l CROSS JOIN findings f CROSS JOIN workspaces w
             WHERE l.due_at <= ? AND f.id = l.finding_id AND w.id = f.workspace_id AND w.is_watched
             ORDER BY l.attempts, f.priority DESC LIMIT 1",
        );
        let read = |row: SqliteRow| {
            let attempts = row.try_get::<u32, _>("attempts")? as usize;
            Ok(Lookup {
                id: row.try_get("id")?,
                workspace: row.try_get("name")?,
                attempts,
                question: row.json("body")?,
            })
        };
        query.bind(now.as_millisecond()).fetch_optional(&self.readers).await?.map(read).transpose()
    }
}

impl Transaction {
    /// When the workspace's last good check began.
    pub async fn last_good_start(&mut self, workspace_id: i64) -> Result<Option<Timestamp>> {
        let query = sqlx::query(
            "SELECT started_at FROM checks WHERE workspace_id = ? AND +status = 'succeeded' ORDER BY id DESC LIMIT 1",
        );
        query.bind(workspace_id).fetch_optional(&mut *self.0).await?.map(|row| row.time("started_at")).transpose()
    }

    /// Takes the place of an earlier question about the finding.
    pub async fn add_lookup(&mut self, finding_id: i64, question: &Question) -> Result<()> {
        let query = sqlx::query("INSERT OR REPLACE INTO lookups (finding_id, due_at, body) VALUES (?, ?, ?)");
        query.bind(finding_id).bind(question.to.as_millisecond()).bind(Json(question)).execute(&mut *self.0).await?;
        Ok(())
    }

    /// A later answer adds to what is known, and never takes a likely one away.
    pub async fn answer_lookup(&mut self, id: i64, answer: &Attribution, again_at: Option<Timestamp>) -> Result<()> {
        let statements = [
            "UPDATE findings SET attribution = ?2 WHERE id = (SELECT finding_id FROM lookups WHERE id = ?1)
                AND (?2 ->> 'status' = 'likely' OR attribution ->> 'status' IS NOT 'likely')",
            "DELETE FROM lookups WHERE id = ?1 AND ?3 IS NULL",
            "UPDATE lookups SET due_at = ?3, attempts = attempts + 1 WHERE id = ?1",
        ];
        for statement in statements {
            let query = sqlx::query(statement).bind(id).bind(Json(answer)).bind(again_at.map(|at| at.as_millisecond()));
            query.execute(&mut *self.0).await?;
        }
        Ok(())
    }
}
