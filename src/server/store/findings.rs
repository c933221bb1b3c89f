//! Findings, their episodes and their events.

use std::collections::BTreeSet;

use anchorwatch_core::model::finding::{
    Finding, KnownFinding, Resolution, ResolvedFinding, TrackedFinding, Trail, Transition,
};
use anchorwatch_core::model::value::Digest;
use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::rows::{Columns, Direction, Query};
use super::{Store, Transaction, Window};
use crate::server::store::records::{Episode, EventRecord, Page};

const SELECT: &str = "SELECT f.*, w.name FROM findings f JOIN workspaces w ON w.id = f.workspace_id WHERE true";

pub(super) fn tracked(row: &SqliteRow) -> Result<TrackedFinding> {
    let tracked = TrackedFinding {
        id: row.try_get("id")?,
        workspace: row.try_get("name")?,
        state: row.word("state")?,
        episodes: row.try_get("episodes")?,
        first_seen_at: row.time("first_seen_at")?,
        opened_at: row.time("opened_at")?,
        resolved_at: row.optional_time("resolved_at")?,
        resolution: row.optional_word("resolution")?,
        triage: row.optional_json("triage")?,
        attribution: row.optional_json("attribution")?,
        finding: row.json("body")?,
    };
    Ok(tracked.with_recurrence())
}

fn followed(row: &SqliteRow) -> Result<KnownFinding> {
    let trail = row.optional_json("trail")?.unwrap_or_default();
    Ok(KnownFinding { id: row.try_get("id")?, state: row.word("state")?, finding: row.json("body")?, trail })
}

fn by_id(id: i64) -> Query {
    let mut query = Query::new(SELECT);
    query.push(" AND f.id = ").push_bind(id);
    query
}

impl Store {
    pub async fn finding(&self, id: i64) -> Result<Option<TrackedFinding>> {
        by_id(id).build().fetch_optional(&self.readers).await?.as_ref().map(tracked).transpose()
    }

    pub async fn episodes(&self, finding_id: i64, window: Window, order: Direction) -> Result<Page<Episode>> {
        let mut query = Query::new("SELECT * FROM episodes WHERE finding_id = ");
        query.push_bind(finding_id);
        let read = |row: &SqliteRow| {
            Ok(Episode {
                number: row.try_get("number")?,
                opened_at: row.time("opened_at")?,
                resolved_at: row.optional_time("resolved_at")?,
                resolution: row.optional_word("resolution")?,
            })
        };
        window.fetch(&self.readers, query, ("number", order), read).await
    }

    pub async fn events(&self, finding_id: i64, window: Window, order: Direction) -> Result<Page<EventRecord>> {
        let mut query = Query::new("SELECT * FROM events WHERE finding_id = ");
        query.push_bind(finding_id);
        let read = |row: &SqliteRow| {
            Ok(EventRecord {
                id: row.try_get("id")?,
                event: row.word("event")?,
                episode: row.try_get("episode")?,
                check_id: row.try_get("check_id")?,
                at: row.time("at")?,
                finding: row.json("body")?,
            })
        };
        window.fetch(&self.readers, query, ("id", order), read).await
    }
}

impl Transaction {
    /// The open findings, and the resolved ones that still have a trail.
    pub async fn followed(&mut self, workspace_id: i64) -> Result<Vec<KnownFinding>> {
        let query = sqlx::query("SELECT * FROM findings WHERE workspace_id = ? AND trail IS NOT NULL ORDER BY id");
        query.bind(workspace_id).fetch_all(&mut *self.0).await?.iter().map(followed).collect()
    }

    pub async fn followed_by_id(&mut self, id: i64) -> Result<Option<KnownFinding>> {
        by_id(id).build().fetch_optional(&mut *self.0).await?.as_ref().map(followed).transpose()
    }

