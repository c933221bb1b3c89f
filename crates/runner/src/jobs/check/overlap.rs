//! Finds out whether somebody is applying. A plan made meanwhile shows their work as drift.
//!
//! Where the lock cannot be seen, a check with new drift waits for a short while. An apply writes its state when it
//! ends, and every 20 seconds while resources are being finished. So the state's serial moves, or the drifted objects
//! do.

use std::collections::BTreeMap;

use anchorwatch_core::diagnose::{self, Context, Verdict};
use anchorwatch_core::lifecycle;
use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::value::{Digest, MaskKey};
use anchorwatch_core::plan::Plan;
use anyhow::{Result, bail, ensure};
use tokio::time::{Instant, sleep};

use super::CheckRun;
use crate::terraform::{PlanKind, StateLock};

/// An object that changes all the time, as under an autoscaler, must not hold its finding back.
const MAX_WAITS: usize = 3;
const MAX_OBJECTS_READ_AGAIN: usize = 50;

#[derive(Debug, thiserror::Error)]
pub enum Overlap {
    #[error("an apply by {0} is running, and would read as drift. Check again when it has ended")]
    Running(String),
    #[error("an apply wrote the state during the check, and would read as drift. Check again")]
    WroteState,
}

/// The drifted objects as one plan has read them, by digests of all of them together.
struct DriftedValues {
    in_state: Digest,
    in_cloud: Digest,
}

impl CheckRun<'_> {
    /// Fails with an [`Overlap`] if an apply may have caused what the plan shows. `planned_revision` identifies the
    /// state that the plan read.
    pub(super) async fn ensure_no_apply_overlaps(
        &mut self,
        plan: &Plan,
        facts: &Observation,
        planned_revision: Option<Digest>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        // The lock is read before the state, so that an apply that ends in between still shows.
        let lock = self.session.state_lock().await.unwrap_or_else(|error| {
            warnings.push(Diagnostic::warning("The state's lock could not be read", format!("{error:#}")));
            StateLock::Unseen
        });
        if let StateLock::Applying(who) = lock {
            bail!(Overlap::Running(who));
        }
        let revision = self.session.state_revision(&self.runner.key).await;
        ensure!(!are_known_to_differ(planned_revision, revision), Overlap::WroteState);

        if lock == StateLock::NotApplying || self.settle.is_zero() {
            return Ok(());
        }
        let news = self.news_in(facts);
        if news.is_empty() {
            return Ok(());
        }
        self.wait_until_drift_holds_still(plan, &news, planned_revision.or(revision)).await
    }

    /// The verdicts that no open finding already stands for.
    fn news_in(&self, facts: &Observation) -> Vec<Verdict> {
        let memories = &self.job.memories;
        let context = Context {
            workspace: &self.job.workspace.name,
            key: &self.runner.match_key,
            knowledge: &self.job.knowledge,
            memories,
            neighbours: &[],
            accepted: &[],
        };
        let mut verdicts = diagnose::diagnose(facts, &context).verdicts;
        // What the state has already is not the work of an apply that has yet to write it.
        verdicts.retain(|verdict| !lifecycle::trail_of(verdict).can_be_accepted);
        verdicts.retain(|verdict| {
            let now = &verdict.memory;
            let then = verdict.known_as.as_ref().and_then(|address| memories.get(address));
            then.is_none_or(|then| then.cloud != now.cloud || then.diff != now.diff || then.deleted != now.deleted)
        });
        verdicts
    }

    /// Waits and reads the drifted objects again, until they stop changing. Fails if the state is written meanwhile.
    async fn wait_until_drift_holds_still(
        &mut self,
        plan: &Plan,
        news: &[Verdict],
        revision: Option<Digest>,
    ) -> Result<()> {
        let key = &self.runner.key;
        let drifted: BTreeMap<&str, &Verdict> = news
            .iter()
            .filter(|verdict| !verdict.drift.is_empty() || verdict.memory.deleted)
            .take(MAX_OBJECTS_READ_AGAIN)
            .map(|verdict| (verdict.finding.address.as_str(), verdict))
            .collect();

        let mut last = DriftedValues::of(plan, &drifted, key);
        for _ in 0..MAX_WAITS {
            self.wait().await?;
            let latest = self.read_again(&drifted).await;
            ensure!(!are_known_to_differ(revision, self.session.state_revision(key).await), Overlap::WroteState);

            let Some(latest) = latest else { break };
            // If the state's serial cannot be read, its values still tell of a write.
            if revision.is_none() && latest.in_state != last.in_state {
                bail!(Overlap::WroteState);
            }
            if latest.in_cloud == last.in_cloud {
                break;
            }
            last = latest;
        }
        Ok(())
    }

    /// Waits for the time to settle, but leaves the check most of the time that it has left.
    async fn wait(&self) -> Result<()> {
        self.session.report("waiting, in case an apply is running");
        let limits = self.session.limits();
        let time_left = limits.deadline.saturating_duration_since(Instant::now());
        tokio::select! {
            () = sleep(self.settle.min(time_left / 3)) => Ok(()),
            stopped = limits.reached() => Err(stopped.into()),
        }
    }

    /// Returns `None` if there is nothing to read, or if the plan fails.
    async fn read_again(&mut self, drifted: &BTreeMap<&str, &Verdict>) -> Option<DriftedValues> {
        if drifted.is_empty() {
            return None;
        }
        self.session.reads.forget();
        let targets = Vec::from_iter(drifted.values().map(|verdict| verdict.finding.address.clone()));
        let plan = self.plan_targets(PlanKind::RefreshOnly, &targets).await.ok()?;
        Some(DriftedValues::of(&plan, drifted, &self.runner.key))
    }
}

impl DriftedValues {
    fn of(plan: &Plan, drifted: &BTreeMap<&str, &Verdict>, key: &MaskKey) -> Self {
        let mut in_state = Vec::new();
        let mut in_cloud = Vec::new();
        for resource in &plan.resources {
            let Some(verdict) = drifted.get(resource.address.as_str()) else { continue };
            for name in verdict.memory.baseline.keys().map(String::as_str).chain(["id"]) {
                in_state.push(key.of(resource.stored().get(name)));
                in_cloud.push(key.of(resource.cloud.get(name)));
            }
        }
        Self { in_state: key.of_parts(in_state), in_cloud: key.of_parts(in_cloud) }
    }
}

fn are_known_to_differ(then: Option<Digest>, now: Option<Digest>) -> bool {
    match (then, now) {
        (Some(then), Some(now)) => then != now,
        _ => false,
    }
}
