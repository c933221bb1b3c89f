//! Tells the root modules and Terragrunt units in a tree from the modules and examples beside them.

mod atlantis;
mod environments;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anchorwatch_core::hcl::Code;
use anchorwatch_core::model::workspace::{Repository, Root, Tool};
use anyhow::{Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::host;
use crate::terraform::{UNIT_FILES, VERSION_FILES, detect_tool, is_unit, source};

const MAX_ROOTS: usize = 20_000;
const EXAMPLES: [&str; 6] = ["example", "examples", "_examples", "fixtures", "testdata", "samples"];
/// Under these, only a backend or a state makes a root. `test` is also the name of an environment.
const LIBRARIES: [&str; 6] = ["module", "modules", "_modules", "templates", "test", "tests"];

const SETTINGS: [&str; 5] = ["hcl", "yaml", "yml", "json", "tfvars"];

#[derive(Default)]
pub struct Discovery {
    pub roots: Vec<Root>,
    /// Folders with code that are not watched, and why.
    pub skipped: BTreeMap<String, &'static str>,
}

/// Every path here starts at the top of the tree.
pub(super) struct Candidate {
    pub folder: String,
    pub tool: Tool,
    pub code: Code,
    /// The folders of the local modules that it calls.
    modules: BTreeSet<String>,
}

struct Tree<'a> {
    top: &'a Path,
    candidates: BTreeMap<String, Candidate>,
    /// The files that a Terragrunt unit might read.
    settings: Paths,
    /// The candidates that are no units.
    modules: Paths,
    above_units: HashSet<PathBuf>,
}

/// Indexed, since every unit searches them.
#[derive(Default)]
struct Paths {
    by_folder: HashMap<PathBuf, Vec<String>>,
    by_end: HashMap<PathBuf, Vec<String>>,
}

impl Paths {
    fn add(&mut self, path: &str) {
        self.by_folder.entry(Path::new(path).with_file_name("")).or_default().push(path.into());
        let inner = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        for end in inner.chain([path]) {
            self.by_end.entry(end.into()).or_default().push(path.into());
        }
    }

    fn in_and_above(&self, folder: &str) -> impl Iterator<Item = &String> {
        Path::new(folder).ancestors().filter_map(|folder| self.by_folder.get(folder)).flatten()
    }

    fn ending_in(&self, end: PathBuf) -> &[String] {
        self.by_end.get(&end).map_or(&[], Vec::as_slice)
    }
}

pub fn discover(top: &Path, repository: &Repository) -> Result<Discovery> {
    let top = &top.canonicalize()?;
    let (tree, mut found, projects) = (Tree::read(top)?, Discovery::default(), atlantis::read(top)?);
    let called: BTreeSet<&String> = tree.candidates.values().flat_map(|it| &it.modules).collect();
    let mut roots = projects.as_ref().map(|it| it.roots.clone()).unwrap_or_default();
    let listed: BTreeSet<String> = roots.iter().map(|root| root.folder.clone()).collect();
    for candidate in tree.candidates.values().filter(|it| !listed.contains(&it.folder)) {
        let is_unlisted = projects.as_ref().is_some_and(|it| !it.allows_others);
        match is_unlisted.then_some("not a project in atlantis.yaml").or_else(|| tree.objection(candidate, &called)) {
            Some(reason) => drop(found.skipped.insert(candidate.folder.clone(), reason)),
            None => roots.extend(environments::of(top, candidate)),
        }
    }
    let mut names = BTreeSet::new();
    for mut root in roots.into_iter().flat_map(|root| repository.environments_of(root)) {
        if !repository.selection.admits(&root) {
            found.skipped.insert(root.suffix().trim_start_matches('/').into(), "left out by `include` or `exclude`");
            continue;
        }
        ensure!(
            names.insert(root.suffix()),
            "two workspaces would be named {}{}. Name the projects apart",
            repository.name,
            root.suffix()
        );
        if let Some(candidate) = tree.candidates.get(&root.folder) {
            root.tool = root.tool.filter(|_| candidate.tool != Tool::Terragrunt).or(Some(candidate.tool));
            root.reads.extend(tree.reads(candidate));
        }
        let workspace = repository.workspace(&root);
        let files = workspace.var_files.iter().chain(&workspace.backend_config_files).chain(&workspace.include);
        root.reads.extend(files.filter_map(|file| inside(&root.folder, file)));
        found.roots.push(root);
    }
    ensure!(found.roots.len() <= MAX_ROOTS, "it has more than {MAX_ROOTS} workspaces. Narrow them with `include`");
    Ok(found)
}

