//! A git repository or an organization of HCP Terraform, the root modules found in it, and the workspaces that those become.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

use super::{Branching, SecretSource, Setting, Settings, Tool, Workspace};

#[derive(Clone, Debug)]
pub struct Repository {
    pub name: String,
    /// Present if the workspaces are those of the organization of this name, and git is not used.
    pub hcp_host: Option<String>,
    /// The URL holds no password.
    pub url: String,
    /// Without one, the remote's default branch is used.
    pub branch: Option<String>,
    pub username: Option<String>,
    pub token: Option<SecretSource>,
    pub ssh_key: Option<PathBuf>,
    pub known_hosts: Option<PathBuf>,
    pub poll: Duration,
    pub selection: Selection,
    /// What its workspaces start from.
    pub template: Workspace,
    /// The first override holds the repository's own settings.
    pub overrides: Vec<Override>,
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub include: Option<Globs>,
    pub exclude: Option<Globs>,
}

#[derive(Clone, Debug)]
pub struct Override {
    /// Without a path, the override applies to every root module.
    pub path: Option<Globs>,
    pub settings: Settings,
    pub terraform_workspaces: Vec<String>,
}

/// Patterns that pick root modules. Each matches a folder with all below it, or one environment as `FOLDER:NAME` or
/// `*:NAME`.
#[derive(Clone, Debug)]
pub struct Globs {
    patterns: GlobSet,
    /// The folders that the patterns lead through, on their way to an environment or to a unit of a stack.
    above_branches: GlobSet,
}

/// A root module, in one of its environments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Root {
    /// Relative to the top of the repository, and empty for the top itself.
    pub folder: String,
    pub environment: Option<String>,
    /// Its name in `atlantis.yaml`.
    pub project: Option<String>,
    pub tool: Option<Tool>,
    pub version: Option<String>,
    pub terraform_workspace: Option<String>,
    /// Relative to `folder`.
    pub var_files: Vec<String>,
    pub backend_config_files: Vec<String>,
    /// The files and folders that a plan of it reads, relative to the top of the repository.
    #[serde(skip)]
    pub reads: BTreeSet<String>,
    /// Present if it stands for workspaces that no file names.
    #[serde(skip)]
    pub branching: Option<Branching>,
    /// It is watched only because none of its branches is known. Its checks say why.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_placeholder: bool,
}

/// The fields that GitHub's and GitLab's push webhooks share.
#[derive(Deserialize)]
pub struct Push {
    #[serde(rename = "ref")]
    pub reference: String,
    pub before: String,
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let glob = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).build();
        let mut set = GlobSet::builder();
        let mut above_branches = GlobSet::builder();
        for pattern in patterns {
            // So that `envs/**` also covers `envs` itself.
            let pattern = pattern.trim_start_matches("./").trim_matches('/').trim_end_matches("/**");
            set.add(glob(pattern)?);
            for (end, _) in pattern.match_indices(['/', ':']) {
                let is_in_any_folder = pattern[..=end] == *"*:";
                // A cut through braces leaves no pattern.
                if let Ok(above) = glob(if is_in_any_folder { "**" } else { &pattern[..end] }) {
                    above_branches.add(above);
                }
            }
        }
        Ok(Self { patterns: set.build()?, above_branches: above_branches.build()? })
    }

    fn may_match_a_branch_of(&self, root: &Root) -> bool {
        root.folder.is_empty() || self.above_branches.is_match(&root.folder) || self.matches(root)
    }

    pub fn matches(&self, root: &Root) -> bool {
        let folder = if root.folder.is_empty() { "." } else { &root.folder };
        let mut ancestors = Path::new(folder).ancestors().filter(|ancestor| !ancestor.as_os_str().is_empty());
        if ancestors.any(|ancestor| self.patterns.is_match(ancestor)) {
            return true;
        }
        let Some(name) = &root.environment else { return false };
        // `*` does not match a slash, so `*:NAME` is tried without the folder.
        self.patterns.is_match(format!("{folder}:{name}")) || self.patterns.is_match(format!(":{name}"))
    }
}

impl Selection {
    pub fn admits(&self, root: &Root) -> bool {
        let is_included = self.include.as_ref().is_none_or(|globs| globs.matches(root));
        let is_excluded = self.exclude.as_ref().is_some_and(|globs| globs.matches(root));
        is_included && !is_excluded
    }

