//! What a person can set going, from the API and from a page alike. Each leaves a line in the audit trail.

use anchorwatch_core::model::finding::{FindingId, Strategy, TrackedFinding};
use axum::http::StatusCode;
use jiff::Timestamp;

use super::App;
use super::problem::Problem;
use crate::server::access::Actor;
use crate::server::jobs::NotOpened;
use crate::server::reverts::Refusal;
use crate::server::store::records::{CheckRecord, FixRecord, PullRequest, Trigger};
use crate::server::store::{CheckId, FindingFilter, FixId, JobKind, NewAuditEntry};
use crate::server::triage::{self, NotTriaged, TriageRequest, Triaged};

impl App {
    pub(super) async fn finding(&self, id: FindingId) -> Result<TrackedFinding, Problem> {
        self.store.finding(id).await?.ok_or_else(|| Problem::not_found(format!("finding {id}")))
    }

    pub(super) async fn fix(&self, id: FixId) -> Result<FixRecord, Problem> {
        self.store.fix(id).await?.ok_or_else(|| Problem::not_found(format!("fix {id}")))
    }

    pub(super) async fn check(&self, id: CheckId) -> Result<CheckRecord, Problem> {
        let check = self.store.check(id).await?.ok_or_else(|| Problem::not_found(format!("check {id}")))?;
        Ok(CheckRecord { progress: self.progress.of(JobKind::Check, id.0), ..check })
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

    pub(super) async fn check_now(&self, workspace: &str, actor: &Actor) -> Result<CheckId, Problem> {
        let mut transaction = self.store.begin().await?;
        let now = Timestamp::now();
        let id = transaction.request_check(workspace, Trigger::Manual, now).await?;
        let id = id.ok_or_else(|| Problem::not_found(format!("workspace {workspace:?}")))?;
        let entry = NewAuditEntry {
            actor: &actor.name,
            action: "check",
            workspace: Some(workspace),
            ..NewAuditEntry::default()
        };
        transaction.add_audit_entry(entry, now).await?;
        transaction.commit_and_wake().await?;
        Ok(id)
    }

    pub(super) async fn pause(&self, workspace: &str, until: Option<Timestamp>, actor: &Actor) -> Result<(), Problem> {
        let now = Timestamp::now();
        if until.is_some_and(|until| until <= now) {
            return Err(Problem::new(StatusCode::BAD_REQUEST, "A pause needs an `until` that lies in the future."));
        }
        let is_watched = self.alerts.pause(workspace, until, &actor.name, now).await?;
        if is_watched { Ok(()) } else { Err(Problem::not_found(format!("workspace {workspace:?}"))) }
    }

    pub(super) async fn request_fix(
        &self,
        finding: FindingId,
        strategy: Strategy,
        actor: &Actor,
    ) -> Result<FixId, Problem> {
        self.finding(finding).await?;
        let mut transaction = self.store.begin().await?;
        let now = Timestamp::now();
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
        transaction.commit_and_wake().await?;
        Ok(id)
    }

    pub(super) async fn request_whole_fix(
        &self,
        workspace: &str,
        strategy: Strategy,
        actor: &Actor,
    ) -> Result<FixId, Problem> {
        if strategy != Strategy::Adopt {
            let detail = format!("Only adopt works on a whole workspace. Ask for {strategy} on a finding.");
            return Err(Problem::new(StatusCode::BAD_REQUEST, detail));
        }
        let mut transaction = self.store.begin().await?;
        let now = Timestamp::now();
        let id = transaction.request_whole_fix(workspace, now).await?;
        let id = id.ok_or_else(|| Problem::not_found(format!("workspace {workspace:?}")))?;
        let entry = NewAuditEntry {
            actor: &actor.name,
            action: "fix",
            workspace: Some(workspace),
            note: "adopt all",
            ..NewAuditEntry::default()
        };
        transaction.add_audit_entry(entry, now).await?;
        transaction.commit_and_wake().await?;
        Ok(id)
    }

    /// Also says whether this call opened it.
    pub(super) async fn propose(&self, fix: &FixRecord, actor: &Actor) -> Result<(PullRequest, bool), Problem> {
        match self.pull_requests.open(fix.id, &actor.name).await? {
            Ok(opened) => Ok((opened.request, opened.is_new)),
            Err(NotOpened::Unfit(reason)) => Err(Problem::new(StatusCode::CONFLICT, reason)),
            Err(failed @ NotOpened::Failed(_)) => Err(Problem::new(StatusCode::BAD_GATEWAY, failed.to_string())),
        }
    }

    pub(super) async fn triage(
        &self,
        ids: &[FindingId],
        request: &TriageRequest,
        actor: &Actor,
    ) -> Result<Triaged, Problem> {
        Ok(triage::apply(&self.alerts, ids, request, &actor.name, Timestamp::now()).await?)
    }

    pub(super) async fn triage_matching(
        &self,
        filter: FindingFilter,
        request: &TriageRequest,
        actor: &Actor,
    ) -> Result<Triaged, Problem> {
        Ok(triage::apply_to_matching(&self.alerts, filter, request, &actor.name, Timestamp::now()).await?)
    }
}

impl From<NotTriaged> for Problem {
    fn from(error: NotTriaged) -> Self {
        match error {
            NotTriaged::Invalid(reason) => Self::new(StatusCode::BAD_REQUEST, reason),
            NotTriaged::NotFound(_) => Self::new(StatusCode::NOT_FOUND, error.to_string()),
            NotTriaged::Changed(_) | NotTriaged::CannotUndo(_) => Self::new(StatusCode::CONFLICT, error.to_string()),
            NotTriaged::Store(error) => error.into(),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NotFound(_) => Self::new(StatusCode::NOT_FOUND, refusal.to_string()),
            Refusal::Unfit(_) | Refusal::NotApproved(_) => Self::new(StatusCode::CONFLICT, refusal.to_string()),
            Refusal::Store(error) => error.into(),
        }
    }
}
