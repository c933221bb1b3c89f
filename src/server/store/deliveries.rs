//! The outbox's rows: one for each piece of news and channel.

use std::collections::BTreeSet;

use anchorwatch_core::model::alert::Message;
use anchorwatch_core::routing::storm::Recent;
use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use utoipa::IntoParams;

use super::rows::{Columns, Direction, Query, and_equals};
use super::{Store, Transaction, Window};
use crate::server::store::records::{DeliveryRecord, DeliveryStatus, Page};

const MERGED_AT_ONCE: u16 = 2000;
/// For each channel and workspace, since a channel that stays broken is tried for ever.
const FAILURES_KEPT: u16 = 20;

pub struct Delivery {
    pub id: i64,
    /// The same in every attempt.
    pub message_id: String,
    pub attempts: u32,
    pub first_attempt_at: Option<Timestamp>,
    pub next_attempt_at: Timestamp,
    pub message: Message,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    channel: Option<String>,
    workspace: Option<String>,
    status: Option<DeliveryStatus>,
}

/// What became of one attempt.
#[derive(Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryEnd {
    Delivered,
    Retry { at: Timestamp, error: String },
    Failed { error: String },
}

fn record(row: &SqliteRow) -> Result<DeliveryRecord> {
    let status = row.word("status")?;
    Ok(DeliveryRecord {
        id: row.try_get("id")?,
        message_id: row.try_get("message_id")?,
        channel: row.try_get("channel")?,
        subject: row.try_get("subject")?,
        workspace: row.try_get("workspace")?,
        status,
        attempts: row.try_get("attempts")?,
        last_error: row.try_get("last_error")?,
        created_at: row.time("created_at")?,
        next_attempt_at: row.optional_time("next_attempt_at")?.filter(|_| status == DeliveryStatus::Pending),
    })
}

fn id_and_message(row: &SqliteRow) -> Result<(i64, Message)> {
    Ok((row.try_get("id")?, row.json("body")?))
}

impl Store {
    pub async fn deliveries(&self, filter: DeliveryFilter, window: Window) -> Result<Page<DeliveryRecord>> {
        let mut query = Query::new("SELECT * FROM deliveries WHERE true");
        and_equals(&mut query, "channel", filter.channel);
        and_equals(&mut query, "workspace", filter.workspace);
        and_equals(&mut query, "status", filter.status);
        window.fetch(&self.readers, query, ("id", Direction::NewestFirst), record).await
    }

    pub async fn delivery(&self, id: i64) -> Result<Option<DeliveryRecord>> {
        sqlx::query("SELECT * FROM deliveries WHERE id = ?")
            .bind(id)
            .fetch_optional(&self.readers)
            .await?
            .as_ref()
            .map(record)
            .transpose()
    }

    /// What has gone out since then, and the workspaces of what waits.
    pub async fn traffic(&self, channel: &str, since: Timestamp, now: Timestamp) -> Result<(Recent, BTreeSet<String>)> {
        let query = sqlx::query(
            "SELECT json_group_array(DISTINCT workspace) FILTER (WHERE workspace IS NOT NULL) AS workspaces,
                max(next_attempt_at) AS last_at, max(next_attempt_at) FILTER (WHERE workspace IS NULL) AS last_summary_at,
                (SELECT json_group_array(DISTINCT workspace) FROM deliveries
                    WHERE channel = ?1 AND status = 'pending' AND workspace IS NOT NULL) AS waiting
             FROM deliveries WHERE channel = ?1 AND status = 'delivered' AND next_attempt_at BETWEEN ?2 AND ?3",
        );
        let row = query
            .bind(channel)
            .bind(since.as_millisecond())
            .bind(now.as_millisecond())
            .fetch_one(&self.readers)
            .await?;
        let (last_at, last_summary_at) = (row.optional_time("last_at")?, row.optional_time("last_summary_at")?);
        Ok((Recent { workspaces: row.json("workspaces")?, last_at, last_summary_at }, row.json("waiting")?))
    }

    /// The oldest that is pending, whether or not it is due.
    pub async fn next_delivery(&self, channel: &str) -> Result<Option<Delivery>> {
        let query =
            sqlx::query("SELECT * FROM deliveries WHERE channel = ? AND status = 'pending' ORDER BY id LIMIT 1");
        let read = |row: SqliteRow| {
            Ok(Delivery {
                id: row.try_get("id")?,
                message_id: row.try_get("message_id")?,
                attempts: row.try_get("attempts")?,
                first_attempt_at: row.optional_time("first_attempt_at")?,
                next_attempt_at: row.time("next_attempt_at")?,
                message: row.json("body")?,
            })
        };
        query.bind(channel).fetch_optional(&self.readers).await?.map(read).transpose()
    }

    pub async fn count_pending_deliveries(&self, channel: &str) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT count(*) FROM deliveries WHERE channel = ? AND status = 'pending'");
        Ok(query.bind(channel).fetch_one(&self.readers).await?)
    }
}

impl Transaction {
    pub async fn add_delivery(&mut self, channel: &str, message: &Message, now: Timestamp) -> Result<i64> {
        let query = sqlx::query(
            "INSERT INTO deliveries (channel, subject, workspace, status, created_at, next_attempt_at, body)
             VALUES (?1, ?2, ?3, 'pending', ?4, ?4, ?5)",
        );
        let query =
            query.bind(channel).bind(<&str>::from(message)).bind(message.workspace()).bind(now.as_millisecond());
        Ok(query.bind(Json(message)).execute(&mut *self.0).await?.last_insert_rowid())
    }

