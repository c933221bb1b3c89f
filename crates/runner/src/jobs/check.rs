//! Which plans a check runs, and what it makes of them.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::job::{CheckJob, CheckOutcome, FailureKind, Fingerprint, Seen};
use anchorwatch_core::model::value::{Digest, Schemas};
use anchorwatch_core::model::workspace::Mode;
use anchorwatch_core::observe::{self, Evidence, Exposure, HeldAttributes, MaskedPlaces};
use anchorwatch_core::plan::{self, Masking, Plan, Secrets};
use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::overlap::Planned;
use super::{Runner, failure, refresh};
use crate::terraform::{Session, ToolFailed};

pub struct Check<'a> {
    pub worker: &'a Runner,
    pub job: &'a CheckJob,
    /// How long news waits where the state's lock cannot be seen.
    pub settle: Duration,
    pub session: Session<'a>,
    pub secrets: Secrets,
    is_prepared: bool,
    held: HeldAttributes,
    masked: MaskedPlaces,
    /// Of the types that the last plan had something to say about.
    pub schemas: Schemas,
}

/// One plan, as far as it got.
#[derive(Default)]
struct Pass {
    is_normal: bool,
    /// Absent if none was written, if it cannot be trusted, or if nothing has changed.
    plan: Option<Plan>,
    refreshed: HashSet<String>,
    state: Digest,
    fingerprint: Option<Fingerprint>,
    warnings: Vec<Diagnostic>,
    error: Option<anyhow::Error>,
}

impl Pass {
    /// Then the other kind of plan may still succeed.
    fn failed_in_planning(&self) -> bool {
        self.error.as_ref().and_then(anyhow::Error::downcast_ref::<ToolFailed>).is_some_and(ToolFailed::is_of_a_plan)
    }

    fn missed_anything(&self) -> bool {
        self.plan.as_ref().is_none_or(|plan| !refresh::unchecked(plan, &self.refreshed).is_empty())
    }

    /// Takes over the resources that only the other plan reached.
    fn fill_from(&mut self, other: Self) {
        let Some(theirs) = other.plan else { return };
        let Some(mine) = &mut self.plan else {
            (self.plan, self.refreshed, self.state, self.is_normal) =
                (Some(theirs), other.refreshed, other.state, false);
            return;
        };
        let missed: HashSet<&String> = other.refreshed.difference(&self.refreshed).collect();
        mine.resources.retain(|resource| !missed.contains(&resource.label));
        mine.resources.extend(theirs.resources.into_iter().filter(|resource| missed.contains(&resource.label)));
        self.refreshed.extend(other.refreshed);
    }
}

impl<'a> Check<'a> {
    pub fn new(worker: &'a Runner, job: &'a CheckJob, session: Session<'a>, secrets: Secrets) -> Self {
        let given_as_secrets = job.workspace.variables.iter().filter(|(_, setting)| setting.source().is_some());
        let masked = MaskedPlaces::new(given_as_secrets.map(|(name, _)| name.clone()));
        Self {
            worker,
            job,
            masked,
            settle: Duration::ZERO,
            session,
            secrets,
            is_prepared: false,
            held: HeldAttributes::default(),
            schemas: Schemas::new(),
        }
    }

    pub async fn run(mut self) -> CheckOutcome {
        let (outcome, _) = self.examine().await;
        self.close(matches!(outcome.failure_kind(), None | Some(FailureKind::MetAnApply)));
        outcome
    }

    pub fn close(self, succeeded: bool) {
        block_in_place(|| self.session.close(succeeded));
    }

    /// Also returns the plan that the facts come from.
    pub async fn examine(&mut self) -> (CheckOutcome, Option<Plan>) {
        let mut pass = self.plan_as_needed().await;
        let seen = match &pass.plan {
            Some(plan) => self.observe(plan, &pass).await.map(|facts| Seen::Facts(Box::new(facts))),
            None => Ok(if pass.error.is_none() { Seen::Unchanged } else { Seen::Nothing }),
        };
        let mut seen = seen.unwrap_or_else(|error| {
            pass.error.get_or_insert(error);
            Seen::Nothing
        });

        if let (Seen::Facts(facts), Some(plan)) = (&seen, &pass.plan)
            && !facts.cases.is_empty()
        {
            let state_revision = Some(pass.state).filter(|state| *state != Digest::default());
            let overlap = self.overlap(Planned { plan, facts, state_revision }, &mut pass.warnings).await;

            if let Some(error) = overlap.map_or_else(Some, |overlap| overlap.map(Into::into)) {
                seen = Seen::Nothing;
                pass.error = Some(error);
            }
        }
        let outcome = self.masked(pass.error, pass.warnings);
        let fingerprint = if outcome.has_succeeded() { pass.fingerprint } else { None };
        (CheckOutcome { seen, effort: self.session.effort, fingerprint, ..outcome }, pass.plan)
    }

