//! The roots last found in each repository.

use std::collections::HashMap;

use anchorwatch_core::model::workspace::Root;
use anyhow::Result;
use sqlx::types::Json;

use super::Transaction;

impl Transaction {
    pub async fn roots(&mut self) -> Result<HashMap<String, Vec<Root>>> {
        let rows: Vec<(String, Json<Vec<Root>>)> =
            sqlx::query_as("SELECT name, roots FROM repositories").fetch_all(&mut *self.0).await?;
        Ok(rows.into_iter().map(|(name, roots)| (name, roots.0)).collect())
    }

    /// Whether they differ from the stored ones.
    pub async fn put_roots(&mut self, repository: &str, roots: &[Root]) -> Result<bool> {
        let put = sqlx::query(
            "INSERT INTO repositories VALUES (?1, ?2) ON CONFLICT DO UPDATE SET roots = ?2 WHERE roots != ?2",
        );
        Ok(put.bind(repository).bind(Json(roots)).execute(&mut *self.0).await?.rows_affected() > 0)
    }
}
