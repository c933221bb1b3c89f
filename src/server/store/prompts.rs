//! What events have asked for: checks of resources, and listings of what was created.

use anchorwatch_core::model::event::CloudEvent;
use anchorwatch_core::model::finding::Attribution;
use anchorwatch_core::model::value::{Digest, MaskKey};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use sqlx::FromRow;
use sqlx::types::Json;

use super::{ReadTransaction, Store, Transaction, WorkspaceId};

/// By then its object has become a finding, or never will.
const CREATION_LASTS: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, FromRow)]
pub struct Prompt {
    pub id: i64,
    /// It is empty for the whole workspace.
    pub address: String,
    /// The id of the last event that asked for it.
    pub event: String,
    #[sqlx(json(nullable))]
    pub author: Option<Attribution>,
    pub may_be_an_apply: bool,
    pub is_a_repeat: bool,
}

pub struct NewPrompt<'a> {
    pub workspace_id: WorkspaceId,
    pub address: &'a str,
    /// Absent for the whole workspace.
    pub event: Option<&'a CloudEvent>,
    pub may_be_an_apply: bool,
    pub due_at: Timestamp,
}

#[derive(FromRow)]
pub struct Creation {
    pub id: i64,
    pub noun: String,
    /// Under the installation's key.
    #[sqlx(json)]
    pub texts: Vec<Digest>,
    #[sqlx(json(nullable))]
    pub author: Option<Attribution>,
    pub is_listed: bool,
}

impl Store {
    /// Those with a prompt that is due, and no check that could still answer it.
    /// While a source is busy, a prompt waits for as long as `longest_wait`.
    pub async fn prompted_workspaces(&self, now: Timestamp, longest_wait: SignedDuration) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT name FROM workspaces w WHERE +is_watched AND id IN (
                     SELECT workspace_id FROM prompts
                     WHERE due_at <= ?1 AND (first_at <= ?2 OR NOT EXISTS (SELECT 1 FROM event_sources WHERE busy_until > ?1)))
                 AND NOT EXISTS (SELECT 1 FROM checks INDEXED BY checks_unfinished WHERE workspace_id = w.id AND finished_at IS NULL)",
        );
        Ok(query
            .bind(now.as_millisecond())
            .bind((now - longest_wait).as_millisecond())
            .fetch_all(&self.readers)
            .await?)
    }
}

impl ReadTransaction {
    /// Those that a check which starts now answers. One that waits for an apply to end, or to be asked again, is not.
    pub async fn prompts(&mut self, id: WorkspaceId, now: Timestamp) -> Result<Vec<Prompt>> {
        let query = sqlx::query_as(
            "SELECT id, address, event, author, is_a_repeat,
                 may_be_an_apply OR EXISTS (SELECT 1 FROM prompts WHERE workspace_id = ?1 AND address = '') AS may_be_an_apply
             FROM prompts WHERE workspace_id = ?1 AND (due_at <= ?2 OR (address != '' AND NOT is_a_repeat))",
        );
        Ok(query.bind(id).bind(now.as_millisecond()).fetch_all(self.connection()).await?)
    }

    /// The oldest first.
    pub async fn creations(&mut self, id: WorkspaceId) -> Result<Vec<Creation>> {
        let query = sqlx::query_as("SELECT * FROM creations WHERE workspace_id = ? ORDER BY id");
        Ok(query.bind(id).fetch_all(self.connection()).await?)
    }
}

impl Transaction {
    /// It takes the place of the resource's earlier prompt, and keeps that one's author if that is the later.
    pub async fn put_prompt(
        &mut self,
        prompt: NewPrompt<'_>,
        longest_wait: SignedDuration,
        now: Timestamp,
    ) -> Result<()> {
        let query = sqlx::query(
            "INSERT OR REPLACE INTO prompts (workspace_id, address, author, may_be_an_apply, first_at, due_at, event)
             SELECT ?1, ?2, iif(?3 IS NULL OR old.author ->> 'at' > ?3 ->> 'at', old.author, ?3), ?4 OR coalesce(old.may_be_an_apply, 0),
                 coalesce(old.first_at, ?5), min(?6, coalesce(old.first_at, ?5) + ?7), ?8
             FROM (SELECT 1) LEFT JOIN prompts old ON old.workspace_id = ?1 AND old.address = ?2 AND NOT old.is_a_repeat",
        );
        let query = query
            .bind(prompt.workspace_id)
            .bind(prompt.address)
            .bind(prompt.event.and_then(|event| event.author.as_ref()).map(Json))
            .bind(prompt.may_be_an_apply);
        let query =
            query.bind(now.as_millisecond()).bind(prompt.due_at.as_millisecond()).bind(longest_wait.as_millis() as i64);
        let event_id = prompt.event.map(|event| event.id).unwrap_or_default();
        query.bind(event_id.to_string()).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn put_off_prompts(
        &mut self,
        id: WorkspaceId,
        until: Timestamp,
        longest_wait: SignedDuration,
    ) -> Result<()> {
        let query = sqlx::query(
            "UPDATE prompts SET due_at = max(due_at, min(?, first_at + ?)) WHERE workspace_id = ? AND address != ''",
        );
        query
            .bind(until.as_millisecond())
            .bind(longest_wait.as_millis() as i64)
            .bind(id)
            .execute(self.connection())
            .await?;
        Ok(())
    }

    /// Without a time to ask again, it ends.
    pub async fn settle_prompt(&mut self, id: i64, again_at: Option<Timestamp>) -> Result<()> {
        let query = match again_at {
            Some(at) => {
                sqlx::query("UPDATE prompts SET is_a_repeat = 1, due_at = ? WHERE id = ?").bind(at.as_millisecond())
            }
            None => sqlx::query("DELETE FROM prompts WHERE id = ?"),
        };
        query.bind(id).execute(self.connection()).await?;
        Ok(())
    }

    /// For each workspace that lists the event's region, or what its account has outside all regions.
    pub async fn add_creation(&mut self, event: &CloudEvent, key: &MaskKey, now: Timestamp) -> Result<()> {
        let texts = Vec::from_iter(event.texts.iter().map(|text| key.of_parts([text])));
        let query = sqlx::query(
            "INSERT INTO creations (workspace_id, noun, texts, author, at)
             SELECT DISTINCT workspace_id, ?1, ?2, ?3, ?4 FROM scopes
             WHERE coalesce(body ->> 'account' = ?5, true) AND coalesce(body ->> 'region' = ?6, true)",
        );
        let query = query
            .bind(&event.creates)
            .bind(Json(texts))
            .bind(event.author.as_ref().map(Json))
            .bind(now.as_millisecond());
        query.bind(&event.account).bind(&event.region).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn note_creations_listed(&mut self, id: WorkspaceId, up_to: i64, now: Timestamp) -> Result<()> {
        let note =
            sqlx::query("UPDATE creations SET is_listed = 1 WHERE workspace_id = ? AND NOT is_listed AND id <= ?");
        note.bind(id).bind(up_to).execute(self.connection()).await?;
        let prune = sqlx::query(
            "DELETE FROM creations WHERE workspace_id = ? AND is_listed AND (at < ? OR id < (SELECT max(id) - 1000 FROM creations))",
        );
        prune.bind(id).bind((now - CREATION_LASTS).as_millisecond()).execute(self.connection()).await?;
        Ok(())
    }
}
