//! Has Terragrunt prepare a unit in the mirror, and takes over where it would start the plan. From there a unit is a
//! root module like any other, with the relay and the saved `init`.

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

use super::binary::{find_binary, find_tool, search_path};
use super::dependencies;
use super::environment::Environment;
use super::mirror::Mirror;
use super::version::Pin;
use crate::process::{Exit, ProcessGroup};

pub const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
/// Where the stand-in notes the flags of an `init`.
pub(super) const INIT_FLAGS_FILE: &str = ".anchorwatch-init";
const STAND_IN: &str = include_str!("terragrunt.sh");
/// Of what Terragrunt passes on, only these say what to plan. Others could lock, skip the refresh or narrow it.
const KEPT_FLAGS: [&str; 3] = ["-var", "-var-file", "-backend-config"];
/// These could create a backend, plan other units, or write outside the mirror.
const DROPPED: [&str; 9] = [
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

/// What Terragrunt would have run.
pub struct Prepared {
    pub tool: Tool,
    pub binary: PathBuf,
    pub folder: PathBuf,
    /// Each flag with its value.
    pub flags: Vec<(String, String)>,
}

pub fn is_unit(folder: &Path) -> bool {
    UNIT_FILES.iter().any(|name| folder.join(name).is_file())
}

/// Also turns `environment` into the one that the engine would have had.
pub async fn prepare(
    workspace: &Workspace,
    (origin, mirror): (&Path, &mut Mirror),
    environment: &mut Environment,
    group: &Arc<ProcessGroup>,
    private: &Path,
    secrets: &mut Secrets,
) -> Result<Prepared> {
    ensure!(is_unit(origin), "{} holds no terragrunt.hcl. Name the folder of a unit", workspace.path.display());
    let (terragrunt, notes) = (find_binary(workspace, environment)?, private.join("terragrunt"));
    let may_name_engine = block_in_place(|| mirror_estate(origin, mirror))?;
    let requests = notes.join("requests");
    fs::create_dir_all(&requests)?;
    let mut own = with_stand_ins(workspace, environment, group, &notes).await?;
    let unit = mirror.place_of(origin);
    let command = |script: &str, own: &Environment| {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).arg(&terragrunt).arg(&notes).current_dir(&unit).env_clear().envs(&own.variables);
        command
    };

    let mut version = Vec::new();
    group.run(command(r#"exec "$0" --version"#, &own), false, |chunk| version.extend_from_slice(chunk)).await?;
    let version = String::from_utf8_lossy(&version);
    ensure!(
        !version.contains("version v0.") && !version.contains("version 0."),
        "{} may create a backend unasked. Install Terragrunt 1.0 or later",
        version.trim()
    );
    if let Some(pin) = Pin::of(Tool::Terragrunt, workspace) {
        pin.verify(&terragrunt, &version)?;
    }
    if may_name_engine && environment.get("TG_TF_PATH").is_none() {
        let render = command(r#"exec "$0" render --json"#, &own);
        let (exit, output) = run_with_dependencies(render, &requests, environment, group, secrets).await?;
        let named = named_engine(&exit, &output)?;
        // Any other would go around the stand-ins, and plan with the unit's hooks and flags.
        if let Some(named) = named.filter(|named| !["terraform", "tofu"].contains(&named.as_str())) {
            let program = if named.contains('/') { unit.join(&named) } else { named.as_str().into() };
            choose_engine(&mut own, &program, "terraform_binary", group, &notes).await?;
        }
    }
    let plan = command(r#"echo $$ >"$1/pid"; exec "$0" run -- plan -input=false -lock=false"#, &own);
    let (exit, _) = run_with_dependencies(plan, &requests, environment, group, secrets).await?;
    if let Some(line) = exit.stderr.lines().find(|line| line.contains("mock outputs provided")) {
        bail!(
            "a dependency has no outputs, and its mock_outputs would read as drift. Apply it first. Terragrunt said: {line}"
        );
    }
    let plan = read_words(&notes.join("plan")).unwrap_or_default();
    let [binary, folder, plan_flags @ ..] = plan.as_slice() else {
        ensure!(
            !exit.status.success(),
            "Terragrunt did not plan the unit. See whether it is excluded, or set TG_TF_PATH in `env`"
        );
        return Err(failure(&exit));
    };

    let captured = read_words(&notes.join("env"))?;
    for (name, value) in captured.iter().filter_map(|entry| entry.split_once('=')) {
        if own.get(name) != Some(value) && name != "_" {
            environment.set(name, value);
        }
    }
    let (binary, folder) = (PathBuf::from(binary), fs::canonicalize(folder)?);
    let init_flags = read_words(&folder.join(INIT_FLAGS_FILE)).unwrap_or_default();
    let mut flags = kept_flags(plan_flags);
    flags.extend(kept_flags(&init_flags).into_iter().filter(|(flag, _)| flag == "-backend-config"));
    Ok(Prepared { tool: tool_of(&binary), binary, folder, flags })
}

pub(super) fn tool_of(engine: &Path) -> Tool {
    if engine.file_name().is_some_and(|name| name.to_string_lossy().contains("tofu")) {
        Tool::Tofu
    } else {
        Tool::Terraform
    }
}

/// The stand-in ends each word with a null byte.
pub(super) fn read_words(file: &Path) -> std::io::Result<Vec<String>> {
    Ok(fs::read_to_string(file)?.split_terminator('\0').map(str::to_owned).collect())
}

async fn run_with_dependencies(
    command: Command,
    requests: &Path,
    environment: &Environment,
    group: &Arc<ProcessGroup>,
    secrets: &mut Secrets,
) -> Result<(Exit, Vec<u8>)> {
    let mut output = Vec::new();
    let exit = tokio::select! {
        exit = group.run(command, false, |chunk| output.extend_from_slice(chunk)) => exit?,
        Err(error) = dependencies::serve(requests, environment, group, secrets) => return Err(error),
    };
    Ok((exit, output))
}

fn failure(exit: &Exit) -> anyhow::Error {
    anyhow!("terragrunt failed: {}", without_quoted_code(&exit.stderr))
}

fn named_engine(render: &Exit, output: &[u8]) -> Result<Option<String>> {
    ensure!(render.status.success(), failure(render));
    let settings: Json = serde_json::from_slice(output).context("`terragrunt render` printed no JSON")?;
    Ok(settings["terraform_binary"].as_str().filter(|name| !name.is_empty()).map(Into::into))
}

/// A unit can read anything in its repository, by paths that only Terragrunt can work out. Returns whether some file
/// there may name the engine.
fn mirror_estate(origin: &Path, mirror: &mut Mirror) -> Result<bool> {
    let holds_settings =
        |folder: &&Path| folder.read_dir().into_iter().flatten().flatten().any(|file| is_settings(&file.path()));
    let repository = origin.ancestors().find(|folder| folder.join(".git").exists());
    let highest = origin.ancestors().filter(holds_settings).last().unwrap_or(origin);
    let top = repository.unwrap_or(highest);
    mirror.add(top)?;
    // Sources and dependencies may lie further out. Each is followed once.
    let (mut read, mut may_name_engine) = (BTreeSet::new(), false);
    let unread = |mirror: &Mirror, read: &BTreeSet<PathBuf>| -> Vec<PathBuf> {
        mirror.originals().filter(|file| is_settings(file) && !read.contains(*file)).cloned().collect()
    };
    let mut waiting = unread(mirror, &read);
    while let Some(file) = waiting.pop() {
        let (folder, text) = (file.with_file_name(""), crate::host::read_code(&file).unwrap_or_default());
        let paths =
            text.split(['"', '}']).map(|text| text.trim_start_matches('/')).filter(|text| text.starts_with("../"));
        for path in paths.filter(|_| repository.is_none()).filter_map(|path| path.split('$').next()?.split("//").next())
        {
            mirror.add(&folder.join(path))?;
        }
        if UNIT_FILES.iter().any(|name| file.ends_with(name)) {
            keep_cached_state(&folder, mirror)?;
        }
        may_name_engine |= text.contains("terraform_binary");
        read.insert(file);
        if waiting.is_empty() {
            waiting = unread(mirror, &read);
        }
    }
    // Enough for `get_repo_root()`.
    if repository.is_some() {
        let git = mirror.place_of(top).join(".git");
        ["objects", "refs"].iter().try_for_each(|name| fs::create_dir_all(git.join(name)))?;
        fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
    }
    Ok(may_name_engine)
}

fn is_settings(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(".json").ends_with(".hcl") && !name.starts_with('.')
}

/// Without a backend, a unit's state is in its `.terragrunt-cache`. Terragrunt copies it along from beside the unit.
fn keep_cached_state(unit: &Path, mirror: &Mirror) -> Result<()> {
    let cache = walkdir::WalkDir::new(unit.join(".terragrunt-cache")).into_iter();
    let files = cache.filter_entry(|entry| entry.file_name() != ".terraform").flatten();
    let states = files.filter(|file| file.file_name() == "terraform.tfstate");
    if let Some(newest) = states.max_by_key(|file| file.metadata().ok().and_then(|it| it.modified().ok())) {
        crate::host::write_atomically(&mirror.place_of(unit).join("terraform.tfstate"), &fs::read(newest.path())?)?;
    }
    Ok(())
}

/// The stand-ins come first on PATH, so Terragrunt picks the engine as it always does.
async fn with_stand_ins(
    workspace: &Workspace,
    environment: &Environment,
    group: &ProcessGroup,
    notes: &Path,
) -> Result<Environment> {
    let (mut own, path) = (environment.clone(), environment.get("PATH").unwrap_or_default());
    own.variables.retain(|name, _| !DROPPED.iter().any(|dropped| name == dropped));
    let mut chosen = environment.get("TG_TF_PATH");
    for tool in [Tool::Tofu, Tool::Terraform] {
        if let Some(binary) = find_tool(tool, workspace, environment) {
            let stand_in = write_stand_in(&tool.to_string(), &binary, group, notes).await?;
            if chosen.take_if(|chosen| *chosen == tool.to_string()).is_some() {
                own.set("TG_TF_PATH", stand_in);
            }
        }
    }
    if let Some(chosen) = chosen {
        choose_engine(&mut own, chosen.as_ref(), "TG_TF_PATH", group, notes).await?;
    }
    own.set("PATH", format!("{}:{path}", notes.display()));
    for (name, value) in [
        ("TG_NON_INTERACTIVE", "true"),
        ("TG_NO_COLOR", "true"),
        ("TG_LOG_LEVEL", "warn"),
        ("TG_LOG_FORMAT", "bare"),
        ("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true"),
        ("TG_NO_TIPS", "true"),
    ] {
        own.set(name, value);
    }
    environment.selected_workspace.iter().for_each(|name| own.set("TF_WORKSPACE", name));
    Ok(own)
}

/// Has Terragrunt run a stand-in for the program that a setting names.
async fn choose_engine(
    own: &mut Environment,
    program: &Path,
    setting: &str,
    group: &ProcessGroup,
    notes: &Path,
) -> Result<()> {
    let found = search_path(program, own.get("PATH").unwrap_or_default().as_ref());
    let found = found.with_context(|| format!("cannot find {}, which {setting} names", program.display()))?;
    own.set("TG_TF_PATH", write_stand_in("chosen", &found, group, notes).await?);
    Ok(())
}

async fn write_stand_in(name: &str, engine: &Path, group: &ProcessGroup, notes: &Path) -> Result<PathBuf> {
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from);
    let script = format!("#!/bin/sh\nengine={} notes={}\n{STAND_IN}", quoted(engine)?, quoted(notes)?);
    // A file that we wrote could still be open in another check's fork, and then it cannot be run.
    let mut write = Command::new("/bin/sh");
    write.args(["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#]).arg(notes.join(name)).arg(script);
    ensure!(group.run(write, false, |_| {}).await?.status.success(), "cannot write in the cache");
    Ok(notes.join(name))
}

pub(super) fn kept_flags(words: &[String]) -> Vec<(String, String)> {
    let (mut words, mut flags) = (words.iter(), Vec::new());
    while let Some(word) = words.next() {
        let word = word.strip_prefix('-').filter(|rest| rest.starts_with('-')).unwrap_or(word);
        let (flag, value) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        if KEPT_FLAGS.contains(&flag) {
            flags.extend(value.or_else(|| words.next().map(String::as_str)).map(|value| (flag.into(), value.into())));
        }
    }
    flags
}
