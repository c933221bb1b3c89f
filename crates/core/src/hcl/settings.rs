//! Blocks of settings as JSON: backends, their `-backend-config` files, and Terraform's CLI configuration.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::syntax::{Block, Syntax};
use super::{Code, Reader, Scope, native};
use crate::model::value::Value;

/// Reads a file in native syntax or in JSON. A labelled block ends up under its kind, and then under its label.
pub fn parse(text: &str) -> Option<Json> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).ok();
    }
    let block = native::parse_file(text, 0).ok()?;
    Some(Reader::new(&Code::default(), &BTreeMap::new()).settings(&block, &Scope::default()))
}

pub fn is_unknown(setting: &Json) -> bool {
    *setting == Value::Unknown.to_json()
}

impl<'a> Reader<'a> {
    fn settings(&self, block: &'a Block, scope: &Scope<'a>) -> Json {
        let mut settings = json!({});
        for argument in &block.arguments {
            settings[&argument.name] = self.evaluate(&argument.value, scope).unwrap_or(Value::Unknown).to_json();
        }
        for inner in &block.blocks {
            let mut place = &mut settings;
            for key in [&inner.kind].into_iter().chain(&inner.labels) {
                if !place.is_object() {
                    *place = json!({});
                }
                place = &mut place[key];
            }
            *place = self.settings(inner, scope);
        }
        settings
    }
}

impl Code {
    /// The backend's type, or `cloud`, and what its block says.
    pub fn backend_settings(&self) -> Option<(String, Json)> {
        let block = self.backend()?;
        let variables = self.variables_before_the_plan();
        let settings = Reader::new(self, &variables).settings(block, &Scope::default());
        Some((block.labels.first().unwrap_or(&block.kind).clone(), settings))
    }

    pub(super) fn variables_before_the_plan(&self) -> BTreeMap<String, Value> {
        let none = BTreeMap::new();
        let reader = Reader::new(self, &none);
        let mut variables = BTreeMap::new();
        for (name, written) in self.written_variables() {
            let value = reader.evaluate(written, &Scope::default()).unwrap_or(Value::Unknown);
            let parsed = value.as_str().and_then(|text| self.parse_as_declared(name, text));
            variables.insert(name.clone(), parsed.unwrap_or(value));
        }
        variables
    }

    /// The environment gives every variable as text, which Terraform parses unless the variable is a string or has no type.
    pub fn takes_expression(&self, name: &str) -> bool {
        let declared_type = self.root().and_then(|root| root.variable(name)?.value("type"));
        declared_type.is_some_and(|declared| !matches!(&declared.syntax, Syntax::Variable(name) if name == "string"))
    }

    fn parse_as_declared(&self, name: &str, text: &str) -> Option<Value> {
        if !self.takes_expression(name) {
            return None;
        }
        let expression = native::parse_expression(text)?;
        Reader::new(&Code::default(), &BTreeMap::new()).evaluate(&expression, &Scope::default())
    }
}
