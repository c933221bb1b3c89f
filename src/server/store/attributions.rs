//! What a cloud's audit log said about a finding.

use anchorwatch_core::model::finding::{Attribution, FindingId};
use anyhow::Result;
use sqlx::types::Json;

use super::Transaction;

impl Transaction {
    /// A later answer adds to what is known, and never takes a likely one away.
    pub async fn put_attribution(&mut self, finding_id: FindingId, answer: &Attribution) -> Result<()> {
        let query = sqlx::query(
            "UPDATE findings SET attribution = ?2
             WHERE id = ?1 AND (?2 ->> 'status' = 'likely' OR attribution ->> 'status' IS NOT 'likely')",
        );
        query.bind(finding_id.0).bind(Json(answer)).execute(self.connection()).await?;
        Ok(())
    }
}
