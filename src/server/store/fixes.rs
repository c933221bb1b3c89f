//! Fixes, which are their own queue, and the pull requests made from them.

use anchorwatch_core::model::finding::{Fix, MadeFix, Strategy};
use anchorwatch_core::model::value::Digest;
use anyhow::Result;
use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;

use super::checks::{Full, has_room};
use super::rows::{Columns, Direction, Query};
use super::{Store, Transaction, Window};
use crate::server::store::records::{FixRecord, Page, PullRequest};

const SELECT: &str = "SELECT x.*, p.url FROM fixes x LEFT JOIN pull_requests p ON p.fix_id = x.id WHERE true";

/// A fix that has been taken from the queue.
#[derive(Clone)]
pub struct ClaimedFix {
    pub id: i64,
    pub workspace_id: i64,
    pub workspace: String,
    pub address: String,
    pub strategy: Strategy,
}

fn record(row: &SqliteRow) -> Result<FixRecord> {
    let result: Option<Fix> = row.optional_json("body")?;
    let is_outdated: bool = row.try_get("is_outdated")?;
    Ok(FixRecord {
        id: row.try_get("id")?,
        finding_id: row.try_get("finding_id")?,
        episode: row.try_get("episode")?,
        strategy: row.word("strategy")?,
        status: row.word("status")?,
        queued_at: row.time("queued_at")?,
        finished_at: row.optional_time("finished_at")?,
        error: row.try_get("error")?,
        result: if is_outdated { result.map(Fix::withdrawn) } else { result },
        pull_request_url: row.try_get("url")?,
    })
}

impl Store {
    pub async fn fixes(&self, finding_id: i64, window: Window) -> Result<Page<FixRecord>> {
        let mut query = Query::new(SELECT);
        query.push(" AND x.finding_id = ").push_bind(finding_id);
        window.fetch(&self.readers, query, ("x.id", Direction::NewestFirst), record).await
    }

    pub async fn fix(&self, id: i64) -> Result<Option<FixRecord>> {
        let mut query = Query::new(SELECT);
        query.push(" AND x.id = ").push_bind(id);
        query.build().fetch_optional(&self.readers).await?.as_ref().map(record).transpose()
    }

    pub async fn has_queued_work(&self) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM checks WHERE status = 'queued') OR EXISTS (SELECT 1 FROM fixes WHERE status = 'queued')",
        );
        Ok(query.fetch_one(&self.readers).await?)
    }

    /// The one whose patch still holds.
    pub async fn pull_request(&self, finding_id: i64, episode: u32) -> Result<Option<PullRequest>> {
        let query = sqlx::query_as(
            "SELECT fix_id, url FROM pull_requests WHERE finding_id = ? AND episode = ?
                 AND NOT EXISTS (SELECT 1 FROM fixes WHERE id = fix_id AND is_outdated)",
        );
        let row = query.bind(finding_id).bind(episode).fetch_optional(&self.readers).await?;
        Ok(row.map(|(fix_id, url)| PullRequest { fix_id, url }))
    }

    pub async fn count_outdated_fixes(&self, finding_id: i64, episode: u32) -> Result<i64> {
        let query =
            sqlx::query_scalar("SELECT count(*) FROM fixes WHERE finding_id = ? AND episode = ? AND is_outdated");
        Ok(query.bind(finding_id).bind(episode).fetch_one(&self.readers).await?)
    }

    /// The outdated fixes whose pull request has yet to be closed.
    pub async fn fixes_to_withdraw(&self) -> Result<Vec<FixRecord>> {
        let query = sqlx::query(
            "SELECT x.*, p.url FROM pull_requests p CROSS JOIN fixes x
             WHERE NOT p.is_withdrawn AND x.id = p.fix_id AND x.is_outdated",
        );
        query.fetch_all(&self.readers).await?.iter().map(record).collect()
    }
}

