//! Blocks of settings as JSON: backends, their `-backend-config` files, and Terraform's CLI configuration.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::syntax::Block;
use super::{Code, Reader, Scope, native};
use crate::model::value::Value;

/// A `terraform_remote_state` data source.
pub struct RemoteState {
    pub name: String,
    pub backend: String,
    pub settings: Json,
    pub workspace: String,
}

/// In native syntax or JSON. A labelled block lies under its kind, and then under its label.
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
        for attribute in &block.attributes {
            settings[&attribute.name] = self.evaluate(&attribute.value, scope).unwrap_or(Value::Unknown).to_json();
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

    /// Those that are certain to be read, and whose arguments do not depend on resources.
    pub fn remote_states(&self, workspace: &str) -> Vec<RemoteState> {
        let variables = self.variables_before_the_plan();
        let reader = Reader::new(self, &variables).in_workspace(workspace);
        let mut found = Vec::new();
        for (modules, module) in self.called_modules() {
            for (name, block) in
                module.blocks.iter().filter(|(name, _)| name.starts_with("data.terraform_remote_state."))
            {
                let scope = Scope { modules: modules.clone(), block: Some(block), ..Scope::default() };
                let mut scopes = std::iter::successors(Some(scope.clone()), |scope| scope.caller(self));
                if scopes.all(|scope| reader.has_instances(&scope)) {
                    found.extend(reader.remote_state(name, block, &scope));
                }
            }
        }
        found
    }

    fn variables_before_the_plan(&self) -> BTreeMap<String, Value> {
        let none = BTreeMap::new();
        let reader = Reader::new(self, &none);
        let values =
            self.written_variables().map(|(name, value)| (name.clone(), reader.evaluate(value, &Scope::default())));
        values.map(|(name, value)| (name, value.unwrap_or(Value::Unknown))).collect()
    }
}

impl<'a> Reader<'a> {
    fn has_instances(&self, scope: &Scope<'a>) -> bool {
        let Some(repeat) = scope.block.and_then(|block| block.value("count").or(block.value("for_each"))) else {
            return true;
        };
        self.evaluate(repeat, scope).is_some_and(|value| value != Value::Unknown && !value.is_zero())
    }

    fn remote_state(&self, name: &str, block: &'a Block, scope: &Scope<'a>) -> Option<RemoteState> {
        let argument = |name: &str| match block.value(name) {
            Some(expression) => self.evaluate(expression, scope).filter(|value| !value.holds_unknown()),
            None => Some(Value::Null),
        };
        Some(RemoteState {
            name: name.to_owned(),
            backend: argument("backend")?.as_str()?.to_owned(),
            settings: argument("config")?.to_json(),
            workspace: argument("workspace")?.as_str().unwrap_or("default").to_owned(),
        })
    }
}
