//! A `[[workspace]]` table, or a folder named on the command line, into a workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use toml::Spanned;

use super::document::Document;
use super::file::{self, Settings};
use super::web_url;
use crate::model::{Schedule, Setting, Workspace, parse_duration};
use crate::terraform::detect_tool;

pub const DEFAULT_SCHEDULE: &str = "15m";
const MAX_NAME_BYTES: usize = 200;

pub fn check_name(name: &str) -> Result<String> {
    let is_plain = !name.trim().is_empty() && name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control);
    ensure!(is_plain, "a name has 1 to {MAX_NAME_BYTES} bytes and no control characters");
    Ok(name.to_owned())
}

pub fn time_zone(document: &Document, name: Option<&Spanned<String>>) -> Result<Option<TimeZone>> {
    let find = |name: &String| {
        TimeZone::get(name).map_err(|_| format!("there is no time zone {name:?}. Use a name such as \"Europe/Berlin\""))
    };
    name.map(|name| document.check(name, find)).transpose()
}

/// A file for a workspace is looked for in `base` and, as Terraform would, in the workspace's folder.
pub fn find_file(file: &Path, base: &Path, workspace: &Path) -> Result<PathBuf> {
    match [base, workspace].map(|folder| folder.join(file).canonicalize().ok()) {
        [Some(one), Some(other)] if one != other => {
            bail!("{} could mean {} or {}. Write the whole path", file.display(), one.display(), other.display())
        }
        [Some(found), _] | [_, Some(found)] => Ok(found),
        _ => bail!(
            "there is no {} in {} or in {}. Correct the path",
            file.display(),
            base.display(),
            workspace.display()
        ),
    }
}

pub fn read(
    document: &Document,
    written: file::Workspace,
    zone: &TimeZone,
    relay: bool,
) -> Result<(Workspace, Schedule)> {
    let path = document.check(&written.path, |path| {
        let folder = document.folder.join(path);
        ensure!(
            folder.is_dir(),
            "there is no folder {}. A relative path starts at this file's folder",
            folder.display()
        );
        Ok(folder)
    })?;
    let files = |all: &[Spanned<PathBuf>]| {
        all.iter()
            .map(|file| document.check(file, |file| find_file(file, &document.folder, &path)))
            .collect::<Result<Vec<_>>>()
    };
    let settings = |all: Settings| -> BTreeMap<String, Setting> {
        let anchored = |setting| match setting {
            Setting::Secret(source) => Setting::Secret(source.starting_at(&document.folder)),
            plain => plain,
        };
        all.into_iter().map(|(name, setting)| (name, anchored(setting.into_inner()))).collect()
    };
    for (name, setting) in &written.env {
        document.check(setting, |setting| {
            let is_table = matches!(setting, Setting::Plain(value) if value.is_object() || value.is_array());
            ensure!(!is_table, "{name} takes a text, {{ env = \"NAME\" }} or {{ file = \"PATH\" }}");
            ensure!(
                !name.is_empty() && !name.contains(['=', '\0']),
                "{name:?} cannot be the name of an environment variable"
            );
            Ok(())
        })?;
    }
    let zone = time_zone(document, written.time_zone.as_ref())?.unwrap_or_else(|| zone.clone());
    let schedule = written.schedule.unwrap_or_else(|| Spanned::new(written.name.span(), DEFAULT_SCHEDULE.into()));
    let timeout = written.timeout.map(|timeout| document.check(&timeout, |text| parse_duration(text))).transpose()?;
    let workspace = Workspace {
        name: document.check(&written.name, |name| check_name(name))?,
        tool: written.tool.unwrap_or_else(|| detect_tool(&path)),
        // A bare name is looked for on PATH.
        binary: written
            .binary
            .map(|binary| if binary.components().count() > 1 { document.folder.join(binary) } else { binary }),
        terraform_workspace: written.terraform_workspace,
        var_files: files(&written.var_files)?,
        variables: settings(written.variables),
        backend_config_files: files(&written.backend_config_files)?,
        backend_config: settings(written.backend_config),
        env: settings(written.env),
        secret_env: Default::default(),
        include: files(&written.include)?,
        exclude: written
            .exclude
            .iter()
            .flat_map(|excluded| [document.folder.join(excluded), path.join(excluded)])
            .collect(),
        mode: written.mode,
        timeout: timeout.unwrap_or(Workspace::DEFAULT_TIMEOUT),
        lock: written.lock,
        allow_empty: written.allow_empty,
        relay: written.relay.unwrap_or(relay),
        labels: written.labels,
        cloudtrail: written.cloudtrail,
        source_url: written
            .source_url
            .map(|url| document.check(&url, |url| web_url(url).map(|_| url.clone())))
            .transpose()?,
        path,
    };
    Ok((workspace, document.check(&schedule, |text| Schedule::parse(text, zone))?))
}
