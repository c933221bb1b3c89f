//! Deletes what has outlived its retention, a few rows at a time, so that no check waits long for the writer.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Transaction;

const ROWS_AT_ONCE: u16 = 500;

/// Each takes the cutoff and the number of rows. Ids grow with time, so only the oldest rows are looked at.
const OF_CHECKS: [&str; 2] = [
    "DELETE FROM checks WHERE id IN (
        SELECT id FROM (
            SELECT id, finished_at FROM checks c WHERE finished_at IS NOT NULL AND NOT EXISTS (
                SELECT 1 FROM workspaces WHERE id = c.workspace_id AND (last_check_id = c.id OR last_success_at = c.finished_at))
            ORDER BY id LIMIT ?2)
        WHERE finished_at < ?1)",
    "DELETE FROM deliveries WHERE id IN (
        SELECT id FROM (SELECT id, next_attempt_at FROM deliveries WHERE status != 'pending' ORDER BY id LIMIT ?2)
        WHERE next_attempt_at < ?1)",
];

const OF_HISTORY: [&str; 10] = [
    // Its age counts from when the next one took its place.
    "DELETE FROM snapshots WHERE id IN (
        SELECT id FROM snapshots s INDEXED BY snapshots_by_age WHERE created_at < ?1
            AND (SELECT created_at FROM snapshots WHERE workspace_id = s.workspace_id AND id > s.id ORDER BY id LIMIT 1) < ?1
            AND NOT EXISTS (SELECT 1 FROM checks c WHERE c.id = (SELECT min(id) FROM checks WHERE workspace_id = s.workspace_id) AND c.snapshot_id <= s.id)
        LIMIT ?2)",
    "DELETE FROM audit WHERE id IN (SELECT id FROM (SELECT id, at FROM audit ORDER BY id LIMIT ?2) WHERE at < ?1)",
    "DELETE FROM tallies WHERE at IN (SELECT at FROM tallies WHERE at < (SELECT max(at) FROM tallies WHERE at < ?1) LIMIT ?2)",
    "DELETE FROM coverage_tallies WHERE (scope, at) IN (
        SELECT scope, at FROM coverage_tallies t
        WHERE at < (SELECT max(at) FROM coverage_tallies WHERE scope = t.scope AND at < ?1) LIMIT ?2)",
    "DELETE FROM events WHERE id IN (
        SELECT e.id FROM episodes p JOIN events e ON e.finding_id = p.finding_id AND e.episode = p.number
        WHERE p.resolved_at < ?1 LIMIT ?2)",
    "DELETE FROM episodes WHERE (finding_id, number) IN (
        SELECT finding_id, number FROM episodes p WHERE resolved_at < ?1
            AND NOT EXISTS (SELECT 1 FROM events WHERE finding_id = p.finding_id AND episode = p.number) LIMIT ?2)",
    "DELETE FROM fixes WHERE id IN (SELECT id FROM (SELECT id, finished_at FROM fixes ORDER BY id LIMIT ?2) WHERE finished_at < ?1)",
    "DELETE FROM reverts WHERE id IN (SELECT id FROM (SELECT id, finished_at FROM reverts ORDER BY id LIMIT ?2) WHERE finished_at < ?1)",
    "DELETE FROM pull_requests WHERE fix_id IN (
        SELECT fix_id FROM pull_requests WHERE finding_id IS NULL AND fix_id NOT IN (SELECT id FROM fixes) LIMIT ?2)",
    // One that a channel takes to be open has yet to be told as resolved.
    "DELETE FROM findings WHERE id IN (
        SELECT id FROM findings f WHERE resolved_at < ?1 AND trail IS NULL
            AND NOT EXISTS (SELECT 1 FROM episodes WHERE finding_id = f.id)
            AND NOT EXISTS (SELECT 1 FROM told WHERE workspace_id = f.workspace_id AND body -> 'findings' -> ('$.\"' || f.id || '\"') IS NOT NULL)
        LIMIT ?2)",
];

/// How long the store keeps what has ended. What is open, pending or a workspace's latest always stays.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Also alerts that have gone out. Nothing means for ever.
    pub checks: Option<SignedDuration>,
    /// Resolved findings, episodes, snapshots and the audit trail.
    pub history: Option<SignedDuration>,
}

impl Default for Retention {
    fn default() -> Self {
        let days = |count: i64| Some(SignedDuration::from_hours(24 * count));
        Self { checks: days(30), history: days(400) }
    }
}

impl Transaction {
    /// How many rows went. It is done once that is none.
    pub async fn prune(&mut self, retention: Retention, now: Timestamp) -> Result<u64> {
        let mut deleted = 0;
        for (age, statements) in [(retention.checks, &OF_CHECKS[..]), (retention.history, &OF_HISTORY)] {
            let Some(cutoff) = age.map(|age| (now - age).as_millisecond()) else { continue };
            for statement in statements {
                deleted += sqlx::query(*statement)
                    .bind(cutoff)
                    .bind(ROWS_AT_ONCE)
                    .execute(self.connection())
                    .await?
                    .rows_affected();
            }
        }
        Ok(deleted)
    }
}
