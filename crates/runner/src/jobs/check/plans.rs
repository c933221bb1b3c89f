//! Which plans a check runs.
//!
//! A refresh-only plan is the cheaper one. If its fingerprint is the last check's, nothing has changed and the check
//! ends there. Otherwise a normal plan follows, which also says what an apply would do.

use std::collections::{BTreeSet, HashSet};

use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::job::Fingerprint;
use anchorwatch_core::model::value::{Address, Digest};
use anchorwatch_core::model::workspace::Mode;
use anchorwatch_core::observe::HeldAttributes;
use anchorwatch_core::plan::{self, Masking, Plan};
use anchorwatch_core::revert::BarePlan;
use anyhow::{Context, Result};
use tokio::task::block_in_place;

use super::{CheckRun, refresh};
use crate::terraform::{PlanKind, ToolFailed};

/// One plan, as far as it got. It can have both a `plan` and an `error`, if it failed half way.
pub struct PlanAttempt {
    pub kind: PlanKind,
    /// This is `None` if no plan was saved, if it cannot be trusted, or if nothing has changed since the last check.
    pub plan: Option<Plan>,
    /// The addresses of the resources that were read from the cloud.
    pub refreshed: HashSet<Address>,
    /// Identifies the state that was planned against. It is unknown if the saved plan is encrypted.
    pub state_revision: Option<Digest>,
    pub fingerprint: Option<Fingerprint>,
    pub warnings: Vec<Diagnostic>,
    pub error: Option<anyhow::Error>,
}

impl PlanAttempt {
    fn new(kind: PlanKind) -> Self {
        Self {
            kind,
            plan: None,
            refreshed: HashSet::new(),
            state_revision: None,
            fingerprint: None,
            warnings: Vec::new(),
            error: None,
        }
    }

    /// Whether the `plan` command itself failed, in which case the other kind of plan may still succeed.
    fn failed_in_planning(&self) -> bool {
        self.error.as_ref().and_then(anyhow::Error::downcast_ref::<ToolFailed>).is_some_and(ToolFailed::is_of_a_plan)
    }

    fn missed_any_resource(&self) -> bool {
        self.plan.as_ref().is_none_or(|plan| !refresh::unchecked(plan, &self.refreshed).is_empty())
    }

    /// Takes over the resources that only the refresh-only plan reached.
    fn fill_from(&mut self, refresh_only: Self) {
        let Some(other_plan) = refresh_only.plan else { return };
        let Some(own_plan) = &mut self.plan else {
            self.kind = PlanKind::RefreshOnly;
            self.plan = Some(other_plan);
            self.refreshed = refresh_only.refreshed;
            self.state_revision = refresh_only.state_revision;
            return;
        };
        let missed: HashSet<&Address> = refresh_only.refreshed.difference(&self.refreshed).collect();
        own_plan.resources.retain(|resource| !missed.contains(&resource.address));
        own_plan
            .resources
            .extend(other_plan.resources.into_iter().filter(|resource| missed.contains(&resource.address)));
        self.refreshed.extend(refresh_only.refreshed);
    }
}

