//! The commands of one check. This file opens and closes a [`Session`], and each of the others adds one job to it.

mod cloud;
mod code;
mod plan;
mod prepare;
mod relaying;
mod state;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anchorwatch_core::knowledge::Writes;
use anchorwatch_core::model::finding::PatchedFile;
use anchorwatch_core::model::job::Effort;
use anchorwatch_core::model::workspace::{Tool, Workspace};
use anchorwatch_core::plan::Secrets;
use anyhow::{Context, Result};
use tokio::process::Command;
use tokio::task::block_in_place;

pub use self::plan::PlanKind;
use super::backend::hcp;
use super::binary::find_binary;
use super::cache::{Cache, RunFolder};
use super::engine::Engine;
use super::environment::Environment;
use super::init::Initialised;
use super::inputs::{BaseMirror, Inputs};
use super::relay::{REATTACH_VARIABLE, Reads, Redirect, Relay};
use super::saved_init::SavedInit;
use super::terragrunt;
use super::version::VersionPin;
use crate::process::{Limits, ProcessGroup};

/// Is told what a check is doing, in a few words.
pub type OnProgress<'a> = &'a (dyn Fn(&str) + Sync);

/// One workspace's mirror, and the processes that work in it.
pub struct Session<'a> {
    workspace: &'a Workspace,
    cache: &'a Cache,
    /// Which providers write files while they plan.
    write_rules: &'a [Writes],
    progress: OnProgress<'a>,
    // These three are dropped in this order, so that the processes end before their folder goes.
    relay: Option<Relay>,
    engine: Engine,
    run_folder: RunFolder,
    inputs: Inputs,
    saved_init: SavedInit,
    /// This is `None` while the mirror still needs an `init`.
    initialised: Option<Initialised>,
    /// Whether the modules of a saved `init` have yet to be brought up to date.
    pub must_fetch_modules: bool,
    /// Whether all providers go behind the relay. Those that write files do in any case.
    may_relay: bool,
    /// Whether the relay may cut the schemas down to the types in use.
    may_trim_schemas: bool,
    /// Whether any plan got far enough to be saved.
    has_planned: bool,
    /// Whether the last plan ended with an error that does not count.
    has_false_error: bool,
    /// Whether `init` has linked modules into this very mirror, so that its result cannot be kept.
    has_linked_modules: bool,
    override_files: BTreeSet<PathBuf>,
    /// It outlives each relay, since it remembers where the providers have written.
    redirect: Redirect,
    /// A proof shares these with the check that its fix began with.
    pub reads: Reads,
    pub effort: Effort,
}

