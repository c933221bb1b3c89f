//! TOML into validated types. Every error names the file, the line and the way out.

mod access;
mod channel;
mod document;
mod file;
mod forge;
mod queue;
mod repository;
mod secrets;
mod settings;
mod workspace;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anchorwatch_core::knowledge::{Ignore, Knowledge};
use anchorwatch_core::model::value::MaskKey;
use anchorwatch_core::model::workspace::{Hours, Repository, SecretSource, Workspace, parse_length};
use anchorwatch_core::plan::Secrets;
use anchorwatch_runner::host;
use anchorwatch_runner::terraform::detect_tool;
use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use jiff::tz::TimeZone;

use self::document::Document;
pub use self::secrets::ServiceSecrets;
pub use self::settings::check_pool;
pub use self::workspace::find_file;
use crate::pool::Queue;
use crate::server::jobs::LimitGroup;
use crate::server::store::Retention;

pub const DEFAULT_FILE: &str = "anchorwatch.toml";
const MAX_CONCURRENCY: usize = 256;

pub struct Config {
    pub listen: SocketAddr,
    /// Without a closing slash.
    pub public_url: Option<String>,
    /// Absent without a file.
    pub data_dir: Option<PathBuf>,
    pub concurrency: usize,
    pub time_zone: TimeZone,
    pub workspaces: Vec<Workspace>,
    pub repositories: Vec<Repository>,
    pub groups: BTreeMap<String, LimitGroup>,
    /// The user's knowledge tables and ignore rules, without the built-in ones.
    pub own_tables: Knowledge,
    pub retention: Retention,
    relay: bool,
    has_queue: bool,
    secret_env: Arc<BTreeSet<String>>,
    source: Option<Source>,
}

struct Source {
    document: Document,
    /// The service's own tables, whose secrets are read only when they are needed.
    file: file::File,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            public_url: None,
            data_dir: None,
            concurrency: 4,
            time_zone: TimeZone::UTC,
            workspaces: Vec::new(),
            repositories: Vec::new(),
            groups: BTreeMap::new(),
            has_queue: false,
            own_tables: Knowledge::default(),
            retention: Retention::default(),
            relay: true,
            secret_env: Arc::default(),
            source: None,
        }
    }
}

pub fn parse_address(text: &str) -> Result<SocketAddr> {
    let address = text.replace("localhost:", "127.0.0.1:").parse().ok();
    address.with_context(|| format!("{text:?} is not an address and a port. Write it as in \"127.0.0.1:8080\""))
}

fn parse_age(text: &str) -> Result<Option<SignedDuration>> {
    let age = parse_length(text).filter(|age| (1..=36_500 * 24).contains(&age.as_hours()));
    ensure!(
        age.is_some() || text == "forever",
        "{text:?} is not an age of an hour or more. Write it as in \"90d\", or \"forever\""
    );
    Ok(age)
}

/// Without its closing slash.
fn web_url(text: &str) -> Result<String> {
    let is_plain =
        |url: url::Url| url.scheme().starts_with("http") && url.username().is_empty() && url.password().is_none();
    ensure!(
        text.parse().is_ok_and(is_plain),
        "expected a URL that begins with https:// or http://, and holds no login"
    );
    Ok(text.trim_end_matches('/').to_owned())
}