    /// The latest at this address, and `also` wherever it lies.
    pub async fn resolved_findings(
        &mut self,
        workspace_id: i64,
        address: &str,
        also: Option<i64>,
    ) -> Result<Vec<ResolvedFinding>> {
        let query = sqlx::query(
            "SELECT id, body, pattern FROM findings WHERE id = ?3 OR id IN (
                 SELECT id FROM findings INDEXED BY findings_by_address
                 WHERE workspace_id = ?1 AND address = ?2 AND state = 'resolved' ORDER BY resolved_at DESC LIMIT 100)",
        );
        let read = |row: &SqliteRow| {
            Ok(ResolvedFinding {
                id: row.try_get("id")?,
                finding: row.json("body")?,
                pattern: row.optional_json("pattern")?,
            })
        };
        query.bind(workspace_id).bind(address).bind(also).fetch_all(&mut *self.0).await?.iter().map(read).collect()
    }

    pub async fn put_pattern(&mut self, id: i64, pattern: &BTreeSet<Digest>) -> Result<()> {
        sqlx::query("UPDATE findings SET pattern = ? WHERE id = ?")
            .bind(Json(pattern))
            .bind(id)
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    /// Only in the first episode, since the pattern is what all episodes have had.
    pub async fn widen_pattern(&mut self, id: i64, more: &BTreeSet<Digest>) -> Result<()> {
        let query = sqlx::query(
            "UPDATE findings SET pattern = (SELECT json_group_array(value) FROM (
                 SELECT value FROM json_each(findings.pattern) UNION SELECT value FROM json_each(?1)))
             WHERE id = ?2 AND episodes = 1",
        );
        query.bind(Json(more)).bind(id).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Begins an episode of a resolved finding or, without `id`, of a new one. [`Self::put_finding`] has to follow.
    pub async fn open_finding(&mut self, workspace_id: i64, id: Option<i64>, now: Timestamp) -> Result<i64> {
        let open = sqlx::query_as(
            "INSERT INTO findings (id, workspace_id, address, state, kind, severity, episodes, first_seen_at, opened_at, body,
                good_checks_before)
             VALUES (?1, ?2, '', 'open', '', '', 1, ?3, ?3, '', (SELECT good_checks FROM workspaces WHERE id = ?2))
             ON CONFLICT (id) DO UPDATE
             SET state = 'open', episodes = episodes + 1, opened_at = ?3, resolved_at = NULL, resolution = NULL,
                attribution = NULL, accepted_trail = NULL, good_checks_before = excluded.good_checks_before
             RETURNING id, episodes",
        );
        let (id, number): (i64, u32) =
            open.bind(id).bind(workspace_id).bind(now.as_millisecond()).fetch_one(&mut *self.0).await?;
        let episode = sqlx::query("INSERT INTO episodes (finding_id, number, opened_at) VALUES (?, ?, ?)");
        episode.bind(id).bind(number).bind(now.as_millisecond()).execute(&mut *self.0).await?;
        Ok(id)
    }

    pub async fn put_finding(&mut self, id: i64, finding: &Finding, trail: &Trail) -> Result<()> {
        sqlx::query(
            "UPDATE findings SET address = ?, kind = ?, severity = ?, priority = (? << 48) + id, body = ?, trail = ?
             WHERE id = ?",
        )
        .bind(&finding.address)
        .bind(finding.kind.to_string())
        .bind(finding.severity.to_string())
        .bind(finding.severity as i64)
        .bind(Json(finding))
        .bind(Json(trail))
        .bind(id)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    pub async fn note_growth(&mut self, id: i64) -> Result<()> {
        let query = sqlx::query("UPDATE findings SET growth = growth + 1, attribution = NULL WHERE id = ?");
        query.bind(id).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn finding(&mut self, id: i64) -> Result<TrackedFinding> {
        tracked(&by_id(id).build().fetch_one(&mut *self.0).await?)
    }

    pub async fn resolve_finding(&mut self, id: i64, resolution: Resolution, now: Timestamp) -> Result<()> {
        let statements = [
            "UPDATE findings SET state = 'resolved', resolved_at = ?2, resolution = ?3,
                triage = NULL, triage_status = 'untriaged', snoozed_until = NULL WHERE id = ?1",
            "UPDATE episodes SET resolved_at = ?2, resolution = ?3 WHERE finding_id = ?1 AND resolved_at IS NULL",
        ];
        for statement in statements {
            sqlx::query(statement)
                .bind(id)
                .bind(now.as_millisecond())
                .bind(resolution.to_string())
                .execute(&mut *self.0)
                .await?;
        }
        Ok(())
    }

    pub async fn drop_trail(&mut self, id: i64) -> Result<()> {
        sqlx::query("UPDATE findings SET trail = NULL WHERE id = ?").bind(id).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Checks no longer follow the finding, but that can be undone.
    pub async fn put_trail_aside(&mut self, id: i64) -> Result<()> {
        let query = sqlx::query("UPDATE findings SET accepted_trail = trail, trail = NULL WHERE id = ?");
        query.bind(id).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Opens an accepted finding again, in the same episode. Returns whether its trail had been kept.
    pub async fn restore_accepted(&mut self, id: i64) -> Result<bool> {
        let restore = sqlx::query(
            "UPDATE findings SET state = 'open', resolved_at = NULL, resolution = NULL, trail = accepted_trail,
                 accepted_trail = NULL
             WHERE id = ? AND accepted_trail IS NOT NULL",
        );
        if restore.bind(id).execute(&mut *self.0).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let statements = [
            "UPDATE episodes SET resolved_at = NULL, resolution = NULL
             WHERE finding_id = ?1 AND number = (SELECT episodes FROM findings WHERE id = ?1)",
            "UPDATE findings SET trail = NULL
             WHERE state = 'resolved' AND (workspace_id, address) = (SELECT workspace_id, address FROM findings WHERE id = ?1)",
            // The stored facts leave this resource out, so the next check has to be a full one.
            "UPDATE observations SET version = '' WHERE workspace_id = (SELECT workspace_id FROM findings WHERE id = ?1)",
        ];
        for statement in statements {
            sqlx::query(statement).bind(id).execute(&mut *self.0).await?;
        }
        Ok(true)
    }

    /// The open finding of the resource that this one is about.
    pub async fn open_finding_beside(&mut self, id: i64) -> Result<Option<i64>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM findings
             WHERE state = 'open' AND (workspace_id, address) = (SELECT workspace_id, address FROM findings WHERE id = ?)",
        );
        Ok(query.bind(id).fetch_optional(&mut *self.0).await?)
    }

    /// Records news of a finding as it now stands, and returns that finding.
    pub async fn add_event(
        &mut self,
        id: i64,
        event: Transition,
        check_id: Option<i64>,
        now: Timestamp,
    ) -> Result<TrackedFinding> {
        let insert = sqlx::query(
            "INSERT INTO events (finding_id, episode, check_id, at, event, body)
             SELECT id, episodes, ?, ?, ?, body FROM findings WHERE id = ?",
        );
        insert.bind(check_id).bind(now.as_millisecond()).bind(event.to_string()).bind(id).execute(&mut *self.0).await?;
        self.finding(id).await
    }
}
