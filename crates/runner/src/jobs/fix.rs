//! A fix: one check to learn the finding, then one for each patch until a patch is proved.

use std::fs;
use std::path::Path;

use anchorwatch_core::diagnose::{self, Context, Verdict};
use anchorwatch_core::lifecycle;
use anchorwatch_core::model::facts::Observation;
use anchorwatch_core::model::finding::{Fix, FixOutcome, MadeFix, PatchedFile, Strategy};
use anchorwatch_core::model::job::{CheckOutcome, FixJob};
use anchorwatch_core::model::value::Value;
use anchorwatch_core::model::workspace::{Mode, Setting};
use anchorwatch_core::observe::shared_secrets;
use anchorwatch_core::patch::{self, Proposal, Refusal, Subject, advice, proof, revert, unified};
use anchorwatch_core::plan::{Plan, Secrets};
use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::Runner;
use super::check::Check;
use crate::terraform::{Progress, relative};

const BYTE_ORDER_MARK: &str = "\u{feff}";

enum Prepared {
    Done(Box<Fix>),
    /// Unproved, likeliest first.
    Patches(Vec<Fix>),
}

impl Runner {
    /// An error is masked, and means that the finding could not be examined.
    pub async fn fix(&self, job: &FixJob, progress: Progress<'_>) -> Result<MadeFix> {
        ensure!(
            job.check.workspace.mode != Mode::RefreshOnly,
            "a fix needs a normal plan, which this workspace's `mode = \"refresh-only\"` rules out"
        );
        let mut check = self.open(&job.check, &[], progress).await.map_err(|failed| error_of(&failed))?;
        let (outcome, mut plan) = check.examine().await;
        if let (Some(facts), Some(plan)) = (outcome.facts(), &mut plan) {
            self.mask_shared_secrets(job, facts.clone(), plan, &mut check.secrets);
        }
        let before = self.verdicts(job, &outcome);
        let prepared = match plan.filter(|_| outcome.has_succeeded()) {
            Some(plan) => self.prepare(job, &mut check, &plan, &before).await,
            None => Err(error_of(&outcome)),
        };
        check.close(outcome.has_succeeded());
        let fix = match prepared? {
            Prepared::Done(fix) => *fix,
            Prepared::Patches(patches) => self.prove_one_of(job, patches, &before, progress).await?,
        };
        let verdict = before.iter().find(|verdict| verdict.finding.address == job.address);
        Ok(MadeFix { fix, made_for: verdict.map(|verdict| lifecycle::trail_of(verdict).digest()).unwrap_or_default() })
    }

    /// The first that is verified, or else the likeliest.
    async fn prove_one_of(
        &self,
        job: &FixJob,
        patches: Vec<Fix>,
        before: &[Verdict],
        progress: Progress<'_>,
    ) -> Result<Fix> {
        let mut first_try = None;
        for patch in patches {
            let fix = self.prove(job, patch, before, &|step| progress(&format!("proof, {step}"))).await;
            ensure!(!self.cancel.is_cancelled(), "the fix was interrupted");
            if fix.outcome == FixOutcome::Verified {
                return Ok(fix);
            }
            first_try.get_or_insert(fix);
        }
        first_try.context("there is no patch to prove")
    }

    /// A patch takes its values from the plan, and quotes the code around them.
    fn mask_shared_secrets(&self, job: &FixJob, mut facts: Observation, plan: &mut Plan, secrets: &mut Secrets) {
        let neighbours = Vec::from_iter(&job.neighbours);
        for value in shared_secrets::mask(&mut facts, &mut job.check.memories.clone(), &neighbours, &self.key) {
            secrets.add_value(&value);
        }
        let case = facts.cases.into_iter().find(|case| case.address == job.address);
        let resource = plan.resources.iter_mut().find(|resource| resource.label == job.address);
        if let (Some(case), Some(Value::Object(cloud))) = (case, resource.map(|resource| &mut resource.cloud)) {
            let attributes = case.attributes.into_iter().map(|(name, attribute)| (name, attribute.cloud));
            cloud.extend(attributes.filter(|(_, value)| value.holds_secret()));
        }
    }

    fn verdicts(&self, job: &FixJob, outcome: &CheckOutcome) -> Vec<Verdict> {
        let Some(mut facts) = outcome.facts().cloned() else { return Vec::new() };
        let mut memories = job.check.memories.clone();
        shared_secrets::mask(&mut facts, &mut memories, &Vec::from_iter(&job.neighbours), &self.key);
        let context = Context {
            workspace: &job.check.workspace.name,
            key: &self.match_key,
            knowledge: &job.check.knowledge,
            memories: &memories,
            neighbours: &job.neighbours,
        };
        diagnose::diagnose(&facts, &context).verdicts
    }

