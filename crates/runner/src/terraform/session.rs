//! The commands of one check, and what to try next when a short cut turns out to be wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anchorwatch_core::hcl::Code;
use anchorwatch_core::knowledge::Writes;
use anchorwatch_core::model::finding::PatchedFile;
use anchorwatch_core::model::job::Effort;
use anchorwatch_core::model::value::{Digest, MaskKey, Schemas};
use anchorwatch_core::model::workspace::{Tool, Workspace};
use anchorwatch_core::plan::stream::Stream;
use anchorwatch_core::plan::{Checkout, Secrets};
use anyhow::{Context, Result, anyhow, bail};
use tokio::process::Command;
use tokio::task::block_in_place;

use super::backend::{self, Backend, Lock, hcp};
use super::binary::find_binary;
use super::cache::{Cache, RunFolder};
use super::engine::{Engine, Subcommand, ToolFailed};
use super::environment::Environment;
use super::init::{self, Initialised};
use super::inputs::{Inputs, Site};
use super::providers::Provider;
use super::relay::{OutsidePaths, Redirect, Relay, Trouble};
use super::saved_init::SavedInit;
use super::saved_plan::{self, States};
use super::version::Pin;
use super::{linked_modules, shapes, source, terragrunt};
use crate::process::{Limits, ProcessGroup, Stopped};

/// Overrides apply in the order of their names, and ours has to be the last.
const OVERRIDE_FILE: &str = "zzz_anchorwatch_override.tf";

/// Hears what a check is doing, in a few words.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

pub struct Session<'a> {
    workspace: &'a Workspace,
    cache: &'a Cache,
    writes: &'a [Writes],
    progress: Progress<'a>,
    // Dropped in this order: the processes end before their folder goes.
    relay: Option<Relay>,
    engine: Engine,
    run: RunFolder,
    inputs: Inputs,
    saved: SavedInit,
    initialised: Option<Initialised>,
    may_relay: bool,
    may_trim: bool,
    has_planned: bool,
    /// Its `init` leads into this very mirror, so it cannot be kept.
    has_linked_modules: bool,
    override_files: BTreeSet<PathBuf>,
    outside_paths: Arc<Mutex<OutsidePaths>>,
    pub effort: Effort,
}

pub struct PlanRun {
    pub stream: Stream,
    pub failure: Option<ToolFailed>,
    /// A plan that fails half way is still written.
    pub is_written: bool,
    pub states: Option<States>,
}

impl<'a> Session<'a> {
    /// Builds the mirror. Adds every secret that it comes across to `secrets`, even if it then fails.
    pub async fn open(
        workspace: &'a Workspace,
        patched: &[PatchedFile],
        cache: &'a Cache,
        writes: &'a [Writes],
        limits: Limits,
        progress: Progress<'a>,
        secrets: &mut Secrets,
    ) -> Result<Self> {
        let group = Arc::new(ProcessGroup::start(limits)?);
        let is_unit = workspace.tool == Tool::Terragrunt;
        let mut environment = Environment::with_credentials(workspace, &group, secrets).await?;
        environment.tidy(secrets);
        // Terragrunt writes absolute paths into what it generates, and the saved `init` holds only while they stay.
        let run = block_in_place(|| cache.run_folder(is_unit.then_some(&workspace.name)))?;
        let mut site = block_in_place(|| Site::new(workspace, patched, run.path(), cache.root()))?;
        // mise trusts a file by its path, and the mirror's is new to it.
        let trusted = environment.get("MISE_TRUSTED_CONFIG_PATHS").map(|paths| format!(":{paths}")).unwrap_or_default();
        environment.set("MISE_TRUSTED_CONFIG_PATHS", format!("{}{trusted}", site.mirror.root().display()));
        let mut unit = None;
        if is_unit {
            progress("terragrunt");
            let place = (site.origin.as_path(), &mut site.mirror);
            unit = Some(terragrunt::prepare(workspace, place, &mut environment, &group, run.path(), secrets).await?);
            environment.tidy(secrets);
        }
        let inputs = block_in_place(|| Inputs::gather(workspace, site, unit.as_ref(), &environment, secrets))?;
        let (tool, binary) = match unit {
            Some(unit) => (unit.tool, unit.binary),
            None => (workspace.tool, find_binary(workspace, &environment)?),
        };
        environment.set("PWD", &inputs.folder);
        environment.set("PLUGIN_UNIX_SOCKET_DIR", group.socket_folder());
        let may_relay = workspace.relay && environment.get("TF_REATTACH_PROVIDERS").is_none();
        let engine = Engine { tool, binary, environment, folder: inputs.folder.clone(), group };
        if let Some(pin) = Pin::of(tool, workspace) {
            let printed = engine.output(engine.command(&["version"])).await?;
            pin.verify(&engine.binary, &String::from_utf8_lossy(&printed))?;
        }
        let outside_paths =
            Arc::new(Mutex::new(OutsidePaths::new(inputs.mirror.root().to_string_lossy().into_owned())));
        let saved = SavedInit::new(workspace, &engine, &inputs, cache)?;
        Ok(Self {
            initialised: saved.take(&inputs.folder),
            workspace,
            cache,
            writes,
            progress,
            relay: None,
            engine,
            run,
            inputs,
            saved,
            may_relay,
            may_trim: true,
            has_planned: false,
            has_linked_modules: false,
            override_files: BTreeSet::new(),
            outside_paths,
            effort: Effort::default(),
        })
    }

