//! Turns a check's outcome into one transaction: the snapshot, the findings and the alerts commit together.

mod alerts;
mod attribution;
mod backoff;
mod neighbours;
mod progress;
#[cfg(test)]
mod tests;
mod triage;
mod triage_request;
mod updates;
use std::collections::BTreeSet;
use std::sync::Arc;

use anchorwatch_core::diagnose::{self, Context, Diagnosis};
use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::lifecycle::{self, Sighting, Update};
use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::{FindingState, KnownFinding, TrackedFinding, Transition};
use anchorwatch_core::model::job::{CheckOutcome, Seen};
use anchorwatch_core::model::value::{Digest, DigestKey};
use anchorwatch_core::model::workspace::{Tool, Workspace};
use anchorwatch_core::observe::shared_secrets;
use anyhow::Result;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::block_in_place;

pub use self::progress::Progress;
pub use self::triage::NotTriaged;
pub use self::triage_request::{TriageAction, TriageRequest};
use crate::server::channel::Channel;
use crate::server::store::records::Snapshot;
use crate::server::store::{Claimed, Ending, KeyRole, Store, Transaction};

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
    /// Secrets of other workspaces were masked in it just now.
    was_masked: bool,
    diagnosis: Diagnosis,
    updates: Vec<Update>,
}

impl Ingest {
    /// Returns the news. A check that is already recorded changes nothing.
    pub async fn record(
        &self,
        check: &Claimed,
        outcome: &CheckOutcome,
        workspace: &Workspace,
    ) -> Result<Vec<(Transition, TrackedFinding)>> {
        let (mut transaction, now) = (self.store.begin().await?, Timestamp::now());
        if !transaction.is_running(check).await? {
            return Ok(Vec::new());
        }
        let (mut events, mut snapshot_id) = (Vec::new(), None);
        if let Some(Judged { observation, was_masked, diagnosis, updates }) =
            self.judge(&mut transaction, check, outcome).await?
        {
            let has_updates = !updates.is_empty();
            for update in updates {
                events.extend(updates::apply(&mut transaction, check, update, now).await?);
            }
            if has_updates {
                transaction.recount(&check.workspace, now).await?;
            }
            if workspace.cloudtrail && !events.is_empty() {
                attribution::ask(&mut transaction, check.workspace_id, &observation, &events, now).await?;
            }
            let mut keys = keys_of_findings(&observation, &diagnosis, |_| true);
            // A fix needs the same neighbours, to mask the same values.
            keys.extend(shared_secrets::masked_digests(&observation));
            transaction.put_keys(check.workspace_id, KeyRole::Finding, &keys).await?;
            match (outcome.fingerprint, outcome.facts()) {
                (Some(fingerprint), None) if !was_masked => {
                    transaction.put_fingerprint(check.workspace_id, fingerprint).await?
                }
                (Some(fingerprint), _) => {
                    transaction.put_observation(check.workspace_id, (&observation, fingerprint), now).await?
                }
                (None, _) => {}
            }
            if outcome.has_succeeded() {
                let snapshot = snapshot(transaction.followed(check.workspace_id).await?, observation, diagnosis);
                snapshot_id = Some(transaction.add_snapshot(check.workspace_id, &snapshot, now).await?);
            }
        }
        // A unit's files are named from its module, which lies elsewhere.
        let revision = outcome.revision.as_ref().filter(|_| workspace.tool != Tool::Terragrunt);
        let source_url = workspace.source_url.clone().or_else(|| revision?.source_url());
        let retry_at =
            outcome.failure_kind().and_then(|kind| backoff::retry_at(workspace, kind, check.failures_in_a_row, now));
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
    async fn judge(
        &self,
        transaction: &mut Transaction,
        check: &Claimed,
        outcome: &CheckOutcome,
    ) -> Result<Option<Judged>> {
        let mut observation = match &outcome.seen {
            Seen::Nothing => return Ok(None),
            Seen::Unchanged => transaction.observation(check.workspace_id).await?,
            Seen::Facts(facts) => (**facts).clone(),
        };
        let followed = transaction.followed(check.workspace_id).await?;
        let mut keys = shared_secrets::lookup_keys(&observation, &self.store.key);
        keys.extend(observation.cases.iter().flat_map(|case| case.object_keys()));
        let neighbours = &transaction.neighbours(check.workspace_id, &keys).await?;
        Ok(Some(block_in_place(|| {
            let key = &DigestKey::PUBLIC;
            let mut memories = lifecycle::memories(&followed);
            lifecycle::link_cases(&mut observation, &memories);
            let masked =
                shared_secrets::mask(&mut observation, &mut memories, &Vec::from_iter(neighbours), &self.store.key);
            let was_masked = !masked.is_empty();
            let context = Context {
                workspace: &check.workspace,
                key,
                knowledge: &self.knowledge,
                memories: &memories,
                neighbours,
            };
            let diagnosis = diagnose::diagnose(&observation, &context);
            let (succeeded, planned) = (outcome.has_succeeded(), outcome.facts().is_some_and(|facts| facts.planned));
            let seen = Sighting { observation: &observation, diagnosis: &diagnosis, key, succeeded, planned };
            Judged { updates: lifecycle::reconcile(&followed, &seen), observation, was_masked, diagnosis }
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

fn snapshot(followed: Vec<KnownFinding>, observation: Observation, diagnosis: Diagnosis) -> Snapshot {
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
