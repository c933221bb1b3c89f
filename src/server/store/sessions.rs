//! Signed-in browsers. Only the hash of a cookie is kept.

use anchorwatch_core::model::text::sha256;
use anyhow::Result;
use jiff::Timestamp;
use sqlx::types::Json;

use super::{Store, Transaction};
use crate::server::access::Credential;

impl Store {
    pub async fn session(&self, cookie: &str, now: Timestamp) -> Result<Option<Credential>> {
        let query = sqlx::query_scalar("SELECT body FROM sessions WHERE hash = ? AND expires_at > ?");
        let body = query.bind(sha256(cookie)).bind(now.as_millisecond()).fetch_optional(&self.readers).await?;
        Ok(body.map(|Json(credential)| credential))
    }
}

impl Transaction {
    pub async fn add_session(&mut self, cookie: &str, credential: &Credential, expires_at: Timestamp) -> Result<()> {
        let query = sqlx::query("INSERT INTO sessions (hash, expires_at, body) VALUES (?, ?, ?)");
        query
            .bind(sha256(cookie))
            .bind(expires_at.as_millisecond())
            .bind(Json(credential))
            .execute(self.connection())
            .await?;
        Ok(())
    }

    /// Also ends those that have expired.
    pub async fn end_session(&mut self, cookie: &str, now: Timestamp) -> Result<()> {
        let query = sqlx::query("DELETE FROM sessions WHERE hash = ? OR expires_at <= ?");
        query.bind(sha256(cookie)).bind(now.as_millisecond()).execute(self.connection()).await?;
        Ok(())
    }
}
