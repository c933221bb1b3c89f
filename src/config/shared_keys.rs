//! The keys that `[[workspace]]`, `[[repository]]` and `[[repository.override]]` share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::{Schedule, Setting, Settings, parse_duration, parse_wait};
use anyhow::{Result, ensure};
use toml::Spanned;

use super::Config;
use super::toml_file::TomlFile;
use super::values::{check_pool, read_time_zone, web_url};

/// The form of `variables`, `backend_config` and `env`.
pub type SettingsTable = BTreeMap<String, Spanned<Setting>>;

/// Declares a table with keys of its own and the shared ones, and a method `take_shared_keys` that moves the latter
/// into a [`SharedKeys`]. serde's `flatten` would do the same, but loses the line numbers.
macro_rules! with_shared_keys {
    ($(#[$attribute:meta])* struct $name:ident { $($own:tt)* }) => {
        with_shared_keys!(@declare $(#[$attribute])* $name { $($own)* }
            tool: Option<anchorwatch_core::model::workspace::Tool>,
            binary: Option<std::path::PathBuf>,
            schedule: Option<toml::Spanned<String>>,
            time_zone: Option<toml::Spanned<String>>,
            timeout: Option<toml::Spanned<String>>,
            settle: Option<toml::Spanned<String>>,
            pool: Option<toml::Spanned<String>>,
            group: Option<toml::Spanned<String>>,
            pipeline: Option<toml::Spanned<String>>,
            credentials_command: Option<toml::Spanned<Vec<String>>>,
            #[serde(alias = "workspace")]
            terraform_workspace: Option<String>,
            var_files: Vec<toml::Spanned<std::path::PathBuf>>,
            variables: crate::config::shared_keys::SettingsTable,
            backend_config_files: Vec<toml::Spanned<std::path::PathBuf>>,
            backend_config: crate::config::shared_keys::SettingsTable,
            env: crate::config::shared_keys::SettingsTable,
            mirror_include: Vec<toml::Spanned<std::path::PathBuf>>,
            mirror_exclude: Vec<std::path::PathBuf>,
            mode: Option<anchorwatch_core::model::workspace::Mode>,
            parallelism: Option<std::num::NonZeroU8>,
            lock: Option<bool>,
            allow_empty: Option<bool>,
            relay: Option<bool>,
            labels: std::collections::BTreeMap<String, String>,
            source_url: Option<toml::Spanned<String>>,
            cloudtrail: Option<bool>,
            unmanaged: Option<bool>,
            unmanaged_types: Vec<String>,
            unmanaged_schedule: Option<toml::Spanned<String>>,
        );
    };
    (
        @declare $(#[$attribute:meta])* $name:ident { $($own:tt)* }
        $($(#[$key_attribute:meta])* $key:ident: $type:ty,)*
    ) => {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$attribute])*
        pub struct $name {
            $($own)*
            $(#[serde(default)] $(#[$key_attribute])* pub $key: $type,)*
        }

        impl $name {
            #[allow(dead_code, reason = "`SharedKeys` is declared by this macro too, and does not need it")]
            fn take_shared_keys(&mut self) -> crate::config::shared_keys::SharedKeys {
                crate::config::shared_keys::SharedKeys { $($key: std::mem::take(&mut self.$key)),* }
            }
        }
    };
}
pub(super) use with_shared_keys;

with_shared_keys!(
    struct SharedKeys {}
);

impl SharedKeys {
    /// `locate` gives the place of a file that a key names.
    pub fn read(self, file: &TomlFile, config: &Config, locate: impl Fn(&Path) -> Result<PathBuf>) -> Result<Settings> {
        let locate_all = |paths: &[Spanned<PathBuf>]| -> Result<Vec<PathBuf>> {
            paths.iter().map(|path| file.check(path, |path| locate(path))).collect()
        };
        for (name, setting) in &self.env {
            file.check(setting, |setting| check_environment_variable(name, setting))?;
        }
        let zone = read_time_zone(file, &self.time_zone, &config.time_zone)?;
        Ok(Settings {
            tool: self.tool,
            binary: self.binary.map(|program| locate_program(program, &file.folder)),
            schedule: file.optional(&self.schedule, |text| Schedule::parse(text, zone.clone()))?,
            timeout: file.optional(&self.timeout, |text| parse_duration(text))?,
            settle: file.optional(&self.settle, |text| parse_wait(text))?,
            pool: file.optional(&self.pool, |name| check_pool_has_queue(name, config))?,
            group: file.optional(&self.group, |name| check_group_exists(name, config))?,
            pipeline: file.optional(&self.pipeline, |name| check_pipeline_exists(name, config))?,
            credentials_command: self.credentials_command.map(|words| locate_command(words.into_inner(), &file.folder)),
            terraform_workspace: self.terraform_workspace,
            var_files: locate_all(&self.var_files)?,
            variables: locate_secret_files(self.variables, &file.folder),
            backend_config_files: locate_all(&self.backend_config_files)?,
            backend_config: locate_secret_files(self.backend_config, &file.folder),
            env: locate_secret_files(self.env, &file.folder),
            mirror_include: locate_all(&self.mirror_include)?,
            mirror_exclude: self.mirror_exclude,
            mode: self.mode,
            parallelism: self.parallelism,
            lock: self.lock,
            allow_empty: self.allow_empty,
            relay: self.relay,
            labels: self.labels,
            source_url: file.optional(&self.source_url, |template| check_source_url(template))?,
            cloudtrail: self.cloudtrail,
            unmanaged: self.unmanaged,
            unmanaged_types: self.unmanaged_types,
            unmanaged_schedule: file.optional(&self.unmanaged_schedule, |text| Schedule::parse(text, zone))?,
        })
    }
}

/// A relative path starts at `folder`. A bare name stays as it is, to be looked for on PATH.
fn locate_program(program: PathBuf, folder: &Path) -> PathBuf {
    if program.components().count() > 1 { folder.join(program) } else { program }
}

pub(super) fn locate_command(mut words: Vec<String>, folder: &Path) -> Vec<String> {
    if let Some(program) = words.first_mut() {
        *program = locate_program(PathBuf::from(&program), folder).display().to_string();
    }
    words
}

/// Makes the relative path in each `{ file = "PATH" }` start at `folder`.
fn locate_secret_files(table: SettingsTable, folder: &Path) -> BTreeMap<String, Setting> {
    let locate = |setting| match setting {
        Setting::Secret(source) => Setting::Secret(source.starting_at(folder)),
        plain => plain,
    };
    table.into_iter().map(|(name, setting)| (name, locate(setting.into_inner()))).collect()
}

pub(super) fn check_pool_has_queue(name: &str, config: &Config) -> Result<String> {
    ensure!(config.has_queue, "a pool needs a [queue]. Add one, or remove `pool`");
    check_pool(name)
}

fn check_group_exists(name: &str, config: &Config) -> Result<String> {
    ensure!(config.groups.contains_key(name), "there is no group {name:?}. Add a [[group]] of that name");
    Ok(name.to_owned())
}

fn check_pipeline_exists(name: &str, config: &Config) -> Result<String> {
    ensure!(config.pipeline_names.contains(name), "there is no pipeline {name:?}. Add a [[pipeline]] of that name");
    Ok(name.to_owned())
}

/// Unlike other URLs, a template keeps its closing slash.
fn check_source_url(template: &str) -> Result<String> {
    web_url(template)?;
    Ok(template.to_owned())
}

fn check_environment_variable(name: &str, setting: &Setting) -> Result<()> {
    let is_collection = matches!(setting, Setting::Plain(value) if value.is_object() || value.is_array());
    ensure!(!is_collection, "{name} takes a text, {{ env = \"NAME\" }} or {{ file = \"PATH\" }}");
    ensure!(!name.is_empty() && !name.contains(['=', '\0']), "{name:?} cannot be the name of an environment variable");
    Ok(())
}
