//! The modules of a workspace and the blocks in them.

use std::collections::BTreeMap;

use super::syntax::{Attribute, Block, Expr, Span, SyntaxError};
use super::{Modules, json, native};
use crate::model::finding::Location;
use crate::model::value::Address;
use crate::model::workspace::Tool;
use crate::plan::Plan;

/// Ends a chain of modules that call each other.
const MAX_MODULE_DEPTH: usize = 32;

/// A module's folder as read from disk.
#[derive(Default)]
pub struct Folder {
    /// Relative to the root module, and empty for it.
    pub path: String,
    /// File names and their text, sorted by name.
    pub files: Vec<(String, String)>,
}

pub struct File {
    pub path: String,
    pub text: String,
    line_starts: Vec<usize>,
}

#[derive(Default)]
pub struct Module {
    pub folder: String,
    /// By the name that the module's own code uses, such as `data.aws_ami.linux`, `module.vpc` or `var.name`.
    pub blocks: BTreeMap<String, Block>,
    pub locals: BTreeMap<String, Attribute>,
    /// `terraform`, `provider`, `import`, `removed` and the like.
    pub other: Vec<Block>,
}

#[derive(Default)]
pub struct Code {
    pub files: Vec<File>,
    pub modules: Vec<Module>,
    /// The chain of call names that leads to a module, and its place in `modules`.
    calls: BTreeMap<Vec<String>, usize>,
    /// What variable files assign, weakest first.
    pub assignments: Vec<Attribute>,
    unparsed: Option<UnparsedFile>,
}

/// Without the file's `ignore_changes` and sensitive variables, verdicts would be wrong and secrets could show.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "anchorwatch cannot parse {place}: {message}. It needs that file's `ignore_changes` and variables, so write that part more simply"
)]
pub struct UnparsedFile {
    place: Location,
    message: String,
}

impl Code {
    /// Indexes the modules that are not indexed yet. `installed` gives the folder of each downloaded module by its
    /// dotted call names, as `init` records them.
    pub fn index(&mut self, tool: Tool, installed: &BTreeMap<String, String>, read: &mut impl FnMut(&str) -> Folder) {
        let mut by_folder: BTreeMap<String, usize> =
            self.modules.iter().map(|module| module.folder.clone()).zip(0..).collect();
        let mut waiting = vec![(Vec::<String>::new(), String::from("."))];
        while let Some((chain, path)) = waiting.pop() {
            let place = self.calls.get(&chain).copied().unwrap_or_else(|| {
                let folder = read(&path);
                *by_folder.entry(folder.path.clone()).or_insert_with(|| self.add_module(folder, tool))
            });
            let module = &self.modules[place];
            for call in module.blocks.values().filter(|block| block.kind == "module" && chain.len() < MAX_MODULE_DEPTH)
            {
                let inner = [chain.clone(), call.labels.clone()].concat();
                let local = call.value("source").and_then(Expr::as_str).filter(|source| source.starts_with('.'));
                let path = local
                    .map(|source| join(&module.folder, source))
                    .or_else(|| installed.get(&inner.join(".")).cloned());
                waiting.extend(path.map(|path| (inner, path)));
            }
            self.calls.insert(chain, place);
        }
    }

    /// Fills in, from a plan's `configuration`, whatever the files did not give.
    pub fn add_recorded(&mut self, plan: &Plan) {
        if let Some(root) = plan.configuration.as_ref().and_then(|root| serde_json::from_str(root.get()).ok()) {
            self.add_recorded_module(&[], &root);
        }
    }

    /// Fails with the first file that could not be parsed.
    pub fn ensure_whole(&self) -> Result<(), UnparsedFile> {
        self.unparsed.clone().map_or(Ok(()), Err)
    }

    fn add_recorded_module(&mut self, chain: &[String], recorded: &serde_json::Value) {
        let place = *self.calls.entry(chain.to_vec()).or_insert_with(|| {
            self.modules.push(Module::default());
            self.modules.len() - 1
        });
        for block in json::recorded_module(recorded) {
            if let Some(name) = block_name(&block) {
                self.modules[place].blocks.entry(name).or_insert(block);
            }
        }
        for (name, call) in recorded["module_calls"].as_object().into_iter().flatten() {
            self.add_recorded_module(&[chain, std::slice::from_ref(name)].concat(), &call["module"]);
        }
    }

    pub fn add_variable_file(&mut self, path: String, text: String) {
        let parsed = self.parse(path, text, json::parse_variables);
        self.assignments.extend(parsed.attributes);
    }

    /// A file that does not parse reads as empty, since Terraform explains a real mistake better.
    fn parse(&mut self, path: String, text: String, parse_json: fn(&str) -> Result<Block, SyntaxError>) -> Block {
        let parsed = if path.ends_with(".json") { parse_json(&text) } else { self.parse_native(path.clone(), text) };
        parsed.unwrap_or_else(|SyntaxError { line, message }| {
            self.unparsed.get_or_insert(UnparsedFile { place: Location { file: path, line }, message });
            Block::default()
        })
    }

    fn parse_native(&mut self, path: String, text: String) -> Result<Block, SyntaxError> {
        let parsed = native::parse_file(&text, self.files.len());
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.files.push(File { path, text, line_starts });
        parsed
    }

