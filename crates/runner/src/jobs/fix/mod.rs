//! A fix: one check to learn the findings, then one for each patch until a patch is proved.

mod patch_files;
mod prove;
mod revert_command;
mod whole;

use std::collections::{BTreeMap, BTreeSet};

use anchorwatch_core::diagnose::{self, Context, Verdict};
use anchorwatch_core::lifecycle;
use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::{Fix, FixOutcome, MadeFix, Strategy};
use anchorwatch_core::model::job::{CheckOutcome, FixJob};
use anchorwatch_core::model::value::{Address, Value};
use anchorwatch_core::model::workspace::Mode;
use anchorwatch_core::observe::shared_secrets;
use anchorwatch_core::patch::proof::Judged;
use anchorwatch_core::patch::{self, Refusal, Subject, advice, revert};
use anchorwatch_core::plan::{Plan, Resource, Secrets};
use anyhow::{Context as _, Result, bail, ensure};

pub(super) use self::patch_files::PatchWriter;
pub(super) use self::prove::{Prover, addresses_of};
use super::Runner;
use super::check::{CheckRun, error_of};
use crate::terraform::OnProgress;

/// What the first check leads to.
enum DraftFix {
    /// Advice or a command, which needs no proof.
    Final(Box<Fix>),
    /// Patches that have yet to be proved, the likeliest first.
    Unproved(Vec<Fix>),
}

impl Runner {
    /// Without an address, it adopts all findings that it can. An error is masked, and means that the findings could
    /// not be examined.
    pub async fn fix(
        &self,
        job: &FixJob,
        address: Option<&Address>,
        strategy: Strategy,
        progress: OnProgress<'_>,
    ) -> Result<MadeFix> {
        ensure!(
            address.is_some() || strategy == Strategy::Adopt,
            "only adopt works on a whole workspace. Name the resource to {strategy}, as `check` names it"
        );
        let (mut check, plan, before) = self.first_check(job, progress).await?;
        let prover = Prover { runner: self, job, before: &before, reads: check.session.reads.clone(), progress };
        let Some(address) = address else { return whole::adopt(&prover, check, plan).await };
        let draft = self.draft_fix(address, strategy, &mut check, &plan, &before).await;
        // The checks that prove a patch can then take over this one's `init`.
        check.close(true);

        let fix = match draft? {
            DraftFix::Final(fix) => *fix,
            DraftFix::Unproved(patches) => prove_one_of(&prover, address, patches).await?,
        };
        let made_for = before.verdict(address).map(|verdict| lifecycle::trail_of(verdict).digest());
        Ok(MadeFix { fix, made_for: made_for.unwrap_or_default(), made_for_each: BTreeMap::new() })
    }

