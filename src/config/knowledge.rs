//! The user's own knowledge: the files that `knowledge` names, and the `[[ignore]]` tables.

use std::path::Path;

use anchorwatch_core::knowledge::{Ignore, Knowledge};
use anyhow::{Context, Result, ensure};

use super::root::RootTable;
use super::toml_file::TomlFile;

pub fn read(file: &TomlFile, root: &RootTable) -> Result<Knowledge> {
    let mut knowledge = Knowledge::default();
    for path in &root.knowledge {
        knowledge.extend(file.check(path, |path| read_knowledge_file(&file.folder.join(path)))?);
    }
    for rule in &root.ignore {
        file.check(rule, check_ignore_rule)?;
        knowledge.ignore.push(rule.get_ref().clone());
    }
    Ok(knowledge)
}

fn read_knowledge_file(path: &Path) -> Result<Knowledge> {
    let knowledge: Knowledge = TomlFile::read(path)?.parse()?;
    for rule in &knowledge.ignore {
        check_ignore_rule(rule).with_context(|| path.display().to_string())?;
    }
    Ok(knowledge)
}

fn check_ignore_rule(rule: &Ignore) -> Result<()> {
    let selectors = [&rule.workspace, &rule.type_name, &rule.address, &rule.attribute, &rule.value];
    ensure!(
        selectors.iter().any(|patterns| patterns.is_some()),
        "this ignore rule would hide everything. Give it a workspace, type, address, attribute or value"
    );
    Ok(())
}
