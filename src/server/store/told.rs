//! How workspaces stand, and what channels have been told of them.

use std::collections::HashMap;

use anchorwatch_core::model::alert::{Board, ChannelView, FindingCondition, Health, Thread, WorkspaceCondition};
use anchorwatch_core::model::finding::{Kind, Severity};
use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::findings::tracked;
use super::rows::Columns;
use super::{Store, Transaction};

/// The clock's reviews share the writer with checks, so they come in small batches.
const REVIEWS_AT_ONCE: u16 = 200;

fn standing(row: &SqliteRow) -> Result<FindingCondition> {
    let openings: Vec<i64> = row.json("openings")?;
    Ok(FindingCondition {
        id: row.try_get("id")?,
        address: row.try_get("address")?,
        root: row.try_get("root")?,
        kind: row.word("kind")?,
        severity: row.word("severity")?,
        resolved_at: row.optional_time("resolved_at")?,
        episode: row.try_get("episodes")?,
        growth: row.try_get("growth")?,
        sightings: row.try_get("sightings")?,
        openings: openings.into_iter().map(Timestamp::from_millisecond).collect::<Result<_, _>>()?,
        is_from_first_check: row.try_get("is_from_first_check")?,
        triage: row.word("triage_status")?,
        is_attributed: row.try_get("is_attributed")?,
    })
}

impl Store {
    pub async fn due_for_review(&self, now: Timestamp) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT name FROM workspaces WHERE review_at <= ? LIMIT ?");
        Ok(query.bind(now.as_millisecond()).bind(REVIEWS_AT_ONCE).fetch_all(&self.readers).await?)
    }

    /// Of one workspace, or else of all that have something wrong.
    pub async fn boards(&self, channel: &str, workspace: Option<&str>, now: Timestamp) -> Result<Vec<Board>> {
        let query = sqlx::query(
            "SELECT w.name, w.labels, w.error, w.last_success_at, t.body, t.thread FROM told t JOIN workspaces w ON w.id = t.workspace_id
             WHERE t.channel = ?1 AND (w.name = ?2 OR (?2 IS NULL AND w.is_watched))",
        );
        let mut boards = Vec::new();
        for row in query.bind(channel).bind(workspace).fetch_all(&self.readers).await? {
            let (told, workspace, labels): (ChannelView, String, _) =
                (row.json("body")?, row.try_get("name")?, row.json("labels")?);
            let mut board = Board { workspace, labels, thread: row.optional_json("thread")?, ..Board::default() };
            if let Some(event) = told.trouble {
                let (error, last_success_at) = (row.try_get("error")?, row.optional_time("last_success_at")?);
                let (workspace, labels) = (board.workspace.clone(), board.labels.clone());
                board.health = Some(Health {
                    workspace,
                    labels,
                    at: now,
                    event,
                    former: None,
                    is_archived: false,
                    error,
                    last_success_at,
                });
            }
            if !told.findings.is_empty() {
                let query =
                    sqlx::query("SELECT *, ? AS name FROM findings WHERE id IN (SELECT value FROM json_each(?))");
                let rows = query
                    .bind(&board.workspace)
                    .bind(Json(Vec::from_iter(told.findings.keys())))
                    .fetch_all(&self.readers)
                    .await?;
                let with_severity = |row| {
                    tracked(row)
                        .map(|finding| (told.findings[&finding.id].severity, finding))
                        .map(|(told, it)| (it, told))
                };
                board.findings = rows.iter().map(with_severity).collect::<Result<_>>()?;
            }
            boards.push(board);
        }
        Ok(boards)
    }

    pub async fn last_digest_at(&self, channel: &str) -> Result<Option<Timestamp>> {
        let row = sqlx::query("SELECT last_at FROM digests WHERE channel = ?")
            .bind(channel)
            .fetch_optional(&self.readers)
            .await?;
        row.map(|row| row.time("last_at")).transpose()
    }

    /// Whether the channel has refused its last digest, and it is time to try again.
    pub async fn is_digest_owed(&self, channel: &str, now: Timestamp) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM digests WHERE channel = ? AND retry_at <= ?)");
        Ok(query.bind(channel).bind(now.as_millisecond()).fetch_one(&self.readers).await?)
    }

    /// The open findings that nobody has snoozed or accepted.
    pub async fn open_by_class(&self) -> Result<Vec<(String, Kind, Severity, u32)>> {
        let query = sqlx::query(
            "SELECT w.name, f.kind, f.severity, count(*) AS number FROM findings f JOIN workspaces w ON w.id = f.workspace_id
             WHERE f.state = 'open' AND f.triage_status IN ('untriaged', 'acknowledged') GROUP BY 1, 2, 3",
        );
        let read = |row: &SqliteRow| {
            Ok((row.try_get("name")?, row.word("kind")?, row.word("severity")?, row.try_get("number")?))
        };
        query.fetch_all(&self.readers).await?.iter().map(read).collect()
    }
}

