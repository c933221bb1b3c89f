//! Turns a check's outcome into one transaction: the snapshot, the findings and the alerts commit together.

mod alerts;
mod attribution;
mod backoff;
mod neighbours;
mod progress;
#[cfg(test)]
mod tests;
mod triage;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::block_in_place;

pub use self::progress::Progress;
pub use self::triage::NotTriaged;
use crate::diagnose::{self, Context, Diagnosis};
use crate::knowledge::Knowledge;
use crate::lifecycle::{self, Sighting, Update};
use crate::model::{
    Channel, Digest, FindingState, Followed, MaskKey, Observation, Outcome, Seen, Snapshot, Tool, TrackedFinding,
    Transition, Workspace,
};
use crate::store::{Claimed, Ending, KeyRole, Store, Transaction};

#[derive(Clone)]
pub struct Ingest {
    pub store: Store,
    pub knowledge: Arc<Knowledge>,
    pub channels: Arc<[Channel]>,
    /// Tells the scheduler and the outbox that there may be new work in the store.
    pub wake: watch::Sender<()>,
    pub progress: Progress,
}

struct Judged {
    observation: Observation,
    diagnosis: Diagnosis,
    updates: Vec<Update>,
}

impl Ingest {
    /// Returns the news. A check that is already recorded changes nothing.
    pub async fn record(
        &self,
        check: &Claimed,
        outcome: &Outcome,
        workspace: &Workspace,
    ) -> Result<Vec<(Transition, TrackedFinding)>> {
        let (mut transaction, now) = (self.store.begin().await?, Timestamp::now());
        if !transaction.is_running(check).await? {
            return Ok(Vec::new());
        }
        let (mut events, mut snapshot_id) = (Vec::new(), None);
        if let Some(Judged { observation, diagnosis, updates }) = self.judge(&mut transaction, check, outcome).await? {
            let has_updates = !updates.is_empty();
            for update in updates {
                events.extend(apply(&mut transaction, check, update, now).await?);
            }
            if has_updates {
                transaction.recount(&check.workspace, now).await?;
            }
            if workspace.cloudtrail && !events.is_empty() {
                attribution::ask(&mut transaction, check.workspace_id, &observation, &events, now).await?;
            }
            let keys = keys_of_findings(&observation, &diagnosis, |_| true);
            transaction.put_keys(check.workspace_id, KeyRole::Finding, &keys).await?;
            match (outcome.fingerprint, outcome.facts()) {
                (Some(fingerprint), Some(facts)) => {
                    transaction.put_observation(check.workspace_id, (facts, fingerprint), now).await?;
                }
                (Some(fingerprint), None) => transaction.put_fingerprint(check.workspace_id, fingerprint).await?,
                (None, _) => {}
            }
            if outcome.error.is_none() {
                let snapshot = snapshot(transaction.followed(check.workspace_id).await?, observation, diagnosis);
                snapshot_id = Some(transaction.add_snapshot(check.workspace_id, &snapshot, now).await?);
            }
        }
        // A unit's files are named from its module, which lies elsewhere.
        let revision = outcome.revision.as_ref().filter(|_| workspace.tool != Tool::Terragrunt);
        let source_url = workspace.source_url.clone().or_else(|| revision?.source_url());
        let retry_at = backoff::retry_at(workspace, outcome, check.failures_in_a_row, now);
        if let Some(retry_at) = retry_at {
            transaction.set_due(&check.workspace, retry_at).await?;
        }
        let stale_at = workspace.stale_after(retry_at.unwrap_or(now));
        transaction.finish_check(check, Ending { outcome, snapshot_id, at: now, stale_at, source_url }).await?;
        self.review(&mut transaction, &check.workspace, Some(check.id), now).await?;
        self.commit(transaction).await?;
        Ok(events)
    }

