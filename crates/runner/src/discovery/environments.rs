//! The environments of one root module: one for each variable file, or for each Terraform workspace of a local state.

use std::collections::BTreeMap;
use std::path::Path;

use anchorwatch_core::model::workspace::{Root, Tool};
use walkdir::WalkDir;

use super::Candidate;
use crate::terraform::{is_unit, source};

/// Every environment gets these.
const SHARED: [&str; 6] = ["common", "shared", "global", "base", "defaults", "secrets"];
const SAMPLES: [&str; 3] = ["example", "sample", "template"];
/// Such a word in a file's name says what the file is, and not what it is for.
const FILLER: [&str; 11] =
    ["terraform", "tfvars", "json", "vars", "variables", "backend", "tfbackend", "hcl", "conf", "config", "env"];

pub(super) fn of(top: &Path, candidate: &Candidate) -> Vec<Root> {
    let (folder, plain) = (top.join(&candidate.folder), Root { folder: candidate.folder.clone(), ..Root::default() });
    if candidate.tool == Tool::Terragrunt {
        return vec![plain];
    }
    let kind = candidate.code.backend().and_then(|backend| backend.labels.first()).map_or("", String::as_str);
    let (mut variables, mut backends) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for path in files_in(&folder) {
        let is_variables = path.trim_end_matches(".json").ends_with(".tfvars");
        let is_backend = path.ends_with(".tfbackend")
            || (path.contains("backend")
                && (is_variables || [".hcl", ".conf", ".config"].iter().any(|it| path.ends_with(it))));
        let is_loaded_anyway = !path.contains('/') && (path.contains(".auto.") || path.starts_with("terraform.tfvars"));
        let name = environment_in(&path, kind);
        if !SAMPLES.iter().any(|word| name.contains(word)) && !is_loaded_anyway && (is_backend || is_variables) {
            let name = if SHARED.contains(&name.as_str()) { String::new() } else { name };
            if is_backend { &mut backends } else { &mut variables }.entry(name).or_default().push(path);
        }
    }
    let plain = Root {
        var_files: variables.remove("").unwrap_or_default(),
        backend_config_files: backends.remove("").unwrap_or_default(),
        ..plain
    };
    let states = folder.join("terraform.tfstate.d").read_dir().into_iter().flatten().flatten();
    let states: Vec<String> = states.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let uses_workspaces =
        !states.is_empty() || candidate.code.files.iter().any(|file| file.text.contains("terraform.workspace"));
    if let (Some(only), 1, true, false) =
        (variables.values().next(), variables.len(), backends.is_empty(), uses_workspaces)
    {
        return vec![Root { var_files: [&plain.var_files[..], only].concat(), ..plain }];
    }
    let has_default_state = folder.join("terraform.tfstate").exists() && variables.is_empty();
    for name in backends.keys().chain(&states) {
        variables.entry(name.clone()).or_default();
    }
    let environment = |(name, files): (String, Vec<String>)| Root {
        // Without a state of its own, its variables would be planned against another environment's.
        terraform_workspace: (!backends.contains_key(&name)).then(|| name.clone()),
        backend_config_files: plain
            .backend_config_files
            .iter()
            .chain(backends.get(&name).into_iter().flatten())
            .cloned()
            .collect(),
        var_files: [plain.var_files.clone(), files].concat(),
        environment: Some(name),
        ..plain.clone()
    };
    let default = (variables.is_empty() || has_default_state).then(|| plain.clone());
    default.into_iter().chain(variables.into_iter().map(environment)).collect()
}

/// Down to `envs/prod/terraform.tfvars`, but not into other modules.
fn files_in(folder: &Path) -> Vec<String> {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_other = source::has_source_files(entry.path()) || is_unit(entry.path());
        entry.depth() == 0 || !(name.starts_with('.') || ["tests", "examples"].contains(&&*name) || is_other)
    };
    let all = WalkDir::new(folder).max_depth(3).sort_by_file_name().into_iter().filter_entry(is_own).flatten();
    all.filter(|it| it.path().is_file())
        .filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.to_str()?.to_owned()))
        .collect()
}

/// `prod` in `prod.tfvars`, `backend-prod.hcl`, `prod.s3.tfbackend` and `envs/prod/terraform.tfvars`.
fn environment_in(path: &str, backend_kind: &str) -> String {
    let mut parts = path.rsplit('/');
    let words =
        parts.next().unwrap_or_default().split('.').filter(|word| !FILLER.contains(word) && *word != backend_kind);
    let name = words.collect::<Vec<_>>().join(".");
    let trimmed = ["backend-", "backend_"].iter().find_map(|it| name.strip_prefix(it));
    let name = trimmed.or(["-backend", "_backend"].iter().find_map(|it| name.strip_suffix(it))).unwrap_or(&name);
    let folder = parts.next().filter(|folder| !FILLER.contains(folder));
    // Under `envs/prod/`, the folder names the environment whatever the file is called.
    folder.filter(|_| name.is_empty() || parts.next().is_some()).unwrap_or(name).to_owned()
}
