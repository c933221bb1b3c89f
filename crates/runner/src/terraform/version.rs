//! The version of a tool that a workspace asks for, and whether the program that runs is that one.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anchorwatch_core::model::workspace::{Tool, Workspace};
use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::terragrunt::stack;
use crate::host;

/// tenv, tfenv, asdf and mise look for these in a folder and in those above it.
pub const VERSION_FILES: [&str; 6] =
    [".terraform-version", ".opentofu-version", ".terragrunt-version", ".tool-versions", "mise.toml", ".mise.toml"];

static EXACT_VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^v?(\d+\.\d+\.\d+(?:-[\w.]+)?)$").expect("a valid pattern"));
/// The line in which a tool says its version. A version manager's shim may first print what it installs.
static REPORTED_VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:Terraform|OpenTofu|terragrunt version) v?(\d\S*)").expect("a valid pattern"));

/// An exact version. Anything else, such as `latest` or `1.9`, is left to the version manager.
pub struct VersionPin {
    pub version: String,
    tool: Tool,
    /// The file that pins it.
    file: PathBuf,
}

/// The tool's name as the version managers spell it.
pub fn product_name(tool: Tool) -> &'static str {
    match tool {
        Tool::Terraform => "terraform",
        Tool::Tofu => "opentofu",
        Tool::Terragrunt => "terragrunt",
    }
}

/// The file that holds nothing but this tool's version, such as `.terraform-version`.
pub fn own_version_file(folder: &Path, tool: Tool) -> PathBuf {
    folder.join(format!(".{}-version", product_name(tool)))
}

impl VersionPin {
    /// The version of an Atlantis project comes first. Otherwise the nearest file that names the tool decides.
    pub fn of(tool: Tool, workspace: &Workspace) -> Option<Self> {
        let (wanted, file) = match &workspace.version {
            Some(version) if tool != Tool::Terragrunt => (version.clone(), "atlantis.yaml".into()),
            _ => stack::real_path(&workspace.path).ok()?.ancestors().find_map(|folder| wanted_in(folder, tool))?,
        };
        Some(Self { version: EXACT_VERSION.captures(&wanted)?[1].to_owned(), tool, file })
    }

    /// Fails if the program is another version. `printed` is the answer of `program` when asked for its version.
    pub fn verify(&self, program: &Path, printed: &str) -> Result<()> {
        let Self { version, tool, file } = self;
        let pinned = format!("{} pins {tool} {version}, but {}", file.display(), program.display());
        let reported =
            REPORTED_VERSION.captures(printed).with_context(|| format!("{pinned} does not say which it is"))?;
        ensure!(
            reported[1] == *version,
            "{pinned} is {}. Install that version, as {tool}-{version} on PATH or with tenv or mise, or change the pin",
            &reported[1]
        );
        Ok(())
    }
}

/// The version that a file in this very folder asks for, and that file.
fn wanted_in(folder: &Path, tool: Tool) -> Option<(String, PathBuf)> {
    let name = product_name(tool);
    read_version(own_version_file(folder, tool), version_in_own_file)
        .or_else(|| read_version(folder.join(".mise.toml"), |text| version_in_mise_toml(text, name)))
        .or_else(|| read_version(folder.join("mise.toml"), |text| version_in_mise_toml(text, name)))
        .or_else(|| read_version(folder.join(".tool-versions"), |text| version_in_tool_versions(text, name)))
}

fn read_version(file: PathBuf, version_in: impl Fn(&str) -> Option<String>) -> Option<(String, PathBuf)> {
    let text = host::read_code(&file).ok()?;
    Some((version_in(&text)?, file))
}

fn version_in_own_file(text: &str) -> Option<String> {
    meaningful_lines(text).next().map(str::to_owned)
}

fn version_in_tool_versions(text: &str, tool_name: &str) -> Option<String> {
    let mut entries = meaningful_lines(text).filter_map(|line| line.split_once([' ', '\t']));
    let (_, versions) = entries.find(|(name, _)| *name == tool_name)?;
    Some(versions.trim().to_owned())
}

/// An entry there is a version, a table with a `version`, or a list of either, whose first item is the one that runs.
fn version_in_mise_toml(text: &str, tool_name: &str) -> Option<String> {
    let settings: toml::Table = toml::from_str(text).ok()?;
    let entry = settings.get("tools")?.get(tool_name)?;
    let first = entry.get(0).unwrap_or(entry);
    let version = first.get("version").unwrap_or(first);
    version.as_str().map(str::to_owned)
}

/// The lines of a file without comments, leaving out those that are then empty.
fn meaningful_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).filter(|line| !line.is_empty())
}