    /// Makes the mirror ready to plan.
    pub async fn prepare(&mut self) -> Result<()> {
        self.inputs.backend.ensure_state_exists(&self.inputs.terraform_workspace, &self.engine).await?;
        if self.initialised.is_none() {
            (self.progress)("init");
            self.effort.inits += 1;
            self.initialised = Some(init::run(&self.engine, &self.inputs, self.cache, self.run.path()).await?);
        }
        block_in_place(|| self.index_modules())?;
        for remote in self.inputs.code.remote_states(&self.inputs.terraform_workspace) {
            backend::ensure_remote_state_exists(remote, &self.engine).await?;
        }
        self.start_relay().await?;
        self.select_workspace().await
    }

    fn index_modules(&mut self) -> Result<()> {
        let inputs = &mut self.inputs;
        self.has_linked_modules = linked_modules::bring_inside(&inputs.folder, &mut inputs.mirror)?;
        source::index(&mut inputs.code, &inputs.folder, self.engine.tool, |_| {});
        if self.has_linked_modules { inputs.add_files_that_the_code_names() } else { Ok(()) }
    }

    async fn start_relay(&mut self) -> Result<()> {
        self.relay = None;
        let Some(initialised) = self.initialised.clone() else { return Ok(()) };
        self.may_relay &= !initialised.has_overrides;
        let mut types = self.inputs.code.type_names();
        types.extend(initialised.extra_types);
        let mut providers = initialised.providers;
        if self.may_relay {
            match self.relay_for(&providers, &types).await {
                Ok(relay) => {
                    self.relay = relay;
                    return Ok(());
                }
                Err(error) if error.is::<Stopped>() => return Err(error),
                Err(error) => self.give_up_relay(&format!("{error:#}")),
            }
        }
        // Only the relay keeps these from writing outside the mirror, and leads their readers there too.
        let rules_of = |provider: &Provider| -> Vec<&Writes> {
            self.writes.iter().filter(|rule| rule.provider.as_deref() == Some(provider.name())).collect()
        };
        let has_file_writer = providers.iter().flat_map(rules_of).any(|rule| rule.anywhere);
        let is_needed = |rule: &&Writes| has_file_writer || types.iter().any(|name| rule.type_name.matches(name));
        providers.retain(|provider| rules_of(provider).iter().any(is_needed));
        let relay = self.relay_for(&providers, &types).await;
        self.relay = relay.context("a provider that writes files runs only behind the relay, which did not start")?;
        Ok(())
    }