    async fn prepare(&self, job: &FixJob, check: &mut Check<'_>, plan: &Plan, all: &[Verdict]) -> Result<Prepared> {
        let resource = plan.resources.iter().find(|resource| resource.label == job.address);
        let Some((verdict, resource)) = all.iter().find(|it| it.finding.address == job.address).zip(resource) else {
            let others = diagnose::list(all.iter().map(|verdict| verdict.finding.address.clone()).collect());
            let hint =
                if all.is_empty() { "The workspace is clean".into() } else { format!("These have one: {others}") };
            bail!("{} has no finding. {hint}", job.address);
        };
        let shape = check.schemas.get(&resource.provider).and_then(|it| it.get(&resource.address.type_name)).cloned();
        let targets = revert::target_flags(&job.address, plan);
        let targeted = match job.strategy {
            Strategy::Revert if resource.action.is_pending() => {
                let planned = check.plan_targets(false, &targets).await;
                Some(planned.map_err(|error| error_of(&check.masked(Some(error), Vec::new())))?)
            }
            _ => None,
        };
        let (code, knowledge) = (check.session.code(), &job.check.knowledge);
        let subject = Subject { verdict, resource, shape: shape.as_ref(), plan, code, knowledge };
        if job.strategy == Strategy::Revert {
            let command = revert_command(check, targets);
            return Ok(Prepared::Done(revert::offer(&subject, &command, targeted.as_ref()).into()));
        }
        let (advice, mut patches) = (advice::for_cause(&subject), Vec::new());
        let refusal = match patch::propose(&subject, job.strategy) {
            Err(refusal) => Some(refusal),
            Ok(proposals) => {
                let mut refusal = None;
                for proposal in proposals {
                    match unproved(check, proposal).await {
                        Ok(fix) => patches.push(Fix { notes: [fix.notes, advice.clone()].concat(), ..fix }),
                        Err(reason) => refusal = refusal.or(Some(reason)),
                    }
                }
                refusal.filter(|_| patches.is_empty())
            }
        };
        Ok(refusal
            .map_or(Prepared::Patches(patches), |Refusal(reason)| Prepared::Done(Fix::advice(reason, advice).into())))
    }

    async fn prove(&self, job: &FixJob, patch: Fix, before: &[Verdict], progress: Progress<'_>) -> Fix {
        let after = self.check_patched(&job.check, &patch.files, progress).await;
        if !after.has_succeeded() || after.facts().is_none() {
            return Fix { summary: format!("The patched code does not plan: {}", error_of(&after)), ..patch };
        }
        let remaining = proof::remaining(&job.address, before, self.verdicts(job, &after));
        let (outcome, summary) = match diagnose::list(remaining.iter().map(|it| it.address.clone()).collect()) {
            _ if remaining.is_empty() => {
                (FixOutcome::Verified, format!("no finding on {}, and no new one", job.address))
            }
            addresses => (FixOutcome::Unverified, format!("a finding on {addresses}")),
        };
        Fix { outcome, summary: format!("A plan of the patched code has {summary}."), remaining, ..patch }
    }
}

fn revert_command(check: &Check, targets: Vec<String>) -> revert::Command {
    let workspace = &check.job.workspace;
    let files = workspace.var_files.iter().map(|file| relative(check.session.origin(), file));
    let mut command = revert::Command {
        tool: workspace.tool,
        terraform_workspace: workspace.terraform_workspace.clone(),
        flags: files.map(|file| format!("-var-file={}", file.display())).chain(targets).collect(),
        secret_variables: Vec::new(),
    };
    let scrubber = check.secrets.scrubber();
    let feeding_secrets = check.session.code().variables_that_feed_secrets();
    for (name, setting) in &workspace.variables {
        let text = match setting {
            Setting::Plain(value) => Some(value.as_str().map_or_else(|| value.to_string(), Into::into)),
            Setting::Secret(_) => None,
        };
        let is_secret = check.exposure().is_secret_variable(name) || feeding_secrets.contains(name);
        match text {
            Some(text) if !is_secret && !scrubber.holds_secret(&text) => {
                command.flags.push(format!("-var={name}={text}"))
            }
            _ => command.secret_variables.push(name.clone()),
        }
    }
    command
}

fn error_of(outcome: &CheckOutcome) -> anyhow::Error {
    anyhow!(outcome.error().unwrap_or("the check saw nothing").to_owned())
}

async fn unproved(check: &Check<'_>, Proposal { files: texts, mut notes }: Proposal) -> Result<Fix, Refusal> {
    let (session, mut files) = (&check.session, Vec::new());
    for (place, mut after) in texts {
        let source = &session.code().files[place];
        // One edit can shift the alignment of the lines around it.
        if session.formatted(&source.text).await.is_ok_and(|formatted| formatted == source.text) {
            after = session.formatted(&after).await.unwrap_or(after);
        }
        let path = session.original_of(&source.path, &source.text).ok_or_else(|| {
            Refusal(format!(
                "{} is downloaded or generated, or has copies. Make the change in its source.",
                source.path
            ))
        })?;
        let before = fs::read_to_string(&path).unwrap_or_default();
        let mark = before.strip_suffix(&source.text).filter(|start| ["", BYTE_ORDER_MARK].contains(start));
        let mark = mark.ok_or_else(|| {
            Refusal(format!("{} is not in UTF-8, or has just changed. Save it as UTF-8 and try again.", source.path))
        })?;
        files.push(PatchedFile { after: format!("{mark}{after}"), path, before });
    }
    let origin = session.origin();
    let holds_all = |folder: &&Path| files.iter().all(|file| file.path.starts_with(folder));
    let mut folders = origin.ancestors().filter(holds_all);
    let top = folders.clone().find(|folder| folder.join(".git").exists()).or_else(|| folders.next()).unwrap_or(origin);
    if top != origin && !top.join(".git").exists() {
        notes.push(format!("The patch's paths start at {}.", relative(origin, top).display()));
    }
    let diff = unified::diff(&files, top, &check.secrets.scrubber())?;
    notes.extend(diff.note);
    Ok(Fix { outcome: FixOutcome::Unverified, patch: Some(diff.text), files, ..Fix::advice(String::new(), notes) })
}
