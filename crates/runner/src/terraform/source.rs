//! Reads a workspace's source files into the index.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anchorwatch_core::hcl::{Code, Folder};
use anchorwatch_core::model::workspace::Tool;
use serde::Deserialize;

use super::mirror::relative;
use crate::host;

const SOURCE_ENDINGS: [&str; 4] = [".tf", ".tf.json", ".tofu", ".tofu.json"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    key: String,
    dir: String,
}

/// Indexes the root module and the modules that are on disk. `fetch` hears of each folder before it is read.
pub fn index(code: &mut Code, root: &Path, tool: Tool, mut fetch: impl FnMut(&str)) {
    let manifest = fs::read(root.join(".terraform/modules/modules.json")).unwrap_or_default();
    let manifest: Manifest = serde_json::from_slice(&manifest).unwrap_or_default();
    let installed: BTreeMap<String, String> =
        manifest.modules.into_iter().map(|module| (module.key, module.dir)).collect();
    code.index(tool, &installed, &mut |path| {
        fetch(path);
        let Ok(folder) = fs::canonicalize(root.join(path)) else {
            return Folder { path: path.to_owned(), files: Vec::new() };
        };
        Folder { path: relative(root, &folder).to_string_lossy().into_owned(), files: files(&folder, &SOURCE_ENDINGS) }
    });
}

pub fn has_source_files(folder: &Path) -> bool {
    !names(folder, &SOURCE_ENDINGS).is_empty()
}

/// Adds the variable files that Terraform loads unasked, in its order.
pub fn add_default_variable_files(code: &mut Code, root: &Path) {
    let mut plain = files(root, &["terraform.tfvars", "terraform.tfvars.json"]);
    plain.retain(|(name, _)| name.starts_with("terraform.tfvars"));
    for (name, text) in plain.into_iter().chain(files(root, &[".auto.tfvars", ".auto.tfvars.json"])) {
        code.add_variable_file(name, text);
    }
}

fn names(folder: &Path, endings: &[&str]) -> Vec<String> {
    let all =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<String> = all.filter(|name| endings.iter().any(|ending| name.ends_with(ending))).collect();
    names.sort();
    names
}

fn files(folder: &Path, endings: &[&str]) -> Vec<(String, String)> {
    let read = |name: String| host::read_code(&folder.join(&name)).ok().map(|text| (name, text));
    names(folder, endings).into_iter().filter_map(read).collect()
}
