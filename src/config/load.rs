//! Reads a configuration file. It reads no secret: `secrets` does that later, for the commands that need them.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use anchorwatch_core::model::workspace::SecretSource;
use anyhow::{Result, ensure};
use toml::Spanned;

use super::root::RootTable;
use super::toml_file::TomlFile;
use super::values::{parse_address, read_time_zone, web_url};
use super::{Config, LoadedFile, event_source, group, knowledge, pipeline};

const MAX_CONCURRENCY: usize = 256;

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let file = TomlFile::read(path)?;
        let mut root: RootTable = file.parse()?;

        let mut config = Self::default();
        config.read_service_settings(&file, &root)?;
        config.read_what_to_watch(&file, &mut root)?;
        config.note_secret_variables(&root);
        config.loaded = Some(LoadedFile { file, root });
        Ok(config)
    }

    fn read_service_settings(&mut self, file: &TomlFile, root: &RootTable) -> Result<()> {
        self.data_dir = Some(file.folder.join(root.data_dir.as_deref().unwrap_or(Path::new("data"))));
        self.relay = root.relay.unwrap_or(self.relay);
        self.has_queue = root.queue.is_some();
        self.time_zone = read_time_zone(file, &root.time_zone, &self.time_zone)?;
        if let Some(listen) = &root.listen {
            self.listen = file.check(listen, |text| parse_address(text))?;
        }
        if let Some(concurrency) = &root.concurrency {
            self.concurrency = file.check(concurrency, |count| check_concurrency(*count))?;
        }
        self.own_tables = knowledge::read(file, root)?;
        self.public_url = file.optional(&root.public_url, |url| web_url(url))?;
        self.retention = root.retention.read(file)?;
        self.groups = group::read_all(file, &root.group, &self.time_zone)?;
        self.pipeline_names = pipeline::read_names(file, &root.pipeline)?;
        self.event_sources = event_source::read_all(file, &root.event_source, self)?;
        Ok(())
    }

    fn read_what_to_watch(&mut self, file: &TomlFile, root: &mut RootTable) -> Result<()> {
        let mut names = HashSet::new();
        for table in &mut root.repository {
            self.claim_name(file, &table.name, &mut names)?;
            self.repositories.push(table.read(file, self)?);
        }
        for table in &mut root.organization {
            self.claim_name(file, &table.name, &mut names)?;
            self.repositories.push(table.read(file, self)?);
        }
        for table in std::mem::take(&mut root.workspace) {
            self.claim_name(file, &table.name, &mut names)?;
            self.workspaces.push(table.read(file, self)?);
        }
        Ok(())
    }

    /// A repository's workspaces are named after it, so its name also takes all names beneath it.
    fn claim_name(&self, file: &TomlFile, name: &Spanned<String>, taken: &mut HashSet<String>) -> Result<()> {
        file.check(name, |name| {
            let is_new = taken.insert(name.clone());
            let is_in_a_repository = self.repositories.iter().any(|repository| repository.holds(name));
            ensure!(
                is_new && !is_in_a_repository,
                "two workspaces are named {name:?}, or it begins with a repository's name. Rename one"
            );
            Ok(())
        })
    }

    /// Tells every workspace which environment variables hold a secret, so that its plans inherit only its own.
    fn note_secret_variables(&mut self, root: &RootTable) {
        let mut sources = root.secret_sources();
        for workspace in &self.workspaces {
            sources.extend(workspace.secret_sources());
        }
        for repository in &self.repositories {
            sources.extend(repository.secret_sources());
        }
        let names: BTreeSet<String> = sources.into_iter().filter_map(SecretSource::env_name).cloned().collect();

        let names = Arc::new(names);
        self.each_workspace(|workspace| workspace.secret_env = names.clone());
        self.event_sources.iter_mut().for_each(|source| source.access.secret_env = names.clone());
        self.secret_env = names;
    }
}

fn check_concurrency(count: usize) -> Result<usize> {
    ensure!((1..=MAX_CONCURRENCY).contains(&count), "concurrency is a number from 1 to {MAX_CONCURRENCY}");
    Ok(count)
}
