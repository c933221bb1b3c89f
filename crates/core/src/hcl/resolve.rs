//! Follows a value, or one part of it, through locals, variables and module outputs to where it is written.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};

use super::Code;
use super::syntax::{Block, Expr, Syntax};
use crate::model::value::{Address, InstanceKey, Value};

/// Bounds the work on code whose references multiply, and the depth of the recursion.
const MAX_STEPS: usize = 20_000;
const MAX_DEPTH: usize = 64;

pub type Keys = VecDeque<InstanceKey>;

/// Where an expression stands: in which module instance, and in which instance of which block.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    pub modules: Vec<(String, Option<InstanceKey>)>,
    pub block: Option<&'a Block>,
    pub key: Option<InstanceKey>,
    /// Of the `dynamic` blocks around it, outermost first.
    pub iterators: Vec<Binding<'a>>,
}

/// The item for which a `dynamic` block generates one block.
#[derive(Clone)]
pub struct Binding<'a> {
    pub name: String,
    pub key: Value,
    pub value: &'a Expr,
    pub scope: Scope<'a>,
}

pub enum Target<'a> {
    /// An expression, and the keys still to be applied to its value.
    Written(&'a Expr, Scope<'a>, Keys),
    /// An object is written without the key.
    Missing,
    RootVariable(String, Keys),
    Resource(Address, Keys),
    /// All outputs of a module call.
    Module(Scope<'a>),
    Known(Value),
}

/// Answers questions about the code, given the root module's variables.
pub struct Reader<'a> {
    pub code: &'a Code,
    pub variables: &'a BTreeMap<String, Value>,
    /// The Terraform workspace, if the answers are needed before the plan.
    pub(super) workspace: Option<&'a str>,
    steps: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Scope<'a> {
    pub fn of(code: &'a Code, address: &Address) -> Self {
        Self {
            modules: address.modules.clone(),
            block: code.block(address),
            key: address.key.clone(),
            iterators: Vec::new(),
        }
    }

    fn module(&self) -> Self {
        Self { modules: self.modules.clone(), ..Self::default() }
    }

    /// The scope of the `module` block that calls this module.
    pub fn caller(&self, code: &'a Code) -> Option<Self> {
        let ((name, key), outer) = self.modules.split_last()?;
        Some(Self {
            modules: outer.to_vec(),
            block: code.module(outer)?.blocks.get(&format!("module.{name}")),
            key: key.clone(),
            iterators: Vec::new(),
        })
    }
}

impl<'a> Reader<'a> {
    pub fn new(code: &'a Code, variables: &'a BTreeMap<String, Value>) -> Self {
        Self { code, variables, workspace: None, steps: Cell::new(0), depth: Cell::new(0) }
    }

    /// Also works out paths, from the root module. Those are good for opening a file, but not for comparing values.
    pub fn before_the_plan(self, workspace: &'a str) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// Runs one step of a recursion, unless the outermost question has used up its budget.
    pub(super) fn bounded<T>(&self, step: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.get();
        self.steps.set(if depth == 0 { 0 } else { self.steps.get() + 1 });
        if depth > MAX_DEPTH || self.steps.get() > MAX_STEPS {
            return None;
        }
        self.depth.set(depth + 1);
        let result = step();
        self.depth.set(depth);
        result
    }

    /// Follows it as far as it goes.
    pub fn resolve(&self, expression: &'a Expr, scope: &Scope<'a>, keys: Keys) -> Target<'a> {
        let followed = self.bounded(|| match self.next(expression, scope, keys.clone())? {
            Target::Written(expression, scope, keys) => Some(self.resolve(expression, &scope, keys)),
            end => Some(end),
        });
        followed.unwrap_or_else(|| Target::Written(expression, scope.clone(), keys))
    }

    pub(super) fn key(&self, expression: &'a Expr, scope: &Scope<'a>) -> Option<InstanceKey> {
        match self.evaluate(expression, scope)? {
            Value::Number(number) => Some(InstanceKey::Index(number.as_u64()? as usize)),
            value => value.scalar_text().map(InstanceKey::Name),
        }
    }

