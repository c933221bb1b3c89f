//! The rows of the job queue. `server::jobs` has its rules.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use sqlx::FromRow;
use sqlx::types::Json;
use strum::{Display, EnumString};

use super::columns::Word;
use super::{JobId, ReadTransaction, Store, Transaction, WorkspaceId};

/// No job waits this long, so a later `run_at` was written by a clock that ran ahead.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum JobKind {
    Check,
    Fix,
    Lookup,
    List,
    JudgeListing,
    OpenPullRequest,
    WithdrawPullRequest,
    PlanRevert,
    AdvanceRevert,
}

/// What limits how many jobs run at once.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Lane {
    /// One for each workspace, within the slots of the server, its pool and its group.
    Plan,
    /// One at a time, since audit logs allow few calls.
    AuditLog,
    /// One at a time, so that a finding cannot get two pull requests, nor a revert two runs.
    Forge,
    /// One at a time, since a listing can be large.
    Listings,
}

/// The first goes first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, sqlx::Type)]
#[repr(i64)]
pub enum Urgency {
    /// A person waits for it, so it also runs outside its group's hours.
    Requested = 0,
    Prompt = 1,
    Routine = 2,
}

impl JobKind {
    pub fn lane(self) -> Lane {
        match self {
            Self::Check | Self::Fix | Self::List | Self::PlanRevert => Lane::Plan,
            Self::JudgeListing => Lane::Listings,
            Self::Lookup => Lane::AuditLog,
            Self::OpenPullRequest | Self::WithdrawPullRequest | Self::AdvanceRevert => Lane::Forge,
        }
    }
}

impl Lane {
    /// Its jobs run where the workspace's checks do, and end with the workspace.
    pub fn needs_the_workspace(self) -> bool {
        matches!(self, Self::Plan | Self::AuditLog)
    }
}

pub struct NewJob {
    pub kind: JobKind,
    /// The id of the check, fix, revert, finding or workspace that it is about. There is one job of a kind for each.
    pub subject: i64,
    pub workspace_id: WorkspaceId,
    pub urgency: Urgency,
}

/// A job that has been taken from the queue, with its workspace as it stood then.
#[derive(Clone, FromRow)]
pub struct ClaimedJob {
    pub id: JobId,
    #[sqlx(try_from = "Word")]
    pub kind: JobKind,
    pub subject: i64,
    pub urgency: Urgency,
    /// How often it has ended and asked to run again.
    pub repeats: u32,
    /// How often the service died while it ran.
    pub crashes: u32,
    /// In JSON.
    pub body: String,
    pub workspace_id: WorkspaceId,
    pub workspace: String,
    pub is_watched: bool,
    pub pool: Option<String>,
    pub limit_group: Option<String>,
    pub failures_in_a_row: u32,
}

impl ClaimedJob {
    pub fn runs_in_a_pool(&self) -> bool {
        self.pool.is_some() && self.kind.lane().needs_the_workspace()
    }
}

/// Where no further plan may start.
#[derive(Default, Serialize)]
pub struct FullLanes {
    pub server: bool,
    /// For workspaces whose last check failed.
    pub server_for_failing: bool,
    pub pools: Vec<String>,
    pub groups: Vec<String>,
    /// These are resting or outside their hours, so only what a person asks for runs.
    pub closed_groups: Vec<String>,
    /// These have no workers, so their checks never make room.
    pub deserted_pools: Vec<String>,
}

/// Selects the jobs of the lane `?1` that are due, given the time now as `?2` and the end of the longest wait as `?3`.
macro_rules! select_due {
    ($index:literal) => {
        concat!(
            "SELECT j.*, w.name AS workspace, w.is_watched, w.pool, w.limit_group, w.failures_in_a_row
             FROM jobs j INDEXED BY ",
            $index,
            " CROSS JOIN workspaces w ON w.id = j.workspace_id
             WHERE j.status = 'queued' AND j.lane = ?1 AND (j.run_at IS NULL OR j.run_at <= ?2 OR j.run_at > ?3)"
        )
    };
}

impl Store {
    pub async fn has_due_jobs(&self, now: Timestamp) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM jobs WHERE status = 'queued' AND run_at IS NULL)
                OR EXISTS (SELECT 1 FROM jobs WHERE status = 'queued' AND run_at <= ?)
                OR EXISTS (SELECT 1 FROM jobs WHERE status = 'queued' AND run_at > ?)",
        );
        let query = query.bind(now.as_millisecond()).bind((now + LONGEST_WAIT).as_millisecond());
        Ok(query.fetch_one(&self.readers).await?)
    }
}

impl ReadTransaction {
    pub async fn find_job(&mut self, kind: JobKind, subject: i64) -> Result<Option<JobId>> {
        let query = sqlx::query_scalar("SELECT id FROM jobs WHERE kind = ? AND subject = ?");
        Ok(query.bind(kind.to_string()).bind(subject).fetch_optional(self.connection()).await?)
    }

