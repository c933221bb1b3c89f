//! The keys that a workspace, a repository and an override share. Each layer is laid over the one before.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::PathBuf;
use std::time::Duration;

use super::{Mode, Schedule, SecretSource, Setting, Tool, Workspace};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub tool: Option<Tool>,
    pub binary: Option<PathBuf>,
    pub schedule: Option<Schedule>,
    pub timeout: Option<Duration>,
    pub settle: Option<Duration>,
    pub pool: Option<String>,
    pub group: Option<String>,
    pub pipeline: Option<String>,
    pub credentials_command: Option<Vec<String>>,
    pub terraform_workspace: Option<String>,
    pub var_files: Vec<PathBuf>,
    pub variables: BTreeMap<String, Setting>,
    pub backend_config_files: Vec<PathBuf>,
    pub backend_config: BTreeMap<String, Setting>,
    pub env: BTreeMap<String, Setting>,
    pub mirror_include: Vec<PathBuf>,
    pub mirror_exclude: Vec<PathBuf>,
    pub mode: Option<Mode>,
    pub parallelism: Option<NonZeroU8>,
    pub lock: Option<bool>,
    pub allow_empty: Option<bool>,
    pub relay: Option<bool>,
    pub labels: BTreeMap<String, String>,
    pub source_url: Option<String>,
    pub cloudtrail: Option<bool>,
    pub unmanaged: Option<bool>,
    pub unmanaged_types: Vec<String>,
    pub unmanaged_schedule: Option<Schedule>,
}

impl Settings {
    /// Single values replace, and lists and tables add.
    pub fn laid_over(self, mut under: Workspace) -> Workspace {
        under.var_files.extend(self.var_files);
        under.variables.extend(self.variables);
        under.backend_config_files.extend(self.backend_config_files);
        under.backend_config.extend(self.backend_config);
        under.env.extend(self.env);
        under.include.extend(self.mirror_include);
        under.exclude.extend(self.mirror_exclude);
        under.unmanaged_types.extend(self.unmanaged_types);
        under.labels.extend(self.labels);
        Workspace {
            tool: self.tool.unwrap_or(under.tool),
            binary: self.binary.or(under.binary),
            schedule: self.schedule.unwrap_or(under.schedule),
            timeout: self.timeout.unwrap_or(under.timeout),
            settle: self.settle.unwrap_or(under.settle),
            pool: self.pool.or(under.pool),
            group: self.group.or(under.group),
            pipeline: self.pipeline.or(under.pipeline),
            credentials_command: self.credentials_command.unwrap_or(under.credentials_command),
            terraform_workspace: self.terraform_workspace.or(under.terraform_workspace),
            mode: self.mode.unwrap_or(under.mode),
            parallelism: self.parallelism.or(under.parallelism),
            lock: self.lock.unwrap_or(under.lock),
            allow_empty: self.allow_empty.unwrap_or(under.allow_empty),
            relay: self.relay.unwrap_or(under.relay),
            source_url: self.source_url.or(under.source_url),
            cloudtrail: self.cloudtrail.unwrap_or(under.cloudtrail),
            unmanaged: self.unmanaged.unwrap_or(under.unmanaged),
            unmanaged_schedule: self.unmanaged_schedule.unwrap_or(under.unmanaged_schedule),
            ..under
        }
    }

    pub fn secret_sources(&self) -> impl Iterator<Item = &SecretSource> {
        self.variables.values().chain(self.backend_config.values()).chain(self.env.values()).filter_map(Setting::source)
    }
}
