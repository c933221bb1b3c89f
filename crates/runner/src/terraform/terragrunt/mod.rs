//! Has Terragrunt prepare a unit in the mirror, and takes over where it would start the plan. From there a unit is a
//! root module like any other, with the relay and the saved `init`.
//!
//! The program that Terragrunt runs, `terraform` or `tofu`, is called the engine here. Terragrunt gets a `stand_in` for
//! it, which notes how the plan was to be run.

mod dependencies;
mod files;
mod flags;
mod mocks;
pub mod stack;
mod stand_in;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anchorwatch_core::model::workspace::{Tool, Workspace};
use anchorwatch_core::plan::Secrets;
use anchorwatch_core::plan::stream::without_quoted_code;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value as Json;
use tokio::process::Command;
use tokio::task::block_in_place;

pub use self::flags::{FlagName, UnitFlag, variable_flags};
use self::stand_in::{EngineCall, StandIns};
use super::binary::{find_binary, find_tool};
use super::environment::Environment;
use super::inputs::BaseMirror;
use super::version::VersionPin;
use crate::process::{CommandOutput, Exit, ProcessGroup};

pub const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
/// These could create a backend, plan other units, or write outside the mirror.
const DROPPED_VARIABLES: [&str; 9] = [
    "TG_BACKEND_BOOTSTRAP",
    "TG_ALL",
    "TG_GRAPH",
    "TG_DOWNLOAD_DIR",
    "TG_WORKING_DIR",
    "TG_NO_AUTO_INIT",
    "TG_LOG_DISABLE",
    "TG_PROVIDER_CACHE",
    "TG_TF_PATH",
];
const FORCED_VARIABLES: [(&str, &str); 6] = [
    ("TG_NON_INTERACTIVE", "true"),
    ("TG_NO_COLOR", "true"),
    ("TG_LOG_LEVEL", "warn"),
    ("TG_LOG_FORMAT", "bare"),
    ("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true"),
    ("TG_NO_TIPS", "true"),
];

/// The plan that Terragrunt would have run.
pub struct PreparedUnit {
    pub tool: Tool,
    pub binary: PathBuf,
    /// Where Terragrunt has put the code, in the mirror.
    pub folder: PathBuf,
    pub flags: Vec<UnitFlag>,
    /// The variables that its inputs set. One that the environment already has keeps that value.
    pub input_names: BTreeSet<String>,
}

/// The `terragrunt` program, set up for one unit.
struct Terragrunt<'a> {
    program: PathBuf,
    /// The unit, in the mirror.
    unit_folder: PathBuf,
    /// The one that Terragrunt itself runs in.
    environment: Environment,
    stand_ins: StandIns,
    /// Whether any of the copied files mentions `terraform_binary`.
    may_name_engine: bool,
    group: &'a Arc<ProcessGroup>,
}

pub fn is_unit(folder: &Path) -> bool {
    UNIT_FILES.iter().any(|name| folder.join(name).is_file())
}

/// Copies the unit's files into the mirror and runs Terragrunt there. Also turns `environment` into the one that the
/// engine would have had.
pub async fn prepare(
    workspace: &Workspace,
    base: &mut BaseMirror,
    environment: &mut Environment,
    group: &Arc<ProcessGroup>,
    secrets: &mut Secrets,
) -> Result<PreparedUnit> {
    let stack = stack::generating(&base.origin).map(Path::to_owned);
    ensure!(
        stack.is_some() || is_unit(&base.origin),
        "{} holds no terragrunt.hcl. Name the folder of a unit",
        workspace.path.display()
    );
    let mut terragrunt = Terragrunt::set_up(workspace, base, environment, group).await?;
    if let Some(stack) = stack {
        terragrunt.generate(&base.mirror.place_of(&stack), secrets).await?;
        ensure!(
            is_unit(&terragrunt.unit_folder),
            "the stack in {} generates no unit in {}. Name one of its units",
            stack.display(),
            workspace.path.display()
        );
    }
    if terragrunt.may_name_engine && environment.get("TG_TF_PATH").is_none() {
        terragrunt.stand_in_for_named_engine(secrets).await?;
    }
    let plan = terragrunt.run_until_plan(secrets).await?;

    let mut input_names = BTreeSet::new();
    // What differs from Terragrunt's own environment is what it has set for the engine. The shell sets `_`.
    for (name, value) in terragrunt.stand_ins.environment_of_plan()? {
        if terragrunt.environment.get(&name) != Some(&value) && name != "_" {
            input_names.extend(name.strip_prefix("TF_VAR_").map(str::to_owned));
            environment.set(&name, value);
        }
    }

    let folder = fs::canonicalize(&plan.folder)?;
    let mut flags = flags::kept_flags(&plan.arguments);
    flags.extend(flags::backend_flags(&stand_in::init_arguments(&folder)));
    Ok(PreparedUnit { tool: plan.tool(), binary: plan.binary, folder, flags, input_names })
}