    pub async fn is_under_way(&mut self, id: JobId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM jobs WHERE id = ? AND status != 'queued')");
        Ok(query.bind(id).fetch_one(self.connection()).await?)
    }

    /// The most urgent plan that has room. It looks on from `after`, so that one round reads a long queue once.
    pub async fn next_plan(
        &mut self,
        full: &FullLanes,
        after: Option<&ClaimedJob>,
        now: Timestamp,
    ) -> Result<Option<ClaimedJob>> {
        // An archived workspace's job needs no room, since it ends at once. Nor does a fix in a deserted pool.
        const NEXT_OF_AN_URGENCY: &str = concat!(
            select_due!("jobs_queued"),
            " AND j.urgency = ?5 AND j.id > ?6
              AND (
                  (j.kind IN ('fix', 'plan_revert') AND w.pool IN (SELECT value FROM json_each(?4, '$.deserted_pools')))
                  OR (
                      (NOT w.is_watched OR (
                          NOT (w.pool IS NULL AND ?4 ->> 'server')
                          AND NOT (w.pool IS NULL AND w.is_failing AND j.kind = 'check' AND ?4 ->> 'server_for_failing')
                          AND coalesce(w.pool, '') NOT IN (SELECT value FROM json_each(?4, '$.pools'))
                          AND coalesce(w.limit_group, '') NOT IN (SELECT value FROM json_each(?4, '$.groups'))
                          AND (j.urgency = 0 OR coalesce(w.limit_group, '') NOT IN (SELECT value FROM json_each(?4, '$.closed_groups')))))
                      AND NOT EXISTS (SELECT 1 FROM jobs WHERE lane = ?1 AND workspace_id = w.id AND status != 'queued')))
              ORDER BY j.id LIMIT 1"
        );
        for urgency in [Urgency::Requested, Urgency::Prompt, Urgency::Routine] {
            let after_id = match after {
                Some(last) if urgency < last.urgency => continue,
                Some(last) if urgency == last.urgency => last.id,
                _ => JobId(0),
            };
            let query = sqlx::query_as(NEXT_OF_AN_URGENCY)
                .bind(Lane::Plan.to_string())
                .bind(now.as_millisecond())
                .bind((now + LONGEST_WAIT).as_millisecond())
                .bind(Json(full))
                .bind(urgency)
                .bind(after_id);
            if let Some(job) = query.fetch_optional(self.connection()).await? {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }

    /// The next job of a lane that runs one at a time, unless one is under way. First tries go before repeats.
    pub async fn next_in_turn(&mut self, lane: Lane, now: Timestamp) -> Result<Option<ClaimedJob>> {
        let is_busy = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM jobs WHERE lane = ? AND status != 'queued')");
        if is_busy.bind(lane.to_string()).fetch_one(self.connection()).await? {
            return Ok(None);
        }
        let query = sqlx::query_as(concat!(
            select_due!("jobs_in_turn"),
            " AND j.lane != 'plan' ORDER BY j.repeats, j.urgency, j.id LIMIT 1"
        ));
        let query = query.bind(lane.to_string()).bind(now.as_millisecond()).bind((now + LONGEST_WAIT).as_millisecond());
        Ok(query.fetch_optional(self.connection()).await?)
    }
}

impl Transaction {
    /// It takes the place of an earlier job of that kind and subject, whose result is then dropped.
    pub async fn add_job(&mut self, job: NewJob, body: impl Serialize) -> Result<JobId> {
        let query = sqlx::query(
            "INSERT OR REPLACE INTO jobs (kind, subject, workspace_id, lane, urgency, body) VALUES (?, ?, ?, ?, ?, ?)",
        );
        let query = query
            .bind(job.kind.to_string())
            .bind(job.subject)
            .bind(job.workspace_id)
            .bind(job.kind.lane().to_string())
            .bind(job.urgency)
            .bind(serde_json::to_string(&body)?);
        Ok(JobId(query.execute(self.connection()).await?.last_insert_rowid()))
    }

    pub async fn hurry_job(&mut self, id: JobId, urgency: Urgency) -> Result<()> {
        let query = sqlx::query("UPDATE jobs SET urgency = min(urgency, ?) WHERE id = ?");
        query.bind(urgency).bind(id).execute(self.connection()).await?;
        Ok(())
    }

    /// A job that waits for its time runs now. One that is under way is left alone.
    pub async fn wake_job(&mut self, kind: JobKind, subject: i64) -> Result<()> {
        let query = sqlx::query("UPDATE jobs SET run_at = NULL WHERE kind = ? AND subject = ?");
        query.bind(kind.to_string()).bind(subject).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn mark_job_sent(&mut self, id: JobId) -> Result<()> {
        let query = sqlx::query("UPDATE jobs SET status = 'sent', is_in_a_pool = 1 WHERE id = ?");
        query.bind(id).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn mark_job_running(&mut self, id: JobId, now: Timestamp) -> Result<()> {
        let query = sqlx::query("UPDATE jobs SET status = 'running', started_at = ? WHERE id = ?");
        query.bind(now.as_millisecond()).bind(id).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn remove_job(&mut self, id: JobId) -> Result<()> {
        sqlx::query("DELETE FROM jobs WHERE id = ?").bind(id).execute(self.connection()).await?;
        Ok(())
    }

    pub async fn repeat_job(&mut self, id: JobId, run_at: Timestamp) -> Result<()> {
        let query = sqlx::query(
            "UPDATE jobs SET status = 'queued', started_at = NULL, is_in_a_pool = 0, run_at = ?, repeats = repeats + 1,
                crashes = 0
             WHERE id = ?",
        );
        query.bind(run_at.as_millisecond()).bind(id).execute(self.connection()).await?;
        Ok(())
    }

    /// Puts back all that are marked as under way. A pool's job cannot have caused the server's crash.
    pub async fn requeue_jobs(&mut self, after_crash: bool) -> Result<()> {
        let query = sqlx::query(
            "UPDATE jobs SET status = 'queued', started_at = NULL, is_in_a_pool = 0,
                crashes = crashes + (? AND NOT is_in_a_pool)
             WHERE status != 'queued'",
        );
        query.bind(after_crash).execute(self.connection()).await?;
        Ok(())
    }
}