    async fn relay_for(&self, providers: &[Provider], types: &BTreeSet<String>) -> Result<Option<Relay>> {
        if providers.is_empty() {
            return Ok(None);
        }
        let mirrored = self.inputs.mirror.folders().map(|folder| folder.to_string_lossy().into_owned());
        self.outside_paths().add_mirrored(mirrored);
        let redirect = Redirect::new(self.writes.to_vec(), self.outside_paths.clone());
        let types = self.may_trim.then_some(types);
        tokio::select! {
            started = Relay::start(providers, types, &redirect, &self.engine, self.cache) => started.map(Some),
            stopped = self.engine.group.limits().reached() => bail!(stopped),
        }
    }

    fn outside_paths(&self) -> MutexGuard<'_, OutsidePaths> {
        self.outside_paths.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on, data sources that name one of these checkouts get the mirror's copy of the folder beside it.
    pub fn note_applied_from(&self, checkouts: BTreeMap<String, String>) {
        self.outside_paths().add_applied_from(checkouts);
    }

    pub fn remove_overrides(&mut self) -> Result<()> {
        for file in std::mem::take(&mut self.override_files) {
            fs::remove_file(file)?;
        }
        Ok(())
    }

    /// Writes one override file into each of these modules' folders, for the plans that follow.
    pub fn add_overrides<'f>(&mut self, files: impl Iterator<Item = (&'f str, String)>) -> Result<()> {
        for (folder, text) in files {
            let file = self.inputs.folder.join(folder).join(OVERRIDE_FILE);
            fs::write(&file, text)?;
            self.override_files.insert(file);
        }
        Ok(())
    }

    async fn select_workspace(&self) -> Result<()> {
        let Inputs { backend, terraform_workspace: name, .. } = &self.inputs;
        if name == "default" && backend.is_hcp() {
            // Where the code names one workspace, `init` has selected it.
            return Ok(());
        }
        let is_known_to_exist = backend.creates_any_missing_state() && !backend.is_hcp();
        if name != "default" && !is_known_to_exist {
            backend::ensure_listed(name, self.command(&["workspace", "list", "-no-color"]), &self.engine).await?;
        }
        Ok(fs::write(self.engine.folder.join(".terraform/environment"), name)?)
    }

    /// A command that needs the providers' schemas or the backend, but is not a plan.
    fn command(&self, words: &[&str]) -> Command {
        let mut command = self.relayed(words);
        if self.engine.tool == Tool::Tofu {
            command.args(self.inputs.early_variable_flags());
        }
        command
    }

    fn relayed(&self, words: &[&str]) -> Command {
        let mut command = self.engine.command(words);
        command.envs(self.relay.iter().map(|relay| ("TF_REATTACH_PROVIDERS", relay.reattach())));
        command
    }

    fn plan_file(&self) -> PathBuf {
        self.run.path().join("plan")
    }

    pub async fn plan(&mut self, refresh_only: bool, flags: &[String], key: &MaskKey) -> Result<PlanRun> {
        *if refresh_only { &mut self.effort.refresh_only_plans } else { &mut self.effort.normal_plans } += 1;
        let _ = fs::remove_file(self.plan_file());
        let mut command = self.relayed(&["plan", "-json", "-input=false", &format!("-lock={}", self.workspace.lock)]);
        command.args(refresh_only.then_some("-refresh-only")).args(&self.inputs.variable_flags);
        command.args(flags).args(self.inputs.backend.is_hcp().then_some(hcp::LOCAL_ONLY_FLAG));
        command.arg(format!("-out={}", self.plan_file().display()));

        (self.progress)("plan");
        self.relay.iter_mut().for_each(Relay::warm_up);
        let (mut stream, progress) = (Stream::default(), self.progress);
        let on_output = |chunk: &[u8]| {
            stream.feed(chunk);
            progress(&format!("plan, resources refreshed: {}", stream.refreshed.len()));
        };
        let exit = self.engine.group.run(command, self.workspace.lock, on_output).await?;
        stream.feed(b"\n");
        match self.relay.as_ref().and_then(Relay::trouble) {
            Some(Trouble::Refused(call)) => {
                bail!("the plan asked a provider for {call}, which would change something, and was refused")
            }
            Some(Trouble::Broken(reason)) => bail!("the provider relay failed: {reason}"),
            None => {}
        }
        let has_failed =
            !matches!(exit.status.code(), Some(0 | 2)) || stream.diagnostics.iter().any(|it| it.is_error());
        let is_written = !has_failed || self.plan_file().exists();
        self.has_planned |= is_written;
        let failure = has_failed.then(|| self.engine.failure(Subcommand::Plan, &exit, stream.diagnostics.clone()));
        failure.iter().try_for_each(|failure| hcp::refuse_remote_run(&failure.diagnostics))?;
        Ok(PlanRun { failure, states: block_in_place(|| saved_plan::read(&self.plan_file(), key)), is_written, stream })
    }

    pub async fn state_lock(&self) -> Result<Lock> {
        let backend = Backend::recorded_in(&self.inputs.folder);
        match self.users_local_state(&backend) {
            Some(file) => Ok(Lock::of_local_state(&file)),
            None => backend.remote_lock(&self.inputs.terraform_workspace, &self.engine).await,
        }
    }

    /// Of the state as it is now.
    pub async fn state_revision(&self, key: &MaskKey) -> Option<Digest> {
        let state = match self.users_local_state(&Backend::recorded_in(&self.inputs.folder)) {
            Some(file) => fs::read(file).ok()?,
            None => self.engine.output(self.command(&["state", "pull"])).await.ok()?,
        };
        saved_plan::revision_of(&state, key)
    }

    fn users_local_state(&self, backend: &Backend) -> Option<PathBuf> {
        let path = backend.local_state(&self.inputs.terraform_workspace)?;
        Some(match path.strip_prefix(self.inputs.mirror.root()) {
            Ok(in_mirror) => Path::new("/").join(in_mirror),
            Err(_) => self.origin().join(path),
        })
    }

    pub fn report(&self, step: &str) {
        (self.progress)(step);
    }

    pub fn limits(&self) -> &Limits {
        self.engine.group.limits()
    }

    /// The user's file behind one of the code's. Terragrunt plans a copy of the module, in another place.
    pub fn original_of(&self, path: &str, text: &str) -> Option<PathBuf> {
        if self.workspace.tool != Tool::Terragrunt {
            return fs::canonicalize(self.origin().join(path)).ok();
        }
        let is_same = |file: &&PathBuf| {
            file.file_name() == Path::new(path).file_name() && crate::host::read_code(file).is_ok_and(|it| it == text)
        };
        let same: Vec<&PathBuf> = self.inputs.mirror.originals().filter(is_same).collect();
        let own = same.iter().find(|file| file.parent() == Some(self.origin()));
        own.or(same.first().filter(|_| same.len() == 1)).map(|file| (*file).clone())
    }

    /// The last plan as JSON, with its secrets in the clear.
    pub async fn show(&self) -> Result<String> {
        (self.progress)("show");
        let mut command = self.command(&["show", "-json", "-no-color"]);
        command.arg(self.plan_file());
        String::from_utf8(self.engine.output(command).await?)
            .map_err(|_| anyhow!("`show -json` printed something other than text"))
    }

    /// The text as the tool's `fmt` lays it out.
    pub async fn formatted(&self, text: &str) -> Result<String> {
        let file = self.run.path().join("formatted.tf");
        fs::write(&file, text)?;
        let mut command = self.engine.command(&["fmt", "-no-color", "-list=false"]);
        command.arg(&file);
        self.engine.output(command).await?;
        Ok(fs::read_to_string(file)?)
    }

    pub async fn schemas(&self, types: &BTreeSet<&str>) -> Result<Schemas> {
        match (&self.relay, &self.initialised) {
            (Some(relay), _) if self.may_relay => Ok(relay.shapes(types)),
            (_, Some(initialised)) if !types.is_empty() => {
                let print = self.command(&["providers", "schema", "-json"]);
                shapes::of(types, &initialised.providers, &self.engine, print, self.cache).await
            }
            _ => Ok(Schemas::new()),
        }
    }

    /// Remembers the types of a plan's resources, so that the next trimmed schema has those that only the state uses.
    pub fn note_types<'t>(&mut self, types: impl Iterator<Item = &'t str>) {
        let types: BTreeSet<&str> = types.collect();
        self.initialised.iter_mut().for_each(|it| it.extra_types.extend(types.iter().map(|name| (*name).to_owned())));
    }

    /// Gives up a short cut that could have caused this failure. Returns whether to [`prepare`](Self::prepare) and
    /// try again. Each short cut is given up once at most.
    pub fn recover(&mut self, error: &anyhow::Error) -> bool {
        let said = error.downcast_ref::<ToolFailed>().map(|failed| format!("{:?}", failed.diagnostics));
        let relay = self.relay.as_ref();
        match (relay.and_then(Relay::trouble), said) {
            _ if error.is::<Stopped>() => return false,
            (Some(Trouble::Refused(_)), _) => return false,
            (Some(Trouble::Broken(_)), _) if !self.may_relay => return false,
            (Some(Trouble::Broken(reason)), _) => self.give_up_relay(&reason),
            (None, Some(said)) if relay.is_some_and(|relay| relay.is_named_but_trimmed(&said)) => self.may_trim = false,
            (None, Some(said)) if self.may_relay && relay.is_some() && Relay::is_blamed_in(&said) => {
                self.give_up_relay("Terraform could not use it")
            }
            (None, Some(_)) if self.effort.inits == 0 && !self.has_planned => self.initialised = None,
            _ => return false,
        }
        true
    }

    fn give_up_relay(&mut self, reason: &str) {
        tracing::warn!(workspace = self.workspace.name, reason, "checking without the provider relay");
        self.may_relay = false;
        self.effort.relay_fallbacks += 1;
    }

    /// The user's root module, with links resolved.
    pub fn origin(&self) -> &Path {
        &self.inputs.origin
    }

    pub fn code(&self) -> &Code {
        &self.inputs.code
    }

    /// What the mirror puts before the user's absolute paths.
    pub fn mirror_prefix(&self) -> String {
        self.inputs.mirror.root().to_string_lossy().into_owned()
    }

    pub fn checkout(&self) -> Checkout {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let repository = self.origin().ancestors().find(|folder| folder.join(".git").exists());
        Checkout {
            mirror_prefix: self.mirror_prefix(),
            root_module: text(self.origin()),
            repository: repository.map(text),
        }
    }

    /// Changes with the code and the files beside it, the variables, the backend and the provider versions.
    pub fn inputs_digest(&self, key: &MaskKey) -> Digest {
        let Inputs { mirror, variable_texts, backend_texts, terraform_workspace, .. } = &self.inputs;
        let providers = self.initialised.iter().flat_map(|it| &it.providers).flat_map(|it| [&it.address, &it.version]);
        let texts = variable_texts.iter().chain(backend_texts).chain([terraform_workspace]).chain(providers);
        // A unit's code may have been downloaded or generated.
        let texts = texts.chain(
            self.inputs.code.files.iter().map(|file| &file.text).filter(|_| self.workspace.tool == Tool::Terragrunt),
        );
        key.of_parts([key.of_parts(mirror.contents(self.origin())), key.of_parts(texts)])
    }

    /// Keeps the `init` for the next check, unless this one failed and it may be to blame.
    pub fn close(self, succeeded: bool) {
        let Self { relay, engine, run, saved, initialised, effort, inputs, has_linked_modules, override_files, .. } =
            self;
        drop((relay, engine));
        // Those in downloaded modules would be kept with the `init`.
        let is_clean = override_files.iter().all(|file| fs::remove_file(file).is_ok());
        let may_keep = is_clean && !has_linked_modules && (succeeded || effort.inits > 0);
        if may_keep && let Some(initialised) = initialised {
            let kept = saved.put_back(&inputs.folder, initialised);
            kept.unwrap_or_else(|error| tracing::debug!(%error, "the next check will run init again"));
        }
        drop(run);
    }
}
