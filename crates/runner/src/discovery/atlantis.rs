//! The projects in an `atlantis.yaml`. A workflow's commands are never run: they are only read for the variable files
//! and backend files that they name.

use std::collections::BTreeMap;
use std::path::Path;

use anchorwatch_core::model::workspace::{Root, Tool};
use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::Value as Json;

use super::paths::from_top;
use crate::host;

pub struct ListedProjects {
    pub roots: Vec<Root>,
    /// Whether folders that are not listed may be roots too.
    pub allows_others: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AtlantisConfig {
    projects: Option<Vec<AtlantisProject>>,
    workflows: Option<BTreeMap<String, Json>>,
    autodiscover: Json,
}

#[derive(Deserialize)]
struct AtlantisProject {
    name: Option<String>,
    dir: String,
    workspace: Option<String>,
    workflow: Option<String>,
    terraform_version: Option<String>,
    terraform_distribution: Option<String>,
}

/// A tree without the file lists no projects, and allows any.
pub fn read(top: &Path) -> Result<ListedProjects> {
    let config = read_config(top)?.unwrap_or_default();
    let workflows = config.workflows.unwrap_or_default();
    let mut roots = Vec::new();
    for project in config.projects.unwrap_or_default() {
        let workflow = project.workflow.as_ref().and_then(|name| workflows.get(name));
        roots.push(root_of(top, project, workflow.unwrap_or(&Json::Null))?);
    }
    Ok(ListedProjects { allows_others: roots.is_empty() || config.autodiscover["mode"] == "enabled", roots })
}

fn read_config(top: &Path) -> Result<Option<AtlantisConfig>> {
    let Some(name) = ["atlantis.yaml", "atlantis.yml"].into_iter().find(|name| top.join(name).is_file()) else {
        return Ok(None);
    };
    let text = host::read_text(&top.join(name)).map_err(|error| anyhow!("{name}: {error}"))?;
    // Only the first line of the parser's error is kept, since the others quote the file.
    serde_saphyr::from_str(&text)
        .map_err(|error| anyhow!("atlantis.yaml: {}", error.to_string().lines().next().unwrap_or_default()))
}

fn root_of(top: &Path, project: AtlantisProject, workflow: &Json) -> Result<Root> {
    let folder = from_top("", &project.dir)
        .with_context(|| format!("atlantis.yaml: the dir {:?} is outside of the repository", project.dir))?;
    let words = project.words_of_plan_steps(workflow);

    let mut var_files = files_given_to("var-file", &words, &folder);
    // Atlantis adds this file unasked.
    let workspace_file = format!("env/{}.tfvars", project.workspace_name());
    if top.join(&folder).join(&workspace_file).is_file() {
        var_files.push(workspace_file);
    }

    let tool = match project.terraform_distribution.as_deref() {
        Some("opentofu") => Some(Tool::Tofu),
        _ => None,
    };
    let environment = project.workspace.filter(|name| name != "default");
    Ok(Root {
        var_files,
        backend_config_files: files_given_to("backend-config", &words, &folder),
        tool,
        version: project.terraform_version.map(|version| version.trim_start_matches('v').into()),
        terraform_workspace: environment.clone(),
        project: project.name,
        environment,
        folder,
        ..Root::default()
    })
}

impl AtlantisProject {
    fn workspace_name(&self) -> &str {
        self.workspace.as_deref().unwrap_or("default")
    }

    /// The words of all arguments and commands in a workflow's plan stage, as a shell would split them.
    fn words_of_plan_steps(&self, workflow: &Json) -> Vec<String> {
        let mut words = Vec::new();
        for step in workflow["plan"]["steps"].as_array().into_iter().flatten() {
            let init_arguments = step["init"]["extra_args"].as_array().into_iter().flatten();
            let plan_arguments = step["plan"]["extra_args"].as_array().into_iter().flatten();
            let commands = [&step["run"], &step["run"]["command"]];
            for text in init_arguments.chain(plan_arguments).chain(commands).filter_map(Json::as_str) {
                words.extend(shlex::split(&self.expand_variables(text)).unwrap_or_default());
            }
        }
        words
    }

    /// Fills in the two of Atlantis's environment variables that are used to name files.
    fn expand_variables(&self, text: &str) -> String {
        let project_name = self.name.as_deref().unwrap_or_default();
        text.replace("${WORKSPACE}", self.workspace_name())
            .replace("$WORKSPACE", self.workspace_name())
            .replace("${PROJECT_NAME}", project_name)
            .replace("$PROJECT_NAME", project_name)
    }
}

/// The files in the tree that the words name as `-flag=file` or `-flag file`. Their paths start at `folder`.
fn files_given_to(flag: &str, words: &[String], folder: &str) -> Vec<String> {
    let mut files = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let value = match word.trim_start_matches('-').strip_prefix(flag) {
            Some("") => words.get(index + 1).map(String::as_str),
            Some(rest) => rest.strip_prefix('='),
            None => None,
        };
        // `-backend-config` also takes single settings, as `name=value`.
        if let Some(file) = value
            && !file.contains('=')
            && from_top(folder, file).is_some()
        {
            files.push(file.to_owned());
        }
    }
    files
}
