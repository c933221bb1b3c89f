//! The roots last found in each repository.

use std::collections::HashMap;

use anchorwatch_core::model::workspace::Root;
use anyhow::Result;
use sqlx::types::Json;

use super::{ReadTransaction, Transaction};

impl ReadTransaction {
    pub async fn roots(&mut self) -> Result<HashMap<String, Vec<Root>>> {
        let rows: Vec<(String, Json<Vec<Root>>)> =
            sqlx::query_as("SELECT name, roots FROM repositories").fetch_all(self.connection()).await?;
        Ok(rows.into_iter().map(|(name, roots)| (name, roots.0)).collect())
    }
}

impl Transaction {
    /// Returns whether they differ from the stored ones.
    pub async fn put_roots(&mut self, repository: &str, roots: &[Root]) -> Result<bool> {
        let put = sqlx::query(
            "INSERT INTO repositories VALUES (?1, ?2) ON CONFLICT DO UPDATE SET roots = ?2 WHERE roots != ?2",
        );
        Ok(put.bind(repository).bind(Json(roots)).execute(self.connection()).await?.rows_affected() > 0)
    }
}
