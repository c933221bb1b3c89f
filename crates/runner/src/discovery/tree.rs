//! The folders of a tree that hold code: which of them are root modules, and what each one reads.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anchorwatch_core::hcl::Code;
use anchorwatch_core::model::workspace::Tool;
use anyhow::Result;
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::environments;
use super::paths::{PathIndex, from_top, literal_end};
use crate::git::is_repository_top;
use crate::host;
use crate::terraform::{UNIT_FILES, VERSION_FILES, detect_tool, is_unit, source, stack};

const EXAMPLE_FOLDERS: [&str; 6] = ["example", "examples", "_examples", "fixtures", "testdata", "samples"];
/// Under these, only a backend or a state makes a root. `test` is also the name of an environment.
const LIBRARY_FOLDERS: [&str; 6] = ["module", "modules", "_modules", "templates", "test", "tests"];
const SETTINGS_EXTENSIONS: [&str; 5] = ["hcl", "yaml", "yml", "json", "tfvars"];

/// A folder with code, which may be a root module or a Terragrunt unit.
pub struct Candidate {
    pub folder: String,
    pub tool: Tool,
    pub is_stack: bool,
    pub code: Code,
    /// The folders of the local modules that it calls.
    modules: BTreeSet<String>,
}

pub struct SourceTree<'a> {
    top: &'a Path,
    /// Every folder with code, by its path.
    pub candidates: BTreeMap<String, Candidate>,
    /// The files that a Terragrunt unit might read.
    settings_files: PathIndex,
    /// The candidates that are not Terragrunt units.
    module_folders: PathIndex,
    folders_above_units: HashSet<PathBuf>,
    /// The units and stacks that a stack names as a `source`.
    templates: HashSet<String>,
}

impl Candidate {
    fn read(top: &Path, path: &Path, folder: String) -> Self {
        let tool = detect_tool(path);
        let is_stack = stack::is_stack(path) && !source::has_source_files(path);
        let mut code = Code::default();
        // OpenTofu reads every kind of file that Terraform does, and its own as well.
        source::index(&mut code, path, Tool::Tofu);
        let mut candidate = Self { folder, tool, is_stack, code, modules: BTreeSet::new() };
        candidate.modules = candidate.modules_in(&candidate.code);

        // A module's `source` may use variables, and so be another in each environment.
        if candidate.code.init_inputs().uses_variables {
            for root in environments::roots_of(top, &candidate) {
                let modules = candidate.modules_in(&candidate.code_with(top, &root.var_files));
                candidate.modules.extend(modules);
            }
        }
        candidate
    }

    /// The code as it reads with these variable files, which are named from the candidate's folder.
    pub fn code_with(&self, top: &Path, var_files: &[String]) -> Code {
        let path = top.join(&self.folder);
        let mut code = Code::default();
        source::add_default_variable_files(&mut code, &path);
        for file in var_files {
            code.add_variable_file(file.clone(), host::read_code(&path.join(file)).unwrap_or_default());
        }
        source::index_uninstalled(&mut code, &path, Tool::Tofu);
        code
    }

    pub fn names_the_workspace(&self) -> bool {
        self.code
            .files
            .iter()
            .any(|file| file.text.contains("terraform.workspace") || file.text.contains("tofu.workspace"))
    }

    fn modules_in(&self, code: &Code) -> BTreeSet<String> {
        let folders = code.modules.iter().filter_map(|module| from_top(&self.folder, &module.folder));
        folders.filter(|folder| *folder != self.folder).collect()
    }

    fn declares(&self, kind: &str) -> bool {
        self.code.root().is_some_and(|root| root.blocks.values().any(|block| block.kind == kind))
    }

    fn is_under(&self, folder_names: &[&str]) -> bool {
        self.folder.split('/').any(|part| folder_names.contains(&part))
    }
}

