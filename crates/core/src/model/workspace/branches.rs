//! Roots that stand for several workspaces, their *branches*, which only a tool or a backend can name.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::{Repository, Root, Tool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branching {
    /// The units of a Terragrunt stack.
    Stack,
    /// The Terraform workspaces of a remote backend, which the code speaks of.
    Workspaces,
    /// The same where it does not, so that `default` is most likely the only one.
    MaybeWorkspaces,
    /// Whatever a submodule holds that could not be fetched.
    Unfetched,
}

/// The names of the branches of each root, by its suffix. There are none where they could not be found.
pub type Explored = HashMap<String, Option<Vec<String>>>;

impl Root {
    pub(super) fn in_terraform_workspace(&self, name: &str) -> Self {
        let environment = (name != "default").then(|| name.to_owned());
        Self { environment, terraform_workspace: Some(name.to_owned()), branching: None, ..self.clone() }
    }

    fn branch(&self, name: &str) -> Self {
        match self.branching {
            Some(Branching::Stack | Branching::Unfetched) => {
                let folder = Path::new(&self.folder).join(name).display().to_string();
                Self { folder, tool: Some(Tool::Terragrunt), ..Self::default() }
            }
            _ if name == "default" => Self { branching: None, ..self.clone() },
            _ => self.in_terraform_workspace(name),
        }
    }

    /// The branch that would have this suffix. Its check finds out whether it exists.
    pub fn branch_with_suffix(&self, suffix: &str) -> Option<Self> {
        let separator = match self.branching? {
            Branching::Stack | Branching::Unfetched => '/',
            Branching::Workspaces | Branching::MaybeWorkspaces => ':',
        };
        let name = suffix.strip_prefix(&self.suffix())?.strip_prefix(separator)?;
        name.split('/').all(|step| !["", ".", ".."].contains(&step)).then(|| self.branch(name))
    }

    /// Whether the other is this root, or one of its branches.
    pub fn stands_for(&self, other: &Self) -> bool {
        let suffix = other.suffix();
        let is_of_the_same_folder = self.branching == Some(Branching::Unfetched) && self.folder == other.folder;
        is_of_the_same_folder || self.suffix() == suffix || self.branch_with_suffix(&suffix).is_some()
    }
}

impl Repository {
    /// The roots to watch, sorted by name. `earlier` are those that have been watched so far.
    pub fn roots_with_branches(&self, roots: &[Root], explored: &Explored, earlier: &[Root]) -> Vec<Root> {
        let earlier: BTreeMap<String, &Root> = earlier.iter().map(|root| (root.suffix(), root)).collect();
        let mut watched = BTreeMap::new();
        for root in roots.iter().filter(|root| root.branching.is_some()) {
            let suffix = root.suffix();
            let with_its_suffix = earlier.range(suffix.clone()..).take_while(|(other, _)| other.starts_with(&suffix));
            let known = with_its_suffix
                .map(|(_, other)| *other)
                .filter(|other| root.stands_for(other) && !other.is_placeholder);
            let branches = branches_of(root, explored.get(&suffix), known.cloned().collect());
            watched.extend(branches.into_iter().filter(|it| self.selection.admits(it)).map(|it| (it.suffix(), it)));
        }
        watched.extend(roots.iter().filter(|root| root.branching.is_none()).map(|root| (root.suffix(), root.clone())));
        watched.into_values().collect()
    }
}

/// An outage archives nothing, and a root of which nothing is known is not silent.
fn branches_of(root: &Root, explored: Option<&Option<Vec<String>>>, known: Vec<Root>) -> Vec<Root> {
    let mut branches = known;
    if let Some(Some(names)) = explored {
        // A backend lists `default` even when its state is gone, and that loss has to show.
        branches.retain(|known| known.suffix() == root.suffix() && root.branching != Some(Branching::Stack));
        branches.extend(names.iter().map(|name| root.branch(name)));
    }
    let may_wait = explored.is_none() && root.branching != Some(Branching::MaybeWorkspaces);
    if branches.is_empty() && !may_wait {
        branches.push(Root { is_placeholder: true, branching: None, ..root.clone() });
    }
    branches
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::workspace::{Globs, Selection};

    #[test]
    fn branches_come_and_go_but_not_with_an_outage() {
        let selection = Selection { include: None, exclude: Some(Globs::new(&["*:pr-*".into()]).unwrap()) };
        let repository = Repository { selection, ..Repository::of_folder("infra".into()) };
        let roots = [Root { folder: "app".into(), branching: Some(Branching::Workspaces), ..Root::default() }];
        let mut watched = repository.roots_with_branches(&roots, &Explored::new(), &[]);
        assert_eq!(watched, []);
        for (listed, expected) in [
            (None, "/app"),
            (Some("dev pr-7 prod"), "/app:dev /app:prod"),
            (None, "/app:dev /app:prod"),
            (Some("default prod"), "/app /app:prod"),
            (Some("prod"), "/app /app:prod"),
        ] {
            let names = listed.map(|names| names.split(' ').map(str::to_owned).collect());
            watched = repository.roots_with_branches(&roots, &[("/app".into(), names)].into(), &watched);
            assert_eq!(Vec::from_iter(watched.iter().map(Root::suffix)).join(" "), expected);
        }
    }

    #[test]
    fn no_name_leads_out_of_its_root() {
        let stack = Root { folder: "live".into(), branching: Some(Branching::Stack), ..Root::default() };
        assert_eq!(stack.branch_with_suffix("/live/.terragrunt-stack/db").unwrap().folder, "live/.terragrunt-stack/db");
        for suffix in ["/live/../other", "/live//etc", "/lively/db", "/live:db"] {
            assert_eq!(stack.branch_with_suffix(suffix), None, "{suffix}");
        }
    }

    #[test]
    fn only_roots_that_lead_to_an_included_branch_are_explored() {
        let explored = |pattern: &str| {
            let selection = Selection { include: Some(Globs::new(&[pattern.into()]).unwrap()), exclude: None };
            let root =
                |folder: &str| Root { folder: folder.into(), branching: Some(Branching::Stack), ..Root::default() };
            ["envs/a", "envs/b"].map(|folder| selection.may_admit_a_branch_of(&root(folder)))
        };
        assert_eq!(["*:prod", "envs"].map(explored), [[true, true]; 2]);
        assert_eq!(["envs/a", "envs/a:prod", "envs/a/.terragrunt-stack/db"].map(explored), [[true, false]; 3]);
    }
}
