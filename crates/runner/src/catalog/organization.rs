//! An organization of HCP Terraform as a source of workspaces. Their code is what was last uploaded for a run, so no
//! access to the repositories behind them is needed.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anchorwatch_core::model::workspace::{Repository, Root, Workspace};
use anchorwatch_core::plan::Secrets;
use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use serde_json::Value as Json;
use tokio::task::block_in_place;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::discovery::paths::from_top;
use crate::process::{Limits, ProcessGroup};
use crate::terraform::{Cache, CliConfig, Environment, Organization, RunFolder};

const TIMEOUT: Duration = Duration::from_mins(10);
const MAX_UNPACKED_BYTES: u64 = 2 << 30;
/// The code of a workspace that runs remotely need name no backend. If it names one, HCP Terraform overrides it too.
const BACKEND_FILE: &str = "zzz_anchorwatch_backend_override.tf";

pub struct Source<'a> {
    repository: &'a Repository,
    host: &'a str,
    organization: Organization,
    limits: Limits,
}

impl<'a> Source<'a> {
    pub async fn connect(repository: &'a Repository, host: &'a str, cancel: &CancellationToken) -> Result<Self> {
        let limits = Limits { deadline: Instant::now() + TIMEOUT, cancel: cancel.clone() };
        let group = ProcessGroup::start(limits.clone())?;
        let environment = Environment::of(&repository.template, &mut Secrets::default())?;
        let config = CliConfig::read(repository.workspace(&Root::default()).tool, &environment, &group);
        let organization = limits.within(Organization::connect(host, &repository.name, None, &config)).await?;
        Ok(Self { repository, host, organization, limits })
    }

    /// A workspace in the execution mode *Local* has no code there, and one without a state has never been applied.
    pub async fn roots(&self) -> Result<Vec<Root>> {
        let listed = self.limits.within(self.organization.workspaces(&[])).await?;
        let root_of = |workspace: &Json| {
            related_id(workspace, "current-state-version")
                .and(related_id(workspace, "current-configuration-version"))?;
            let name = workspace["attributes"]["name"].as_str().filter(|name| is_plain_name(name))?;
            let is_local = workspace["attributes"]["execution-mode"] == "local";
            (!is_local).then(|| Root { folder: name.to_owned(), ..Root::default() })
        };
        Ok(listed.iter().filter_map(root_of).filter(|root| self.repository.selection.admits(root)).collect())
    }

    /// The workspace's paths lead into the folder, and hold for as long as that lives.
    pub async fn download(&self, root: &Root, cache: &Cache) -> Result<(Workspace, RunFolder)> {
        let name = &root.folder;
        let found =
            self.limits.within(self.organization.workspace(name)).await?.context("it has been deleted or renamed")?;
        let version = related_id(&found, "current-configuration-version").context("it has no uploaded code")?;
        let archive = self.limits.within(self.organization.configuration_version(version)).await?;

        let top = block_in_place(|| cache.run_folder(None))?;
        block_in_place(|| tar::Archive::new(GzDecoder::new(&archive[..]).take(MAX_UNPACKED_BYTES)).unpack(top.path()))
            .with_context(|| format!("{version} is no archive of at most {} GiB", MAX_UNPACKED_BYTES >> 30))?;

        let written = found["attributes"]["working-directory"].as_str().unwrap_or_default();
        let folder = from_top("", written.trim_start_matches('/'))
            .and_then(|folder| top.path().join(folder).canonicalize().ok());
        let folder = folder.filter(|folder| folder.starts_with(top.path()));
        let folder = folder.with_context(|| format!("{version} lacks the working directory {written:?}"))?;
        self.name_the_backend(&folder, name)?;
        Ok((Workspace { path: folder, ..self.repository.workspace(root) }.checked_out_in(top.path()), top))
    }

    fn name_the_backend(&self, folder: &Path, workspace: &str) -> Result<()> {
        let (host, organization) = (self.host, &self.repository.name);
        let file = folder.join(BACKEND_FILE);
        ensure!(!file.is_symlink(), "its code holds a link named {BACKEND_FILE}");
        let settings =
            format!("hostname = {host:?}\norganization = {organization:?}\nworkspaces {{\nname = {workspace:?}\n}}");
        Ok(fs::write(file, format!("terraform {{\ncloud {{\n{settings}\n}}\n}}\n"))?)
    }
}

fn related_id<'a>(workspace: &'a Json, relationship: &str) -> Option<&'a str> {
    workspace["relationships"][relationship]["data"]["id"].as_str()
}

/// HCP Terraform allows no other names, and these can be written into code as they are.
fn is_plain_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