impl<'a> SourceTree<'a> {
    pub fn read(top: &'a Path) -> Result<Self> {
        let mut tree = Self {
            top,
            candidates: BTreeMap::new(),
            settings_files: PathIndex::default(),
            module_folders: PathIndex::default(),
            folders_above_units: HashSet::new(),
            templates: HashSet::new(),
        };
        for entry in WalkDir::new(top).into_iter().filter_entry(is_searched) {
            let entry = entry?;
            let path = entry.path();
            let path_from_top = path.strip_prefix(top)?.to_string_lossy().into_owned();
            if entry.file_type().is_dir() {
                if source::has_source_files(path) || is_unit(path) || stack::is_stack(path) {
                    tree.add(Candidate::read(top, path, path_from_top));
                }
            } else if may_hold_settings(path) {
                tree.settings_files.add(&path_from_top);
            }
        }
        tree.add_modules_to_units();
        tree.templates = tree.sources_of_stacks();
        Ok(tree)
    }

    fn add(&mut self, candidate: Candidate) {
        if candidate.tool == Tool::Terragrunt {
            self.folders_above_units.extend(Path::new(&candidate.folder).ancestors().skip(1).map(PathBuf::from));
        } else {
            self.module_folders.add(&candidate.folder);
        }
        self.candidates.insert(candidate.folder.clone(), candidate);
    }

    /// This needs the whole tree to have been read, since a unit's `source` can name any folder in it.
    fn add_modules_to_units(&mut self) {
        let units = self.candidates.values().filter(|candidate| candidate.tool == Tool::Terragrunt);
        let modules_by_unit: Vec<_> = units.map(|unit| (unit.folder.clone(), self.modules_of_unit(unit))).collect();
        for (folder, modules) in modules_by_unit {
            if let Some(unit) = self.candidates.get_mut(&folder) {
                unit.modules.extend(modules);
            }
        }
    }

    /// A source is a path from the stack's folder, or else is known only by its literal end. A remote one is no folder here.
    fn sources_of_stacks(&self) -> HashSet<String> {
        let mut folders = PathIndex::default();
        self.candidates.keys().for_each(|folder| folders.add(folder));
        let mut sources = HashSet::new();
        for stack in self.candidates.values().filter(|candidate| candidate.is_stack) {
            for source in self.text_of(Path::new(&stack.folder).join(stack::STACK_FILE)).lines().filter_map(source_in) {
                if source.starts_with("${") {
                    sources.extend(
                        folders.ending_in(&literal_end(source)).iter().min_by_key(|folder| folder.len()).cloned(),
                    );
                } else {
                    sources.extend(from_top(&stack.folder, source));
                }
            }
        }
        sources
    }

    /// The folders that a `source` in the unit's settings may name, and those of the modules that they call.
    fn modules_of_unit(&self, unit: &Candidate) -> BTreeSet<String> {
        let mut modules = BTreeSet::new();
        for file in self.settings_of(unit).into_iter().filter(|file| file.contains(".hcl")) {
            for end in self.text_of(file).lines().filter_map(source_in).map(literal_end) {
                for folder in self.module_folders.ending_in(&end) {
                    modules.insert(folder.clone());
                    modules.extend(self.candidates[folder].modules.iter().cloned());
                }
            }
        }
        modules
    }

    /// Only Terragrunt can evaluate its paths. So a unit is taken to read the settings in its own folder and in those
    /// above it, and every file whose path ends as one in the unit's own file does.
    fn settings_of<'b>(&'b self, unit: &'b Candidate) -> BTreeSet<&'b String> {
        let mut files: BTreeSet<&String> = self.settings_files.in_and_above(&unit.folder).collect();
        let own_text = UNIT_FILES.map(|name| self.text_of(Path::new(&unit.folder).join(name))).concat();
        for path in own_text.split('"').filter(|text| text.contains('/')) {
            files.extend(self.settings_files.ending_in(&literal_end(path)));
        }
        files
    }

    fn text_of(&self, path: impl AsRef<Path>) -> String {
        host::read_code(&self.top.join(path)).unwrap_or_default()
    }

    /// The folders that any candidate calls as a module.
    pub fn called_modules(&self) -> BTreeSet<&String> {
        self.candidates.values().flat_map(|candidate| &candidate.modules).collect()
    }

