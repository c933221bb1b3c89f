//! Reverts, and what decides about them.

use std::collections::BTreeMap;

use anchorwatch_core::model::finding::{FindingId, Resolution};
use anchorwatch_core::model::revert::{Revert, RevertStatus};
use anchorwatch_core::model::value::{Address, Digest};
use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;
use utoipa::{IntoParams, ToSchema};

use super::columns::{OptionalMillis, OptionalWord};
use super::queries::{Direction, Sql, and_equals};
use super::records::Page;
use super::{ReadTransaction, RevertId, Store, Transaction, Window, WorkspaceId};

#[derive(Clone, Debug, Serialize, ToSchema, FromRow)]
pub struct RevertRecord {
    #[schema(value_type = i64)]
    pub id: RevertId,
    #[serde(flatten)]
    #[sqlx(rename = "body", json)]
    pub revert: Revert,
    #[serde(skip)]
    pub workspace_id: WorkspaceId,
    /// The finding's digest as the checks had last seen it.
    #[serde(skip)]
    #[sqlx(json)]
    pub seen_as: Digest,
    /// The same as its own plan saw it, which may be ahead of the checks.
    #[serde(skip)]
    #[sqlx(json(nullable))]
    pub planned_for: Option<Digest>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RevertFilter {
    #[param(value_type = Option<i64>)]
    pub finding: Option<FindingId>,
    pub workspace: Option<String>,
    pub status: Option<RevertStatus>,
}

/// What a workspace's reverts go by.
#[derive(FromRow)]
pub struct RevertSettings {
    /// Absent if the workspace is not watched.
    pub pipeline: Option<String>,
    #[sqlx(json)]
    pub labels: BTreeMap<String, String>,
    #[sqlx(try_from = "OptionalMillis")]
    pub paused_until: Option<Timestamp>,
}

impl RevertRecord {
    pub fn is_for(&self, finding: Digest) -> bool {
        self.seen_as == finding || self.planned_for == Some(finding)
    }
}

impl Store {
    pub async fn reverts(&self, filter: RevertFilter, window: Window) -> Result<Page<RevertRecord>> {
        let mut query = Sql::new("SELECT r.* FROM reverts r JOIN workspaces w ON w.id = r.workspace_id WHERE true");
        if let Some(id) = filter.finding {
            query.push(" AND r.finding_id = ").push_bind(id.0);
        }
        and_equals(&mut query, "w.name", filter.workspace);
        and_equals(&mut query, "r.status", filter.status);
        window.fetch(&self.readers, query, "r.id", Direction::NewestFirst).await
    }
}

impl ReadTransaction {
    pub async fn revert(&mut self, id: RevertId) -> Result<Option<RevertRecord>> {
        Ok(sqlx::query_as("SELECT * FROM reverts WHERE id = ?").bind(id).fetch_optional(self.connection()).await?)
    }

    pub async fn unfinished_reverts(&mut self, workspace_id: WorkspaceId) -> Result<Vec<RevertRecord>> {
        let query = sqlx::query_as(
            "SELECT * FROM reverts INDEXED BY reverts_unfinished WHERE workspace_id = ? AND finished_at IS NULL ORDER BY id",
        );
        Ok(query.bind(workspace_id).fetch_all(self.connection()).await?)
    }

    pub async fn latest_revert(
        &mut self,
        workspace_id: WorkspaceId,
        address: &Address,
    ) -> Result<Option<RevertRecord>> {
        let query =
            sqlx::query_as("SELECT * FROM reverts WHERE workspace_id = ? AND address = ? ORDER BY id DESC LIMIT 1");
        Ok(query.bind(workspace_id).bind(address.as_str()).fetch_optional(self.connection()).await?)
    }

    /// How many a rule has asked for since that time, and since a person last asked for one.
    pub async fn count_reverts_by_rules(
        &mut self,
        workspace_id: WorkspaceId,
        address: &Address,
        since: Timestamp,
    ) -> Result<u32> {
        let query = sqlx::query_scalar(
            "SELECT count(*) FROM reverts WHERE workspace_id = ?1 AND address = ?2 AND status != 'stopped' AND finished_at >= ?3
                AND id > (SELECT coalesce(max(id), 0) FROM reverts WHERE workspace_id = ?1 AND address = ?2 AND body ->> 'rule' IS NULL)",
        );
        Ok(query
            .bind(workspace_id)
            .bind(address.as_str())
            .bind(since.as_millisecond())
            .fetch_one(self.connection())
            .await?)
    }

    pub async fn revert_settings(&mut self, workspace_id: WorkspaceId) -> Result<RevertSettings> {
        let query = sqlx::query_as(
            "SELECT iif(is_watched, pipeline, NULL) AS pipeline, labels, paused_until FROM workspaces WHERE id = ?",
        );
        Ok(query.bind(workspace_id).fetch_one(self.connection()).await?)
    }

    /// How that episode has ended, if it has.
    pub async fn resolution_of(&mut self, finding_id: FindingId, episode: u32) -> Result<Option<Resolution>> {
        let query = sqlx::query_scalar("SELECT (SELECT resolution FROM episodes WHERE finding_id = ? AND number = ?)");
        let word: OptionalWord = query.bind(finding_id.0).bind(episode).fetch_one(self.connection()).await?;
        Ok(word.try_into()?)
    }
}

impl Transaction {
    pub async fn add_revert(
        &mut self,
        workspace_id: WorkspaceId,
        revert: Revert,
        seen_as: Digest,
    ) -> Result<RevertRecord> {
        let query = sqlx::query(
            "INSERT INTO reverts (workspace_id, finding_id, address, status, seen_as, body) VALUES (?, ?, ?, '', '', '')",
        );
        let query = query.bind(workspace_id).bind(revert.finding_id.0).bind(revert.address.as_str());
        let id = RevertId(query.execute(self.connection()).await?.last_insert_rowid());
        let record = RevertRecord { id, revert, workspace_id, seen_as, planned_for: None };
        self.put_revert(&record).await?;
        Ok(record)
    }

    pub async fn put_revert(&mut self, record: &RevertRecord) -> Result<()> {
        sqlx::query(
            "UPDATE reverts SET status = ?, finished_at = ?, seen_as = ?, planned_for = ?, body = ? WHERE id = ?",
        )
        .bind(record.revert.status.to_string())
        .bind(record.revert.finished_at.map(Timestamp::as_millisecond))
        .bind(Json(record.seen_as))
        .bind(record.planned_for.map(Json))
        .bind(Json(&record.revert))
        .bind(record.id)
        .execute(self.connection())
        .await?;
        Ok(())
    }
}
