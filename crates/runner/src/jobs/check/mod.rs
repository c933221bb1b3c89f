//! A check: it plans a workspace, and turns the plan into masked facts.
//!
//! `plans` chooses the plans to run, `refresh` makes sure that they looked at the cloud, `overlap` that nobody was
//! applying meanwhile, `failure` masks what went wrong, and `advice` rewords the way out.

mod advice;
mod failure;
mod overlap;
mod plans;
mod refresh;

use std::time::Duration;

use anchorwatch_core::events;
use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::{Diagnostic, PatchedFile};
use anchorwatch_core::model::job::{CheckJob, CheckOutcome, Effort, FailureKind, Seen};
use anchorwatch_core::model::value::{Address, Schemas};
use anchorwatch_core::observe::{self, CheckInputs, Exposure, HeldAttributes, MaskedPlaces, new_fields};
use anchorwatch_core::plan::{Plan, Secrets};
use anchorwatch_core::unmanaged::keys;
use anyhow::Result;
use tokio::task::block_in_place;

pub use self::advice::Reader;
use self::failure::MessageMasker;
use self::plans::PlanAttempt;
use super::Runner;
use crate::terraform::{OnProgress, PlanKind, Reads, Session};

impl Runner {
    pub async fn check(&self, job: &CheckJob, progress: OnProgress<'_>) -> CheckOutcome {
        match CheckRun::open(self, job, &[], progress).await {
            Ok(mut check) => {
                check.settle = if job.focus.is_no_apply { Duration::ZERO } else { job.workspace.settle };
                check.run().await
            }
            Err(failed) => *failed,
        }
    }

    /// No plan has run, so there is no message of one to withhold.
    pub(super) fn failure_before_a_plan(
        &self,
        job: &CheckJob,
        secrets: &Secrets,
        error: anyhow::Error,
    ) -> CheckOutcome {
        let mirror_prefix = self.cache.mirror_prefix_of(&job.workspace.name);
        MessageMasker::new(self, secrets, &mirror_prefix).outcome(job, Some(error), Vec::new(), Diagnostic::clone)
    }
}

/// A check that has its mirror, and what it has learnt so far.
pub struct CheckRun<'a> {
    runner: &'a Runner,
    pub job: &'a CheckJob,
    /// How long to wait before reporting new drift, if the state's lock cannot be seen.
    settle: Duration,
    pub session: Session<'a>,
    /// Every secret that has turned up so far.
    pub secrets: Secrets,
    /// Whether the session is ready to plan.
    is_prepared: bool,
    /// The attributes that override files hold still, since they differ only in the mirror's path.
    held: HeldAttributes,
    /// The places in the code that are known to hold secrets.
    masked_places: MaskedPlaces,
    /// The schemas of the types that the last plan had something to say about.
    pub schemas: Schemas,
}

impl<'a> CheckRun<'a> {
    /// If the mirror cannot be built, the error is the check's masked outcome.
    pub async fn open(
        runner: &'a Runner,
        job: &'a CheckJob,
        patched: &[PatchedFile],
        progress: OnProgress<'a>,
    ) -> Result<Self, Box<CheckOutcome>> {
        let workspace = &job.workspace;
        let mut secrets = runner.secrets.clone();
        let limits = runner.limits(workspace);
        let opened =
            Session::open(workspace, patched, &runner.cache, &job.knowledge.writes, limits, progress, &mut secrets);
        let mut session = match opened.await {
            Ok(session) => session,
            Err(error) => return Err(runner.failure_before_a_plan(job, &secrets, error).into()),
        };

        session.reads = Reads::new(job.reads_per_second);
        // A proof plans the modules that its fix's first check has fetched.
        session.must_fetch_modules = job.must_fetch_modules && patched.is_empty();

        let secret_variables = workspace.variables.iter().filter(|(_, setting)| setting.source().is_some());
        let secret_variables = secret_variables.map(|(name, _)| name).chain(session.variables_sensitive_in_hcp());
        let masked_places = MaskedPlaces::new(secret_variables.cloned());
        Ok(Self {
            runner,
            job,
            settle: Duration::ZERO,
            session,
            secrets,
            is_prepared: false,
            held: HeldAttributes::default(),
            masked_places,
            schemas: Schemas::new(),
        })
    }

    async fn run(mut self) -> CheckOutcome {
        let (outcome, _) = self.examine().await;
        // Somebody's apply is no reason to distrust the saved `init`.
        let has_worked = matches!(outcome.failure_kind(), None | Some(FailureKind::MetAnApply));
        self.close(has_worked);
        outcome
    }