impl Config {
    pub fn knowledge(&self) -> Arc<Knowledge> {
        Arc::new(Knowledge::built_in_with(self.own_tables.clone()))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;

        let mut file: file::File = document.parse()?;
        let mut config = Self {
            data_dir: Some(document.folder.join(file.data_dir.take().unwrap_or("data".into()))),
            ..Self::default()
        };
        config.relay = file.relay.unwrap_or(true);
        config.time_zone = settings::time_zone(&document, file.time_zone.as_ref())?.unwrap_or(TimeZone::UTC);
        if let Some(listen) = &file.listen {
            config.listen = document.check(listen, |text| parse_address(text))?;
        }
        if let Some(concurrency) = &file.concurrency {
            config.concurrency = document.check(concurrency, |count| {
                ensure!((1..=MAX_CONCURRENCY).contains(count), "concurrency is a number from 1 to {MAX_CONCURRENCY}");
                Ok(*count)
            })?;
        }
        for path in &file.knowledge {
            config.own_tables.extend(document.check(path, |path| read_knowledge(&document.folder.join(path)))?);
        }
        for rule in &file.ignore {
            config.own_tables.ignore.push(document.check(rule, |rule| check_ignore_rule(rule).map(|()| rule.clone()))?);
        }
        config.public_url = document.optional(&file.public_url, |url| web_url(url))?;
        let kept_for = |written, usual| {
            document.optional(written, |text: &String| parse_age(text)).map(|age| age.unwrap_or(usual))
        };
        config.retention = Retention {
            checks: kept_for(&file.retention.checks, config.retention.checks)?,
            history: kept_for(&file.retention.history, config.retention.history)?,
        };
        config.has_queue = file.queue.is_some();
        config.read_groups(&document, &file.group)?;
        config.read_what_to_watch(&document, &mut file)?;
        config.source = Some(Source { document, file });
        Ok(config)
    }

    fn read_groups(&mut self, document: &Document, groups: &[file::Group]) -> Result<()> {
        for written in groups {
            let zone =
                settings::time_zone(document, written.time_zone.as_ref())?.unwrap_or_else(|| self.time_zone.clone());
            let hours = document.optional(&written.hours, |text| Hours::parse(text, zone))?;
            let group = LimitGroup { concurrency: written.concurrency.map(Into::into), hours };
            document.check(&written.name, |name| {
                let other = self.groups.insert(settings::check_name(name)?, group);
                ensure!(other.is_none(), "two groups are named {name:?}. Rename one");
                Ok(())
            })?;
        }
        Ok(())
    }

    fn read_what_to_watch(&mut self, document: &Document, file: &mut file::File) -> Result<()> {
        let mut names = HashSet::new();
        let mut claim = |name: &String, repositories: &[Repository]| {
            let is_free = names.insert(name.clone()) && !repositories.iter().any(|it| it.holds(name));
            ensure!(is_free, "two workspaces are named {name:?}, or it begins with a repository's name. Rename one");
            Ok(())
        };
        for written in &mut file.repository {
            document.check(&written.name, |name| claim(name, &self.repositories))?;
            self.repositories.push(written.read(document, self)?);
        }
        for written in std::mem::take(&mut file.workspace) {
            document.check(&written.name, |name| claim(name, &self.repositories))?;
            self.workspaces.push(written.read(document, self)?);
        }
        let of_workspaces = self.workspaces.iter().flat_map(Workspace::secret_sources);
        let sources = of_workspaces.chain(self.repositories.iter().flat_map(Repository::secret_sources));
        let secret_env: BTreeSet<_> =
            sources.chain(secrets::sources(file)).filter_map(SecretSource::env_name).cloned().collect();
        let secret_env = Arc::new(secret_env);
        self.each_workspace(|workspace| workspace.secret_env = secret_env.clone());
        self.secret_env = secret_env;
        Ok(())
    }

    /// Also those that are yet to be found in a repository.
    pub fn each_workspace(&mut self, change: impl FnMut(&mut Workspace)) {
        self.workspaces.iter_mut().chain(self.repositories.iter_mut().map(|it| &mut it.template)).for_each(change);
    }

    pub fn watches_anything(&self) -> bool {
        !self.workspaces.is_empty() || !self.repositories.is_empty()
    }

