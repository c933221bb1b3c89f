//! What to plan, and how.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{SecretSource, Tool};

#[derive(Clone, Debug)]
pub struct Workspace {
    pub name: String,
    /// Absolute, like every path here.
    pub path: PathBuf,
    pub tool: Tool,
    pub binary: Option<PathBuf>,
    pub terraform_workspace: Option<String>,
    pub var_files: Vec<PathBuf>,
    pub variables: BTreeMap<String, Setting>,
    pub backend_config_files: Vec<PathBuf>,
    pub backend_config: BTreeMap<String, Setting>,
    pub env: BTreeMap<String, Setting>,
    /// The variables that hold the secrets of the service and of all workspaces.
    pub secret_env: Arc<BTreeSet<String>>,
    /// Copied into the mirror although the code does not name them.
    pub include: Vec<PathBuf>,
    pub exclude: Vec<PathBuf>,
    pub mode: Mode,
    pub timeout: Duration,
    pub lock: bool,
    pub allow_empty: bool,
    pub relay: bool,
    pub labels: BTreeMap<String, String>,
    pub source_url: Option<String>,
    pub cloudtrail: bool,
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

    pub fn new(name: String, path: PathBuf, tool: Tool) -> Self {
        Self {
            name,
            path,
            tool,
            binary: None,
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
            lock: false,
            allow_empty: false,
            relay: true,
            labels: BTreeMap::new(),
            source_url: None,
            cloudtrail: false,
        }
    }

    pub fn secret_sources(&self) -> impl Iterator<Item = &SecretSource> {
        let settings = self.variables.values().chain(self.backend_config.values()).chain(self.env.values());
        settings.filter_map(|setting| match setting {
            Setting::Secret(source) => Some(source),
            Setting::Plain(_) => None,
        })
    }
}
