//! The `[[pipeline]]` tables, with their rules.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use anchorwatch_core::knowledge::Patterns;
use anchorwatch_core::model::finding::Severity;
use anchorwatch_core::model::revert::{Policy, Rule};
use anchorwatch_core::model::workspace::{SecretSource, parse_duration};
use anchorwatch_core::plan::Secrets;
use anyhow::{Context, Result, anyhow, ensure};
use jiff::SignedDuration;
use secrecy::ExposeSecret;
use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlFile;
use super::values::{SecretReference, UrlOrReference, check_name, check_pool, secret_sources, web_url};
use crate::server::access::Access;
use crate::server::forge::{Forge, ForgeKind};
use crate::server::pipeline::{Github, Gitlab, Pipeline, PipelineApi, Webhook};

const DEFAULT_STOP_AFTER: u32 = 3;
const DEFAULT_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Kind {
    Github,
    Gitlab,
    Webhook,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[pipeline]] table")]
pub struct PipelineTable {
    name: Spanned<String>,
    #[serde(rename = "type")]
    kind: Spanned<Kind>,
    project: Option<String>,
    workflow: Option<String>,
    branch: Option<String>,
    api_url: Option<Spanned<String>>,
    token: Option<Spanned<SecretReference>>,
    trigger_token: Option<Spanned<SecretReference>>,
    url: Option<Spanned<UrlOrReference>>,
    secret: Option<Spanned<SecretReference>>,
    approvers: Option<Spanned<u8>>,
    expires_after: Option<Spanned<String>>,
    timeout: Option<Spanned<String>>,
    #[serde(default)]
    rule: Vec<RuleTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[pipeline.rule]] table")]
struct RuleTable {
    name: Spanned<String>,
    attribute: Spanned<Patterns>,
    #[serde(rename = "type")]
    type_name: Option<Patterns>,
    #[serde(default)]
    labels: BTreeMap<String, String>,
    max_severity: Option<Severity>,
    stop_after: Option<NonZeroU32>,
    window: Option<Spanned<String>>,
}

/// A name stands in a URL, so it is held to the same rules as a pool's.
pub fn read_names(file: &TomlFile, tables: &[PipelineTable]) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for table in tables {
        file.check(&table.name, |name| {
            ensure!(check_pool(name).is_ok(), "a pipeline's name has 1 to 64 letters, digits, - and _");
            ensure!(names.insert(name.clone()), "two pipelines are named {name:?}. Rename one");
            Ok(())
        })?;
    }
    Ok(names)
}

impl PipelineTable {
    pub fn secret_sources(&self) -> Vec<&SecretSource> {
        secret_sources(&[self.token.as_ref(), self.trigger_token.as_ref(), self.secret.as_ref()], self.url.as_ref())
    }

    pub fn read(&self, file: &TomlFile, access: &Access, to_mask: &mut Secrets) -> Result<Pipeline> {
        file.check(&self.kind, |kind| self.check_keys(*kind))?;
        let api: Arc<dyn PipelineApi> = match self.kind.get_ref() {
            Kind::Github => Arc::new(Github {
                forge: self.forge(file, ForgeKind::Github)?,
                project: self.needed(file, "project", &self.project)?.clone(),
                workflow: self.needed(file, "workflow", &self.workflow)?.clone(),
            }),
            Kind::Gitlab => Arc::new(Gitlab {
                forge: self.forge(file, ForgeKind::Gitlab)?,
                project: self.needed(file, "project", &self.project)?.clone(),
                trigger_token: file.secret(self.needed(file, "trigger_token", &self.trigger_token)?)?,
            }),
            Kind::Webhook => {
                let url = file.http_url(self.needed(file, "url", &self.url)?)?;
                to_mask.add(url.expose_secret());
                Arc::new(Webhook { url, secret: file.signing_secret(self.needed(file, "secret", &self.secret)?)? })
            }
        };
        Ok(Pipeline {
            name: self.name.get_ref().clone(),
            branch: self.branch.clone(),
            policy: self.policy(file, access)?,
            api,
        })
    }

