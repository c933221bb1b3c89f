//! The pull requests that were made from fixes.

use anchorwatch_core::model::finding::FindingId;
use anyhow::Result;

use super::records::{FixRecord, PullRequest};
use super::{FixId, ReadTransaction, Store, Transaction, WorkspaceId};

impl Store {
    /// The episode's request whose patch is not outdated.
    pub async fn pull_request(&self, finding_id: FindingId, episode: u32) -> Result<Option<PullRequest>> {
        let query = sqlx::query_as(
            "SELECT fix_id, url FROM pull_requests WHERE finding_id = ? AND episode = ?
                 AND NOT EXISTS (SELECT 1 FROM fixes WHERE id = fix_id AND is_outdated)",
        );
        Ok(query.bind(finding_id.0).bind(episode).fetch_optional(&self.readers).await?)
    }
}

impl ReadTransaction {
    pub async fn workspace_of_fix(&mut self, fix_id: FixId) -> Result<WorkspaceId> {
        let query = sqlx::query_scalar("SELECT workspace_id FROM fixes WHERE id = ?");
        Ok(query.bind(fix_id).fetch_one(self.connection()).await?)
    }
}

impl Transaction {
    pub async fn add_pull_request(&mut self, fix: &FixRecord, url: &str) -> Result<()> {
        let query = sqlx::query("INSERT INTO pull_requests (finding_id, episode, fix_id, url) VALUES (?, ?, ?, ?)");
        query.bind(fix.finding_id.0).bind(fix.episode).bind(fix.id).bind(url).execute(self.connection()).await?;
        Ok(())
    }
}
