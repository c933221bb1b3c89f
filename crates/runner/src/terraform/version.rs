//! The version of a tool that a workspace asks for, and whether the program that runs is that one.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anchorwatch_core::model::workspace::{Tool, Workspace};
use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::host;

/// tenv, tfenv, asdf and mise look for these in a folder and in those above it.
pub const VERSION_FILES: [&str; 6] =
    [".terraform-version", ".opentofu-version", ".terragrunt-version", ".tool-versions", "mise.toml", ".mise.toml"];

static EXACT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^v?(\d+\.\d+\.\d+(?:-[\w.]+)?)$").expect("a valid pattern"));
/// A shim may print what it installs before the tool prints this line.
static REPORTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:Terraform|OpenTofu|terragrunt version) v?(\d\S*)").expect("a valid pattern"));

/// An exact version. Anything else, such as `latest` or `1.9`, is left to the version manager.
pub struct Pin {
    pub version: String,
    tool: Tool,
    file: PathBuf,
}

/// As the version managers name it.
pub fn product_name(tool: Tool) -> &'static str {
    match tool {
        Tool::Terraform => "terraform",
        Tool::Tofu => "opentofu",
        Tool::Terragrunt => "terragrunt",
    }
}

pub fn own_version_file(folder: &Path, tool: Tool) -> PathBuf {
    folder.join(format!(".{}-version", product_name(tool)))
}

impl Pin {
    /// The nearest file that names the tool decides.
    pub fn of(tool: Tool, workspace: &Workspace) -> Option<Self> {
        let (wanted, file) = match &workspace.version {
            Some(version) if tool != Tool::Terragrunt => (version.clone(), "atlantis.yaml".into()),
            _ => workspace.path.canonicalize().ok()?.ancestors().find_map(|folder| wanted_in(folder, tool))?,
        };
        Some(Self { version: EXACT.captures(&wanted)?[1].to_owned(), tool, file })
    }

    /// `printed` is the answer of `program` when asked for its version.
    pub fn verify(&self, program: &Path, printed: &str) -> Result<()> {
        let Self { version, tool, file } = self;
        let pinned = format!("{} pins {tool} {version}, but {}", file.display(), program.display());
        let reported = REPORTED.captures(printed).with_context(|| format!("{pinned} does not say which it is"))?;
        ensure!(
            reported[1] == *version,
            "{pinned} is {}. Install that version, as {tool}-{version} on PATH or with tenv or mise, or change the pin",
            &reported[1]
        );
        Ok(())
    }
}

fn wanted_in(folder: &Path, tool: Tool) -> Option<(String, PathBuf)> {
    let name = product_name(tool);
    let in_own_file = |text: &str| Some(lines_of(text).next()?.to_owned());
    let in_tool_versions = |text: &str| {
        let (_, versions) =
            lines_of(text).filter_map(|line| line.split_once([' ', '\t'])).find(|(it, _)| *it == name)?;
        Some(versions.trim().to_owned())
    };
    let in_mise = |text: &str| {
        let settings: toml::Table = toml::from_str(text).ok()?;
        let entry = settings.get("tools")?.get(name)?;
        // Of several, the first is the one that runs.
        let entry = entry.get(0).unwrap_or(entry);
        Some(entry.get("version").unwrap_or(entry).as_str()?.to_owned())
    };
    let read =
        |file: PathBuf, find: &dyn Fn(&str) -> Option<String>| Some((find(&host::read_code(&file).ok()?)?, file));
    read(own_version_file(folder, tool), &in_own_file)
        .or_else(|| read(folder.join(".mise.toml"), &in_mise))
        .or_else(|| read(folder.join("mise.toml"), &in_mise))
        .or_else(|| read(folder.join(".tool-versions"), &in_tool_versions))
}

/// Without comments and empty lines.
fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).filter(|line| !line.is_empty())
}
