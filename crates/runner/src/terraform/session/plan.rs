//! Runs plans, and reads the last one and the schemas that explain it.

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZeroU8;
use std::path::PathBuf;

use anchorwatch_core::model::finding::Diagnostic;
use anchorwatch_core::model::value::{MaskKey, Schemas};
use anchorwatch_core::plan::stream::Stream;
use anyhow::{Result, anyhow, bail};
use tokio::process::Command;
use tokio::task::block_in_place;

use super::Session;
use crate::process::Exit;
use crate::terraform::backend::hcp;
use crate::terraform::engine::{Retries, Subcommand, ToolFailed};
use crate::terraform::relay::RelayFault;
use crate::terraform::saved_plan::{self, StateDigests};
use crate::terraform::shapes;

#[derive(Clone, Copy, PartialEq)]
pub enum PlanKind {
    Normal,
    RefreshOnly,
}

/// How one `plan` command went.
pub struct PlanRun {
    /// What it printed while it ran.
    pub stream: Stream,
    pub failure: Option<ToolFailed>,
    /// Whether there is a saved plan to show. Terraform also saves one that fails half way.
    pub is_saved: bool,
    /// This is `None` if the saved plan cannot be opened.
    pub states: Option<StateDigests>,
}

impl Session<'_> {
    /// A plan that Terraform itself reports as failed is not an error here: see [`PlanRun::failure`].
    pub async fn plan(&mut self, kind: PlanKind, flags: &[String], key: &MaskKey) -> Result<PlanRun> {
        let remembered_before = self.reads.counts().remembered;
        let run = self.run_plan(kind, flags, key).await?;
        let has_moved = run.states.is_some_and(|states| self.reads.has_state_moved_to(states.revision));
        if !has_moved || self.reads.counts().remembered == remembered_before {
            return Ok(run);
        }
        // What was read before an apply would look like drift beside the state that it has written.
        self.reads.forget();
        self.run_plan(kind, flags, key).await
    }

    async fn run_plan(&mut self, kind: PlanKind, flags: &[String], key: &MaskKey) -> Result<PlanRun> {
        let mut retries = Retries::default();
        loop {
            let run = self.run_plan_once(kind, flags, key).await?;
            match &run.failure {
                Some(failed) if retries.wait_after(failed).await => {}
                _ => return Ok(run),
            }
        }
    }

    async fn run_plan_once(&mut self, kind: PlanKind, flags: &[String], key: &MaskKey) -> Result<PlanRun> {
        match kind {
            PlanKind::Normal => self.effort.normal_plans += 1,
            PlanKind::RefreshOnly => self.effort.refresh_only_plans += 1,
        }
        let _ = fs::remove_file(self.plan_file());
        let mut command = self.plan_command(kind, flags);

        self.report("plan");
        if let Some(relay) = &mut self.relay {
            relay.warm_up();
        }
        let mut stream = Stream::default();
        let on_stdout = |chunk: &[u8]| {
            stream.feed(chunk);
            self.report(&format!("plan, resources refreshed: {}", stream.refreshed.len()));
        };
        let exit = self.engine.group.run(&mut command, self.workspace.lock, on_stdout).await?;
        // The last line may lack its end.
        stream.feed(b"\n");
        self.ensure_no_relay_fault()?;

        self.has_false_error = kind == PlanKind::RefreshOnly && self.fails_only_for_ephemeral_resources(&stream, &exit);
        if self.has_false_error {
            stream.diagnostics.retain(|diagnostic| !diagnostic.is_error());
        }
        // With `-detailed-exitcode`, which a wrapper may add, 2 means that there are changes.
        let has_ended_well = matches!(exit.status.code(), Some(0 | 2)) || self.has_false_error;
        let has_failed = !has_ended_well || stream.diagnostics.iter().any(Diagnostic::is_error);
        let is_saved = !has_failed || self.plan_file().exists();
        self.has_planned |= is_saved;
        let note = self.note_on_environment_left_in_hcp(&stream);
        stream.diagnostics.splice(0..0, note);
        let failure = has_failed.then(|| self.engine.failure(Subcommand::Plan, &exit, stream.diagnostics.clone()));
        if let Some(failure) = &failure {
            hcp::refuse_remote_run(&failure.diagnostics)?;
        }

        let states = block_in_place(|| saved_plan::read(&self.plan_file(), key));
        Ok(PlanRun { stream, failure, is_saved, states })
    }

    /// Most are credentials, for which the check has its own. So they count as an error only beside another.
    fn note_on_environment_left_in_hcp(&self, stream: &Stream) -> Option<Diagnostic> {
        let names = &self.inputs.environment_left_in_hcp;
        let summary = format!("HCP Terraform keeps {} sensitive", names.join(", "));
        let detail = "The plan ran without. Give what it needs in the workspace's `env`.".to_owned();
        let note =
            if stream.diagnostics.iter().any(Diagnostic::is_error) { Diagnostic::error } else { Diagnostic::warning };
        (!names.is_empty()).then(|| note(&summary, detail))
    }

    /// Up to 1.11.5, OpenTofu takes the opening of an ephemeral resource for a change, and so rejects its own
    /// refresh-only plan. It does that only after the whole refresh has succeeded, and still saves the plan.
    fn fails_only_for_ephemeral_resources(&self, stream: &Stream, exit: &Exit) -> bool {
        let errors: Vec<&Diagnostic> = stream.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).collect();
        matches!(errors[..], [only] if only.summary == "Invalid refresh-only plan")
            && exit.status.code() == Some(1)
            && self.code().modules.iter().any(|module| module.blocks_of("ephemeral").next().is_some())
            && self.plan_file().exists()
    }

    /// Whether the last plan is whole, although it is marked as errored.
    pub fn has_false_error(&self) -> bool {
        self.has_false_error
    }

    fn plan_command(&self, kind: PlanKind, flags: &[String]) -> Command {
        let lock_flag = format!("-lock={}", self.workspace.lock);
        let mut command = self.relayed_command(&["plan", "-json", "-input=false", &lock_flag]);
        if kind == PlanKind::RefreshOnly {
            command.arg("-refresh-only");
        }
        command.args(&self.inputs.variable_flags).args(flags);
        let mut parallelism = self.workspace.parallelism.map(NonZeroU8::get);
        if self.inputs.backend.is_hcp() {
            parallelism = Some(hcp::local_only_parallelism(parallelism));
        }
        command.args(parallelism.map(|number| format!("-parallelism={number}")));
        command.arg(format!("-out={}", self.plan_file().display()));
        command
    }

    fn plan_file(&self) -> PathBuf {
        self.run_folder.path().join("plan")
    }

    fn ensure_no_relay_fault(&self) -> Result<()> {
        match self.relay_fault() {
            Some(RelayFault::Refused(call)) => {
                bail!("the plan asked a provider for {call}, which would change something, and was refused")
            }
            Some(RelayFault::Broken(reason)) => bail!("the provider relay failed: {reason}"),
            None => Ok(()),
        }
    }

    /// The last plan as JSON, with its secrets in the clear.
    pub async fn show(&self) -> Result<String> {
        self.report("show");
        let mut command = self.command(&["show", "-json", "-no-color"]);
        command.arg(self.plan_file());
        let printed = self.engine.output(command).await?;
        String::from_utf8(printed).map_err(|_| anyhow!("`show -json` printed something other than text"))
    }

    /// The schemas of these resource types. The relay has them at hand if it serves all providers.
    pub async fn schemas(&self, types: &BTreeSet<&str>) -> Result<Schemas> {
        if self.may_relay
            && let Some(relay) = &self.relay
        {
            return Ok(relay.shapes(types));
        }
        match &self.initialised {
            Some(initialised) if !types.is_empty() => {
                let print_schemas = self.command(&["providers", "schema", "-json"]);
                shapes::of(types, &initialised.providers, &self.engine, print_schemas, self.cache).await
            }
            _ => Ok(Schemas::new()),
        }
    }
}
