//! Everything that an expression depends on.

use std::collections::HashSet;

use super::resolve::Keys;
use super::syntax::{Block, Expr, Span, Syntax, UNRECORDED};
use super::{Reader, Scope, Target, native};
use crate::model::value::{Address, InstanceKey};

const UNSTABLE_FUNCTIONS: &[&str] = &["timestamp", "plantimestamp", "uuid", "bcrypt", UNRECORDED];

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    /// A missing instance key stands for every instance.
    Resource(Address, Option<String>),
    /// Everything in a module, as `depends_on` means it.
    Module(Vec<(String, Option<InstanceKey>)>),
}

#[derive(Default)]
pub struct Trace {
    pub unstable: Option<(String, Option<Span>)>,
    pub references: Vec<Reference>,
    seen: HashSet<(usize, ModulePath, Keys)>,
}

type ModulePath = Vec<(String, Option<InstanceKey>)>;

impl<'a> Reader<'a> {
    pub fn trace_attribute(&self, block: &'a Block, name: &str, scope: &Scope<'a>) -> Trace {
        let inner = block.blocks_of(name).chain(block.dynamic_blocks_of(name)).flat_map(Block::expressions);
        let mut trace = Trace::default();
        block
            .value(name)
            .into_iter()
            .chain(inner)
            .for_each(|expression| self.trace(expression, scope, Keys::new(), &mut trace));
        trace
    }

    /// What a data source waits for: its arguments, its `depends_on`, and that of the modules around it.
    pub fn trace_data_source(&self, block: &'a Block, scope: &Scope<'a>) -> Trace {
        let mut trace = Trace::default();
        block.expressions().into_iter().for_each(|expression| self.trace(expression, scope, Keys::new(), &mut trace));
        for scope in std::iter::successors(Some(scope.clone()), |scope| scope.caller(self.code)) {
            self.trace_list(scope.block.and_then(|block| block.value("depends_on")), &scope, &mut trace);
        }
        trace
    }

    pub fn trace_triggers(&self, block: &'a Block, scope: &Scope<'a>) -> Trace {
        let mut trace = Trace::default();
        let triggers = block.blocks_of("lifecycle").find_map(|lifecycle| lifecycle.value("replace_triggered_by"));
        self.trace_list(triggers, scope, &mut trace);
        trace
    }

    fn trace_list(&self, list: Option<&'a Expr>, scope: &Scope<'a>, trace: &mut Trace) {
        for entry in list.into_iter().flat_map(Expr::children).map(native::unquoted) {
            let reader = Reader::new(self.code, self.variables);
            match reader.resolve(&entry, scope, Keys::new()) {
                Target::Module(inner) => trace.references.push(Reference::Module(inner.modules)),
                Target::Resource(address, keys) => {
                    trace.references.push(Reference::Resource(address, keys.front().map(ToString::to_string)))
                }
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
                Target::Resource(address, keys) => {
                    trace.references.push(Reference::Resource(address, keys.front().map(ToString::to_string)))
                }
                Target::Module(inner) => {
                    let outputs =
                        self.code.module(&inner.modules)?.blocks.values().filter(|block| block.kind == "output");
                    outputs
                        .filter_map(|output| output.value("value"))
                        .for_each(|value| self.trace(value, &inner, Keys::new(), trace));
                }
                Target::Written(written, scope, _) => self.trace_parts(written, &scope, trace),
                _ => {}
            }
            Some(())
        });
    }

    fn trace_parts(&self, expression: &'a Expr, scope: &Scope<'a>, trace: &mut Trace) {
        let mut parts = expression.children();
        match &expression.syntax {
            // A named function is a better answer than one that the plan did not record.
            Syntax::Call(name, _)
                if UNSTABLE_FUNCTIONS.contains(&name.as_str())
                    && trace.unstable.as_ref().is_none_or(|(known, _)| known == UNRECORDED) =>
            {
                trace.unstable = Some((name.clone(), expression.span));
            }
            Syntax::Access(_, steps) => {
                let known = steps.iter().map_while(|step| self.key(step.as_ref()?, scope)).collect();
                self.trace(parts.remove(0), scope, known, trace);
            }
            _ => {}
        }
        parts.into_iter().for_each(|part| self.trace(part, scope, Keys::new(), trace));
    }
}
