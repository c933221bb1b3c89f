//! Turns the TOML configuration into validated types. Every error names the file, the line and the way out.
//!
//! Each table is deserialised into a struct that is named after it, such as `ChannelTable`, whose `read` method
//! validates it. Each sets serde's `expecting`, or the struct's name would be a part of the error for a wrong type.

mod access;
mod channel;
mod event_source;
mod folders;
mod forge;
mod group;
mod knowledge;
mod load;
mod pipeline;
mod queue;
mod repository;
mod retention;
mod root;
mod secrets;
mod shared_keys;
mod toml_file;
mod values;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anchorwatch_core::knowledge::Knowledge;
use anchorwatch_core::model::event::EventSource;
use anchorwatch_core::model::workspace::{Repository, Workspace};
use jiff::tz::TimeZone;

pub use self::folders::FolderWorkspace;
use self::root::RootTable;
pub use self::secrets::{ServiceSecrets, WorkerSecrets};
use self::toml_file::TomlFile;
pub use self::values::{check_pool, parse_address};
pub use self::workspace::find_file;
use crate::server::jobs::LimitGroup;
use crate::server::store::Retention;

pub const DEFAULT_FILE: &str = "anchorwatch.toml";

pub struct Config {
    pub listen: SocketAddr,
    /// It has no closing slash.
    pub public_url: Option<String>,
    /// A configuration that was read from a file always has one.
    pub data_dir: Option<PathBuf>,
    pub concurrency: usize,
    pub time_zone: TimeZone,
    pub workspaces: Vec<Workspace>,
    pub repositories: Vec<Repository>,
    pub groups: BTreeMap<String, LimitGroup>,
    pub event_sources: Vec<EventSource>,
    /// The user's knowledge tables and ignore rules, without the built-in ones.
    pub own_tables: Knowledge,
    pub retention: Retention,
    /// The default for workspaces that do not set `relay`.
    relay: bool,
    has_queue: bool,
    pipeline_names: BTreeSet<String>,
    /// The names of all environment variables that the configuration takes a secret from.
    secret_env: Arc<BTreeSet<String>>,
    loaded: Option<LoadedFile>,
}

/// The file is kept because the tables that hold secrets are read only by the commands that need them.
struct LoadedFile {
    file: TomlFile,
    root: RootTable,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            public_url: None,
            data_dir: None,
            concurrency: 4,
            time_zone: TimeZone::UTC,
            workspaces: Vec::new(),
            repositories: Vec::new(),
            groups: BTreeMap::new(),
            event_sources: Vec::new(),
            own_tables: Knowledge::default(),
            retention: Retention::default(),
            relay: true,
            has_queue: false,
            pipeline_names: BTreeSet::new(),
            secret_env: Arc::default(),
            loaded: None,
        }
    }
}

impl Config {
    /// The built-in knowledge tables together with the user's.
    pub fn knowledge(&self) -> Arc<Knowledge> {
        Arc::new(Knowledge::built_in_with(self.own_tables.clone()))
    }

    /// Changes every workspace, also those that are yet to be found in a repository.
    pub fn each_workspace(&mut self, mut change: impl FnMut(&mut Workspace)) {
        for workspace in &mut self.workspaces {
            change(workspace);
        }
        for repository in &mut self.repositories {
            change(&mut repository.template);
        }
    }

    pub fn watches_anything(&self) -> bool {
        !self.workspaces.is_empty() || !self.repositories.is_empty()
    }

    pub fn is_from_an_empty_file(&self) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| loaded.file.is_blank())
    }

    pub fn turn_relay_off(&mut self) {
        self.each_workspace(|workspace| workspace.relay = false);
        for repository in &mut self.repositories {
            for layer in &mut repository.overrides {
                layer.settings.relay = None;
            }
        }
    }

    /// Every pool that a workspace, a repository or an event source names.
    pub fn pools(&self) -> BTreeSet<String> {
        let mut pools: BTreeSet<_> = self.workspaces.iter().filter_map(|workspace| workspace.pool.clone()).collect();
        for repository in &self.repositories {
            pools.extend(repository.overrides.iter().filter_map(|layer| layer.settings.pool.clone()));
        }
        pools.extend(self.event_sources.iter().filter_map(|source| source.pool.clone()));
        pools
    }

    /// Where links in alerts lead.
    pub fn site(&self, listening: SocketAddr) -> String {
        self.public_url.clone().unwrap_or_else(|| format!("http://{listening}"))
    }
}
