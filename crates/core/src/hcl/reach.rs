//! Every source from which a value could flow into some expressions. Unlike a trace, this evaluates nothing and so
//! misses nothing: both branches of a condition count, and all of a map of which one key is used.

use std::collections::{BTreeSet, HashSet};

use super::syntax::{Block, Expr, Syntax};
use super::{Code, Scope};
use crate::model::value::{Address, InstanceKey, Value};
use crate::plan::is_credential_name;

/// The calls that lead to a module.
pub type Modules = Vec<(String, Option<InstanceKey>)>;

pub enum Source {
    RootVariable(String),
    /// The code marks or names it as a secret. The text says where, as in `var.password`.
    Marked(String),
    /// With the attribute, unless it is the whole object.
    Resource(Address, Option<String>),
}

pub struct Reached {
    pub source: Source,
    /// It passes through a function, so what arrives may look nothing like it.
    pub is_transformed: bool,
}

struct Step<'a> {
    expression: &'a Expr,
    modules: Modules,
    is_transformed: bool,
}

struct Walk<'a> {
    code: &'a Code,
    waiting: Vec<Step<'a>>,
    reached: Vec<Reached>,
}

impl Code {
    pub fn reach<'a>(&'a self, modules: &Modules, expressions: impl IntoIterator<Item = &'a Expr>) -> Vec<Reached> {
        let start = |expression| Step { expression, modules: modules.clone(), is_transformed: false };
        let mut walk = Walk { code: self, waiting: expressions.into_iter().map(start).collect(), reached: Vec::new() };
        let mut seen = HashSet::new();
        while let Some(step) = walk.waiting.pop() {
            if seen.insert((std::ptr::from_ref(step.expression), step.modules.clone(), step.is_transformed)) {
                walk.take(&step);
            }
        }
        walk.reached
    }

    /// The root variables that go into a module's sensitive input, or into `sensitive()`.
    pub fn variables_that_feed_secrets(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for (modules, module) in self.called_modules() {
            let mut marked = Vec::new();
            for expression in module.expressions() {
                expression.visit(&mut |part| marked.extend(part.arguments_of("sensitive").into_iter().flatten()));
            }
            let mut reached = self.reach(&modules, marked);
            if let Some(caller) = (Scope { modules, ..Scope::default() }).caller(self) {
                let inputs = module.blocks.values().filter(|block| block.kind == "variable" && block.is_sensitive());
                let arguments = inputs.filter_map(|input| caller.block?.value(input.labels.first()?));
                reached.extend(self.reach(&caller.modules, arguments));
            }
            for Reached { source, .. } in reached {
                if let Source::RootVariable(name) = source {
                    names.insert(name);
                }
            }
        }
        names
    }
}

impl Block {
    /// For a variable or an output.
    pub fn is_sensitive(&self) -> bool {
        let mut flags = [self.value("sensitive"), self.value("ephemeral")].into_iter().flatten();
        flags.any(|flag| !matches!(flag.syntax, Syntax::Literal(Value::Bool(false))))
    }
}

impl<'a> Walk<'a> {
    fn take(&mut self, step: &Step<'a>) {
        let mut is_transformed = step.is_transformed;
        match &step.expression.syntax {
            Syntax::Access(base, keys) => {
                if let Syntax::Variable(root) = &base.syntax {
                    let name_of = |key: &'a Option<Expr>| key.as_ref()?.as_str();
                    self.follow(root, &keys.iter().map(name_of).collect::<Vec<_>>(), step);
                }
            }
            Syntax::Call(name, _) if name == "sensitive" => self.note(Source::Marked("sensitive()".into()), step),
            Syntax::Call(name, _) => is_transformed |= name != "?",
            _ => {}
        }
        let inner = |expression| Step { expression, modules: step.modules.clone(), is_transformed };
        self.waiting.extend(step.expression.children().into_iter().map(inner));
    }

    fn note(&mut self, source: Source, step: &Step) {
        self.reached.push(Reached { source, is_transformed: step.is_transformed });
    }

    fn go_to(&mut self, expression: Option<&'a Expr>, modules: &Modules, step: &Step) {
        let next = |expression| Step { expression, modules: modules.clone(), is_transformed: step.is_transformed };
        self.waiting.extend(expression.map(next));
    }

    /// `keys` follow `root`. One that is not a plain name is absent.
    fn follow(&mut self, root: &str, keys: &[Option<&str>], step: &Step) -> Option<()> {
        let module = self.code.module(&step.modules)?;
        let name = (*keys.first()?)?;
        match root {
            "local" if is_credential_name(name) => self.note(Source::Marked(format!("local.{name}")), step),
            "local" => self.go_to(module.locals.get(name).map(|local| &local.value), &step.modules, step),
            "ephemeral" => self.note(Source::Marked(format!("ephemeral.{name}")), step),
            "var" if step.modules.is_empty() => self.note(Source::RootVariable(name.to_owned()), step),
            "var" => {
                if module.blocks.get(&format!("var.{name}"))?.is_sensitive() {
                    self.note(Source::Marked(format!("var.{name}")), step);
                }
                let caller = Scope { modules: step.modules.clone(), ..Scope::default() }.caller(self.code)?;
                let argument = caller.block?.value(name)?;
                self.go_to(Some(argument), &caller.modules, step);
                if caller.block?.is_repeated() && mentions_each(argument) {
                    self.go_to(caller.block?.value("for_each"), &caller.modules, step);
                }
            }
            "module" => {
                let inner = [step.modules.clone(), vec![(name.to_owned(), None)]].concat();
                let wanted = key_after_instance(module.blocks.get(&format!("module.{name}"))?, &keys[1..]);
                let outputs = self.code.module(&inner)?.blocks.values().filter(|block| block.kind == "output");
                for output in outputs.filter(|output| wanted.is_none_or(|wanted| output.labels == [wanted])) {
                    if output.is_sensitive() {
                        self.note(Source::Marked(format!("an output of module.{name}")), step);
                    }
                    self.go_to(output.value("value"), &inner, step);
                }
            }
            _ => {
                let is_data = root == "data";
                let (type_name, name, rest) =
                    if is_data { (name, (*keys.get(1)?)?, &keys[2..]) } else { (root, name, &keys[1..]) };
                let address = Address {
                    modules: step.modules.clone(),
                    is_data,
                    type_name: type_name.into(),
                    name: name.into(),
                    key: None,
                };
                let block = self.code.block(&address)?;
                let attribute = key_after_instance(block, rest);
                // A data source can work its arguments into its result, which then carries no mark.
                if is_data {
                    let argument =
                        |expression| Step { expression, modules: step.modules.clone(), is_transformed: true };
                    let is_ordering =
                        |it: &&Expr| block.value("depends_on").is_some_and(|list| std::ptr::eq(list, *it));
                    self.waiting.extend(block.expressions().into_iter().filter(|it| !is_ordering(it)).map(argument));
                }
                self.note(Source::Resource(address.without_keys(), attribute.map(str::to_owned)), step);
            }
        }
        Some(())
    }
}

fn key_after_instance<'k>(block: &Block, keys: &[Option<&'k str>]) -> Option<&'k str> {
    *keys.get(usize::from(block.is_repeated()))?
}

fn mentions_each(expression: &Expr) -> bool {
    let mut found = false;
    expression.visit(&mut |part| found |= matches!(&part.syntax, Syntax::Variable(name) if name == "each"));
    found
}