impl Transaction {
    /// With what each channel knows.
    pub async fn condition(
        &mut self,
        workspace: &str,
    ) -> Result<(i64, WorkspaceCondition, HashMap<String, ChannelView>)> {
        let row =
            sqlx::query("SELECT * FROM workspaces WHERE name = ?").bind(workspace).fetch_one(&mut *self.0).await?;
        let id: i64 = row.try_get("id")?;
        let told: Vec<(String, Json<ChannelView>)> =
            sqlx::query_as("SELECT channel, body FROM told WHERE workspace_id = ?")
                .bind(id)
                .fetch_all(&mut *self.0)
                .await?;
        let known: Vec<i64> = told.iter().flat_map(|(_, told)| told.findings.keys().copied()).collect();
        let findings = sqlx::query(
            "SELECT id, address, kind, severity, resolved_at, episodes, growth, triage_status,
                iif(kind = 'knock_on', body ->> '$.chain[0].address', NULL) AS root, max(1, ?3 - good_checks_before) AS sightings,
                episodes = 1 AND good_checks_before = 0 AS is_from_first_check,
                attribution ->> 'status' IS 'likely' AS is_attributed,
                (SELECT json_group_array(opened_at) FROM (
                    SELECT opened_at FROM episodes WHERE finding_id = f.id ORDER BY number DESC LIMIT 20)) AS openings
             FROM findings f WHERE id IN (
                SELECT id FROM findings WHERE workspace_id = ?1 AND state = 'open' UNION SELECT value FROM json_each(?2))
             ORDER BY id",
        );
        let findings = findings
            .bind(id)
            .bind(Json(known))
            .bind(row.try_get::<i64, _>("good_checks")?)
            .fetch_all(&mut *self.0)
            .await?;
        let condition = WorkspaceCondition {
            labels: row.json("labels")?,
            is_archived: !row.try_get::<bool, _>("is_watched")?,
            paused_until: row.optional_time("paused_until")?,
            failures_in_a_row: row.try_get("failures_in_a_row")?,
            stale_at: row.time("stale_at")?,
            error: row.try_get("error")?,
            last_success_at: row.optional_time("last_success_at")?,
            findings: findings.iter().map(standing).collect::<Result<_>>()?,
        };
        Ok((id, condition, told.into_iter().map(|(channel, told)| (channel, told.0)).collect()))
    }

    /// With the workspace's id.
    pub async fn told(&mut self, workspace: &str, channel: &str) -> Result<(i64, ChannelView)> {
        let query = sqlx::query(
            "SELECT id, body FROM workspaces LEFT JOIN told ON workspace_id = id AND channel = ? WHERE name = ?",
        );
        let row = query.bind(channel).bind(workspace).fetch_one(&mut *self.0).await?;
        Ok((row.try_get("id")?, row.optional_json("body")?.unwrap_or_default()))
    }

    pub async fn put_told(&mut self, workspace_id: i64, channel: &str, told: &ChannelView) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO told (workspace_id, channel, body) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET body = ?3",
        );
        query.bind(workspace_id).bind(channel).bind(Json(told)).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn put_thread(&mut self, workspace: &str, channel: &str, thread: Option<&Thread>) -> Result<()> {
        let query = sqlx::query(
            "UPDATE told SET thread = ? WHERE workspace_id = (SELECT id FROM workspaces WHERE name = ?) AND channel = ?",
        );
        query.bind(thread.map(Json)).bind(workspace).bind(channel).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn set_review(&mut self, workspace_id: i64, at: Option<Timestamp>) -> Result<()> {
        let query = sqlx::query("UPDATE workspaces SET review_at = ? WHERE id = ?");
        query.bind(at.map(|at| at.as_millisecond())).bind(workspace_id).execute(&mut *self.0).await?;
        Ok(())
    }

    /// At that time, unless a review is due before.
    pub async fn review_by(&mut self, workspace: &str, at: Timestamp) -> Result<()> {
        let query = sqlx::query("UPDATE workspaces SET review_at = min(coalesce(review_at, ?1), ?1) WHERE name = ?2");
        query.bind(at.as_millisecond()).bind(workspace).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Those that some channel takes to have something open.
    pub async fn review_archived(&mut self) -> Result<()> {
        let query = sqlx::query(
            "UPDATE workspaces SET review_at = 0 WHERE NOT is_watched AND EXISTS (
                 SELECT 1 FROM told WHERE workspace_id = workspaces.id
                     AND (body ->> 'findings' != '{}' OR body ->> 'trouble' IS NOT NULL))",
        );
        query.execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn owe_digest(&mut self, channel: &str, retry_at: Timestamp) -> Result<()> {
        let query = sqlx::query("UPDATE digests SET retry_at = ? WHERE channel = ?");
        query.bind(retry_at.as_millisecond()).bind(channel).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Whether the workspace is watched.
    pub async fn set_pause(&mut self, workspace: &str, until: Option<Timestamp>) -> Result<bool> {
        let query = sqlx::query("UPDATE workspaces SET paused_until = ? WHERE name = ? AND is_watched");
        Ok(query.bind(until.map(|at| at.as_millisecond())).bind(workspace).execute(&mut *self.0).await?.rows_affected()
            > 0)
    }

    pub async fn set_last_digest(&mut self, channel: &str, at: Timestamp) -> Result<()> {
        let query = sqlx::query("INSERT OR REPLACE INTO digests (channel, last_at) VALUES (?, ?)");
        query.bind(channel).bind(at.as_millisecond()).execute(&mut *self.0).await?;
        Ok(())
    }
}