/// The stand-ins come first on its PATH, so that Terragrunt picks the engine as it always does.
async fn terragrunt_environment(
    workspace: &Workspace,
    users: &Environment,
    stand_ins: &StandIns,
) -> Result<Environment> {
    let mut environment = users.clone();
    for name in DROPPED_VARIABLES {
        environment.remove(name);
    }

    let users_engine = users.get("TG_TF_PATH");
    let mut stand_in_for_users_engine = None;
    for tool in [Tool::Tofu, Tool::Terraform] {
        let Some(binary) = find_tool(tool, workspace, users) else { continue };
        let name = tool.to_string();
        let stand_in = stand_ins.write(&name, &binary).await?;
        if users_engine == Some(&name) {
            stand_in_for_users_engine = Some(stand_in);
        }
    }
    if let Some(engine) = users_engine {
        let stand_in = match stand_in_for_users_engine {
            Some(stand_in) => stand_in,
            None => stand_ins.write_for_setting("TG_TF_PATH", engine.as_ref(), users).await?,
        };
        environment.set("TG_TF_PATH", stand_in);
    }

    environment.set("PATH", format!("{}:{}", stand_ins.folder().display(), users.search_path()));
    for (name, value) in FORCED_VARIABLES {
        environment.set(name, value);
    }
    if let Some(name) = &users.selected_workspace {
        environment.set("TF_WORKSPACE", name);
    }
    Ok(environment)
}

impl<'a> Terragrunt<'a> {
    /// Also copies the files into the mirror.
    async fn set_up(
        workspace: &Workspace,
        base: &mut BaseMirror,
        environment: &Environment,
        group: &'a Arc<ProcessGroup>,
    ) -> Result<Self> {
        let program = find_binary(workspace, environment)?;
        let copied = block_in_place(|| files::copy_into_mirror(&base.origin, &mut base.mirror))?;
        let stand_ins = StandIns::create(base.run_folder.join("terragrunt"), group.clone())?;
        let terragrunt = Self {
            program,
            unit_folder: base.mirror.place_of(&base.origin),
            environment: terragrunt_environment(workspace, environment, &stand_ins).await?,
            stand_ins,
            may_name_engine: copied.may_name_engine,
            group,
        };
        terragrunt.ensure_version(workspace).await?;
        Ok(terragrunt)
    }

    /// A shell script that runs in the unit. `$0` is Terragrunt, and `$1` is the stand-ins' folder.
    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).arg(&self.program).arg(self.stand_ins.folder());
        command.current_dir(&self.unit_folder).env_clear().envs(&self.environment.variables);
        command
    }

    /// Runs a command, and meanwhile initialises the dependencies whose outputs Terragrunt asks for.
    async fn run_with_dependencies(&self, command: Command, secrets: &mut Secrets) -> Result<CommandOutput> {
        tokio::select! {
            output = self.group.output(command) => output,
            Err(error) = dependencies::serve(&self.stand_ins, &self.environment, self.group, secrets) => Err(error),
        }
    }

    /// The unit's settings with all expressions evaluated, or those in another file.
    async fn render(&self, other_file: Option<&Path>, secrets: &mut Secrets) -> Result<Json> {
        let mut command = self.command(r#"exec "$0" render --json"#);
        if let Some(file) = other_file {
            command.current_dir(file.with_file_name("")).env("TG_CONFIG", file);
        }
        let CommandOutput { exit, stdout } = self.run_with_dependencies(command, secrets).await?;
        ensure!(exit.status.success(), failure(&exit));
        serde_json::from_slice(&stdout).context("`terragrunt render` printed no JSON")
    }

    async fn ensure_version(&self, workspace: &Workspace) -> Result<()> {
        let mut command = self.command(r#"exec "$0" --version"#);
        // A unit of a stack has yet to be generated.
        command.current_dir(self.unit_folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&self.unit_folder));
        let output = self.group.output(command).await?;
        let version = String::from_utf8_lossy(&output.stdout);
        ensure!(
            !version.contains("version v0.") && !version.contains("version 0."),
            "{} may create a backend unasked. Install Terragrunt 1.0 or later",
            version.trim()
        );
        if let Some(pin) = VersionPin::of(Tool::Terragrunt, workspace) {
            pin.verify(&self.program, &version)?;
        }
        Ok(())
    }

    /// The unit's `terraform_binary` may name a program other than `terraform` or `tofu`. That one would go around the
    /// stand-ins on PATH, and really plan, with the unit's hooks and flags.
    async fn stand_in_for_named_engine(&mut self, secrets: &mut Secrets) -> Result<()> {
        let settings = self.render(None, secrets).await?;
        let program = match settings["terraform_binary"].as_str() {
            None | Some("" | "terraform" | "tofu") => return Ok(()),
            Some(path) if path.contains('/') => self.unit_folder.join(path),
            Some(name) => PathBuf::from(name),
        };
        let stand_in = self.stand_ins.write_for_setting("terraform_binary", &program, &self.environment).await?;
        self.environment.set("TG_TF_PATH", stand_in);
        Ok(())
    }

    /// Runs Terragrunt until it calls the engine's `plan`. There the stand-in kills it, by the id in the file `pid`.
    async fn run_until_plan(&self, secrets: &mut Secrets) -> Result<EngineCall> {
        let script = r#"echo $$ >"$1/pid"; exec "$0" run -- plan -input=false -lock=false"#;
        let exit = self.run_with_dependencies(self.command(script), secrets).await?.exit;
        self.ensure_mocks_are_meant(&exit.stderr, secrets).await?;
        match self.stand_ins.noted_plan() {
            Some(plan) => Ok(plan),
            None if exit.status.success() => {
                bail!("Terragrunt did not plan the unit. See whether it is excluded, or set TG_TF_PATH in `env`")
            }
            None => Err(failure(&exit)),
        }
    }
}

fn failure(exit: &Exit) -> anyhow::Error {
    anyhow!("terragrunt failed: {}", without_quoted_code(&exit.stderr))
}