    /// Follows it one step.
    pub fn next(&self, expression: &'a Expr, scope: &Scope<'a>, mut keys: Keys) -> Option<Target<'a>> {
        match &expression.syntax {
            Syntax::Access(base, steps) => {
                let mut all = steps.iter().map(|step| self.key(step.as_ref()?, scope)).collect::<Option<Keys>>()?;
                all.append(&mut keys);
                match &base.syntax {
                    Syntax::Variable(name) => self.named(name, scope, all),
                    _ => Some(at(base, scope, all)),
                }
            }

            Syntax::List(items) => match keys.pop_front()? {
                InstanceKey::Index(index) => Some(at(items.get(index)?, scope, keys)),
                InstanceKey::Name(_) => None,
            },
            Syntax::Object(entries) => {
                let wanted = keys.front()?.to_string();
                for (key, value) in entries.iter().rev() {
                    if self.key(key, scope)?.to_string() == wanted {
                        keys.pop_front();
                        return Some(at(value, scope, keys));
                    }
                }
                Some(Target::Missing)
            }
            Syntax::Call(name, arguments) => self.through_call(name, arguments, scope, keys),
            Syntax::Literal(_) | Syntax::Template(_) | Syntax::Variable(_) => None,
        }
    }

    /// Follows the functions that pass a part of their arguments on unchanged.
    fn through_call(&self, name: &str, arguments: &'a [Expr], scope: &Scope<'a>, keys: Keys) -> Option<Target<'a>> {
        match (name, arguments) {
            ("?", [condition, yes, no]) => match self.evaluate(condition, scope)? {
                Value::Bool(holds) => Some(at(if holds { yes } else { no }, scope, keys)),
                _ => None,
            },
            ("tomap" | "tolist", [inner]) => Some(at(inner, scope, keys)),
            ("merge", _) if !keys.is_empty() => {
                let mut written_without = Vec::new();
                for argument in arguments.iter().rev() {
                    if self.has_key(argument, scope, keys.front()?)? {
                        return Some(at(argument, scope, keys));
                    }
                    written_without.push(argument);
                }
                // A new key belongs in the object that is written on the spot, which nothing else shares.
                let on_the_spot = written_without.iter().find(|argument| matches!(argument.syntax, Syntax::Object(_)));
                Some(at(on_the_spot.or(written_without.first())?, scope, keys))
            }
            ("lookup", [map, key, fallback]) => {
                let key = self.key(key, scope)?;
                Some(match self.has_key(map, scope, &key)? {
                    true => at(map, scope, std::iter::once(key).chain(keys).collect()),
                    false => at(fallback, scope, keys),
                })
            }
            ("try", [first, rest @ ..]) => match self.resolve(first, scope, Keys::new()) {
                Target::Missing if rest.len() == 1 => Some(at(&rest[0], scope, keys)),
                Target::Missing => self.through_call(name, rest, scope, keys),
                target => self.value_of(target).filter(|value| *value != Value::Null).map(|_| at(first, scope, keys)),
            },
            _ => None,
        }
    }

    fn has_key(&self, map: &'a Expr, scope: &Scope<'a>, key: &InstanceKey) -> Option<bool> {
        match self.resolve(map, scope, [key.clone()].into()) {
            Target::Missing => Some(false),
            Target::Written(_, _, rest) if rest.is_empty() => Some(true),
            Target::Resource(..) => {
                Some(true).filter(|_| matches!(self.resolve(map, scope, Keys::new()), Target::Written(..)))
            }
            target => self.value_of(target).filter(|value| *value != Value::Unknown).map(|value| value != Value::Null),
        }
    }

    fn named(&self, root: &str, scope: &Scope<'a>, mut keys: Keys) -> Option<Target<'a>> {
        let module = self.code.module(&scope.modules)?;
        let name = keys.pop_front()?.to_string();
        if let Some(item) = scope.iterators.iter().rfind(|iterator| iterator.name == root) {
            return Some(if name == "key" {
                Target::Known(item.key.clone())
            } else {
                at(item.value, &item.scope, keys)
            });
        }
        match (root, name.as_str()) {
            ("local", _) => Some(at(&module.locals.get(&name)?.value, &scope.module(), keys)),
            ("var", _) if scope.modules.is_empty() => Some(Target::RootVariable(name, keys)),
            ("var", _) => {
                let caller = scope.caller(self.code)?;
                match caller.block?.value(&name) {
                    Some(argument) => Some(at(argument, &caller, keys)),
                    None => {
                        Some(at(module.blocks.get(&format!("var.{name}"))?.value("default")?, &scope.module(), keys))
                    }
                }
            }
            ("each", "key") | ("count", "index") => Some(Target::Known(key_value(scope.key.as_ref()?))),
            ("each", "value") => {
                let collection = scope.block?.value("for_each")?;
                if matches!(self.evaluate(collection, &scope.module()), Some(Value::List(_))) {
                    return Some(Target::Known(key_value(scope.key.as_ref()?)));
                }
                keys.push_front(scope.key.clone()?);
                Some(at(collection, &scope.module(), keys))
            }
            ("terraform" | "tofu", "workspace") => {
                Some(Target::Known(self.workspace.map_or(Value::Unknown, Value::from)))
            }
            ("path", _) if self.workspace.is_some() => {
                let is_inner = name == "module" && !module.folder.is_empty();
                Some(Target::Known(if is_inner { module.folder.as_str().into() } else { ".".into() }))
            }
            ("path" | "terraform" | "tofu", _) => Some(Target::Known(Value::Unknown)),
            ("module", _) => {
                let key =
                    module.blocks.get(&format!("module.{name}"))?.is_repeated().then(|| keys.pop_front()).flatten();
                let inner = Scope { modules: [scope.modules.clone(), vec![(name, key)]].concat(), ..Scope::default() };
                let Some(output) = keys.pop_front() else { return Some(Target::Module(inner)) };
                let output = self.code.module(&inner.modules)?.blocks.get(&format!("output.{output}"))?;
                Some(at(output.value("value")?, &inner, keys))
            }
            _ => {
                let is_data = root == "data";
                let (type_name, name) =
                    if is_data { (name, keys.pop_front()?.to_string()) } else { (root.to_owned(), name) };
                let mut address = Address { modules: scope.modules.clone(), is_data, type_name, name, key: None };
                address.key = self.code.block(&address)?.is_repeated().then(|| keys.pop_front()).flatten();
                Some(Target::Resource(address, keys))
            }
        }
    }
}

fn at<'a>(expression: &'a Expr, scope: &Scope<'a>, keys: Keys) -> Target<'a> {
    Target::Written(expression, scope.clone(), keys)
}

fn key_value(key: &InstanceKey) -> Value {
    match key {
        InstanceKey::Index(index) => Value::Number((*index).into()),
        InstanceKey::Name(name) => name.as_str().into(),
    }
}
