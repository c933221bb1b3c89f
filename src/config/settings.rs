//! The keys that `[[workspace]]`, `[[repository]]` and `[[repository.override]]` share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::{Schedule, Setting, Settings, parse_duration, parse_wait};
use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use toml::Spanned;

use super::document::Document;
use super::{Config, web_url};

const MAX_NAME_BYTES: usize = 200;

pub type Table = BTreeMap<String, Spanned<Setting>>;

/// Declares a table with keys of its own and the shared ones. serde's `flatten` would lose the line numbers.
macro_rules! with_shared_keys {
    (struct $name:ident { $($own:tt)* }) => {
        with_shared_keys!(@declare $name { $($own)* }
            tool: Option<anchorwatch_core::model::workspace::Tool>,
            binary: Option<std::path::PathBuf>,
            schedule: Option<toml::Spanned<String>>,
            time_zone: Option<toml::Spanned<String>>,
            timeout: Option<toml::Spanned<String>>,
            settle: Option<toml::Spanned<String>>,
            pool: Option<toml::Spanned<String>>,
            group: Option<toml::Spanned<String>>,
            credentials_command: Option<toml::Spanned<Vec<String>>>,
            #[serde(alias = "workspace")]
            terraform_workspace: Option<String>,
            var_files: Vec<toml::Spanned<std::path::PathBuf>>,
            variables: crate::config::settings::Table,
            backend_config_files: Vec<toml::Spanned<std::path::PathBuf>>,
            backend_config: crate::config::settings::Table,
            env: crate::config::settings::Table,
            mirror_include: Vec<toml::Spanned<std::path::PathBuf>>,
            mirror_exclude: Vec<std::path::PathBuf>,
            mode: Option<anchorwatch_core::model::workspace::Mode>,
            lock: Option<bool>,
            allow_empty: Option<bool>,
            relay: Option<bool>,
            labels: std::collections::BTreeMap<String, String>,
            source_url: Option<toml::Spanned<String>>,
            cloudtrail: Option<bool>,
        );
    };
    (@declare $name:ident { $($own:tt)* } $($(#[$note:meta])* $key:ident: $kind:ty,)*) => {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($own)* $(#[serde(default)] $(#[$note])* pub $key: $kind,)* }

        impl $name {
            #[allow(dead_code, reason = "`Shared` is such a table too")]
            fn take_shared(&mut self) -> crate::config::settings::Shared {
                crate::config::settings::Shared { $($key: std::mem::take(&mut self.$key)),* }
            }
        }
    };
}
pub(super) use with_shared_keys;

with_shared_keys!(
    struct Shared {}
);

pub fn check_name(name: &str) -> Result<String> {
    let is_plain = !name.trim().is_empty() && name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control);
    ensure!(is_plain, "a name has 1 to {MAX_NAME_BYTES} bytes and no control characters");
    Ok(name.to_owned())
}

/// It becomes a part of NATS subjects and stream names.
pub fn check_pool(name: &str) -> Result<String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(is_plain && (1..=64).contains(&name.len()), "a pool's name has 1 to 64 letters, digits, - and _");
    Ok(name.to_owned())
}

pub fn time_zone(document: &Document, name: Option<&Spanned<String>>) -> Result<Option<TimeZone>> {
    let find = |name: &String| {
        TimeZone::get(name).map_err(|_| format!("there is no time zone {name:?}. Use a name such as \"Europe/Berlin\""))
    };
    name.map(|name| document.check(name, find)).transpose()
}

impl Shared {
    /// `find` gives the place of a file that a key names.
    pub fn read(
        self,
        document: &Document,
        config: &Config,
        find: impl Fn(&Path) -> Result<PathBuf>,
    ) -> Result<Settings> {
        let files = |all: &[Spanned<PathBuf>]| {
            all.iter().map(|file| document.check(file, |file| find(file))).collect::<Result<_>>()
        };
        // A bare name is looked for on PATH.
        let program = |path: PathBuf| if path.components().count() > 1 { document.folder.join(path) } else { path };
        let command = |words: &Vec<String>| {
            let Some((first, rest)) = words.split_first() else { return anyhow::Ok(Vec::new()) };
            Ok([&[program(first.into()).display().to_string()], rest].concat())
        };
        let pool = |name: &String| {
            ensure!(config.has_queue, "a pool needs a [queue]. Add one, or remove `pool`");
            check_pool(name)
        };
        let group = |name: &String| match config.groups.contains_key(name) {
            true => Ok(name.clone()),
            false => bail!("there is no group {name:?}. Add a [[group]] of that name"),
        };
        self.env.iter().try_for_each(|(name, setting)| document.check(setting, |it| check_variable(name, it)))?;
        let zone = time_zone(document, self.time_zone.as_ref())?.unwrap_or_else(|| config.time_zone.clone());
        Ok(Settings {
            tool: self.tool,
            binary: self.binary.map(program),
            schedule: document.optional(&self.schedule, |text| Schedule::parse(text, zone))?,
            timeout: document.optional(&self.timeout, |text| parse_duration(text))?,
            settle: document.optional(&self.settle, |text| parse_wait(text))?,
            pool: document.optional(&self.pool, pool)?,
            group: document.optional(&self.group, group)?,
            credentials_command: document.optional(&self.credentials_command, command)?,
            terraform_workspace: self.terraform_workspace,
            var_files: files(&self.var_files)?,
            variables: anchored(self.variables, document),
            backend_config_files: files(&self.backend_config_files)?,
            backend_config: anchored(self.backend_config, document),
            env: anchored(self.env, document),
            mirror_include: files(&self.mirror_include)?,
            mirror_exclude: self.mirror_exclude,
            mode: self.mode,
            lock: self.lock,
            allow_empty: self.allow_empty,
            relay: self.relay,
            labels: self.labels,
            source_url: document.optional(&self.source_url, |url| web_url(url).map(|_| url.clone()))?,
            cloudtrail: self.cloudtrail,
        })
    }
}

fn anchored(table: Table, document: &Document) -> BTreeMap<String, Setting> {
    let anchor = |setting| match setting {
        Setting::Secret(source) => Setting::Secret(source.starting_at(&document.folder)),
        plain => plain,
    };
    table.into_iter().map(|(name, setting)| (name, anchor(setting.into_inner()))).collect()
}

fn check_variable(name: &str, setting: &Setting) -> Result<()> {
    let is_table = matches!(setting, Setting::Plain(value) if value.is_object() || value.is_array());
    ensure!(!is_table, "{name} takes a text, {{ env = \"NAME\" }} or {{ file = \"PATH\" }}");
    ensure!(!name.is_empty() && !name.contains(['=', '\0']), "{name:?} cannot be the name of an environment variable");
    Ok(())
}