    /// Why a candidate is not a root, if it is not.
    pub fn reason_to_skip(&self, candidate: &Candidate, called_modules: &BTreeSet<&String>) -> Option<&'static str> {
        if candidate.is_under(&EXAMPLE_FOLDERS) {
            return Some("an example");
        }
        if candidate.tool == Tool::Terragrunt {
            if self.is_template(candidate) {
                return Some("a template, from which a stack generates its own");
            }
            return (!candidate.is_stack && self.is_parent_of_units(candidate))
                .then_some("settings for the units below it");
        }

        let path = self.top.join(&candidate.folder);
        let has_state = ["terraform.tfstate", "terraform.tfstate.d"].iter().any(|name| path.join(name).exists());
        if has_state {
            return None;
        }

        let backend = candidate.code.backend();
        // A module for Terragrunt often has an empty backend block.
        if called_modules.contains(&candidate.folder) && backend.is_none_or(|block| block.arguments.is_empty()) {
            return Some("a module that another one calls");
        }
        // A file that does not parse may hold resources.
        if !candidate.declares("resource") && !candidate.declares("module") && candidate.code.ensure_whole().is_ok() {
            return Some("it manages no resource");
        }
        if backend.is_none() && candidate.is_under(&LIBRARY_FOLDERS) {
            return Some("a module or a test, without a backend");
        }
        if backend.is_none() && path.ancestors().take_while(|folder| *folder != self.top).any(is_repository_top) {
            return Some("in a submodule, without a backend");
        }
        None
    }

    /// Only a stack gives a unit its `values`, so one that reads them cannot run where it lies.
    fn is_template(&self, candidate: &Candidate) -> bool {
        static READS_VALUES: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?m)^[^#\n]*[=({,] *values\.\w"#).expect("a valid pattern"));
        let folder = Path::new(&candidate.folder);
        let reads_values = [stack::STACK_FILE, UNIT_FILES[0]]
            .iter()
            .any(|name| READS_VALUES.is_match(&self.text_of(folder.join(name))));
        let has_values = self.top.join(folder).join("terragrunt.values.hcl").exists();
        self.templates.contains(&candidate.folder) || (reads_values && !has_values)
    }

    /// Whether a folder's `terragrunt.hcl` is only there for the units below it to include.
    fn is_parent_of_units(&self, candidate: &Candidate) -> bool {
        let path = self.top.join(&candidate.folder);
        !source::has_source_files(&path)
            && self.folders_above_units.contains(Path::new(&candidate.folder))
            && !self.text_of(path.join("terragrunt.hcl")).contains("include")
    }

    /// The files and folders that a plan of the candidate may read.
    pub fn paths_read_by(&self, candidate: &Candidate) -> BTreeSet<String> {
        let mut reads = candidate.modules.clone();
        reads.extend(candidate.code.outside_paths().iter().filter_map(|path| from_top(&candidate.folder, path)));
        for folder in Path::new(&candidate.folder).ancestors() {
            reads.extend(VERSION_FILES.map(|name| folder.join(name).display().to_string()));
        }
        for entry in host::entries_in(self.top.join(&candidate.folder)) {
            if let Some(target) = self.target_of_link(&entry.path()) {
                reads.insert(target);
            }
        }
        if candidate.tool == Tool::Terragrunt {
            reads.extend(self.settings_of(candidate).into_iter().cloned());
        }
        reads
    }

    /// Returns `None` for anything but a link that leads to a place in the tree.
    fn target_of_link(&self, path: &Path) -> Option<String> {
        if !path.is_symlink() {
            return None;
        }
        let target = path.canonicalize().ok()?;
        from_top("", target.strip_prefix(self.top).ok()?)
    }
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
}

fn may_hold_settings(file: &Path) -> bool {
    file.extension().is_some_and(|extension| SETTINGS_EXTENSIONS.iter().any(|known| extension == *known))
}

/// The path in a line such as `source = "../modules//db"`, in HCL or in JSON.
fn source_in(line: &str) -> Option<&str> {
    let (_, after_name) = line.split_once("source")?;
    let value = after_name.trim_start_matches([' ', '"']).strip_prefix(['=', ':'])?;
    let (before_closing_quote, _) = value.rsplit_once('"')?;
    Some(before_closing_quote.trim_start_matches([' ', '"']))
}
