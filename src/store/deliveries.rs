//! The outbox's rows: one for each piece of news and channel.

use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::Columns;
use super::{Store, Transaction};
use crate::model::News;

pub struct Delivery {
    pub id: i64,
    /// The same in every attempt.
    pub message_id: String,
    pub attempts: u32,
    pub first_attempt_at: Option<Timestamp>,
    pub next_attempt_at: Timestamp,
    pub news: News,
}

/// What became of one attempt.
#[derive(Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryEnd {
    Delivered,
    Retry { at: Timestamp, error: String },
    Failed { error: String },
}

impl Store {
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
                news: row.json("body")?,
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
    pub async fn add_delivery(&mut self, channel: &str, news: &News) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO deliveries (channel, workspace_id, status, created_at, next_attempt_at, body)
             SELECT ?1, id, 'pending', ?3, ?3, ?4 FROM workspaces WHERE name = ?2",
        );
        let query = query.bind(channel).bind(&news.workspace).bind(news.at.as_millisecond()).bind(Json(news));
        query.execute(&mut *self.0).await?;
        Ok(())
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
