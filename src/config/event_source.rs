//! The `[[event_source]]` tables.

use std::collections::BTreeMap;
use std::time::Duration;

use anchorwatch_core::model::event::{EventSource, Feed};
use anchorwatch_core::model::workspace::{Secret, Tool, Workspace, parse_duration};
use anyhow::{Result, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::Config;
use super::shared_keys::{check_pool_has_queue, locate_command};
use super::toml_file::TomlFile;
use super::values::{SecretReference, check_pool, web_url};

const DEFAULT_SILENT_AFTER: Duration = Duration::from_hours(24);
const AZURE_TOKEN: &str = "az account get-access-token --query accessToken --output tsv";
const GOOGLE_TOKEN: &str = "gcloud auth print-access-token";

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Sqs,
    Azure,
    Google,
    Http,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[event_source]] table")]
pub struct EventSourceTable {
    #[serde(rename = "type")]
    kind: Spanned<Kind>,
    name: Option<Spanned<String>>,
    url: Option<Spanned<String>>,
    pool: Option<Spanned<String>>,
    silent_after: Option<Spanned<String>>,
    credentials_command: Option<Vec<String>>,
    token_command: Option<Vec<String>>,
    subscriptions: Option<Vec<String>>,
    projects: Option<Vec<String>>,
    pub secret: Option<Spanned<SecretReference>>,
}

pub fn read_all(file: &TomlFile, tables: &[EventSourceTable], config: &Config) -> Result<Vec<EventSource>> {
    let mut sources: Vec<EventSource> = Vec::new();
    for table in tables {
        let source = table.read(file, config)?;
        file.check(&table.kind, |_| {
            let name = &source.name;
            ensure!(
                sources.iter().all(|other| other.name != *name),
                "two event sources are named {name:?}. Give one a `name`"
            );
            Ok(())
        })?;
        sources.push(source);
    }
    Ok(sources)
}

/// The secrets of the sources that events are posted to, by their names.
pub fn read_secrets(file: &TomlFile, tables: &[EventSourceTable]) -> Result<BTreeMap<String, Secret>> {
    let mut secrets = BTreeMap::new();
    for table in tables {
        let Some(reference) = &table.secret else { continue };
        secrets.insert(table.name(), file.signing_secret(reference)?);
    }
    Ok(secrets)
}

impl EventSourceTable {
    fn name(&self) -> String {
        self.name.as_ref().map_or_else(|| self.kind.get_ref().to_string(), |name| name.get_ref().clone())
    }

    fn read(&self, file: &TomlFile, config: &Config) -> Result<EventSource> {
        file.check(&self.kind, |kind| self.check_keys(*kind))?;
        // A name stands in a URL and in metrics, so it is held to the same rules as a pool's.
        file.optional(&self.name, |name| check_pool(name))?;
        let url = file.optional(&self.url, |text| web_url(text))?;
        let url_or = |default: &str| url.clone().unwrap_or_else(|| default.to_owned());
        let token_command = |default: &str| match &self.token_command {
            Some(words) => locate_command(words.clone(), &file.folder),
            None => default.split(' ').map(str::to_owned).collect(),
        };
        let feed = match self.kind.get_ref() {
            Kind::Sqs => Feed::Sqs { url: url_or("") },
            Kind::Azure => Feed::Azure {
                url: url_or("https://management.azure.com"),
                subscriptions: self.subscriptions.clone().unwrap_or_default(),
                token_command: token_command(AZURE_TOKEN),
            },
            Kind::Google => Feed::Google {
                url: url_or("https://logging.googleapis.com"),
                projects: self.projects.clone().unwrap_or_default(),
                token_command: token_command(GOOGLE_TOKEN),
            },
            Kind::Http => Feed::Http,
        };
        let credentials_command = locate_command(self.credentials_command.clone().unwrap_or_default(), &file.folder);
        Ok(EventSource {
            name: self.name(),
            feed,
            pool: file.optional(&self.pool, |name| check_pool_has_queue(name, config))?,
            silent_after: file
                .optional(&self.silent_after, |text| parse_duration(text))?
                .unwrap_or(DEFAULT_SILENT_AFTER),
            access: Workspace {
                credentials_command,
                ..Workspace::new(self.name(), file.folder.clone(), Tool::Terraform)
            },
        })
    }

    fn check_keys(&self, kind: Kind) -> Result<()> {
        let is_listed = |list: &Option<Vec<String>>| list.as_ref().is_some_and(|items| !items.is_empty());
        let has_a_token = matches!(kind, Kind::Azure | Kind::Google);
        // Each key, whether it is there, whether it may be, and whether it has to be.
        for (key, is_given, is_allowed, is_needed) in [
            ("url", self.url.is_some(), kind != Kind::Http, kind == Kind::Sqs),
            ("pool", self.pool.is_some(), kind != Kind::Http, false),
            ("credentials_command", self.credentials_command.is_some(), kind != Kind::Http, false),
            ("token_command", self.token_command.is_some(), has_a_token, false),
            ("subscriptions", is_listed(&self.subscriptions), kind == Kind::Azure, kind == Kind::Azure),
            ("projects", is_listed(&self.projects), kind == Kind::Google, kind == Kind::Google),
            ("secret", self.secret.is_some(), kind == Kind::Http, kind == Kind::Http),
        ] {
            ensure!(is_allowed || !is_given, "a source of type {kind} takes no `{key}`. Remove it");
            ensure!(is_given || !is_needed, "a source of type {kind} needs `{key}`. Add it");
        }
        Ok(())
    }
}
