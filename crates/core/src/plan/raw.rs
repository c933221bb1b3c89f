//! The layout of `show -json`. Values stay unparsed slices until their resource's turn, which bounds memory.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

pub type Json = serde_json::Value;
pub type Slice<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Plan<'a> {
    pub format_version: Option<String>,
    pub errored: bool,
    pub complete: Option<bool>,
    pub variables: Option<BTreeMap<String, Variable>>,
    pub planned_values: Slice<'a>,
    pub prior_state: Option<State<'a>>,
    pub resource_drift: Option<Vec<ResourceChange<'a>>>,
    pub resource_changes: Option<Vec<ResourceChange<'a>>>,
    pub output_changes: Option<BTreeMap<String, Change<'a>>>,
    pub checks: Option<Vec<Check>>,
    pub configuration: Option<Configuration<'a>>,
    // These mark files that people mistake for a plan.
    pub lineage: Slice<'a>,
    pub resources: Slice<'a>,
    pub values: Slice<'a>,
    pub encrypted_data: Slice<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub value: Json,
    pub default: Json,
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Configuration<'a> {
    pub root_module: Slice<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleVariables {
    pub variables: BTreeMap<String, Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct State<'a> {
    pub values: StateValues<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct StateValues<'a> {
    pub outputs: BTreeMap<String, Variable>,
    pub root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Module<'a> {
    pub address: String,
    pub resources: Vec<StateResource<'a>>,
    pub child_modules: Vec<Module<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct StateResource<'a> {
    pub address: String,
    pub provider_name: String,
    pub index: Json,
    pub deposed_key: Option<String>,
    pub values: Slice<'a>,
    pub sensitive_values: Slice<'a>,
    pub identity: Slice<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ResourceChange<'a> {
    pub address: String,
    pub previous_address: Option<String>,
    pub provider_name: String,
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    pub change: Change<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Change<'a> {
    pub actions: Vec<String>,
    pub before: Slice<'a>,
    pub after: Slice<'a>,
    pub after_unknown: Slice<'a>,
    pub before_sensitive: Slice<'a>,
    pub after_sensitive: Slice<'a>,
    pub replace_paths: Option<Vec<Vec<Json>>>,
    pub importing: Slice<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Check {
    pub address: CheckAddress,
    pub status: String,
    pub instances: Vec<Check>,
    pub problems: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CheckAddress {
    pub to_display: String,
}

#[derive(Deserialize)]
pub struct Problem {
    pub message: String,
}