    /// Unchanged facts are judged again, since the neighbours and the ignore rules may have changed.
    async fn judge(&self, transaction: &mut Transaction, check: &Claimed, outcome: &Outcome) -> Result<Option<Judged>> {
        let mut observation = match &outcome.seen {
            Seen::Nothing => return Ok(None),
            Seen::Unchanged => transaction.observation(check.workspace_id).await?,
            Seen::Facts(facts) => (**facts).clone(),
        };
        let followed = transaction.followed(check.workspace_id).await?;
        let keys = observation.cases.iter().flat_map(|case| case.object_keys()).collect();
        let neighbours = &transaction.neighbours(check.workspace_id, &keys).await?;
        Ok(Some(block_in_place(|| {
            let (key, memories) = (&MaskKey::PUBLIC, &lifecycle::memories(&followed));
            lifecycle::link_cases(&mut observation, memories);
            let context =
                Context { workspace: &check.workspace, key, knowledge: &self.knowledge, memories, neighbours };
            let diagnosis = diagnose::diagnose(&observation, &context);
            let (succeeded, planned) = (outcome.error.is_none(), outcome.facts().is_some_and(|facts| facts.planned));
            let seen = Sighting { observation: &observation, diagnosis: &diagnosis, key, succeeded, planned };
            Judged { updates: lifecycle::reconcile(&followed, &seen), observation, diagnosis }
        })))
    }

    pub async fn commit(&self, transaction: Transaction) -> Result<()> {
        transaction.commit().await?;
        self.wake.send_replace(());
        Ok(())
    }
}

#[cfg(test)]
impl Ingest {
    pub fn for_tests(store: &Store) -> Self {
        let (knowledge, wake) = (Arc::new(Knowledge::built_in()), watch::Sender::new(()));
        Self { store: store.clone(), knowledge, channels: [].into(), wake, progress: Progress::default() }
    }
}

async fn apply(
    transaction: &mut Transaction,
    check: &Claimed,
    update: Update,
    now: Timestamp,
) -> Result<Option<(Transition, TrackedFinding)>> {
    let (id, event) = match update {
        Update::Open { id, finding, trail } => {
            let earlier = id.or(transaction.resolved_at_address(check.workspace_id, &finding.address).await?);
            let id = transaction.open_finding(check.workspace_id, earlier, now).await?;
            transaction.put_finding(id, &finding, &trail).await?;
            (id, Some(if earlier.is_some() { Transition::Recurring } else { Transition::New }))
        }
        Update::Continue { id, finding, trail, has_grown } => {
            transaction.put_finding(id, &finding, &trail).await?;
            if has_grown {
                transaction.note_growth(id).await?;
                triage::end(transaction, id, "It changed further.", now).await?;
            }
            (id, has_grown.then_some(Transition::Changed))
        }
        Update::Resolve { id, resolution, keep_trail } => {
            transaction.resolve_finding(id, resolution, now).await?;
            if !keep_trail {
                transaction.drop_trail(id).await?;
            }
            (id, Some(Transition::Resolved))
        }
        Update::DropTrail { id } => (transaction.drop_trail(id).await.map(|()| id)?, None),
    };
    let Some(event) = event else { return Ok(None) };
    Ok(Some((event, transaction.add_event(id, event, Some(check.id), now).await?)))
}

fn snapshot(followed: Vec<Followed>, observation: Observation, diagnosis: Diagnosis) -> Snapshot {
    let open = followed.into_iter().filter(|known| known.state == FindingState::Open);
    Snapshot {
        resources: observation.addresses.len(),
        findings: open.map(|known| known.finding).collect(),
        noise: diagnosis.noise,
        failed_checks: observation.failed_checks,
    }
}

fn keys_of_findings(
    observation: &Observation,
    diagnosis: &Diagnosis,
    keep: impl Fn(&diagnose::Verdict) -> bool,
) -> BTreeSet<Digest> {
    let verdicts = diagnosis.verdicts.iter().filter(|verdict| keep(verdict));
    let addresses: BTreeSet<&String> = verdicts.map(|verdict| &verdict.finding.address).collect();
    observation
        .cases
        .iter()
        .filter(|case| addresses.contains(&case.address))
        .flat_map(|case| case.object_keys())
        .collect()
}