    pub fn is_from_an_empty_file(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.document.is_blank())
    }

    pub fn turn_relay_off(&mut self) {
        self.each_workspace(|workspace| workspace.relay = false);
        self.repositories.iter_mut().flat_map(|it| &mut it.overrides).for_each(|it| it.settings.relay = None);
    }

    pub fn pools(&self) -> BTreeSet<String> {
        let overrides = self.repositories.iter().flat_map(|it| &it.overrides).map(|it| &it.settings.pool);
        self.workspaces.iter().map(|it| &it.pool).chain(overrides).flatten().cloned().collect()
    }

    /// The queue, the pool's masking key if one is given, and the secrets to mask.
    pub fn for_worker(&self) -> Result<(Queue, Option<MaskKey>, Secrets)> {
        let written = self.source.as_ref().and_then(|source| Some((source, source.file.queue.as_ref()?)));
        let (Source { document, file }, queue) =
            written.context("a worker needs a [queue] in its configuration. Add one")?;
        Ok((queue.read(document)?, queue.masking_key(document)?, secrets::readable(document, file)))
    }

    /// Where links in alerts lead.
    pub fn site(&self, listening: SocketAddr) -> String {
        self.public_url.clone().unwrap_or_else(|| format!("http://{listening}"))
    }

    /// Reads the service's secrets, and makes sure that it may listen where it is told to.
    pub fn service_secrets(&self) -> Result<ServiceSecrets> {
        let secrets = self
            .source
            .as_ref()
            .map(|source| secrets::read(&source.document, &source.file, &self.time_zone))
            .transpose()?
            .unwrap_or_default();
        let written = self.source.as_ref().and_then(|source| Some((&source.document, source.file.listen.as_ref()?)));
        match written.filter(|(_, text)| parse_address(text.get_ref()).is_ok_and(|address| address == self.listen)) {
            Some((document, text)) => document.check(text, |_| secrets.may_listen_on(self.listen))?,
            None => secrets.may_listen_on(self.listen)?,
        }
        Ok(secrets)
    }

    /// What the service reads anew for each check, and so does not insist on when it starts.
    pub fn check_workspace_secrets(&self) -> Result<()> {
        for repository in &self.repositories {
            let read = repository.token.iter().try_for_each(|source| host::read_secret(source).map(drop));
            read.with_context(|| format!("repository {:?}", repository.name))?;
        }
        for workspace in self.workspaces.iter().filter(|it| it.pool.is_none()) {
            let read = workspace.secret_sources().try_for_each(|source| host::read_secret(source).map(drop));
            read.with_context(|| format!("workspace {:?}", workspace.name))?;
        }
        Ok(())
    }

    /// The workspaces for folders named on the command line, each with that name: those configured there, or else
    /// a new one named after the folder.
    pub fn workspaces_in(&self, folders: &[PathBuf]) -> Result<Vec<(Workspace, String)>> {
        let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
        let mut paths: Vec<(PathBuf, String)> = Vec::new();
        for folder in folders {
            let path = real(folder)?;
            if paths.iter().all(|(other, _)| *other != path) {
                paths.push((path, folder.to_string_lossy().trim_end_matches('/').to_owned()));
            }
        }
        let mut found = Vec::new();
        for (path, given) in &paths {
            let configured =
                self.workspaces.iter().filter(|workspace| real(&workspace.path).is_ok_and(|it| it == *path));
            let before = found.len();
            found.extend(configured.map(|workspace| (workspace.clone(), given.clone())));
            if found.len() == before {
                let short = path.file_name().unwrap_or_default().to_string_lossy();
                let is_taken = paths.iter().any(|(other, _)| other != path && other.file_name() == path.file_name())
                    || self.workspaces.iter().any(|workspace| workspace.name == short);
                let name = if is_taken || short.is_empty() { given.clone() } else { short.into_owned() };
                let workspace = Workspace::new(name, path.clone(), detect_tool(path));
                found.push((
                    Workspace { relay: self.relay, secret_env: self.secret_env.clone(), ..workspace },
                    given.clone(),
                ));
            }
        }
        Ok(found)
    }
}

fn read_knowledge(path: &Path) -> Result<Knowledge> {
    let tables: Knowledge = Document::read(path)?.parse()?;
    tables.ignore.iter().try_for_each(check_ignore_rule).with_context(|| path.display().to_string())?;
    Ok(tables)
}

fn check_ignore_rule(rule: &Ignore) -> Result<()> {
    let selectors = [&rule.workspace, &rule.type_name, &rule.address, &rule.attribute, &rule.value];
    ensure!(
        selectors.iter().any(|patterns| patterns.is_some()),
        "this ignore rule would hide everything. Give it a workspace, type, address, attribute or value"
    );
    Ok(())
}