impl<'a> Tree<'a> {
    fn read(top: &'a Path) -> Result<Self> {
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
        };
        let (settings, modules) = Default::default();
        let mut tree = Self { top, candidates: BTreeMap::new(), settings, modules, above_units: HashSet::new() };
        for entry in WalkDir::new(top).into_iter().filter_entry(is_searched) {
            let entry = entry?;
            let (path, place) = (entry.path(), entry.path().strip_prefix(top)?.to_string_lossy().into_owned());
            if !entry.file_type().is_dir() {
                if path.extension().is_some_and(|it| SETTINGS.iter().any(|name| it == *name)) {
                    tree.settings.add(&place);
                }
            } else if source::has_source_files(path) || is_unit(path) {
                let (tool, mut code) = (detect_tool(path), Code::default());
                source::index(&mut code, path, Tool::Tofu, |_| {});
                let modules = code
                    .modules
                    .iter()
                    .filter_map(|module| inside(&place, &module.folder))
                    .filter(|it| *it != place)
                    .collect();
                match tool {
                    Tool::Terragrunt => tree.above_units.extend(Path::new(&place).ancestors().skip(1).map(Into::into)),
                    _ => tree.modules.add(&place),
                }
                tree.candidates.insert(place.clone(), Candidate { folder: place, tool, code, modules });
            }
        }
        let units = tree.candidates.values().filter(|it| it.tool == Tool::Terragrunt);
        let sources: Vec<_> = units.map(|unit| (unit.folder.clone(), tree.modules_of_unit(unit))).collect();
        for (unit, modules) in sources {
            tree.candidates.entry(unit).and_modify(|unit| unit.modules.extend(modules));
        }
        Ok(tree)
    }

    fn text(&self, path: impl AsRef<Path>) -> String {
        host::read_code(&self.top.join(path)).unwrap_or_default()
    }

    /// Only Terragrunt can evaluate its paths. So a unit is taken to read its own file, the settings in the folders
    /// above it, and those whose names end a path that it writes.
    fn settings_of<'b>(&'b self, unit: &'b Candidate) -> BTreeSet<&'b String> {
        let own = UNIT_FILES.map(|name| self.text(Path::new(&unit.folder).join(name))).concat();
        let ends = own.split('"').filter(|text| text.contains('/')).map(fixed_end);
        let named = ends.flat_map(|end| self.settings.ending_in(end));
        self.settings.in_and_above(&unit.folder).chain(named).collect()
    }

    fn modules_of_unit(&self, unit: &Candidate) -> BTreeSet<String> {
        let texts: String = self
            .settings_of(unit)
            .into_iter()
            .filter(|file| file.contains(".hcl"))
            .map(|file| self.text(file) + "\n")
            .collect();
        let written = texts
            .lines()
            .filter_map(|line| line.split_once("source")?.1.trim_start_matches([' ', '"']).strip_prefix(['=', ':']));
        let ends = written.filter_map(|value| Some(fixed_end(value.rsplit_once('"')?.0)));
        let modules = ends.flat_map(|end| self.modules.ending_in(end)).map(|folder| &self.candidates[folder]);
        modules.flat_map(|module| module.modules.iter().chain([&module.folder])).cloned().collect()
    }

    fn objection(&self, it: &Candidate, called: &BTreeSet<&String>) -> Option<&'static str> {
        let path = self.top.join(&it.folder);
        let has_state = ["terraform.tfstate", "terraform.tfstate.d"].iter().any(|name| path.join(name).exists());
        let backend = it.code.backend();
        let declares =
            |kind: &str| it.code.root().is_some_and(|root| root.blocks.values().any(|block| block.kind == kind));
        match () {
            () if is_under(&it.folder, &EXAMPLES) => Some("an example"),
            () if it.tool == Tool::Terragrunt => {
                let is_parent = !source::has_source_files(&path) && self.above_units.contains(Path::new(&it.folder));
                (is_parent && !self.text(path.join(UNIT_FILES[0])).contains("include"))
                    .then_some("settings for the units below it")
            }
            () if has_state => None,
            // A module for Terragrunt often has an empty backend block.
            () if called.contains(&it.folder) && backend.is_none_or(|block| block.attributes.is_empty()) => {
                Some("a module that another one calls")
            }
            () if !declares("resource") && !declares("module") && it.code.ensure_whole().is_ok() => {
                Some("it manages no resource")
            }
            () => (backend.is_none() && is_under(&it.folder, &LIBRARIES))
                .then_some("a module or a test, without a backend"),
        }
    }

    fn reads(&self, it: &Candidate) -> BTreeSet<String> {
        let mut reads = it.modules.clone();
        reads.extend(it.code.outside_paths().iter().filter_map(|path| inside(&it.folder, path)));
        reads.extend(
            Path::new(&it.folder)
                .ancestors()
                .flat_map(|folder| VERSION_FILES.map(|name| folder.join(name).display().to_string())),
        );
        let links = self
            .top
            .join(&it.folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_symlink());
        reads
            .extend(links.filter_map(|link| inside("", link.path().canonicalize().ok()?.strip_prefix(self.top).ok()?)));
        if it.tool == Tool::Terragrunt {
            reads.extend(self.settings_of(it).into_iter().cloned());
        }
        reads
    }
}

fn is_under(folder: &str, names: &[&str]) -> bool {
    folder.split('/').any(|part| names.contains(&part))
}

/// What follows the last computed part and the last `..` of a path.
fn fixed_end(text: &str) -> PathBuf {
    let after_expressions = text.rsplit(['}', '"']).next().and_then(|text| text.split('?').next()).unwrap_or_default();
    after_expressions
        .rsplit("..")
        .next()
        .unwrap_or_default()
        .split('/')
        .filter(|part| !["", "."].contains(part))
        .collect()
}

/// `path` as seen from the top, unless it leads out of the tree.
pub(super) fn inside(folder: &str, path: impl AsRef<Path>) -> Option<String> {
    let mut joined = PathBuf::from(folder);
    for component in path.as_ref().components() {
        match component {
            Component::Normal(name) => joined.push(name),
            Component::ParentDir if joined.pop() => {}
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(joined.display().to_string())
}