    fn needed<'a, T>(&self, file: &TomlFile, key: &str, value: &'a Option<T>) -> Result<&'a T> {
        file.check(&self.kind, |kind| {
            value.as_ref().with_context(|| format!("a pipeline of type {kind} needs `{key}`. Add it"))
        })
    }

    fn check_keys(&self, kind: Kind) -> Result<()> {
        let is_of_a_forge = kind != Kind::Webhook;
        for (key, is_given, is_allowed) in [
            ("project", self.project.is_some(), is_of_a_forge),
            ("branch", self.branch.is_some(), is_of_a_forge),
            ("api_url", self.api_url.is_some(), is_of_a_forge),
            ("token", self.token.is_some(), is_of_a_forge),
            ("workflow", self.workflow.is_some(), kind == Kind::Github),
            ("trigger_token", self.trigger_token.is_some(), kind == Kind::Gitlab),
            ("url", self.url.is_some(), !is_of_a_forge),
            ("secret", self.secret.is_some(), !is_of_a_forge),
        ] {
            ensure!(is_allowed || !is_given, "a pipeline of type {kind} takes no `{key}`. Remove it");
        }
        Ok(())
    }

    fn forge(&self, file: &TomlFile, kind: ForgeKind) -> Result<Forge> {
        let url = kind.api().default_url();
        let api_url =
            file.optional(&self.api_url, |text| web_url(text))?.unwrap_or_else(|| kind.api().default_api_url(url));
        Ok(Forge { kind, url: url.into(), api_url, token: file.secret(self.needed(file, "token", &self.token)?)? })
    }

    fn policy(&self, file: &TomlFile, access: &Access) -> Result<Policy> {
        let default = Policy::default();
        let approvers = file.optional(&self.approvers, |count| {
            ensure!((1..=2).contains(count), "approvers is 1 or 2");
            ensure!(
                *count == 1 || !access.is_open(),
                "without sign-in, nobody is a second approver. Add [[token]] tables or [oidc]"
            );
            Ok(*count)
        })?;
        let mut rules: Vec<Rule> = Vec::new();
        for table in &self.rule {
            file.check(&table.name, |name| {
                ensure!(rules.iter().all(|rule| rule.name != *name), "two rules are named {name:?}. Rename one");
                Ok(())
            })?;
            rules.push(table.read(file)?);
        }
        Ok(Policy {
            approvers: approvers.unwrap_or(default.approvers),
            expires_after: read_length(file, &self.expires_after)?.unwrap_or(default.expires_after),
            timeout: read_length(file, &self.timeout)?.unwrap_or(default.timeout),
            rules,
        })
    }
}

impl RuleTable {
    fn read(&self, file: &TomlFile) -> Result<Rule> {
        let attribute = file.check(&self.attribute, |patterns| {
            ensure!(patterns.names_anything(), "name the attributes that the rule may revert, such as \"tags\"");
            Ok(patterns.clone())
        })?;
        Ok(Rule {
            name: file.check(&self.name, |name| check_name(name))?,
            labels: self.labels.clone(),
            type_name: self.type_name.clone().unwrap_or_else(Patterns::any),
            attribute,
            max_severity: self.max_severity.unwrap_or(Severity::Low),
            stop_after: self.stop_after.map_or(DEFAULT_STOP_AFTER, NonZeroU32::get),
            window: read_length(file, &self.window)?.unwrap_or(DEFAULT_WINDOW),
        })
    }
}

fn read_length(file: &TomlFile, text: &Option<Spanned<String>>) -> Result<Option<SignedDuration>> {
    file.optional(text, |text| {
        anyhow::Ok(SignedDuration::try_from(parse_duration(text).map_err(|error| anyhow!(error))?)?)
    })
}
