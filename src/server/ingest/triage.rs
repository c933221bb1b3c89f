//! Records what people do about findings.

use std::collections::BTreeSet;

use anchorwatch_core::model::finding::{FindingState, Resolution, Transition, Triage, TriageStatus};
use anyhow::Result;
use jiff::Timestamp;

use super::{Ingest, TriageAction, TriageRequest};
use crate::server::store::records::Trigger;
use crate::server::store::{NewAuditEntry, Transaction};

const MAX_FINDINGS: usize = 1000;
const MAX_NOTE_CHARACTERS: usize = 2000;
const SERVICE: &str = "anchorwatch";

#[derive(Debug, thiserror::Error)]
pub enum NotTriaged {
    #[error("{0}")]
    Invalid(String),
    #[error("There is no finding {0}.")]
    NotFound(i64),
    #[error("Finding {0} has changed or been resolved meanwhile, so nothing was done. Look at it again.")]
    Changed(i64),
    #[error("{0}")]
    CannotUndo(String),
    #[error(transparent)]
    Store(#[from] anyhow::Error),
}

impl Ingest {
    /// For all of the findings, or for none.
    pub async fn triage(
        &self,
        ids: &[i64],
        request: &TriageRequest,
        actor: &str,
        now: Timestamp,
    ) -> Result<(), NotTriaged> {
        validate(ids, request, now).map_err(NotTriaged::Invalid)?;
        let (status, note) = (request.action.status(), request.note.trim());
        let until = request.until.filter(|_| request.action == TriageAction::Snooze);
        let triage = Triage { status, until, note: note.into(), by: actor.into(), at: now };
        let mut transaction = self.store.begin().await?;
        let mut workspaces = BTreeSet::new();
        for &id in BTreeSet::from_iter(ids) {
            let known = transaction.followed_by_id(id).await?.ok_or(NotTriaged::NotFound(id))?;
            let is_undoing_acceptance = request.action == TriageAction::Clear
                && transaction.finding(id).await?.resolution == Some(Resolution::Accepted);
            if (known.state != FindingState::Open && !is_undoing_acceptance)
                || transaction.has_news_since(id, request.as_of.unwrap_or(Timestamp::MAX)).await?
            {
                return Err(NotTriaged::Changed(id));
            }
            if is_undoing_acceptance {
                undo_acceptance(&mut transaction, id, now).await?;
            }
            transaction.put_triage(id, Some(&triage).filter(|_| status != TriageStatus::Untriaged)).await?;
            let action = &request.action.to_string();
            let note =
                &until.map_or_else(|| note.to_owned(), |until| format!("Until {until:.0}. {note}").trim().to_owned());
            transaction
                .add_audit_entry(
                    NewAuditEntry { actor, action, finding_id: Some(id), note, ..NewAuditEntry::default() },
                    now,
                )
                .await?;
            // Only history still shows such drift. Any other finding would open again with the next check.
            if request.action == TriageAction::Accept && known.trail.can_be_accepted {
                transaction.resolve_finding(id, Resolution::Accepted, now).await?;
                transaction.put_trail_aside(id).await?;
                transaction.add_event(id, Transition::Resolved, None, now).await?;
            }
            workspaces.insert(transaction.finding(id).await?.workspace);
        }
        for workspace in workspaces {
            transaction.recount(&workspace, now).await?;
            self.review(&mut transaction, &workspace, None, now).await?;
        }
        Ok(self.commit(transaction).await?)
    }

    pub(super) async fn end_snoozes(&self, now: Timestamp) -> Result<()> {
        if self.store.ended_snoozes(now).await?.is_empty() {
            return Ok(());
        }
        let mut transaction = self.store.begin().await?;
        // Read again, now that nobody can be extending one.
        let mut workspaces = BTreeSet::new();
        for id in self.store.ended_snoozes(now).await? {
            end(&mut transaction, id, "The snooze ended.", now).await?;
            workspaces.insert(transaction.finding(id).await?.workspace);
        }
        for workspace in workspaces {
            self.review(&mut transaction, &workspace, None, now).await?;
        }
        self.commit(transaction).await
    }
}

async fn undo_acceptance(transaction: &mut Transaction, id: i64, now: Timestamp) -> Result<(), NotTriaged> {
    if let Some(other) = transaction.open_finding_beside(id).await? {
        return Err(NotTriaged::CannotUndo(format!(
            "The resource of finding {id} has changed since, which is finding {other}. Clear this one once that is resolved."
        )));
    }
    if !transaction.restore_accepted(id).await? {
        return Err(NotTriaged::CannotUndo(format!(
            "Finding {id} was accepted under version 0.1, which did not keep the earlier values. Its history still shows them."
        )));
    }
    let tracked = transaction.add_event(id, Transition::New, None, now).await?;
    transaction.request_check(&tracked.workspace, Trigger::Manual, now).await?;
    Ok(())
}

pub(super) async fn end(transaction: &mut Transaction, id: i64, note: &str, now: Timestamp) -> Result<()> {
    if transaction.put_triage(id, None).await? {
        let entry =
            NewAuditEntry { actor: SERVICE, action: "clear", finding_id: Some(id), note, ..NewAuditEntry::default() };
        transaction.add_audit_entry(entry, now).await?;
    }
    Ok(())
}

fn validate(ids: &[i64], request: &TriageRequest, now: Timestamp) -> Result<(), String> {
    if !(1..=MAX_FINDINGS).contains(&ids.len()) {
        Err(format!("Choose 1 to {MAX_FINDINGS} findings."))
    } else if request.note.chars().count() > MAX_NOTE_CHARACTERS {
        Err(format!("A note has {MAX_NOTE_CHARACTERS} characters at most."))
    } else if request.action == TriageAction::Snooze && request.until.is_none_or(|until| until <= now) {
        Err("A snooze needs an `until` that lies in the future.".into())
    } else {
        Ok(())
    }
}
