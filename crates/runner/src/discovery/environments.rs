//! The environments of one root module: one for each variable file, or for each Terraform workspace of a local state.
//! Paths here start at the root module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anchorwatch_core::model::workspace::{Root, Tool};
use walkdir::{DirEntry, WalkDir};

use super::tree::Candidate;
use crate::host;
use crate::terraform::{is_unit, source};

/// A file with such a name is for every environment.
const SHARED_NAMES: [&str; 6] = ["common", "shared", "global", "base", "defaults", "secrets"];
/// A file with such a word in its name is for no environment.
const SAMPLE_WORDS: [&str; 3] = ["example", "sample", "template"];
/// Such a word in a file's name says what the file is, and not what it is for.
const FILLER_WORDS: [&str; 11] =
    ["terraform", "tfvars", "json", "vars", "variables", "backend", "tfbackend", "hcl", "conf", "config", "env"];

/// The variable files or the backend files of a root module.
#[derive(Default)]
struct EnvironmentFiles {
    shared: Vec<String>,
    by_environment: BTreeMap<String, Vec<String>>,
}

impl EnvironmentFiles {
    fn add(&mut self, environment: String, path: String) {
        if environment.is_empty() || SHARED_NAMES.contains(&environment.as_str()) {
            self.shared.push(path);
        } else {
            self.by_environment.entry(environment).or_default().push(path);
        }
    }

    /// The shared files come first, so that the environment's own override them.
    fn for_environment(&self, name: &str) -> Vec<String> {
        let own = self.by_environment.get(name).into_iter().flatten();
        self.shared.iter().chain(own).cloned().collect()
    }
}

/// One root for each environment of the candidate.
pub fn roots_of(top: &Path, candidate: &Candidate) -> Vec<Root> {
    let mut plain = Root { folder: candidate.folder.clone(), ..Root::default() };
    if candidate.tool == Tool::Terragrunt {
        return vec![plain];
    }
    let folder = top.join(&candidate.folder);
    let (variables, backends) = variable_and_backend_files(&folder, candidate);
    plain.var_files = variables.shared.clone();
    plain.backend_config_files = backends.shared.clone();

    let local_workspaces: Vec<String> = host::entries_in(folder.join("terraform.tfstate.d"))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    let uses_workspaces = !local_workspaces.is_empty() || candidate.names_the_workspace();

    // The variables of a single environment, with no sign of a second state, are simply the root module's own.
    let with_variables: Vec<&String> = variables.by_environment.keys().collect();
    if let [only] = with_variables[..]
        && backends.by_environment.is_empty()
        && !uses_workspaces
    {
        return vec![Root { var_files: variables.for_environment(only), ..plain }];
    }

    let variables_pick_state = !uses_workspaces && has_backend_for_each(top, candidate, &variables);
    let mut roots = Vec::new();
    let has_default_state = with_variables.is_empty() && folder.join("terraform.tfstate").exists();
    let names: BTreeSet<&String> =
        with_variables.into_iter().chain(backends.by_environment.keys()).chain(&local_workspaces).collect();
    if names.is_empty() || has_default_state {
        roots.push(plain.clone());
    }
    for name in names {
        // Without a state of its own, its variables would be planned against another environment's.
        let has_own_backend = variables_pick_state || backends.by_environment.contains_key(name);
        let terraform_workspace = if has_own_backend { None } else { Some(name.clone()) };
        roots.push(Root {
            terraform_workspace,
            backend_config_files: backends.for_environment(name),
            var_files: variables.for_environment(name),
            environment: Some(name.clone()),
            ..plain.clone()
        });
    }
    roots
}

/// Whether the variables of each environment give it a backend of its own, as with `key = "${var.stage}.tfstate"`.
fn has_backend_for_each(top: &Path, candidate: &Candidate, variables: &EnvironmentFiles) -> bool {
    if candidate.code.computed_backend_settings().is_empty() {
        return false;
    }
    let mut backends = Vec::new();
    for name in variables.by_environment.keys() {
        let backend = candidate.code_with(top, &variables.for_environment(name)).backend_settings();
        if backends.contains(&backend) {
            return false;
        }
        backends.push(backend);
    }
    backends.len() > 1
}

fn variable_and_backend_files(folder: &Path, candidate: &Candidate) -> (EnvironmentFiles, EnvironmentFiles) {
    let backend_kind = candidate.code.backend().and_then(|backend| backend.labels.first()).map_or("", String::as_str);
    let mut variables = EnvironmentFiles::default();
    let mut backends = EnvironmentFiles::default();
    for path in files_in(folder) {
        let environment = environment_in(&path, backend_kind);
        let is_sample = SAMPLE_WORDS.iter().any(|word| environment.contains(word));
        if is_sample || is_loaded_unasked(&path) {
            continue;
        }
        if is_backend_file(&path) {
            backends.add(environment, path);
        } else if is_variable_file(&path) {
            variables.add(environment, path);
        }
    }
    (variables, backends)
}

fn is_variable_file(path: &str) -> bool {
    path.trim_end_matches(".json").ends_with(".tfvars")
}

fn is_backend_file(path: &str) -> bool {
    let holds_settings =
        is_variable_file(path) || [".hcl", ".conf", ".config"].iter().any(|ending| path.ends_with(ending));
    path.ends_with(".tfbackend") || (path.contains("backend") && holds_settings)
}

/// Terraform loads these variable files itself, if they lie in the root module.
fn is_loaded_unasked(path: &str) -> bool {
    !path.contains('/') && (path.contains(".auto.") || path.starts_with("terraform.tfvars"))
}

/// The root module's files, down to the depth of `envs/prod/terraform.tfvars`, without those of other modules.
fn files_in(folder: &Path) -> Vec<String> {
    let walk = WalkDir::new(folder).max_depth(3).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(belongs_to_root_module).flatten() {
        if entry.path().is_file()
            && let Some(path) = entry.path().strip_prefix(folder).ok().and_then(Path::to_str)
        {
            files.push(path.to_owned());
        }
    }
    files
}

fn belongs_to_root_module(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_other_module = source::has_source_files(entry.path()) || is_unit(entry.path());
    entry.depth() == 0 || !(name.starts_with('.') || name == "tests" || name == "examples" || is_other_module)
}

/// The environment that a path names, or an empty text. It is `prod` for each of `prod.tfvars`, `backend-prod.hcl`,
/// `prod.s3.tfbackend` and `envs/prod/terraform.tfvars`.
fn environment_in(path: &str, backend_kind: &str) -> String {
    let mut parts = path.rsplit('/');
    let file_name = parts.next().unwrap_or_default();
    let folder = parts.next();
    let is_two_folders_deep = parts.next().is_some();

    let words: Vec<&str> =
        file_name.split('.').filter(|word| !FILLER_WORDS.contains(word) && *word != backend_kind).collect();
    let name = words.join(".");
    let name = without_the_word_backend(&name);

    match folder {
        // Under `envs/prod/`, the folder names the environment whatever the file is called.
        Some(folder) if !FILLER_WORDS.contains(&folder) && (name.is_empty() || is_two_folders_deep) => folder.into(),
        _ => name.into(),
    }
}

fn without_the_word_backend(name: &str) -> &str {
    name.strip_prefix("backend-")
        .or(name.strip_prefix("backend_"))
        .or(name.strip_suffix("-backend"))
        .or(name.strip_suffix("_backend"))
        .unwrap_or(name)
}