    fn add_module(&mut self, folder: Folder, tool: Tool) -> usize {
        let mut module = Module { folder: folder.path, ..Module::default() };
        let names: Vec<String> = folder.files.iter().map(|(name, _)| name.clone()).collect();
        let mut files: Vec<_> = folder.files.into_iter().filter(|(name, _)| is_loaded(name, &names, tool)).collect();
        files.sort_by_key(|(name, _)| is_override(name));
        for (name, text) in files {
            let parsed = self.parse(join(&module.folder, &name), text, json::parse_file);
            parsed.blocks.into_iter().for_each(|block| module.add(block));
        }
        self.modules.push(module);
        self.modules.len() - 1
    }

    pub fn module<K>(&self, chain: &[(String, K)]) -> Option<&Module> {
        let names: Vec<String> = chain.iter().map(|(name, _)| name.clone()).collect();
        self.calls.get(&names).map(|&place| &self.modules[place])
    }

    /// Each module once for every chain of calls that leads to it.
    pub fn called_modules(&self) -> impl Iterator<Item = (Modules, &Module)> {
        let without_keys = |chain: &[String]| chain.iter().map(|name| (name.clone(), None)).collect();
        self.calls.iter().map(move |(chain, &place)| (without_keys(chain), &self.modules[place]))
    }

    /// The root module's defaults and then its assignments, so the last of each name counts.
    pub(super) fn written_variables(&self) -> impl Iterator<Item = (&String, &Expr)> {
        let declared = self.root().into_iter().flat_map(|root| root.blocks.values());
        let variables = declared.filter(|block| block.kind == "variable");
        let defaults = variables.filter_map(|block| Some((block.labels.first()?, block.value("default")?)));
        defaults.chain(self.assignments.iter().map(|assignment| (&assignment.name, &assignment.value)))
    }

    pub fn root(&self) -> Option<&Module> {
        self.module::<()>(&[])
    }

    pub fn block(&self, address: &Address) -> Option<&Block> {
        self.module(&address.modules)?.blocks.get(&address.block_name())
    }

    pub fn location(&self, span: Option<Span>) -> Option<Location> {
        let (span, file) = span.map(|span| (span, &self.files[span.file]))?;
        Some(Location { file: file.path.clone(), line: file.line_starts.partition_point(|&start| start <= span.start) })
    }

    pub fn covers(&self, span: Span, place: &Location) -> bool {
        let file = &self.files[span.file];
        let line_of = |offset: usize| file.line_starts.partition_point(|&start| start <= offset);
        file.path == place.file && (line_of(span.start)..=line_of(span.end)).contains(&place.line)
    }

    /// The root module's `backend` or `cloud` block.
    pub fn backend(&self) -> Option<&Block> {
        let settings = self.root()?.other.iter().filter(|block| block.kind == "terraform");
        settings.flat_map(|block| &block.blocks).rfind(|block| block.kind == "backend" || block.kind == "cloud")
    }

    /// Whether a `removed` block covers the resource, in which case Terraform may not refresh it.
    pub fn is_removed(&self, address: &Address) -> bool {
        (0..=address.modules.len()).any(|depth| {
            let (outer, inner) = address.modules.split_at(depth);
            let calls = inner.iter().flat_map(|(name, _)| ["module", name]);
            let steps: Vec<String> = calls.chain([&*address.type_name, &address.name]).map(str::to_owned).collect();
            let removals =
                self.module(outer).into_iter().flat_map(|module| &module.other).filter(|block| block.kind == "removed");
            removals
                .filter_map(|block| native::unquoted(block.value("from")?).static_steps())
                .any(|from| steps.starts_with(&from))
        })
    }
}

impl Module {
    fn add(&mut self, block: Block) {
        match block_name(&block) {
            Some(name) => match self.blocks.get_mut(&name) {
                Some(overridden) => override_block(overridden, block),
                None => drop(self.blocks.insert(name, block)),
            },
            None if block.kind == "locals" => {
                self.locals.extend(block.attributes.into_iter().map(|local| (local.name.clone(), local)))
            }
            None => self.other.push(block),
        }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let in_blocks = self.blocks.values().chain(&self.other).flat_map(Block::expressions);
        in_blocks.chain(self.locals.values().map(|local| &local.value))
    }
}

fn override_block(base: &mut Block, mut over: Block) {
    base.attributes.retain(|attribute| over.attribute(&attribute.name).is_none());
    base.attributes.append(&mut over.attributes);
    base.blocks.retain(|block| block.kind == "lifecycle" || over.blocks_of(&block.kind).next().is_none());
    base.blocks.splice(0..0, over.blocks);
}

fn block_name(block: &Block) -> Option<String> {
    match (block.kind.as_str(), block.labels.as_slice()) {
        ("resource", [type_name, name]) => Some(format!("{type_name}.{name}")),
        ("data", [type_name, name]) => Some(format!("data.{type_name}.{name}")),
        ("variable", [name]) => Some(format!("var.{name}")),
        (kind @ ("module" | "output"), [name]) => Some(format!("{kind}.{name}")),
        _ => None,
    }
}

/// OpenTofu reads `x.tofu` in place of `x.tf`; Terraform does not read it at all.
fn is_loaded(name: &str, all: &[String], tool: Tool) -> bool {
    let (stem, json) = name.strip_suffix(".json").map_or((name, ""), |stem| (stem, ".json"));
    match stem.rsplit_once('.') {
        _ if name.starts_with('.') => false,
        Some((base, "tf")) => tool != Tool::Tofu || !all.contains(&format!("{base}.tofu{json}")),
        Some((_, "tofu")) => tool == Tool::Tofu,
        _ => false,
    }
}

fn is_override(name: &str) -> bool {
    name.starts_with("override.") || name.contains("_override.")
}

pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.to_owned() } else { format!("{folder}/{path}") }
}
