//! The outbox's rows: one for each piece of news and channel.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anchorwatch_core::model::alert::Message;
use anchorwatch_core::routing::storm::Recent;
use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::FromRow;
use sqlx::types::Json;
use utoipa::IntoParams;

use super::columns::{Millis, OptionalMillis};
use super::queries::{Direction, Sql, and_equals};
use super::records::{DeliveryRecord, DeliveryStatus, Page};
use super::{DeliveryId, Store, Transaction, Window};

const SELECT: &str =
    "SELECT *, iif(status = 'pending', next_attempt_at, NULL) AS pending_until FROM deliveries WHERE true";
const MERGED_AT_ONCE: u16 = 2000;
/// For each channel and workspace, since a channel that stays broken is tried for ever.
const FAILURES_KEPT: u16 = 20;

#[derive(FromRow)]
pub struct Delivery {
    pub id: DeliveryId,
    /// The same in every attempt.
    pub message_id: String,
    pub attempts: u32,
    #[sqlx(try_from = "OptionalMillis")]
    pub first_attempt_at: Option<Timestamp>,
    #[sqlx(try_from = "Millis")]
    pub next_attempt_at: Timestamp,
    #[sqlx(rename = "body", json)]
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

#[derive(FromRow)]
struct TrafficRow {
    #[sqlx(json)]
    workspaces: BTreeSet<String>,
    #[sqlx(try_from = "OptionalMillis")]
    last_at: Option<Timestamp>,
    #[sqlx(try_from = "OptionalMillis")]
    last_summary_at: Option<Timestamp>,
    #[sqlx(json)]
    waiting: BTreeSet<String>,
}

fn ids_and_messages(rows: Vec<(DeliveryId, Json<Message>)>) -> impl Iterator<Item = (DeliveryId, Message)> {
    rows.into_iter().map(|(id, Json(message))| (id, message))
}

impl Store {
    pub async fn deliveries(&self, filter: DeliveryFilter, window: Window) -> Result<Page<DeliveryRecord>> {
        let mut query = Sql::new(SELECT);
        and_equals(&mut query, "channel", filter.channel);
        and_equals(&mut query, "workspace", filter.workspace);
        and_equals(&mut query, "status", filter.status);
        window.fetch(&self.readers, query, "id", Direction::NewestFirst).await
    }

    pub async fn delivery(&self, id: DeliveryId) -> Result<Option<DeliveryRecord>> {
        let mut query = Sql::new(SELECT);
        query.push(" AND id = ").push_bind(id);
        Ok(query.build_query_as().fetch_optional(&self.readers).await?)
    }

    /// What has gone out since then, and the workspaces of what waits.
    pub async fn traffic(&self, channel: &str, since: Timestamp, now: Timestamp) -> Result<(Recent, BTreeSet<String>)> {
        let query = sqlx::query_as(
"SELECT json_group_array(DISTINCT workspace) FILTER (WHERE workspace IS NOT NULL) AS workspaces,
                max(next_attempt_at) AS last_at, max(next_attempt_at) FILTER (WHERE workspace IS NULL) AS last_summary_at,
                (SELECT json_group_array(DISTINCT workspace) FROM deliveries
                    WHERE channel = ?1 AND status = 'pending' AND workspace IS NOT NULL) AS waiting
             FROM deliveries WHERE channel = ?1 AND status = 'delivered' AND next_attempt_at BETWEEN ?2 AND ?3",
        );
        let row: TrafficRow = query
            .bind(channel)
            .bind(since.as_millisecond())
            .bind(now.as_millisecond())
            .fetch_one(&self.readers)
            .await?;
        Ok((
            Recent { workspaces: row.workspaces, last_at: row.last_at, last_summary_at: row.last_summary_at },
            row.waiting,
        ))
    }

    /// The oldest that is pending, whether or not it is due.
    pub async fn next_delivery(&self, channel: &str) -> Result<Option<Delivery>> {
        let query =
            sqlx::query_as("SELECT * FROM deliveries WHERE channel = ? AND status = 'pending' ORDER BY id LIMIT 1");
        Ok(query.bind(channel).fetch_optional(&self.readers).await?)
    }

    pub async fn count_pending_deliveries(&self, channel: &str) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT count(*) FROM deliveries WHERE channel = ? AND status = 'pending'");
        Ok(query.bind(channel).fetch_one(&self.readers).await?)
    }
}

impl Transaction {
    pub async fn add_delivery(&mut self, channel: &str, message: &Message, now: Timestamp) -> Result<DeliveryId> {
        let query = sqlx::query(
            "INSERT INTO deliveries (channel, subject, workspace, status, created_at, next_attempt_at, body)
             VALUES (?1, ?2, ?3, 'pending', ?4, ?4, ?5)",
        );
        let query =
            query.bind(channel).bind(<&str>::from(message)).bind(message.workspace()).bind(now.as_millisecond());
        Ok(DeliveryId(query.bind(Json(message)).execute(self.connection()).await?.last_insert_rowid()))
    }