    /// The check that a fix starts from, still open, with its plan and its verdicts.
    pub(super) async fn first_check<'a>(
        &'a self,
        job: &'a FixJob,
        progress: OnProgress<'a>,
    ) -> Result<(CheckRun<'a>, Plan, Judged)> {
        ensure!(
            job.check.workspace.mode != Mode::RefreshOnly,
            "a fix needs a normal plan, which this workspace's `mode = \"refresh-only\"` rules out"
        );
        let mut check = CheckRun::open(self, &job.check, &[], progress).await.map_err(|failed| error_of(&failed))?;
        let (outcome, plan) = check.examine().await;
        let (Ok(before), Some(mut plan)) = (self.judge(job, &outcome), plan) else {
            check.close(false);
            return Err(error_of(&outcome));
        };
        if let Some(facts) = outcome.facts() {
            self.mask_shared_secrets(job, facts.clone(), &mut plan, &mut check.secrets);
        }
        Ok((check, plan, before))
    }

    /// Masks the values that only another workspace knows to be secret. A patch takes its values from the plan and
    /// quotes the code around them, so they are masked in the plan and also added to `secrets`.
    fn mask_shared_secrets(&self, job: &FixJob, mut facts: Observation, plan: &mut Plan, secrets: &mut Secrets) {
        let neighbours = Vec::from_iter(&job.neighbours);
        for value in shared_secrets::mask(&mut facts, &mut job.check.memories.clone(), &neighbours, &self.key) {
            secrets.add_value(&value);
        }

        let mut cases: BTreeMap<_, _> = facts.cases.into_iter().map(|case| (case.address, case.attributes)).collect();
        for resource in &mut plan.resources {
            if let (Some(attributes), Value::Object(cloud)) = (cases.remove(&resource.address), &mut resource.cloud) {
                let secret = attributes.into_iter().filter(|(_, attribute)| attribute.cloud.holds_secret());
                cloud.extend(secret.map(|(name, attribute)| (name, attribute.cloud)));
            }
        }
    }

    /// Judges a check's facts as the server would. The error is that of a check that failed.
    fn judge(&self, job: &FixJob, outcome: &CheckOutcome) -> Result<Judged> {
        let mut facts = outcome.facts().filter(|_| outcome.has_succeeded()).ok_or_else(|| error_of(outcome))?.clone();
        let mut memories = job.check.memories.clone();
        shared_secrets::mask(&mut facts, &mut memories, &Vec::from_iter(&job.neighbours), &self.key);
        let context = Context {
            workspace: &job.check.workspace.name,
            key: &self.match_key,
            knowledge: &job.check.knowledge,
            memories: &memories,
            neighbours: &job.neighbours,
            accepted: &job.accepted,
        };
        let verdicts = diagnose::diagnose(&facts, &context).verdicts;
        Ok(Judged::new(facts, verdicts))
    }

    async fn draft_fix(
        &self,
        address: &Address,
        strategy: Strategy,
        check: &mut CheckRun<'_>,
        plan: &Plan,
        before: &Judged,
    ) -> Result<DraftFix> {
        let resource = plan.resources.iter().find(|resource| resource.address == *address);
        let (Some(verdict), Some(resource)) = (before.verdict(address), resource) else {
            bail!("{address} has no finding. {}", where_findings_are(&before.verdicts));
        };

        if strategy == Strategy::Revert {
            return Ok(DraftFix::Final(self.draft_revert(check, plan, verdict, resource).await?.into()));
        }
        let subject = subject_of(check, plan, verdict, resource);
        let advice = advice::for_cause(&subject);
        Ok(match self.draft_patches(check, &subject, strategy).await {
            Ok(mut patches) => {
                for patch in &mut patches {
                    patch.notes.extend_from_slice(&advice);
                }
                DraftFix::Unproved(patches)
            }
            Err(refusal) => {
                DraftFix::Final(advice::without_patch(&subject, strategy, &check.job.workspace.name, refusal).into())
            }
        })
    }

    async fn draft_revert(
        &self,
        check: &mut CheckRun<'_>,
        plan: &Plan,
        verdict: &Verdict,
        resource: &Resource,
    ) -> Result<Fix> {
        let targets = revert::targets(&resource.address, plan);
        let mut plans = None;
        if resource.action.is_pending() {
            match revert_command::plan(self, check, &targets, plan).await {
                Ok(both) => plans = Some(both),
                Err(error) => return Err(error_of(&check.masked_outcome(Some(error), Vec::new()))),
            }
        }
        let targeted = plans.map(|(plan, bare)| revert::Targeted { plan, bare, schemas: &check.schemas });
        let command = revert_command::for_targets(check, targets);
        Ok(revert::offer(&subject_of(check, plan, verdict, resource), &command, targeted.as_ref()))
    }

    async fn draft_patches(
        &self,
        check: &CheckRun<'_>,
        subject: &Subject<'_>,
        strategy: Strategy,
    ) -> Result<Vec<Fix>, Refusal> {
        let mut writer = PatchWriter::new(self, check);
        let mut fixes = Vec::new();
        for patch in writer.admit(&check.session, patch::propose(subject, strategy)?).await? {
            fixes.push(writer.unproved_fix(&patch).await);
        }
        // Formatting can draw a line with a secret into the diff.
        if fixes.iter().any(Result::is_ok) {
            fixes.retain(Result::is_ok);
        }
        fixes.into_iter().collect()
    }
}

fn subject_of<'a>(
    check: &'a CheckRun<'_>,
    plan: &'a Plan,
    verdict: &'a Verdict,
    resource: &'a Resource,
) -> Subject<'a> {
    let shape = check.schemas.get(&resource.provider).and_then(|types| types.get(&resource.instance.type_name));
    Subject { verdict, resource, shape, plan, code: check.session.code(), knowledge: &check.job.knowledge }
}

/// Returns the first patch that is verified, or else the likeliest one with what its check showed.
async fn prove_one_of(prover: &Prover<'_>, address: &Address, patches: Vec<Fix>) -> Result<Fix> {
    let mut likeliest = None;
    for patch in patches {
        let fix = prove(prover, address, patch).await;
        ensure!(!prover.runner.cancel.is_cancelled(), "the fix was interrupted");
        if fix.outcome == FixOutcome::Verified {
            return Ok(fix);
        }
        likeliest.get_or_insert(fix);
    }
    likeliest.context("there is no patch to prove")
}

/// Checks the patched code, and returns the patch with what that showed.
async fn prove(prover: &Prover<'_>, address: &Address, mut patch: Fix) -> Fix {
    let trial = match prover.prove(&patch.files, &BTreeSet::from([address.clone()])).await {
        Ok(trial) => trial,
        Err(error) => return Fix { summary: format!("The patched code does not plan: {error}"), ..patch },
    };
    if !trial.objections.is_empty() {
        let summary = format!("A plan of the patched code has a finding on {}.", addresses_of(&trial.objections));
        let remaining = trial.objections.into_iter().map(|objection| objection.finding).collect();
        return Fix { summary, remaining, ..patch };
    }

    let own = if trial.after.verdict(address).is_some() { "only a knock-on of another finding" } else { "no finding" };
    patch.notes.extend(trial.note);
    let summary = format!("A plan of the patched code has {own} on {address}, and no new one.");
    Fix { outcome: FixOutcome::Verified, summary, ..patch }
}

/// A hint for somebody who asked to fix a resource that has no finding.
fn where_findings_are(verdicts: &[Verdict]) -> String {
    if verdicts.is_empty() {
        return "The workspace is clean".into();
    }
    let addresses = diagnose::list(verdicts.iter().map(|verdict| verdict.finding.address.to_string()).collect());
    format!("These have one: {addresses}")
}
