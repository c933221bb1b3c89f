//! Imports point down the list in `docs/architecture.md`, and the core does no I/O.

use std::path::Path;

const SERVICES: &[&str] = &[
    "cli",
    "service",
    "web",
    "scheduler",
    "outbox",
    "pull_requests",
    "ingest",
    "metrics",
    "worker",
    "catalog",
    "config",
];
const ADAPTERS: &[&str] = &["terraform", "store", "channel", "git", "forge", "cloudtrail", "queue"];
const CORE: &[&str] =
    &["render", "routing", "lifecycle", "patch", "diagnose", "observe", "knowledge", "diff", "hcl", "plan", "model"];

fn text_of(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_of(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn data_flows_one_way() {
    let order = [SERVICES, ADAPTERS, &["aws", "process", "host"], CORE].concat();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let (module, text) = (path.file_stem().unwrap().to_str().unwrap(), text_of(&path));
        if ["lib", "main", "testing"].contains(&module) {
            continue;
        }
        let place = order.iter().position(|name| *name == module).unwrap_or_else(|| panic!("{module} has no layer"));
        let mut banned: Vec<&str> = order[..place].into();
        banned.extend(ADAPTERS.iter().filter(|other| ADAPTERS.contains(&module) && **other != module));
        banned.extend((module == "worker").then_some("store"));
        let mut banned: Vec<String> = banned.iter().map(|name| format!("crate::{name}::")).collect();
        banned.extend((module != "store").then(|| "sqlx".into()));
        if CORE.contains(&module) {
            banned.extend(["tokio", "reqwest", "std::fs", "std::env", "::now()"].map(String::from));
        }
        banned.retain(|words| text.contains(words));
        assert_eq!(banned, [""; 0], "in {module}");
    }
}