    /// Takes the pending messages out of the queue, but for those of a workspace that has a thread to keep up.
    pub async fn take_for_merging(&mut self, channel: &str) -> Result<(Vec<DeliveryId>, Vec<Message>)> {
        let query = sqlx::query_as(
            "UPDATE deliveries SET status = 'merged' WHERE id IN (
                 SELECT id FROM deliveries WHERE channel = ?1 AND status = 'pending' AND workspace IS NOT NULL
                     AND workspace NOT IN (SELECT name FROM told JOIN workspaces w ON w.id = workspace_id
                                           WHERE channel = ?1 AND thread IS NOT NULL)
                 ORDER BY id LIMIT ?2) RETURNING id, body",
        );
        Ok(ids_and_messages(query.bind(channel).bind(MERGED_AT_ONCE).fetch_all(self.connection()).await?).unzip())
    }

    pub async fn note_merge(&mut self, parts: &[DeliveryId], summary: DeliveryId) -> Result<()> {
        let query = sqlx::query("UPDATE deliveries SET merged_into = ? WHERE id IN (SELECT value FROM json_each(?))");
        query.bind(summary).bind(Json(parts)).execute(self.connection()).await?;
        Ok(())
    }

    /// The channel's failed messages that its views still count as heard, newest first. The caller corrects the views.
    pub async fn take_back_failed(&mut self, channel: &str) -> Result<Vec<(DeliveryId, Message)>> {
        let fail_parts = sqlx::query(
            "UPDATE deliveries AS part SET status = 'failed', last_error = summary.last_error
             FROM deliveries summary INDEXED BY deliveries_failed
             WHERE summary.channel = ? AND summary.workspace IS NULL AND summary.status = 'failed'
                 AND NOT summary.is_taken_back AND part.merged_into = summary.id AND part.status = 'merged'",
        );
        fail_parts.bind(channel).execute(self.connection()).await?;
        let query = sqlx::query_as(
            "UPDATE deliveries SET is_taken_back = 1 WHERE channel = ? AND status = 'failed' AND NOT is_taken_back
             RETURNING id, body",
        );
        let rows = query.bind(channel).fetch_all(self.connection()).await?;
        let mut failed: Vec<_> = ids_and_messages(rows).collect();
        failed.sort_by_key(|(id, _)| Reverse(*id));
        Ok(failed)
    }

    pub async fn has_parts(&mut self, summary: DeliveryId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM deliveries WHERE merged_into = ?)");
        Ok(query.bind(summary).fetch_one(self.connection()).await?)
    }

    pub async fn pending_after(
        &mut self,
        id: DeliveryId,
        channel: &str,
        workspace: &str,
    ) -> Result<(Vec<DeliveryId>, Vec<Message>)> {
        let query = sqlx::query_as(
            "SELECT id, body FROM deliveries WHERE channel = ? AND status = 'pending' AND id > ? AND workspace = ?",
        );
        Ok(ids_and_messages(query.bind(channel).bind(id).bind(workspace).fetch_all(self.connection()).await?).unzip())
    }

    /// Without a message, the delivery is deleted.
    pub async fn rewrite_delivery(&mut self, id: DeliveryId, message: Option<&Message>) -> Result<()> {
        let query = match message {
            Some(message) => {
                sqlx::query("UPDATE deliveries SET body = ?1 WHERE id = ?2 AND body != ?1").bind(Json(message))
            }
            None => sqlx::query("DELETE FROM deliveries WHERE id = ?"),
        };
        query.bind(id).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn forget_older_failures(&mut self, channel: &str, workspace: Option<&str>) -> Result<()> {
        let query = sqlx::query(
            "DELETE FROM deliveries WHERE id IN (
                 SELECT id FROM deliveries WHERE channel = ? AND workspace IS ? AND status = 'failed' AND is_taken_back
                 ORDER BY id DESC LIMIT -1 OFFSET ?)",
        );
        query.bind(channel).bind(workspace).bind(FAILURES_KEPT).execute(self.connection()).await?;
        Ok(())
    }

    /// Queues it again, and returns the messages in it that had been taken back. Returns nothing if it has gone out.
    pub async fn retry_delivery(&mut self, id: DeliveryId, now: Timestamp) -> Result<Option<Vec<Message>>> {
        let taken_back = sqlx::query_scalar(
            "SELECT body FROM deliveries WHERE (id = ?1 OR merged_into = ?1) AND is_taken_back ORDER BY id",
        );
        let taken_back = taken_back.bind(id).fetch_all(self.connection()).await?;
        let retry = sqlx::query(
            "UPDATE deliveries SET status = 'pending', next_attempt_at = ?, first_attempt_at = NULL, is_taken_back = 0,
                 merged_into = NULL
             WHERE id = ? AND status IN ('pending', 'failed')",
        );
        if retry.bind(now.as_millisecond()).bind(id).execute(self.connection()).await?.rows_affected() == 0 {
            return Ok(None);
        }
        let parts = sqlx::query("UPDATE deliveries SET status = 'merged', is_taken_back = 0 WHERE merged_into = ?");
        parts.bind(id).execute(self.connection()).await?;
        Ok(Some(taken_back.into_iter().map(|Json(message)| message).collect()))
    }

    pub async fn record_attempt(&mut self, id: DeliveryId, end: &DeliveryEnd, now: Timestamp) -> Result<()> {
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
        query.execute(self.connection()).await?;
        Ok(())
    }
}
