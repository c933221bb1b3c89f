//! The top level of the configuration, as it is written. `docs/configuration.md` describes each key.

use std::path::PathBuf;

use anchorwatch_core::knowledge::Ignore;
use anchorwatch_core::model::workspace::SecretSource;
use serde::Deserialize;
use toml::Spanned;

use super::access::{OidcTable, TokenTable};
use super::channel::ChannelTable;
use super::event_source::EventSourceTable;
use super::forge::ForgeTable;
use super::group::GroupTable;
use super::pipeline::PipelineTable;
use super::queue::QueueTable;
use super::repository::{OrganizationTable, RepositoryTable};
use super::retention::RetentionTable;
use super::values::{SecretReference, UrlOrReference, secret_sources};
use super::workspace::WorkspaceTable;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RootTable {
    pub listen: Option<Spanned<String>>,
    pub data_dir: Option<PathBuf>,
    pub public_url: Option<Spanned<String>>,
    pub api_token: Option<Spanned<SecretReference>>,
    pub token: Vec<TokenTable>,
    pub oidc: Option<OidcTable>,
    pub concurrency: Option<Spanned<usize>>,
    pub time_zone: Option<Spanned<String>>,
    pub relay: Option<bool>,
    pub knowledge: Vec<Spanned<PathBuf>>,
    pub ignore: Vec<Spanned<Ignore>>,
    pub workspace: Vec<WorkspaceTable>,
    pub repository: Vec<RepositoryTable>,
    pub organization: Vec<OrganizationTable>,
    pub group: Vec<GroupTable>,
    pub retention: RetentionTable,
    pub queue: Option<QueueTable>,
    pub channel: Vec<ChannelTable>,
    pub heartbeat_url: Option<Spanned<UrlOrReference>>,
    pub forge: Vec<ForgeTable>,
    pub pipeline: Vec<PipelineTable>,
    pub event_source: Vec<EventSourceTable>,
}

impl RootTable {
    /// Where the service's own secrets are kept. The secrets that checks use are not among them.
    pub fn secret_sources(&self) -> Vec<&SecretSource> {
        let mut references = vec![self.api_token.as_ref()];
        references.extend(self.forge.iter().map(|forge| Some(&forge.token)));
        references.extend(self.repository.iter().map(|repository| repository.webhook_secret.as_ref()));
        references.extend(self.event_source.iter().map(|source| source.secret.as_ref()));
        references.push(self.oidc.as_ref().and_then(|oidc| oidc.client_secret.as_ref()));

        let mut sources = secret_sources(&references, self.heartbeat_url.as_ref());
        if let Some(queue) = &self.queue {
            sources.extend(queue.secret_sources());
        }
        for channel in &self.channel {
            sources.extend(channel.secret_sources());
        }
        for pipeline in &self.pipeline {
            sources.extend(pipeline.secret_sources());
        }
        sources
    }
}