impl Transaction {
    /// The fix that will answer this request, if the finding is open in a watched workspace. One under way serves.
    pub async fn request_fix(&mut self, finding_id: i64, strategy: Strategy, now: Timestamp) -> Result<Option<i64>> {
        let existing =
            sqlx::query_scalar("SELECT id FROM fixes WHERE finding_id = ? AND strategy = ? AND finished_at IS NULL");
        if let Some(id) = existing.bind(finding_id).bind(strategy.to_string()).fetch_optional(&mut *self.0).await? {
            return Ok(Some(id));
        }
        let insert = sqlx::query_scalar(
            "INSERT INTO fixes (workspace_id, finding_id, episode, strategy, status, queued_at)
             SELECT w.id, f.id, f.episodes, ?2, 'queued', ?3 FROM findings f JOIN workspaces w ON w.id = f.workspace_id
             WHERE f.id = ?1 AND f.state = 'open' AND w.is_watched RETURNING id",
        );
        let insert = insert.bind(finding_id).bind(strategy.to_string()).bind(now.as_millisecond());
        Ok(insert.fetch_all(&mut *self.0).await?.pop())
    }

    pub async fn claim_fix(&mut self, full: &Full) -> Result<Option<ClaimedFix>> {
        let next = sqlx::query(concat!(
            "SELECT x.id, x.workspace_id, x.strategy, w.name, f.address
             FROM fixes x JOIN workspaces w ON w.id = x.workspace_id JOIN findings f ON f.id = x.finding_id
             WHERE x.status = 'queued' AND ",
            has_room!(),
            " ORDER BY x.id LIMIT 1"
        ));
        let Some(row) = next.bind(Json(full)).fetch_optional(&mut *self.0).await? else { return Ok(None) };
        let id = row.try_get("id")?;
        sqlx::query("UPDATE fixes SET status = 'running' WHERE id = ?").bind(id).execute(&mut *self.0).await?;
        Ok(Some(ClaimedFix {
            id,
            workspace_id: row.try_get("workspace_id")?,
            workspace: row.try_get("name")?,
            address: row.try_get("address")?,
            strategy: row.word("strategy")?,
        }))
    }

    pub async fn finish_fix(&mut self, id: i64, result: &Result<MadeFix, String>, now: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "UPDATE fixes SET status = iif(?3 IS NULL, 'succeeded', 'failed'), finished_at = ?2, error = ?3, body = ?4,
                 made_for = ?5
             WHERE id = ?1 AND finished_at IS NULL",
        );
        let query = query.bind(id).bind(now.as_millisecond()).bind(result.as_ref().err());
        let made = result.as_ref().ok();
        let query = query.bind(made.map(|made| Json(&made.fix))).bind(made.map(|made| made.made_for.to_string()));
        query.execute(&mut *self.0).await?;
        Ok(())
    }

    /// All of the episode but those made for the finding as it is now, since a fix can see a change before a check does.
    pub async fn outdate_other_fixes(&mut self, finding_id: i64, now_is: Digest) -> Result<()> {
        let query = sqlx::query(
            "UPDATE fixes SET is_outdated = 1 WHERE finding_id = ?1 AND body IS NOT NULL AND made_for IS NOT ?2
                 AND episode = (SELECT episodes FROM findings WHERE id = ?1)",
        );
        query.bind(finding_id).bind(now_is.to_string()).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn outdate_adoptions(&mut self, finding_id: i64) -> Result<()> {
        let query = sqlx::query(
            "UPDATE fixes SET is_outdated = 1 WHERE finding_id = ?1 AND body IS NOT NULL AND strategy = 'adopt'
                 AND episode = (SELECT episodes FROM findings WHERE id = ?1)",
        );
        query.bind(finding_id).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn note_withdrawal(&mut self, fix_id: i64) -> Result<()> {
        sqlx::query("UPDATE pull_requests SET is_withdrawn = 1 WHERE fix_id = ?")
            .bind(fix_id)
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    /// A person waited for these, and can ask again.
    pub async fn fail_running_fixes(&mut self, now: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "UPDATE fixes SET status = 'failed', finished_at = ?, error = 'the service stopped while it ran. Ask again'
             WHERE status = 'running'",
        );
        query.bind(now.as_millisecond()).execute(&mut *self.0).await?;
        Ok(())
    }

    pub async fn add_pull_request(&mut self, fix: &FixRecord, url: &str) -> Result<()> {
        let query = sqlx::query("INSERT INTO pull_requests (finding_id, episode, fix_id, url) VALUES (?, ?, ?, ?)");
        query.bind(fix.finding_id).bind(fix.episode).bind(fix.id).bind(url).execute(&mut *self.0).await?;
        Ok(())
    }
}
