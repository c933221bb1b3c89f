//! Evaluates as much of an expression as it takes to tell whether it is null or empty, or to name a backend.
//!
//! `Some(Value::Unknown)` is a value that is not worked out but is not null. `None` may be anything.

use std::collections::BTreeMap;

use super::resolve::Keys;
use super::syntax::{Expr, Syntax};
use super::{Reader, Scope, Target};
use crate::model::value::Value;
use crate::plan::value_of;

/// Every other function gives a value or fails.
const MAY_GIVE_NULL: &[&str] =
    &["try", "lookup", "one", "element", "jsondecode", "yamldecode", "tostring", "tonumber", "tobool"];

impl<'a> Reader<'a> {
    pub fn evaluate(&self, expression: &'a Expr, scope: &Scope<'a>) -> Option<Value> {
        match &expression.syntax {
            Syntax::Literal(value) => Some(value.clone()),
            _ => self.bounded(|| self.value_of(self.resolve(expression, scope, Keys::new()))),
        }
    }

    pub fn value_of(&self, target: Target<'a>) -> Option<Value> {
        match target {
            Target::Written(expression, scope, keys) => self.compute(expression, &scope)?.pick(&keys).cloned(),
            Target::RootVariable(name, keys) => self.variables.get(&name)?.pick(&keys).cloned(),
            Target::Missing => Some(Value::Null),
            Target::Resource(..) | Target::Module(_) => Some(Value::Unknown),
            Target::Known(value) => Some(value),
        }
    }

    fn compute(&self, expression: &'a Expr, scope: &Scope<'a>) -> Option<Value> {
        let part = |part: &'a Expr| self.evaluate(part, scope).unwrap_or(Value::Unknown);
        match &expression.syntax {
            Syntax::Literal(value) => Some(value.clone()),
            Syntax::List(items) => Some(Value::List(items.iter().map(part).collect())),
            Syntax::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| Some((part(key).scalar_text()?, part(value))));
                Some(entries.collect::<Option<_>>().map_or(Value::Unknown, Value::Object))
            }
            Syntax::Template(parts) => {
                let text: Option<String> = parts.iter().map(|piece| part(piece).scalar_text()).collect();
                Some(text.map_or(Value::Unknown, |text| value_of(text.into())))
            }
            Syntax::Access(_, steps) => steps.iter().any(Option::is_none).then_some(Value::Unknown),
            Syntax::Variable(_) => None,
            Syntax::Call(name, arguments)
                if self.workspace.is_some() && ["abspath", "pathexpand"].contains(&name.as_str()) =>
            {
                self.evaluate(arguments.first()?, scope)
            }
            Syntax::Call(name, arguments) => {
                let values: Vec<_> = arguments.iter().map(|argument| self.evaluate(argument, scope)).collect();
                call(name, values)
            }
        }
    }
}

fn call(name: &str, values: Vec<Option<Value>>) -> Option<Value> {
    let is_value = |value: &Option<Value>| value.as_ref().is_some_and(|value| *value != Value::Null);
    match (name, values.as_slice()) {
        ("?", [_, yes, no]) => (is_value(yes) && is_value(no)).then_some(Value::Unknown),
        ("toset" | "sensitive" | "nonsensitive", [only]) => only.clone(),
        ("try", [Some(Value::Null), .., Some(last)]) if last.is_empty() && values.len() == 2 => Some(last.clone()),
        ("for" | "for if", [Some(collection), ..]) if collection.is_empty() => Some(Value::List(Vec::new())),
        ("for", [Some(collection), ..]) if collection.is_collection() => Some(Value::List(vec![Value::Unknown])),
        _ if MAY_GIVE_NULL.contains(&name) => None,
        _ => Some(
            values
                .into_iter()
                .collect::<Option<Vec<_>>>()
                .and_then(|values| apply(name, &values))
                .unwrap_or(Value::Unknown),
        ),
    }
}

fn apply(name: &str, values: &[Value]) -> Option<Value> {
    let is_plain = |value: &Value| !value.holds_unknown() && !value.holds_secret();
    Some(match (name, values) {
        ("!", [Value::Bool(flag)]) => Value::Bool(!flag),
        ("&&", [Value::Bool(left), Value::Bool(right)]) => Value::Bool(*left && *right),
        ("||", [Value::Bool(left), Value::Bool(right)]) => Value::Bool(*left || *right),
        ("==" | "!=", [left, right]) if is_plain(left) && is_plain(right) => {
            Value::Bool((left == right) == (name == "=="))
        }
        (">", [Value::Number(left), Value::Number(right)]) => Value::Bool(left.as_f64()? > right.as_f64()?),
        ("length", [Value::List(items)]) if !items.contains(&Value::Unknown) => Value::Number(items.len().into()),
        ("length", [Value::Object(fields)]) => Value::Number(fields.len().into()),
        ("keys", [Value::Object(fields)]) => Value::List(fields.keys().map(|key| key.as_str().into()).collect()),
        ("concat", _) if values.iter().all(|value| matches!(value, Value::List(_))) => {
            Value::List(values.iter().flat_map(Value::items).cloned().collect())
        }
        ("merge", _) if values.iter().all(|value| matches!(value, Value::Object(_) | Value::Null)) => {
            let entries = values.iter().flat_map(Value::entries).map(|(key, value)| (key.clone(), value.clone()));
            Value::Object(entries.collect::<BTreeMap<_, _>>())
        }
        ("jsonencode", [value]) if is_plain(value) => value_of(value.to_json().to_string().into()),
        ("lower", [Value::String(text)]) => Value::String(text.to_lowercase()),
        ("upper", [Value::String(text)]) => Value::String(text.to_uppercase()),
        ("join", [Value::String(separator), Value::List(items)]) => {
            let texts: Vec<String> = items.iter().map(Value::scalar_text).collect::<Option<_>>()?;
            value_of(texts.join(separator).into())
        }
        ("format", [Value::String(pattern), arguments @ ..]) => value_of(format_plainly(pattern, arguments)?.into()),
        _ => return None,
    })
}

/// Knows only `%s`.
fn format_plainly(pattern: &str, arguments: &[Value]) -> Option<String> {
    let pieces: Vec<&str> = pattern.split("%s").collect();
    if pieces.len() != arguments.len() + 1 || pieces.iter().any(|piece| piece.contains('%')) {
        return None;
    }
    let mut text = pieces[0].to_owned();
    for (argument, piece) in arguments.iter().zip(&pieces[1..]) {
        text += &argument.scalar_text()?;
        text += piece;
    }
    Some(text)
}
