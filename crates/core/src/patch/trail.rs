//! The way from an argument to where its value is written, into the variable files.

use super::{Refusal, Subject};
use crate::hcl::syntax::{Block, Expr, Syntax};
use crate::hcl::{Keys, Reader, Scope, Target};
use crate::model::value::{Address, Value};

const MAX_SPOTS: usize = 64;
/// Calls whose elements are those of their arguments.
const PASS_ELEMENTS_ON: [&str; 6] = ["concat", "toset", "sort", "distinct", "compact", "setunion"];

/// An expression, and the keys that lead from its value to the part in question.
#[derive(Clone)]
pub struct Spot<'a> {
    pub expression: &'a Expr,
    pub scope: Scope<'a>,
    pub keys: Keys,
}

pub struct ValueChain<'a> {
    /// From the argument to the source.
    pub spots: Vec<Spot<'a>>,
    /// Whether the last spot is an object that lacks its first key, or why the source is out of reach.
    pub is_missing: Result<bool, Refusal>,
    /// A module call that leaves the variable to its default.
    pub unpassed: Option<Unpassed<'a>>,
}

pub struct Unpassed<'a> {
    pub call: &'a Block,
    pub variable: &'a str,
    pub default: Spot<'a>,
}

#[derive(Clone, Copy)]
pub struct Tracker<'a> {
    pub subject: &'a Subject<'a>,
    pub reader: &'a Reader<'a>,
}

impl<'a> Spot<'a> {
    pub fn whole(expression: &'a Expr, scope: &Scope<'a>) -> Self {
        Self { expression, scope: scope.clone(), keys: Keys::new() }
    }
}

impl<'a> Tracker<'a> {
    pub fn follow(self, start: Spot<'a>) -> ValueChain<'a> {
        let (mut spots, mut unpassed, mut spot) = (Vec::new(), None, start);
        let is_missing = loop {
            spots.push(spot.clone());
            let next = match self.reader.next(spot.expression, &spot.scope, spot.keys.clone()) {
                Some(Target::Written(expression, scope, keys)) if spots.len() < MAX_SPOTS => {
                    Ok(Spot { expression, scope, keys })
                }
                Some(Target::RootVariable(name, keys)) => self.assignment(&name, keys),
                Some(Target::Resource(address, _)) => Err(self.taken_from(&address, spot.expression)),
                Some(Target::Missing) => break Ok(true),
                None => break Ok(false),
                Some(_) => Err(Refusal::computed(self.subject, spot.expression)),
            };
            match next {
                Ok(next) => spot = next,
                Err(refusal) => break Err(refusal),
            }
            unpassed = unpassed.or_else(|| self.unpassed(&spot));
        };
        ValueChain { spots, is_missing, unpassed }
    }

    fn assignment(self, name: &str, keys: Keys) -> Result<Spot<'a>, Refusal> {
        let code = self.subject.code;
        let assigned = code.assignments.iter().rfind(|assignment| assignment.name == name).map(|it| &it.value);
        let written = assigned.or_else(|| code.root()?.blocks.get(&format!("var.{name}"))?.value("default"));
        let elsewhere = || {
            Refusal(format!(
                "The variable {name} is set in the environment, the configuration or a JSON file. Change it there."
            ))
        };
        let expression = written.filter(|written| written.span.is_some()).ok_or_else(elsewhere)?;
        Ok(Spot { expression, scope: Scope::default(), keys })
    }

    fn taken_from(self, address: &Address, reference: &Expr) -> Refusal {
        let block = self.subject.code.block(address).and_then(|block| block.span);
        Refusal(format!(
            "{} takes it from {}, at {}. Change it there, or change the reference.",
            self.subject.place(reference.span),
            address.block_name(),
            self.subject.place(block)
        ))
    }

    fn unpassed(self, spot: &Spot<'a>) -> Option<Unpassed<'a>> {
        let code = self.subject.code;
        let call = spot.scope.caller(code)?.block?;
        let is_default = |block: &&Block| {
            block.kind == "variable" && block.value("default").is_some_and(|it| std::ptr::eq(it, spot.expression))
        };
        let variable = code.module(&spot.scope.modules)?.blocks.values().find(is_default)?.labels.first()?;
        Some(Unpassed { call, variable, default: spot.clone() })
    }

    /// The written lists and maps that a collection is put together from.
    pub fn collections(self, start: Spot<'a>) -> Result<Vec<Spot<'a>>, Refusal> {
        let ValueChain { mut spots, is_missing, .. } = self.follow(start.clone());
        is_missing?;
        let end = spots.pop().unwrap_or(start);
        let found = match &end.expression.syntax {
            _ if !end.keys.is_empty() => Vec::new(),
            Syntax::List(_) | Syntax::Object(_) => vec![end.clone()],
            Syntax::Call(name, parts) if PASS_ELEMENTS_ON.contains(&name.as_str()) || name == "merge" => {
                parts.iter().flat_map(|part| self.collections(Spot::whole(part, &end.scope))).flatten().collect()
            }
            _ => Vec::new(),
        };
        if found.is_empty() { Err(Refusal::computed(self.subject, end.expression)) } else { Ok(found) }
    }

    /// As far as the code and the plan tell.
    pub fn value(self, expression: &'a Expr, scope: &Scope<'a>) -> Value {
        match self.reader.resolve(expression, scope, Keys::new()) {
            Target::Written(Expr { syntax: Syntax::List(items), .. }, scope, keys) if keys.is_empty() => {
                Value::List(items.iter().map(|item| self.value(item, &scope)).collect())
            }
            Target::Written(Expr { syntax: Syntax::Object(entries), .. }, scope, keys) if keys.is_empty() => {
                let entry = |(key, value): &'a (Expr, Expr)| {
                    Some((self.value(key, &scope).scalar_text()?, self.value(value, &scope)))
                };
                Value::Object(entries.iter().filter_map(entry).collect())
            }
            Target::Resource(address, keys) => {
                let resource = self.subject.plan.resources.iter().find(|resource| resource.address == address);
                let values = resource.map(|resource| resource.planned.as_ref().unwrap_or(&resource.cloud));
                values.and_then(|values| values.pick(&keys)).cloned().unwrap_or(Value::Unknown)
            }
            target => self.reader.value_of(target).unwrap_or(Value::Unknown),
        }
    }

    pub fn block_value(self, block: &'a Block, scope: &Scope<'a>) -> Value {
        let arguments = block.attributes.iter().map(|it| (it.name.clone(), self.value(&it.value, scope)));
        let nested = block.blocks.iter().filter(|inner| inner.labels.is_empty()).map(|inner| {
            let all = block.blocks_of(&inner.kind).map(|one| self.block_value(one, scope));
            (inner.kind.clone(), Value::List(all.collect()))
        });
        Value::Object(arguments.chain(nested).collect())
    }
}

/// Whether replacing it loses nothing but its value.
pub fn is_constant(expression: &Expr) -> bool {
    match &expression.syntax {
        Syntax::Variable(_) | Syntax::Access(..) => false,
        Syntax::Call(name, _) if !["jsonencode", "toset", "tolist", "tomap"].contains(&name.as_str()) => {
            name == "-" && matches!(expression.children()[..], [only] if is_constant(only))
        }
        _ => expression.children().into_iter().all(is_constant),
    }
}
