//! Whether somebody is applying. A plan made meanwhile shows their work as drift.
//!
//! Where the lock cannot be seen, news waits for a short while. An apply writes its state when it ends, and every 20
//! seconds while resources are being finished. So the state's serial moves, or the drifted objects do.

use std::collections::BTreeMap;

use anchorwatch_core::diagnose::{self, Context, Verdict};
use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::value::{Digest, MaskKey};
use anchorwatch_core::plan::Plan;
use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::check::Check;
use crate::terraform::Lock;

/// An object that moves for ever, as under an autoscaler, must not hold its finding back.
const MAX_WAITS: usize = 3;
const MAX_OBJECTS_READ_AGAIN: usize = 50;

#[derive(Debug, thiserror::Error)]
pub enum Overlap {
    #[error("an apply by {0} is running, and would read as drift. Check again when it has ended")]
    Running(String),
    #[error("an apply wrote the state during the check, and would read as drift. Check again")]
    WroteState,
}

/// The plan that the facts come from.
pub struct Planned<'a> {
    pub plan: &'a Plan,
    pub facts: &'a Observation,
    /// Unknown for an encrypted plan.
    pub state_revision: Option<Digest>,
}

/// Some drifted objects, by digests of all of them together.
#[derive(PartialEq)]
struct Reading {
    stored: Digest,
    cloud: Digest,
}

impl Check<'_> {
    pub(super) async fn overlap(
        &mut self,
        planned: Planned<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Option<Overlap>> {
        // The lock is read first, so an apply that ends in between still shows.
        let lock = self.session.state_lock().await.unwrap_or_else(|error| {
            warnings.push(Diagnostic::warning("The state's lock could not be read", format!("{error:#}")));
            Lock::Unseen
        });
        if let Lock::Applying(who) = lock {
            return Ok(Some(Overlap::Running(who)));
        }
        let revision = self.session.state_revision(&self.worker.key).await;
        if differ(planned.state_revision, revision) {
            return Ok(Some(Overlap::WroteState));
        }
        if lock == Lock::NotApplying || self.settle.is_zero() {
            return Ok(None);
        }
        let news = self.news_in(planned.facts);
        if news.is_empty() {
            return Ok(None);
        }
        let was_written = self.watch(planned.plan, &news, planned.state_revision.or(revision)).await?;
        Ok(was_written.then_some(Overlap::WroteState))
    }

    /// The verdicts that no open finding already stands for.
    fn news_in(&self, facts: &Observation) -> Vec<Verdict> {
        let memories = &self.job.memories;
        let context = Context {
            workspace: &self.job.workspace.name,
            key: &self.worker.match_key,
            knowledge: &self.job.knowledge,
            memories,
            neighbours: &[],
        };
        let mut verdicts = diagnose::diagnose(facts, &context).verdicts;
        verdicts.retain(|verdict| {
            let now = &verdict.memory;
            let then = verdict.known_as.as_ref().and_then(|address| memories.get(address));
            then.is_none_or(|then| then.cloud != now.cloud || then.diff != now.diff || then.deleted != now.deleted)
        });
        verdicts
    }

    /// Waits until the drifted objects hold still. Returns whether the state was written meanwhile.
    async fn watch(&mut self, plan: &Plan, news: &[Verdict], revision: Option<Digest>) -> Result<bool> {
        let key = &self.worker.key;
        let drifted = news.iter().filter(|verdict| !verdict.drift.is_empty() || verdict.memory.deleted);
        let drifted: BTreeMap<&str, &Verdict> =
            drifted.take(MAX_OBJECTS_READ_AGAIN).map(|verdict| (verdict.finding.address.as_str(), verdict)).collect();
        let targets: Vec<String> = drifted.keys().map(|address| format!("-target={address}")).collect();
        let mut last = Reading::of(plan, &drifted, key);
        for _ in 0..MAX_WAITS {
            self.session.report("waiting, in case an apply is running");
            let limits = self.session.limits();
            let time_left = limits.deadline.saturating_duration_since(Instant::now());
            tokio::select! {
                () = sleep(self.settle.min(time_left / 3)) => {}
                stopped = limits.reached() => return Err(stopped.into()),
            }
            let again = if targets.is_empty() { None } else { self.plan_targets(true, &targets).await.ok() };
            let reading = again.map(|plan| Reading::of(&plan, &drifted, key));
            if differ(revision, self.session.state_revision(key).await) {
                return Ok(true);
            }
            match reading {
                Some(reading) if revision.is_none() && reading.stored != last.stored => return Ok(true),
                Some(reading) if reading.cloud != last.cloud => last = reading,
                _ => break,
            }
        }
        Ok(false)
    }
}

impl Reading {
    fn of(plan: &Plan, drifted: &BTreeMap<&str, &Verdict>, key: &MaskKey) -> Self {
        let (mut stored, mut cloud) = (Vec::new(), Vec::new());
        for resource in &plan.resources {
            let Some(verdict) = drifted.get(resource.label.as_str()) else { continue };
            for name in verdict.memory.baseline.keys().map(String::as_str).chain(["id"]) {
                stored.push(key.of(resource.stored().get(name)));
                cloud.push(key.of(resource.cloud.get(name)));
            }
        }
        Self { stored: key.of_parts(stored), cloud: key.of_parts(cloud) }
    }
}

fn differ(then: Option<Digest>, now: Option<Digest>) -> bool {
    then.zip(now).is_some_and(|(then, now)| then != now)
}
