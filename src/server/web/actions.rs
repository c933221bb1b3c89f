//! What a person can set going, from the API and from a page alike. Each leaves a line in the audit trail.

use anchorwatch_core::model::finding::{Strategy, TrackedFinding};
use axum::http::StatusCode;
use jiff::Timestamp;

use super::App;
use super::problem::Problem;
use crate::server::access::Actor;
use crate::server::ingest::{NotTriaged, TriageRequest};
use crate::server::pull_requests::NotOpened;
use crate::server::store::NewAuditEntry;
use crate::server::store::records::{CheckRecord, FixRecord, PullRequest, Trigger};

impl App {
    pub(super) async fn finding(&self, id: i64) -> Result<TrackedFinding, Problem> {
        self.store.finding(id).await?.ok_or_else(|| Problem::not_found(format!("finding {id}")))
    }

    pub(super) async fn fix(&self, id: i64) -> Result<FixRecord, Problem> {
        self.store.fix(id).await?.ok_or_else(|| Problem::not_found(format!("fix {id}")))
    }

    pub(super) async fn check(&self, id: i64) -> Result<CheckRecord, Problem> {
        let check = self.store.check(id).await?.ok_or_else(|| Problem::not_found(format!("check {id}")))?;
        Ok(CheckRecord { progress: self.ingest.progress.of(id), ..check })
    }

    /// An empty list for a mistyped name would read as clean.
    pub(super) async fn ensure_known(&self, workspace: Option<&str>) -> Result<(), Problem> {
        match workspace {
            Some(name) if !self.store.knows_workspace(name).await? => {
                Err(Problem::not_found(format!("workspace {name:?}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn check_now(&self, workspace: &str, actor: &Actor) -> Result<i64, Problem> {
        let (mut transaction, now) = (self.store.begin().await?, Timestamp::now());
        let id = transaction.request_check(workspace, Trigger::Manual, now).await?;
        let id = id.ok_or_else(|| Problem::not_found(format!("workspace {workspace:?}")))?;
        let entry = NewAuditEntry {
            actor: &actor.name,
            action: "check",
            workspace: Some(workspace),
            ..NewAuditEntry::default()
        };
        transaction.add_audit_entry(entry, now).await?;
        self.ingest.commit(transaction).await?;
        Ok(id)
    }

    pub(super) async fn pause(&self, workspace: &str, until: Option<Timestamp>, actor: &Actor) -> Result<(), Problem> {
        let now = Timestamp::now();
        if until.is_some_and(|until| until <= now) {
            return Err(Problem::new(StatusCode::BAD_REQUEST, "A pause needs an `until` that lies in the future."));
        }
        let is_watched = self.ingest.pause(workspace, until, &actor.name, now).await?;
        is_watched.then_some(()).ok_or_else(|| Problem::not_found(format!("workspace {workspace:?}")))
    }

    pub(super) async fn request_fix(&self, finding: i64, strategy: Strategy, actor: &Actor) -> Result<i64, Problem> {
        self.finding(finding).await?;
        let (mut transaction, now) = (self.store.begin().await?, Timestamp::now());
        let id = transaction.request_fix(finding, strategy, now).await?;
        let id = id.ok_or_else(|| {
            Problem::new(StatusCode::CONFLICT, "Only an open finding of a watched workspace can be fixed.")
        })?;
        let note = &strategy.to_string();
        transaction
            .add_audit_entry(
                NewAuditEntry {
                    actor: &actor.name,
                    action: "fix",
                    finding_id: Some(finding),
                    note,
                    ..NewAuditEntry::default()
                },
                now,
            )
            .await?;
        self.ingest.commit(transaction).await?;
        Ok(id)
    }

    /// Also says whether this call opened it.
    pub(super) async fn propose(&self, fix: &FixRecord, actor: &Actor) -> Result<(PullRequest, bool), Problem> {
        self.pull_requests.open(fix, &self.finding(fix.finding_id).await?, &actor.name).await.map_err(|error| {
            match error {
                NotOpened::Unfit(reason) => Problem::new(StatusCode::CONFLICT, reason),
                NotOpened::Forge(_) => Problem::new(StatusCode::BAD_GATEWAY, error.to_string()),
                NotOpened::Store(error) => error.into(),
            }
        })
    }

    pub(super) async fn triage(&self, ids: &[i64], request: &TriageRequest, actor: &Actor) -> Result<(), Problem> {
        self.ingest.triage(ids, request, &actor.name, Timestamp::now()).await.map_err(|error| match error {
            NotTriaged::Invalid(reason) => Problem::new(StatusCode::BAD_REQUEST, reason),
            NotTriaged::NotFound(_) => Problem::new(StatusCode::NOT_FOUND, error.to_string()),
            NotTriaged::Changed(_) | NotTriaged::CannotUndo(_) => Problem::new(StatusCode::CONFLICT, error.to_string()),
            NotTriaged::Store(error) => error.into(),
        })
    }
}