impl CheckRun<'_> {
    pub(super) async fn plan_as_needed(&mut self) -> PlanAttempt {
        if self.job.workspace.mode == Mode::RefreshOnly {
            return self.plan_holding_paths(PlanKind::RefreshOnly).await;
        }

        let mut refresh_only = None;
        if self.job.previous.is_some() {
            let attempt = self.plan_holding_paths(PlanKind::RefreshOnly).await;
            let has_news = attempt.error.is_none() && attempt.plan.is_some();
            if !has_news && !attempt.failed_in_planning() {
                return attempt;
            }
            refresh_only = Some(attempt);
        }

        let mut normal = self.plan_holding_paths(PlanKind::Normal).await;
        if normal.error.is_none() || !self.job.focus.is_whole() {
            return normal;
        }
        // A normal plan skips whatever depends on a resource that failed. A refresh-only plan may still reach that.
        if refresh_only.is_none() && normal.failed_in_planning() && normal.missed_any_resource() {
            refresh_only = Some(self.plan_holding_paths(PlanKind::RefreshOnly).await);
        }
        if let Some(refresh_only) = refresh_only {
            normal.fill_from(refresh_only);
        }
        normal
    }

    /// Runs only a refresh-only plan, for a job that needs the state and the providers but no verdicts.
    pub async fn refresh(&mut self) -> Result<Plan> {
        let attempt = self.plan_with_recovery(PlanKind::RefreshOnly).await;
        attempt.error.map_or(attempt.plan.context("the plan showed nothing"), Err)
    }

    /// An attribute that holds an absolute path of the checkout seems to change, since the mirror lies elsewhere. This
    /// holds such attributes still with override files, and plans again for as long as more of them turn up.
    async fn plan_holding_paths(&mut self, kind: PlanKind) -> PlanAttempt {
        let mut attempt = self.plan_with_recovery(kind).await;
        while let Some(plan) = &mut attempt.plan {
            self.held.note_in(plan);
            let has_found_more = self.held.extend_from(plan, self.session.code());
            if !has_found_more {
                break;
            }

            let applied_from = plan.resources.iter().flat_map(|resource| resource.mirrored.applied_from.clone());
            self.session.note_applied_from(applied_from.collect());
            if let Err(error) = self.session.add_overrides(self.held.override_files()) {
                return PlanAttempt { error: Some(error), ..PlanAttempt::new(kind) };
            }

            let with_overrides = self.plan_with_recovery(kind).await;
            // The overrides break the plan if the code reads a file by the path in the state, which does not exist
            // here. Then the plan before this one stands.
            if attempt.error.is_none() && with_overrides.failed_in_planning() {
                self.held = HeldAttributes::default();
                attempt.error = self.session.remove_overrides().err();
                break;
            }
            attempt = with_overrides;
        }
        attempt
    }

    /// Plans again for as long as the session has a short cut to give up that may have caused a failure.
    async fn plan_with_recovery(&mut self, kind: PlanKind) -> PlanAttempt {
        loop {
            let mut attempt = PlanAttempt::new(kind);
            if let Err(error) = self.plan_once(&mut attempt).await {
                attempt.error.get_or_insert(error);
            }
            match &attempt.error {
                Some(error) if self.session.recover(error) => self.is_prepared = false,
                _ => return attempt,
            }
        }
    }

    /// Fills in `attempt` step by step, so that it keeps what was learnt before an error.
    async fn plan_once(&mut self, attempt: &mut PlanAttempt) -> Result<()> {
        if !self.is_prepared {
            self.session.prepare().await?;
            self.is_prepared = true;
        }
        let key = &self.runner.key;
        let run = self.session.plan(attempt.kind, &target_flags(&self.job.focus.targets), key).await?;
        if run.stream.has_read_anything {
            self.masked_places.note_that_values_were_read();
        }
        attempt.refreshed = run.stream.refreshed;
        attempt.warnings = run.stream.diagnostics;
        attempt.error = run.failure.map(Into::into);
        attempt.state_revision = run.states.map(|states| states.revision);
        if !run.is_saved {
            return Ok(());
        }

        // Only a refresh-only plan that succeeded can end the check by matching the previous fingerprint.
        let may_match = attempt.kind == PlanKind::RefreshOnly && attempt.error.is_none();
        let previous = if may_match { self.job.previous } else { None };

        // If the saved plan matches as it is, even `show` is spared.
        let inputs = key.of_parts([self.session.inputs_digest(key), self.job.knowledge.digest()]);
        let refreshed = key.of_parts(BTreeSet::from_iter(attempt.refreshed.iter().map(Address::as_str)));
        let saved_plan = run.states.map(|states| key.of_parts([inputs, refreshed, states.values]));
        if saved_plan.is_some() && previous.is_some_and(|previous| previous.saved_plan == saved_plan) {
            attempt.fingerprint = previous;
            // A warning can quote a secret, which only `show` would tell us about.
            attempt.warnings.clear();
            return Ok(());
        }

        let json = self.session.show().await?;
        let plan = self.read_plan(&json)?;
        drop(json);
        self.session.note_types(plan.resources.iter().map(|resource| resource.instance.type_name.as_str()));
        if !self.job.focus.is_whole() {
            attempt.warnings.retain(|warning| warning.summary != "Resource targeting is in effect");
            refresh::verify_targets(&self.job.focus.targets, &plan, &attempt.refreshed)?;
            attempt.plan = Some(plan);
            return Ok(());
        }
        if attempt.error.is_none() {
            refresh::verify(&self.job.workspace, &plan, &attempt.refreshed, self.session.code())?;
        } else if plan.in_state().next().is_none() {
            // The plan failed before it had read anything of use.
            return Ok(());
        }

        let plan_digest = block_in_place(|| plan.digest(key));
        let values = key.of_parts([inputs, attempt.state_revision.unwrap_or_default(), plan_digest]);
        attempt.fingerprint = Some(Fingerprint { values, saved_plan });
        if previous.is_none_or(|previous| previous.values != values) {
            attempt.plan = Some(plan);
        }
        Ok(())
    }

    /// Runs one more plan, of these resources alone.
    pub async fn plan_targets(&mut self, kind: PlanKind, targets: &[Address]) -> Result<Plan> {
        let json = self.show_targets(kind, targets).await?;
        self.read_plan(&json)
    }

    /// The same, with the plan also as a pipeline would read it.
    pub async fn plan_for_approval(&mut self, targets: &[Address]) -> Result<(Plan, BarePlan)> {
        let json = self.show_targets(PlanKind::Normal, targets).await?;
        let mut plan = self.read_plan(&json)?;
        self.held.note_in(&mut plan);
        Ok((plan, block_in_place(|| BarePlan::parse(&json, &self.runner.key))?))
    }

    async fn show_targets(&mut self, kind: PlanKind, targets: &[Address]) -> Result<String> {
        match self.session.plan(kind, &target_flags(targets), &self.runner.key).await?.failure {
            Some(failure) => Err(failure.into()),
            None => self.session.show().await,
        }
    }

    /// Masks a plan, which also notes the secrets in it.
    fn read_plan(&mut self, json: &str) -> Result<Plan> {
        let mirror = self.session.mirror_paths();
        let masking = Masking { key: &self.runner.key, secrets: &mut self.secrets, mirror: Some(&mirror) };
        let mut plan =
            block_in_place(|| plan::parse(json, masking)).context("cannot read what `show -json` printed")?;
        plan.errored &= !self.session.has_false_error();
        self.masked_places.add(&plan);
        Ok(plan)
    }
}

fn target_flags<'a>(targets: impl IntoIterator<Item = &'a Address>) -> Vec<String> {
    targets.into_iter().map(|address| format!("-target={address}")).collect()
}