    pub fn close(self, succeeded: bool) {
        block_in_place(|| self.session.close(succeeded));
    }

    /// Keeps these attributes as the cloud has them, in the plans that follow.
    pub fn hold_still(&mut self, attributes: Vec<(Address, String)>) -> Result<()> {
        for (address, name) in attributes {
            if let Some(instance) = address.instance() {
                self.held.hold(&instance, name, self.session.code());
            }
        }
        self.session.add_overrides(self.held.override_files())
    }

    /// Runs the plans. Returns the outcome, and the plan that its facts come from.
    pub async fn examine(&mut self) -> (CheckOutcome, Option<Plan>) {
        let mut attempt = self.plan_as_needed().await;
        let seen = self.what_was_seen(&mut attempt).await;
        let outcome = self.masked_outcome(attempt.error, attempt.warnings);
        let fingerprint = if outcome.has_succeeded() { attempt.fingerprint } else { None };
        let providers = if outcome.has_succeeded() { None } else { self.session.provider_names() };
        let counts = self.session.reads.counts();
        let effort = Effort { reads: counts.passed_on, remembered_reads: counts.remembered, ..self.session.effort };
        let has_whole_plan = outcome.has_succeeded() && self.job.focus.is_whole();
        let with_handles = attempt.plan.as_ref().filter(|_| self.job.wants_handles && has_whole_plan);
        let handles = with_handles.map(|plan| events::handles_in(plan, &self.job.knowledge));
        (CheckOutcome { seen, effort, fingerprint, providers, handles, ..outcome }, attempt.plan)
    }

    /// If the plan gives no facts that can be trusted, the reason is left in `attempt.error`.
    async fn what_was_seen(&mut self, attempt: &mut PlanAttempt) -> Seen {
        let Some(plan) = &attempt.plan else {
            return if attempt.error.is_none() { Seen::Unchanged } else { Seen::Nothing };
        };
        let facts = match self.observe(plan, attempt).await {
            Ok(facts) => facts,
            Err(error) => {
                attempt.error.get_or_insert(error);
                return Seen::Nothing;
            }
        };
        if !facts.cases.is_empty()
            && let Err(error) =
                self.ensure_no_apply_overlaps(plan, &facts, attempt.state_revision, &mut attempt.warnings).await
        {
            attempt.error = Some(error);
            return Seen::Nothing;
        }
        Seen::Facts(Box::new(facts))
    }

    async fn observe(&mut self, plan: &Plan, attempt: &PlanAttempt) -> Result<Observation> {
        self.session.code().ensure_whole()?;
        let memories = &self.job.memories;
        let types = observe::types_to_describe(plan, &self.job.knowledge, !memories.is_empty());
        self.schemas = self.session.schemas(&types).await?;

        let code_digest = self.session.inputs_digest(&self.runner.key);
        let inputs = CheckInputs {
            plan,
            code: self.session.code(),
            schemas: &self.schemas,
            knowledge: &self.job.knowledge,
            key: &self.runner.match_key,
            mask_key: &self.runner.key,
            memories,
        };
        let mut facts = block_in_place(|| Observation {
            planned: attempt.kind == PlanKind::Normal,
            unchecked: refresh::unchecked(plan, &attempt.refreshed),
            code: code_digest,
            state: attempt.state_revision.unwrap_or_default(),
            ..observe::observe(&inputs)
        });
        facts.inventory.held = keys::held_in(plan, &self.job.knowledge, &self.runner.match_key);
        // If the state cannot be read, such fields are reported like any other change.
        if new_fields::may_have_any(&facts)
            && let Ok(state) = self.session.pull_state().await
            && let Err(error) = block_in_place(|| new_fields::note(&mut facts, &state))
        {
            tracing::debug!(kind = ?error.classify(), "the state is not in the usual format");
        }
        Ok(facts)
    }

    pub fn exposure(&self) -> Exposure<'_> {
        Exposure { code: self.session.code(), masked: &self.masked_places }
    }

    /// An outcome without facts, whose error and warnings may be stored and shown.
    pub fn masked_outcome(&self, error: Option<anyhow::Error>, warnings: Vec<Diagnostic>) -> CheckOutcome {
        let mirror_prefix = self.session.mirror_prefix();
        let guard = |diagnostic: &Diagnostic| self.exposure().guard(diagnostic);
        MessageMasker::new(self.runner, &self.secrets, &mirror_prefix).outcome(self.job, error, warnings, guard)
    }
}

/// The masked error of a check that failed.
pub fn error_of(outcome: &CheckOutcome) -> anyhow::Error {
    anyhow::anyhow!(outcome.error().unwrap_or("the check saw nothing").to_owned())
}
