//! What to plan, and how.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{Schedule, SecretSource, Tool};

#[derive(Clone, Debug)]
pub struct Workspace {
    pub name: String,
    /// The repository that it was found in. Its paths are then relative, until it is [checked out](Self::checked_out_in).
    pub repository: Option<String>,
    pub path: PathBuf,
    pub tool: Tool,
    pub binary: Option<PathBuf>,
    /// The tool's version, for when no version file names one.
    pub version: Option<String>,
    pub schedule: Schedule,
    pub pool: Option<String>,
    pub group: Option<String>,
    /// The pipeline that applies its approved reverts.
    pub pipeline: Option<String>,
    /// A command that prints variables for the check's environment.
    pub credentials_command: Vec<String>,
    pub terraform_workspace: Option<String>,
    pub var_files: Vec<PathBuf>,
    pub variables: BTreeMap<String, Setting>,
    pub backend_config_files: Vec<PathBuf>,
    pub backend_config: BTreeMap<String, Setting>,
    pub env: BTreeMap<String, Setting>,
    /// The variables that hold the secrets of the service and of all workspaces.
    pub secret_env: Arc<BTreeSet<String>>,
    /// Paths that are copied into the mirror although the code does not name them.
    pub include: Vec<PathBuf>,
    pub exclude: Vec<PathBuf>,
    pub mode: Mode,
    pub timeout: Duration,
    /// How long news waits for a running apply to show, where the state's lock cannot be seen.
    pub settle: Duration,
    /// How many objects Terraform reads at once. Without it, Terraform chooses.
    pub parallelism: Option<NonZeroU8>,
    pub lock: bool,
    pub allow_empty: bool,
    pub relay: bool,
    pub labels: BTreeMap<String, String>,
    pub source_url: Option<String>,
    pub cloudtrail: bool,
    /// Its providers are also asked for the objects that no watched state holds.
    pub unmanaged: bool,
    /// Patterns for the types to list. Without any, all are listed.
    pub unmanaged_types: Vec<String>,
    pub unmanaged_schedule: Schedule,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// A normal plan follows when something has changed.
    #[default]
    Auto,
    RefreshOnly,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Setting {
    Secret(SecretSource),
    Plain(serde_json::Value),
}

/// A workspace's name as one step of a URL's path.
pub fn in_segment(name: &str) -> impl std::fmt::Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, ESCAPED)
}

impl Workspace {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
    /// Longer than the 20 seconds after which an apply writes what it has done so far.
    const DEFAULT_SETTLE: Duration = Duration::from_secs(30);

    pub fn new(name: String, path: PathBuf, tool: Tool) -> Self {
        Self {
            name,
            path,
            tool,
            repository: None,
            binary: None,
            version: None,
            schedule: Schedule::default(),
            pool: None,
            group: None,
            pipeline: None,
            credentials_command: Vec::new(),
            terraform_workspace: None,
            var_files: Vec::new(),
            variables: BTreeMap::new(),
            backend_config_files: Vec::new(),
            backend_config: BTreeMap::new(),
            env: BTreeMap::new(),
            secret_env: Arc::default(),
            include: Vec::new(),
            exclude: Vec::new(),
            mode: Mode::Auto,
            timeout: Self::DEFAULT_TIMEOUT,
            settle: Self::DEFAULT_SETTLE,
            parallelism: None,
            lock: false,
            allow_empty: false,
            relay: true,
            labels: BTreeMap::new(),
            source_url: None,
            cloudtrail: false,
            unmanaged: false,
            unmanaged_types: Vec::new(),
            unmanaged_schedule: Schedule::of_listings(),
        }
    }

    pub fn next_turn(&self, now: Timestamp) -> Timestamp {
        self.schedule.next_after(now, &self.name)
    }

    /// When the workspace counts as stale if no check succeeds after `now`: two turns later, plus the time that a check
    /// may take.
    pub fn stale_after(&self, now: Timestamp) -> Timestamp {
        let second_turn = self.next_turn(self.next_turn(now));
        second_turn.checked_add(self.timeout).unwrap_or(Timestamp::MAX)
    }

    /// Makes the paths absolute, for a repository whose files lie in `top`.
    pub fn checked_out_in(mut self, top: &Path) -> Self {
        self.path = top.join(&self.path);
        for paths in [&mut self.var_files, &mut self.backend_config_files, &mut self.include, &mut self.exclude] {
            for path in paths {
                *path = self.path.join(&path);
            }
        }
        self
    }

    pub fn secret_sources(&self) -> impl Iterator<Item = &SecretSource> {
        let settings = self.variables.values().chain(self.backend_config.values()).chain(self.env.values());
        settings.filter_map(Setting::source)
    }
}

impl Setting {
    pub fn source(&self) -> Option<&SecretSource> {
        match self {
            Self::Secret(source) => Some(source),
            Self::Plain(_) => None,
        }
    }
}
