//! A `[[repository]]` table, with its overrides.

use std::path::{Path, PathBuf};

use anchorwatch_core::model::workspace::{Globs, Override, Repository, Selection, Workspace, parse_duration};
use anyhow::{Result, ensure};
use toml::Spanned;

use super::Config;
use super::channel::OneOrMany;
use super::document::Document;
use super::file::Reference;
use super::settings::{check_name, with_shared_keys};

with_shared_keys!(
    struct Written {
        pub name: Spanned<String>,
        url: Spanned<String>,
        branch: Option<Spanned<String>>,
        username: Option<String>,
        token: Option<Spanned<Reference>>,
        ssh_key: Option<PathBuf>,
        known_hosts: Option<PathBuf>,
        pub webhook_secret: Option<Spanned<Reference>>,
        poll: Option<Spanned<String>>,
        include: Option<Spanned<OneOrMany>>,
        exclude: Option<Spanned<OneOrMany>>,
        #[serde(default, rename = "override")]
        overrides: Vec<WrittenOverride>,
    }
);

with_shared_keys!(
    struct WrittenOverride {
        path: Spanned<OneOrMany>,
        #[serde(default)]
        terraform_workspaces: Vec<String>,
    }
);

impl Written {
    pub fn read(&mut self, document: &Document, config: &Config) -> Result<Repository> {
        let (globs, in_root) = (|patterns: &OneOrMany| Globs::new(&patterns.all()), |file: &Path| Ok(file.to_owned()));
        let settings = self.take_shared().read(document, config, in_root)?;
        let mut overrides = vec![Override { path: None, settings, terraform_workspaces: Vec::new() }];
        for mut written in std::mem::take(&mut self.overrides) {
            overrides.push(Override {
                path: Some(document.check(&written.path, globs)?),
                settings: written.take_shared().read(document, config, in_root)?,
                terraform_workspaces: written.terraform_workspaces,
            });
        }
        let name = document.check(&self.name, |name| {
            ensure!(!name.contains(['/', ':']), "a repository's name holds no / or :");
            check_name(name)
        })?;
        let branch = |name: &String| {
            let is_plain = !name.contains(|it: char| it.is_whitespace() || "*:?[\\^~".contains(it));
            ensure!(is_plain && !name.is_empty(), "{name:?} is not the name of a branch");
            Ok(name.clone())
        };
        let plain = Repository::of_folder(name);
        Ok(Repository {
            url: document.check(&self.url, |url| remote(url, &document.folder))?,
            branch: document.optional(&self.branch, branch)?,
            username: self.username.take(),
            token: self.token.as_ref().map(|it| it.get_ref().source().clone().starting_at(&document.folder)),
            ssh_key: self.ssh_key.as_ref().map(|path| document.folder.join(path)),
            known_hosts: self.known_hosts.as_ref().map(|path| document.folder.join(path)),
            poll: document.optional(&self.poll, |text| parse_duration(text))?.unwrap_or(plain.poll),
            selection: Selection {
                include: document.optional(&self.include, globs)?,
                exclude: document.optional(&self.exclude, globs)?,
            },
            template: Workspace { relay: config.relay, ..plain.template },
            overrides,
            ..plain
        })
    }
}

/// The URL is stored with each check, and git shows it in its errors.
fn remote(text: &str, folder: &Path) -> Result<String> {
    let has_login =
        |url: url::Url| url.password().is_some() || (url.scheme().starts_with("http") && !url.username().is_empty());
    ensure!(!text.parse().is_ok_and(has_login), "the url holds a login. Give it as `username` and `token` instead");
    Ok(if text.contains(':') { text.to_owned() } else { folder.join(text).display().to_string() })
}
