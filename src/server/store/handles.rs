//! The texts by which events name resources.

use anchorwatch_core::model::event::{CloudEvent, Handle};
use anchorwatch_core::model::value::DigestKey;
use anyhow::Result;
use serde_json::json;
use sqlx::types::Json;

use super::{ReadTransaction, Store, Transaction, WorkspaceId};

impl Store {
    /// Each match as the event's position, the workspace and the resource's address.
    ///
    /// A role, a queue and a log group often share a name. If one of them is in the service that was called, the event is
    /// not about the others. If none is, all match, since a few services go by another name in their events.
    pub async fn resources_named_in(&self, events: &[CloudEvent]) -> Result<Vec<(usize, WorkspaceId, String)>> {
        let of_event = |event: &CloudEvent| {
            json!([
                event.account.as_deref().unwrap_or_default(),
                event.region.as_deref().unwrap_or_default(),
                event.service,
                event.texts
            ])
        };
        let query = sqlx::query_as(
            "WITH events AS MATERIALIZED (
                 SELECT key AS position, value ->> 0 AS account, value ->> 1 AS region, value ->> 2 AS service, value -> 3 AS texts
                 FROM json_each(?)),
             named AS (
                 SELECT e.position, h.workspace_id, h.address, h.service IN ('', e.service) AS may_be_called,
                     max(h.service IS e.service) OVER (PARTITION BY e.position, h.digest) AS is_any_called
                 FROM events e CROSS JOIN json_each(e.texts) text CROSS JOIN handles h CROSS JOIN workspaces w
                 WHERE h.digest = text.value AND (e.account = '' OR h.account IN ('', e.account))
                     AND (e.region = '' OR h.region IN ('', e.region)) AND w.id = h.workspace_id AND w.is_watched)
             SELECT DISTINCT position, workspace_id, address FROM named WHERE may_be_called OR NOT is_any_called",
        );
        let rows: Vec<(u32, WorkspaceId, String)> =
            query.bind(Json(Vec::from_iter(events.iter().map(of_event)))).fetch_all(&self.readers).await?;
        Ok(rows
            .into_iter()
            .map(|(position, workspace_id, address)| (position as usize, workspace_id, address))
            .collect())
    }
}

impl ReadTransaction {
    pub async fn has_handles(&mut self, id: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT handles_digest IS NOT NULL FROM workspaces WHERE id = ?");
        Ok(query.bind(id).fetch_one(self.connection()).await?)
    }
}

impl Transaction {
    pub async fn put_handles(&mut self, id: WorkspaceId, handles: &[Handle]) -> Result<()> {
        let json = serde_json::to_string(handles)?;
        let note = sqlx::query("UPDATE workspaces SET handles_digest = ?2 WHERE id = ?1 AND handles_digest IS NOT ?2");
        let digest = DigestKey::PUBLIC.of_text(&json).to_string();
        if note.bind(id).bind(digest).execute(self.connection()).await?.rows_affected() == 0 {
            return Ok(());
        }
        sqlx::query("DELETE FROM handles WHERE workspace_id = ?").bind(id).execute(self.connection()).await?;
        let insert = sqlx::query(
            "INSERT OR IGNORE INTO handles
             SELECT value ->> 'digest', value ->> 'account', value ->> 'region', ?, value ->> 'address', value ->> 'service'
             FROM json_each(?)",
        );
        insert.bind(id).bind(json).execute(self.connection()).await?;
        Ok(())
    }
}