    pub fn exposure(&self) -> Exposure<'_> {
        Exposure { code: self.session.code(), masked: &self.masked }
    }

    pub fn masked(&self, error: Option<anyhow::Error>, warnings: Vec<Diagnostic>) -> CheckOutcome {
        let guard = |diagnostic: &Diagnostic| self.exposure().guard(diagnostic);
        failure::Words::new(&self.secrets, &self.session.mirror_prefix()).outcome(self.job, error, warnings, guard)
    }

    /// A plan with these `-target` flags.
    pub async fn plan_targets(&mut self, refresh_only: bool, flags: &[String]) -> Result<Plan> {
        match self.session.plan(refresh_only, flags, &self.worker.key).await?.failure {
            Some(failure) => Err(failure.into()),
            None => self.read_plan().await,
        }
    }

    async fn read_plan(&mut self) -> Result<Plan> {
        let json = self.session.show().await?;
        let checkout = self.session.checkout();
        let masking = Masking { key: &self.worker.key, secrets: &mut self.secrets, checkout: Some(&checkout) };
        let plan = block_in_place(|| plan::parse(&json, masking)).context("cannot read what `show -json` printed")?;
        self.masked.add(&plan);
        Ok(plan)
    }

    async fn plan_as_needed(&mut self) -> Pass {
        let mut refresh_only = None;
        if self.job.workspace.mode == Mode::RefreshOnly || self.job.previous.is_some() {
            let pass = self.pass(false).await;
            let has_news = pass.error.is_none() && pass.plan.is_some();
            if self.job.workspace.mode == Mode::RefreshOnly || !(has_news || pass.failed_in_planning()) {
                return pass;
            }
            refresh_only = Some(pass);
        }
        let mut normal = self.pass(true).await;
        if normal.error.is_some() {
            if refresh_only.is_none() && normal.failed_in_planning() && normal.missed_anything() {
                refresh_only = Some(self.pass(false).await);
            }
            refresh_only.into_iter().for_each(|other| normal.fill_from(other));
        }
        normal
    }

    /// Plans again for as long as more attributes turn out to differ only in the mirror's path.
    async fn pass(&mut self, is_normal: bool) -> Pass {
        let mut pass = self.pass_with_recovery(is_normal).await;
        while let Some(plan) = &mut pass.plan {
            self.held.note_in(plan);
            if !self.held.extend_from(plan, self.session.code()) {
                break;
            }
            let applied_from = plan.resources.iter().flat_map(|resource| resource.mirrored.applied_from.clone());
            self.session.note_applied_from(applied_from.collect());
            if let Err(error) = self.session.add_overrides(self.held.override_files()) {
                return Pass { error: Some(error), ..Pass::default() };
            }
            let held_still = self.pass_with_recovery(is_normal).await;
            // The code reads a file by the state's path, which does not exist here. The plan before this one stands.
            if pass.error.is_none() && held_still.failed_in_planning() {
                self.held = HeldAttributes::default();
                pass.error = self.session.remove_overrides().err();
                break;
            }
            pass = held_still;
        }
        pass
    }

    async fn pass_with_recovery(&mut self, is_normal: bool) -> Pass {
        loop {
            let mut pass = Pass { is_normal, ..Pass::default() };
            if let Err(error) = self.attempt(&mut pass).await {
                pass.error.get_or_insert(error);
            }
            if !pass.error.as_ref().is_some_and(|error| self.session.recover(error)) {
                return pass;
            }
            self.is_prepared = false;
        }
    }

    async fn attempt(&mut self, pass: &mut Pass) -> Result<()> {
        if !self.is_prepared {
            self.session.prepare().await?;
            self.is_prepared = true;
        }
        let key = &self.worker.key;
        let run = self.session.plan(!pass.is_normal, &[], key).await?;
        if run.stream.has_read_anything {
            self.masked.note_that_values_were_read();
        }
        (pass.refreshed, pass.warnings) = (run.stream.refreshed, run.stream.diagnostics);
        pass.error = run.failure.map(Into::into);
        pass.state = run.states.map(|states| states.revision).unwrap_or_default();
        if !run.is_written {
            return Ok(());
        }

        let inputs = key.of_parts([self.session.inputs_digest(key), self.job.knowledge.digest()]);
        let previous = self.job.previous.filter(|_| !pass.is_normal && pass.error.is_none());
        let refreshed = key.of_parts(BTreeSet::from_iter(&pass.refreshed));
        let saved_plan = run.states.map(|states| key.of_parts([inputs, refreshed, states.values]));
        // A warning can quote a secret, which only `show` would tell us about.
        if saved_plan.is_some() && previous.is_some_and(|previous| previous.saved_plan == saved_plan) {
            (pass.fingerprint, pass.warnings) = (previous, Vec::new());
            return Ok(());
        }

        let plan = self.read_plan().await?;
        self.session.note_types(plan.resources.iter().map(|resource| resource.address.type_name.as_str()));
        if pass.error.is_none() {
            refresh::verify(&self.job.workspace, &plan, &pass.refreshed, self.session.code())?;
        } else if plan.in_state().next().is_none() {
            return Ok(());
        }
        let values = key.of_parts([inputs, pass.state, block_in_place(|| plan.digest(key))]);
        pass.fingerprint = Some(Fingerprint { values, saved_plan });
        pass.plan = Some(plan).filter(|_| previous.is_none_or(|previous| previous.values != values));
        Ok(())
    }

    async fn observe(&mut self, plan: &Plan, pass: &Pass) -> Result<Observation> {
        let Runner { key: mask_key, match_key: key, .. } = self.worker;
        let knowledge = &self.job.knowledge;
        self.session.code().ensure_whole()?;
        let memories = &self.job.memories;
        let of_interest =
            plan.resources.iter().filter(|resource| observe::is_eventful(resource) || !memories.is_empty());
        self.schemas =
            self.session.schemas(&of_interest.map(|resource| resource.address.type_name.as_str()).collect()).await?;
        let code_digest = self.session.inputs_digest(mask_key);
        let code = self.session.code();
        Ok(block_in_place(|| {
            let facts =
                observe::observe(&Evidence { plan, code, schemas: &self.schemas, knowledge, key, mask_key, memories });
            let unchecked = refresh::unchecked(plan, &pass.refreshed);
            Observation { planned: pass.is_normal, unchecked, code: code_digest, state: pass.state, ..facts }
        }))
    }
}
