//! The `[[repository]]` and `[[organization]]` tables, with their overrides.

use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::{
    Globs, Override, Repository, Selection, Setting, Workspace, parse_duration, token_variable,
};
use anchorwatch_runner::terraform::DEFAULT_HCP_HOST;
use anyhow::{Result, ensure};
use toml::Spanned;
use url::Url;

use super::Config;
use super::shared_keys::{SharedKeys, with_shared_keys};
use super::toml_file::TomlFile;
use super::values::{SecretReference, TextOrList, check_name, check_pool};

with_shared_keys!(
    #[serde(expecting = "a [[repository]] table")]
    struct RepositoryTable {
        pub name: Spanned<String>,
        url: Spanned<String>,
        branch: Option<Spanned<String>>,
        username: Option<String>,
        token: Option<Spanned<SecretReference>>,
        ssh_key: Option<PathBuf>,
        known_hosts: Option<PathBuf>,
        pub webhook_secret: Option<Spanned<SecretReference>>,
        poll: Option<Spanned<String>>,
        include: Option<Spanned<TextOrList>>,
        exclude: Option<Spanned<TextOrList>>,
        #[serde(default, rename = "override")]
        overrides: Vec<OverrideTable>,
    }
);

with_shared_keys!(
    #[serde(expecting = "a [[repository.override]] table")]
    struct OverrideTable {
        path: Spanned<TextOrList>,
        #[serde(default)]
        terraform_workspaces: Vec<String>,
    }
);

with_shared_keys!(
    #[serde(expecting = "an [[organization]] table")]
    struct OrganizationTable {
        pub name: Spanned<String>,
        hostname: Option<Spanned<String>>,
        token: Option<Spanned<SecretReference>>,
        poll: Option<Spanned<String>>,
        include: Option<Spanned<TextOrList>>,
        exclude: Option<Spanned<TextOrList>>,
        #[serde(default, rename = "override")]
        overrides: Vec<OverrideTable>,
    }
);

impl OrganizationTable {
    pub fn read(&mut self, file: &TomlFile, config: &Config) -> Result<Repository> {
        let overrides = read_overrides(self.take_shared_keys(), std::mem::take(&mut self.overrides), file, config)?;
        let name = file.check(&self.name, |name| {
            check_pool(name).map_err(|_| "an organization's name has letters, digits, - and _")
        })?;
        let host = file.optional(&self.hostname, |host| check_host(host))?.unwrap_or_else(|| DEFAULT_HCP_HOST.into());
        let token = self.token.as_ref().map(|token| token.get_ref().source().clone().starting_at(&file.folder));
        let mut default = Repository::of_folder(name);
        default.template.env.extend(token.clone().map(|source| (token_variable(&host), Setting::Secret(source))));
        Ok(Repository {
            hcp_host: Some(host),
            token,
            poll: file.optional(&self.poll, |text| parse_duration(text))?.unwrap_or(default.poll),
            selection: read_selection(file, &self.include, &self.exclude)?,
            template: Workspace { relay: config.relay, ..default.template },
            overrides,
            ..default
        })
    }
}

impl RepositoryTable {
    pub fn read(&mut self, file: &TomlFile, config: &Config) -> Result<Repository> {
        let overrides = read_overrides(self.take_shared_keys(), std::mem::take(&mut self.overrides), file, config)?;
        let name = file.check(&self.name, |name| check_repository_name(name))?;
        let default = Repository::of_folder(name);
        Ok(Repository {
            url: file.check(&self.url, |url| remote(url, &file.folder))?,
            branch: file.optional(&self.branch, |name| check_branch(name))?,
            username: self.username.take(),
            token: self.token.as_ref().map(|token| token.get_ref().source().clone().starting_at(&file.folder)),
            ssh_key: self.ssh_key.as_ref().map(|path| file.folder.join(path)),
            known_hosts: self.known_hosts.as_ref().map(|path| file.folder.join(path)),
            poll: file.optional(&self.poll, |text| parse_duration(text))?.unwrap_or(default.poll),
            selection: read_selection(file, &self.include, &self.exclude)?,
            template: Workspace { relay: config.relay, ..default.template },
            overrides,
            ..default
        })
    }
}

/// The table's own settings come first, as an override that holds for every path.
fn read_overrides(
    own: SharedKeys,
    tables: Vec<OverrideTable>,
    file: &TomlFile,
    config: &Config,
) -> Result<Vec<Override>> {
    // A file lies in each root module of a checkout that does not exist yet, so its path stays as it is written.
    let locate = |path: &Path| Ok(path.to_owned());

    let settings = own.read(file, config, locate)?;
    let mut overrides = vec![Override { path: None, settings, terraform_workspaces: Vec::new() }];
    for mut table in tables {
        overrides.push(Override {
            path: Some(file.check(&table.path, globs)?),
            settings: table.take_shared_keys().read(file, config, locate)?,
            terraform_workspaces: table.terraform_workspaces,
        });
    }
    Ok(overrides)
}

fn read_selection(
    file: &TomlFile,
    include: &Option<Spanned<TextOrList>>,
    exclude: &Option<Spanned<TextOrList>>,
) -> Result<Selection> {
    Ok(Selection { include: file.optional(include, globs)?, exclude: file.optional(exclude, globs)? })
}

fn check_host(host: &str) -> Result<String> {
    let is_plain = !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.:".contains(&byte));
    ensure!(is_plain, "write the host alone, as in \"{DEFAULT_HCP_HOST}\"");
    Ok(host.to_lowercase())
}

fn globs(patterns: &TextOrList) -> Result<Globs> {
    Ok(Globs::new(&patterns.to_vec())?)
}

fn check_repository_name(name: &str) -> Result<String> {
    ensure!(!name.contains(['/', ':']), "a repository's name holds no / or :");
    check_name(name)
}

fn check_branch(name: &str) -> Result<String> {
    let is_plain = !name.contains(|character: char| character.is_whitespace() || "*:?[\\^~".contains(character));
    ensure!(is_plain && !name.is_empty(), "{name:?} is not the name of a branch");
    Ok(name.to_owned())
}

/// The URL may hold no login, since it is stored with each check and git shows it in its errors. Without a colon it
/// is a path.
fn remote(text: &str, folder: &Path) -> Result<String> {
    let has_login =
        |url: Url| url.password().is_some() || (url.scheme().starts_with("http") && !url.username().is_empty());
    ensure!(!text.parse().is_ok_and(has_login), "the url holds a login. Give it as `username` and `token` instead");
    Ok(if text.contains(':') { text.to_owned() } else { folder.join(text).display().to_string() })
}