impl<'a> Session<'a> {
    /// Builds the mirror, with the `patched` files in place of the user's. Adds every secret that it comes across to
    /// `secrets`, even if it then fails.
    pub async fn open(
        workspace: &'a Workspace,
        patched: &[PatchedFile],
        cache: &'a Cache,
        write_rules: &'a [Writes],
        limits: Limits,
        progress: OnProgress<'a>,
        secrets: &mut Secrets,
    ) -> Result<Self> {
        let group = Arc::new(ProcessGroup::start(limits)?);
        let mut environment = Environment::with_credentials(workspace, &group, secrets).await?;
        environment.make_safe(secrets);

        let is_unit = workspace.tool == Tool::Terragrunt;
        // Terragrunt writes absolute paths into what it generates, and the saved `init` holds only while they stay.
        let folder_name = if is_unit { Some(workspace.name.as_str()) } else { None };
        let run_folder = block_in_place(|| cache.run_folder(folder_name))?;
        let mut base = block_in_place(|| BaseMirror::new(workspace, patched, run_folder.path(), cache.root()))?;
        have_mise_trust(base.mirror.root(), &mut environment);

        let mut unit = None;
        if is_unit {
            progress("terragrunt");
            unit = Some(terragrunt::prepare(workspace, &mut base, &mut environment, &group, secrets).await?);
            environment.make_safe(secrets);
        }
        let mut inputs = block_in_place(|| Inputs::gather(workspace, base, unit.as_ref(), &environment, secrets))?;

        let tool = unit.as_ref().map_or(workspace.tool, |unit| unit.tool);
        let binary = match unit {
            Some(unit) => unit.binary,
            None => find_binary(workspace, &environment)?,
        };
        environment.set("PWD", &inputs.folder);
        environment.set("PLUGIN_UNIX_SOCKET_DIR", group.socket_folder());
        let mut engine = Engine { tool, binary, environment, folder: inputs.folder.clone(), group };
        ensure_pinned_version(&engine, workspace).await?;
        if inputs.backend.is_hcp() {
            let asked = hcp::variables(&inputs.backend, &inputs.terraform_workspace, &engine);
            let variables =
                engine.group.limits().within(asked).await.context("cannot read the variables in HCP Terraform")?;
            inputs.add_hcp_variables(&variables, &mut engine.environment, secrets)?;
        }

        let may_relay = workspace.relay && engine.environment.get(REATTACH_VARIABLE).is_none();
        let redirect = Redirect::new(write_rules.to_vec(), inputs.mirror.root());
        let saved_init = SavedInit::new(workspace, &engine, &inputs, cache)?;
        let initialised = saved_init.take(&inputs.folder);
        Ok(Self {
            workspace,
            cache,
            write_rules,
            progress,
            relay: None,
            engine,
            run_folder,
            inputs,
            saved_init,
            initialised,
            must_fetch_modules: false,
            may_relay,
            may_trim_schemas: true,
            has_planned: false,
            has_false_error: false,
            has_linked_modules: false,
            override_files: BTreeSet::new(),
            redirect,
            reads: Reads::default(),
            effort: Effort::default(),
        })
    }

    /// Ends the processes and deletes the mirror. Keeps the result of `init` for the next check, unless this check
    /// failed with a saved one, which may be to blame.
    pub fn close(self, succeeded: bool) {
        drop(self.relay);
        drop(self.engine);

        // Override files in downloaded modules would otherwise be kept with the `init`.
        let is_clean = self.override_files.iter().all(|file| fs::remove_file(file).is_ok());
        let has_run_init = self.effort.inits > 0;
        let may_keep = is_clean && !self.has_linked_modules && (succeeded || has_run_init);
        if may_keep
            && let Some(initialised) = self.initialised
            && let Err(error) = self.saved_init.put_back(&self.inputs.folder, initialised)
        {
            tracing::debug!(%error, "the next check will run init again");
        }
        drop(self.run_folder);
    }

    pub fn report(&self, step: &str) {
        (self.progress)(step);
    }

    pub fn limits(&self) -> &Limits {
        self.engine.group.limits()
    }

    /// A command that needs the providers' schemas or the backend, but is not a plan.
    fn command(&self, words: &[&str]) -> Command {
        let mut command = self.relayed_command(words);
        // The versions that lack early evaluation also refuse these flags, and Terraform lists its workspaces without
        // loading the code.
        let loads_code = self.engine.tool == Tool::Tofu || words.first() != Some(&"workspace");
        if loads_code && self.inputs.evaluates_variables_early(&self.engine.environment) {
            command.args(&self.inputs.variable_flags);
        }
        command
    }
}

/// mise trusts a configuration file by its path, and the mirror's path is new to it.
fn have_mise_trust(folder: &Path, environment: &mut Environment) {
    const VARIABLE: &str = "MISE_TRUSTED_CONFIG_PATHS";
    let paths = match environment.get(VARIABLE) {
        Some(others) => format!("{}:{others}", folder.display()),
        None => folder.display().to_string(),
    };
    environment.set(VARIABLE, paths);
}

async fn ensure_pinned_version(engine: &Engine, workspace: &Workspace) -> Result<()> {
    let Some(pin) = VersionPin::of(engine.tool, workspace) else { return Ok(()) };
    let printed = engine.output(engine.command(&["version"])).await?;
    pin.verify(&engine.binary, &String::from_utf8_lossy(&printed))
}