    /// Whether it is worth looking for the root's branches.
    pub fn may_admit_a_branch_of(&self, root: &Root) -> bool {
        let is_included = self.include.as_ref().is_none_or(|globs| globs.may_match_a_branch_of(root));
        root.branching.is_some() && is_included && !self.exclude.as_ref().is_some_and(|globs| globs.matches(root))
    }
}

impl Root {
    /// What follows the repository's name in the workspace's name.
    pub fn suffix(&self) -> String {
        let place = self.project.as_ref().unwrap_or(&self.folder);
        let slash = if place.is_empty() { "" } else { "/" };
        match (&self.project, &self.environment) {
            (None, Some(environment)) => format!("{slash}{place}:{environment}"),
            _ => format!("{slash}{place}"),
        }
    }
}

impl Repository {
    const DEFAULT_POLL: Duration = Duration::from_secs(5 * 60);

    /// A repository that stands for a local folder, and has no settings of its own.
    pub fn of_folder(name: String) -> Self {
        Self {
            hcp_host: None,
            url: String::new(),
            branch: None,
            username: None,
            token: None,
            ssh_key: None,
            known_hosts: None,
            poll: Self::DEFAULT_POLL,
            selection: Selection::default(),
            template: Workspace::new(name.clone(), PathBuf::new(), Tool::Terraform),
            overrides: Vec::new(),
            name,
        }
    }

    /// Whether a workspace of this name would belong to this repository.
    pub fn holds(&self, workspace: &str) -> bool {
        workspace.strip_prefix(&self.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']))
    }

    pub fn secret_sources(&self) -> impl Iterator<Item = &SecretSource> {
        self.token.iter().chain(self.overrides.iter().flat_map(|layer| layer.settings.secret_sources()))
    }

    fn overrides_of<'a>(&'a self, root: &'a Root) -> impl DoubleEndedIterator<Item = &'a Override> {
        self.overrides.iter().filter(|layer| layer.path.as_ref().is_none_or(|globs| globs.matches(root)))
    }

    /// Gives a root without environments of its own one for each Terraform workspace that the configuration lists.
    pub fn environments_of(&self, root: Root) -> Vec<Root> {
        if root.environment.is_some() || root.project.is_some() {
            return vec![root];
        }
        let last_listing = self.overrides_of(&root).rfind(|layer| !layer.terraform_workspaces.is_empty());
        let Some(layer) = last_listing else { return vec![root.clone()] };
        layer.terraform_workspaces.iter().map(|name| root.in_terraform_workspace(name)).collect()
    }

    pub fn workspace(&self, root: &Root) -> Workspace {
        let mut workspace = Workspace {
            name: format!("{}{}", self.name, root.suffix()),
            repository: Some(self.name.clone()),
            path: root.folder.clone().into(),
            tool: root.tool.unwrap_or(self.template.tool),
            version: root.version.clone(),
            terraform_workspace: root.terraform_workspace.clone(),
            var_files: root.var_files.iter().map(Into::into).collect(),
            backend_config_files: root.backend_config_files.iter().map(Into::into).collect(),
            ..self.template.clone()
        };
        let discovered_tool = workspace.tool;
        for layer in self.overrides_of(root) {
            workspace = layer.settings.clone().laid_over(workspace);
        }
        keep_kind_of_root(&mut workspace, discovered_tool);
        workspace
    }
}

/// The environment variable from which Terraform takes a host's token.
pub fn token_variable(host: &str) -> String {
    format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"))
}

/// In a mixed repository, the `tool` setting cannot make a Terragrunt unit a plain module, or the other way round.
/// For a unit, it chooses the engine that Terragrunt runs.
fn keep_kind_of_root(workspace: &mut Workspace, discovered_tool: Tool) {
    let is_unit = discovered_tool == Tool::Terragrunt;
    let is_set_to_terragrunt = workspace.tool == Tool::Terragrunt;
    if is_unit && !is_set_to_terragrunt {
        let engine = match workspace.binary.take() {
            Some(path) => path.display().to_string(),
            None => workspace.tool.to_string(),
        };
        workspace.env.entry("TG_TF_PATH".into()).or_insert(Setting::Plain(engine.into()));
        workspace.tool = discovered_tool;
    } else if !is_unit && is_set_to_terragrunt {
        workspace.tool = discovered_tool;
        workspace.binary = None;
    }
}