    /// Takes the pending messages out of the queue, but for those of a workspace that has a thread to keep up.
    pub async fn take_for_merging(&mut self, channel: &str) -> Result<(Vec<i64>, Vec<Message>)> {
        let query = sqlx::query(
            "UPDATE deliveries SET status = 'merged' WHERE id IN (
                 SELECT id FROM deliveries WHERE channel = ?1 AND status = 'pending' AND workspace IS NOT NULL
                     AND workspace NOT IN (SELECT name FROM told JOIN workspaces w ON w.id = workspace_id
                                           WHERE channel = ?1 AND thread IS NOT NULL)
                 ORDER BY id LIMIT ?2) RETURNING id, body",
        );
        query.bind(channel).bind(MERGED_AT_ONCE).fetch_all(&mut *self.0).await?.iter().map(id_and_message).collect()
    }

    pub async fn note_merge(&mut self, parts: &[i64], summary: i64) -> Result<()> {
        let query = sqlx::query("UPDATE deliveries SET merged_into = ? WHERE id IN (SELECT value FROM json_each(?))");
        query.bind(summary).bind(Json(parts)).execute(&mut *self.0).await?;
        Ok(())
    }

    /// The channel's failed messages that `told` still counts as heard, newest first. From now on it must not.
    pub async fn take_back_failed(&mut self, channel: &str) -> Result<Vec<(i64, Message)>> {
        let fail_parts = sqlx::query(
            "UPDATE deliveries AS part SET status = 'failed', last_error = summary.last_error
             FROM deliveries summary INDEXED BY deliveries_failed
             WHERE summary.channel = ? AND summary.workspace IS NULL AND summary.status = 'failed'
                 AND NOT summary.is_taken_back AND part.merged_into = summary.id AND part.status = 'merged'",
        );
        fail_parts.bind(channel).execute(&mut *self.0).await?;
        let query = sqlx::query(
            "UPDATE deliveries SET is_taken_back = 1 WHERE channel = ? AND status = 'failed' AND NOT is_taken_back
             RETURNING id, body",
        );
        let rows = query.bind(channel).fetch_all(&mut *self.0).await?;
        let mut failed: Vec<_> = rows.iter().map(id_and_message).collect::<Result<_>>()?;
        failed.sort_by_key(|(id, _)| -id);
        Ok(failed)
    }

    pub async fn has_parts(&mut self, summary: i64) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM deliveries WHERE merged_into = ?)");
        Ok(query.bind(summary).fetch_one(&mut *self.0).await?)
    }

    pub async fn pending_after(&mut self, id: i64, channel: &str, workspace: &str) -> Result<(Vec<i64>, Vec<Message>)> {
        let query = sqlx::query(
            "SELECT id, body FROM deliveries WHERE channel = ? AND status = 'pending' AND id > ? AND workspace = ?",
        );
        query.bind(channel).bind(id).bind(workspace).fetch_all(&mut *self.0).await?.iter().map(id_and_message).collect()
    }

    /// Without a message, the delivery goes.
    pub async fn rewrite_delivery(&mut self, id: i64, message: Option<&Message>) -> Result<()> {
        let query = match message {
            Some(message) => {
                sqlx::query("UPDATE deliveries SET body = ?1 WHERE id = ?2 AND body != ?1").bind(Json(message))
            }
            None => sqlx::query("DELETE FROM deliveries WHERE id = ?"),
        };
        query.bind(id).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn forget_older_failures(&mut self, channel: &str, workspace: Option<&str>) -> Result<()> {
        let query = sqlx::query(
            "DELETE FROM deliveries WHERE id IN (
                 SELECT id FROM deliveries WHERE channel = ? AND workspace IS ? AND status = 'failed' AND is_taken_back
                 ORDER BY id DESC LIMIT -1 OFFSET ?)",
        );
        query.bind(channel).bind(workspace).bind(FAILURES_KEPT).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Nothing if it has gone out. Otherwise the messages in it that had been taken back.
    pub async fn retry_delivery(&mut self, id: i64, now: Timestamp) -> Result<Option<Vec<Message>>> {
        let taken_back = sqlx::query(
            "SELECT body FROM deliveries WHERE (id = ?1 OR merged_into = ?1) AND is_taken_back ORDER BY id",
        );
        let taken_back = taken_back.bind(id).fetch_all(&mut *self.0).await?;
        let retry = sqlx::query(
            "UPDATE deliveries SET status = 'pending', next_attempt_at = ?, first_attempt_at = NULL, is_taken_back = 0,
                 merged_into = NULL
             WHERE id = ? AND status IN ('pending', 'failed')",
        );
        if retry.bind(now.as_millisecond()).bind(id).execute(&mut *self.0).await?.rows_affected() == 0 {
            return Ok(None);
        }
        let parts = sqlx::query("UPDATE deliveries SET status = 'merged', is_taken_back = 0 WHERE merged_into = ?");
        parts.bind(id).execute(&mut *self.0).await?;
        taken_back.iter().map(|row| row.json("body")).collect::<Result<_>>().map(Some)
    }

    pub async fn record_attempt(&mut self, id: i64, end: &DeliveryEnd, now: Timestamp) -> Result<()> {
        let (status, next, error) = match end {
            DeliveryEnd::Delivered => ("delivered", now, None),
            DeliveryEnd::Retry { at, error } => ("pending", *at, Some(error)),
            DeliveryEnd::Failed { error } => ("failed", now, Some(error)),
        };
        let query = sqlx::query(
            "UPDATE deliveries SET status = ?, attempts = attempts + 1, next_attempt_at = ?,
                first_attempt_at = coalesce(first_attempt_at, ?), last_error = coalesce(?, last_error)
             WHERE id = ?",
        );
        let query = query.bind(status).bind(next.as_millisecond()).bind(now.as_millisecond()).bind(error).bind(id);
        query.execute(&mut *self.0).await?;
        Ok(())
    }
}
