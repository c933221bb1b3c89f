//! The projects in an `atlantis.yaml`. Of a workflow only the files that it names are taken, never a command.

use std::collections::BTreeMap;
use std::path::Path;

use anchorwatch_core::model::workspace::{Root, Tool};
use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::Value as Json;

use super::inside;
use crate::host;

pub(super) struct Projects {
    pub roots: Vec<Root>,
    pub allows_others: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    projects: Option<Vec<Project>>,
    workflows: Option<BTreeMap<String, Json>>,
    autodiscover: Json,
}

#[derive(Deserialize)]
struct Project {
    name: Option<String>,
    dir: String,
    workspace: Option<String>,
    workflow: Option<String>,
    terraform_version: Option<String>,
    terraform_distribution: Option<String>,
}

pub(super) fn read(top: &Path) -> Result<Option<Projects>> {
    let Some(name) = ["atlantis.yaml", "atlantis.yml"].into_iter().find(|name| top.join(name).is_file()) else {
        return Ok(None);
    };
    let text = host::read_text(&top.join(name)).map_err(|error| anyhow!("{name}: {error}"))?;
    // Below its first line, an error quotes the file.
    let file: Option<File> = serde_saphyr::from_str(&text)
        .map_err(|error| anyhow!("atlantis.yaml: {}", error.to_string().lines().next().unwrap_or_default()))?;
    let File { projects, workflows, autodiscover } = file.unwrap_or_default();
    let root = |project: Project| {
        let workflow = project.workflow.as_ref().and_then(|name| workflows.as_ref()?.get(name));
        root_of(top, project, workflow.unwrap_or(&Json::Null))
    };
    let roots: Vec<Root> = projects.into_iter().flatten().map(root).collect::<Result<_>>()?;
    Ok(Some(Projects { allows_others: roots.is_empty() || autodiscover["mode"] == "enabled", roots }))
}

fn root_of(top: &Path, project: Project, workflow: &Json) -> Result<Root> {
    let folder = inside("", &project.dir)
        .with_context(|| format!("atlantis.yaml: the dir {:?} is outside of the repository", project.dir))?;
    let workspace = project.workspace.as_deref().unwrap_or("default");
    let mut words = Vec::new();
    for step in workflow["plan"]["steps"].as_array().into_iter().flatten() {
        let extra = ["init", "plan"].into_iter().flat_map(|name| step[name]["extra_args"].as_array()).flatten();
        for text in extra.chain([&step["run"], &step["run"]["command"]]).filter_map(Json::as_str) {
            let named = [("WORKSPACE", workspace), ("PROJECT_NAME", project.name.as_deref().unwrap_or_default())];
            let text = named.iter().fold(text.to_owned(), |text, (name, value)| {
                text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
            });
            words.extend(shlex::split(&text).unwrap_or_default());
        }
    }
    let files_after = |flag: &str| -> Vec<String> {
        let value = |(place, word): (usize, &String)| match word.trim_start_matches('-').strip_prefix(flag)? {
            "" => words.get(place + 1).cloned(),
            rest => rest.strip_prefix('=').map(Into::into),
        };
        words
            .iter()
            .enumerate()
            .filter_map(value)
            .filter(|file| !file.contains('=') && inside(&folder, file).is_some())
            .collect()
    };
    // Atlantis adds this one unasked.
    let own = Some(format!("env/{workspace}.tfvars")).filter(|file| top.join(&folder).join(file).is_file());
    let environment = project.workspace.clone().filter(|name| name != "default");
    Ok(Root {
        var_files: files_after("var-file").into_iter().chain(own).collect(),
        backend_config_files: files_after("backend-config"),
        tool: (project.terraform_distribution.as_deref() == Some("opentofu")).then_some(Tool::Tofu),
        version: project.terraform_version.map(|version| version.trim_start_matches('v').into()),
        terraform_workspace: environment.clone(),
        project: project.name,
        environment,
        folder,
        ..Root::default()
    })
}
