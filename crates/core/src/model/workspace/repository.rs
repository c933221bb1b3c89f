//! A git repository, the root modules found in it, and the workspaces that those become.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

use super::{SecretSource, Setting, Settings, Tool, Workspace};

#[derive(Clone, Debug)]
pub struct Repository {
    pub name: String,
    /// Holds no password.
    pub url: String,
    /// The remote's default, if absent.
    pub branch: Option<String>,
    pub username: Option<String>,
    pub token: Option<SecretSource>,
    pub ssh_key: Option<PathBuf>,
    pub known_hosts: Option<PathBuf>,
    pub poll: Duration,
    pub selection: Selection,
    /// What its workspaces start from.
    pub template: Workspace,
    /// The first holds the repository's own settings.
    pub overrides: Vec<Override>,
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub include: Option<Globs>,
    pub exclude: Option<Globs>,
}

#[derive(Clone, Debug)]
pub struct Override {
    /// Everything, if absent.
    pub path: Option<Globs>,
    pub settings: Settings,
    pub terraform_workspaces: Vec<String>,
}

/// Each matches a folder with all below it, or one environment as `FOLDER:NAME` or `*:NAME`.
#[derive(Clone, Debug)]
pub struct Globs(GlobSet);

/// A root module, in one of its environments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Root {
    /// From the top of the repository, and empty for that.
    pub folder: String,
    pub environment: Option<String>,
    /// Its name in `atlantis.yaml`.
    pub project: Option<String>,
    pub tool: Option<Tool>,
    pub version: Option<String>,
    pub terraform_workspace: Option<String>,
    /// From `folder`.
    pub var_files: Vec<String>,
    pub backend_config_files: Vec<String>,
    /// The files and folders that a plan of it reads, from the top.
    #[serde(skip)]
    pub reads: BTreeSet<String>,
}

/// As both GitHub and GitLab tell of it.
#[derive(Deserialize)]
pub struct Push {
    #[serde(rename = "ref")]
    pub reference: String,
    pub before: String,
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            // So that `envs/**` also covers `envs` itself.
            let pattern = pattern.trim_start_matches("./").trim_matches('/').trim_end_matches("/**");
            set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
        set.build().map(Self)
    }

    pub fn matches(&self, root: &Root) -> bool {
        let folder = if root.folder.is_empty() { "." } else { &root.folder };
        let mut above = Path::new(folder).ancestors().filter(|folder| !folder.as_os_str().is_empty());
        let mut environments =
            root.environment.iter().flat_map(|name| [format!("{folder}:{name}"), format!(":{name}")]);
        above.any(|folder| self.0.is_match(folder)) || environments.any(|name| self.0.is_match(name))
    }
}

impl Selection {
    pub fn admits(&self, root: &Root) -> bool {
        self.include.as_ref().is_none_or(|it| it.matches(root))
            && !self.exclude.as_ref().is_some_and(|it| it.matches(root))
    }
}

impl Root {
    /// What follows the repository's name in the workspace's.
    pub fn suffix(&self) -> String {
        let place = self.project.as_ref().unwrap_or(&self.folder);
        let environment = self.environment.as_ref().filter(|_| self.project.is_none());
        format!(
            "{}{place}{}",
            if place.is_empty() { "" } else { "/" },
            environment.map(|it| format!(":{it}")).unwrap_or_default()
        )
    }
}

impl Repository {
    const DEFAULT_POLL: Duration = Duration::from_secs(5 * 60);

    /// With no settings of its own.
    pub fn of_folder(name: String) -> Self {
        Self {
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

    pub fn holds(&self, workspace: &str) -> bool {
        workspace.strip_prefix(&self.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']))
    }

    pub fn secret_sources(&self) -> impl Iterator<Item = &SecretSource> {
        self.token.iter().chain(self.overrides.iter().flat_map(|it| it.settings.secret_sources()))
    }

    fn overrides_of<'a>(&'a self, root: &'a Root) -> impl DoubleEndedIterator<Item = &'a Override> {
        self.overrides.iter().filter(|it| it.path.as_ref().is_none_or(|path| path.matches(root)))
    }

    /// The Terraform workspaces that the configuration lists for a root without environments of its own.
    pub fn environments_of(&self, root: Root) -> Vec<Root> {
        let listed = self.overrides_of(&root).map(|it| &it.terraform_workspaces).rfind(|names| !names.is_empty());
        let of = |name: &String| Root {
            environment: Some(name.clone()).filter(|name| name != "default"),
            terraform_workspace: Some(name.clone()),
            ..root.clone()
        };
        match listed.filter(|_| root.environment.is_none() && root.project.is_none()) {
            Some(names) => names.iter().map(of).collect(),
            None => vec![root.clone()],
        }
    }

    pub fn workspace(&self, root: &Root) -> Workspace {
        let found = Workspace {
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
        let tool = found.tool;
        let mut workspace = self.overrides_of(root).fold(found, |under, it| it.settings.clone().laid_over(under));
        // In a mixed repository, `tool` cannot make a unit a plain module, or the other way round.
        if tool == Tool::Terragrunt && workspace.tool != tool {
            let engine = workspace.binary.take().map_or(workspace.tool.to_string(), |path| path.display().to_string());
            workspace.env.entry("TG_TF_PATH".into()).or_insert(Setting::Plain(engine.into()));
            workspace.tool = tool;
        } else if workspace.tool == Tool::Terragrunt && tool != Tool::Terragrunt {
            (workspace.tool, workspace.binary) = (tool, None);
        }
        workspace
    }
}
