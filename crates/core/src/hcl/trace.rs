//! Everything that an expression depends on: the resources that it refers to, and a function that is never stable.

use std::collections::HashSet;

use super::resolve::Keys;
use super::syntax::{Block, Expr, Span, Syntax, UNRECORDED};
use super::{Reader, Resolved, Scope, native};
use crate::model::value::{InstanceAddress, ModulePath};

/// These give a new result on every run. An expression that a plan does not record may call one of them.
const UNSTABLE_FUNCTIONS: &[&str] = &["timestamp", "plantimestamp", "uuid", "bcrypt", UNRECORDED];

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    /// A resource, and the attribute unless the whole object is used. A missing instance key stands for every instance.
    Resource(InstanceAddress, Option<String>),
    /// Everything in a module, as `depends_on` means it.
    Module(ModulePath),
}

#[derive(Default)]
pub struct Trace {
    /// The name of an unstable function, and where it is called.
    pub unstable: Option<(String, Option<Span>)>,
    pub references: Vec<Reference>,
    /// The expressions that have been traced, each by its place in memory.
    seen: HashSet<(usize, ModulePath, Keys)>,
}

impl<'a> Reader<'a> {
    pub fn trace_attribute(&self, block: &'a Block, name: &str, scope: &Scope<'a>) -> Trace {
        let mut trace = Trace::default();
        let in_nested_blocks = block.plain_and_dynamic_blocks_of(name).flat_map(Block::expressions);
        for expression in block.value(name).into_iter().chain(in_nested_blocks) {
            self.trace(expression, scope, Keys::new(), &mut trace);
        }
        trace
    }

    /// Traces a setting in the root module's configurations of a provider, and takes the first that depends on
    /// anything.
    pub fn trace_provider_setting(&self, provider_address: &str, setting: &str) -> Trace {
        let Some(root) = self.code.root() else { return Trace::default() };
        let name = provider_address.rsplit('/').next().unwrap_or_default();
        let mut traces =
            root.labelled("provider", name).map(|block| self.trace_attribute(block, setting, &Scope::default()));
        traces.find(|trace| trace.unstable.is_some() || !trace.references.is_empty()).unwrap_or_default()
    }

    /// What a data source waits for: its arguments, its `depends_on`, and that of the modules around it.
    pub fn trace_data_source(&self, block: &'a Block, scope: &Scope<'a>) -> Trace {
        let mut trace = Trace::default();
        for expression in block.expressions() {
            self.trace(expression, scope, Keys::new(), &mut trace);
        }
        for scope in scope.with_callers(self.code) {
            if let Some(list) = scope.block.and_then(|block| block.value("depends_on")) {
                self.trace_list(list, &scope, &mut trace);
            }
        }
        trace
    }

    /// What a resource's `replace_triggered_by` names.
    pub fn trace_triggers(&self, block: &'a Block, scope: &Scope<'a>) -> Trace {
        let mut trace = Trace::default();
        if let Some(list) = block.lifecycle_value("replace_triggered_by") {
            self.trace_list(list, scope, &mut trace);
        }
        trace
    }

    /// Traces a list of bare references.
    fn trace_list(&self, list: &'a Expr, scope: &Scope<'a>, trace: &mut Trace) {
        for entry in list.children().into_iter().map(native::unquoted) {
            // The unquoted entry lives only here, so it needs a reader that lives no longer.
            let reader = Reader::new(self.code, self.variables);
            match reader.resolve(&entry, scope, Keys::new()) {
                Resolved::Module(inner) => trace.references.push(Reference::Module(inner.modules)),
                Resolved::Resource(address, keys) => trace.add_resource(address, &keys),
                _ => {}
            }
        }
    }

    fn trace(&self, expression: &'a Expr, scope: &Scope<'a>, keys: Keys, trace: &mut Trace) {
        if !trace.seen.insert((std::ptr::from_ref(expression) as usize, scope.modules.clone(), keys.clone())) {
            return;
        }
        self.bounded(|| {
            match self.resolve(expression, scope, keys) {
                Resolved::Resource(address, keys) => trace.add_resource(address, &keys),
                Resolved::Module(inner) => self.trace_outputs(&inner, trace),
                Resolved::Written(written, scope, _) => self.trace_parts(written, &scope, trace),
                _ => {}
            }
            Some(())
        });
    }

    fn trace_outputs(&self, scope: &Scope<'a>, trace: &mut Trace) {
        let Some(module) = self.code.module(&scope.modules) else { return };
        let outputs = module.blocks.values().filter(|block| block.kind == "output");
        for value in outputs.filter_map(|output| output.value("value")) {
            self.trace(value, scope, Keys::new(), trace);
        }
    }

    /// Traces the parts of an expression that cannot be followed as a whole.
    fn trace_parts(&self, expression: &'a Expr, scope: &Scope<'a>, trace: &mut Trace) {
        match &expression.syntax {
            Syntax::Call(name, _) if UNSTABLE_FUNCTIONS.contains(&name.as_str()) => {
                trace.add_unstable(name, expression.span)
            }
            Syntax::Access(base, steps) => {
                // The reference is followed up to the first step that cannot be worked out, such as a splat.
                let known_keys = steps.iter().map_while(|step| self.key(step.as_ref()?, scope)).collect();
                self.trace(base, scope, known_keys, trace);
                for step in steps.iter().flatten() {
                    self.trace(step, scope, Keys::new(), trace);
                }
                return;
            }
            _ => {}
        }
        for part in expression.children() {
            self.trace(part, scope, Keys::new(), trace);
        }
    }
}

impl Trace {
    fn add_resource(&mut self, address: InstanceAddress, keys: &Keys) {
        self.references.push(Reference::Resource(address, keys.front().map(ToString::to_string)));
    }

    /// The first function stays, except that a named one is a better answer than one that the plan did not record.
    fn add_unstable(&mut self, function: &str, span: Option<Span>) {
        if self.unstable.as_ref().is_none_or(|(known, _)| known == UNRECORDED) {
            self.unstable = Some((function.to_owned(), span));
        }
    }
}
