//! An attribute that differs only in the mirror's path makes Terraform plan a change, and all that refers to that
//! resource turns unknown. A real edit there would not show. So the plan is made again with such attributes held
//! still by `ignore_changes`, in an override file of the mirror.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::hcl::syntax::{Block, Expr};
use crate::hcl::{Code, Reader, Scope};
use crate::model::facts::Action;
use crate::model::value::Value;
use crate::plan::{Plan, Resource};

#[derive(Default)]
pub struct HeldAttributes {
    /// By the module's folder, and then by the block's name.
    by_module: BTreeMap<String, BTreeMap<String, HeldBlock>>,
    /// By resource instance.
    mirrored: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default)]
struct HeldBlock {
    type_name: String,
    name: String,
    /// An override replaces the block's own list, so this starts as a copy of that.
    ignore_changes: BTreeSet<String>,
}

impl HeldAttributes {
    /// Holds what this plan shows to differ only in the mirror's path. Returns whether anything is new.
    pub fn extend_from(&mut self, plan: &Plan, code: &Code) -> bool {
        let mut by_block: BTreeMap<(&str, String), Vec<&Resource>> = BTreeMap::new();
        for resource in plan.resources.iter().filter(|it| matches!(it.action, Action::Update | Action::Replace)) {
            if let Some(module) = code.module(&resource.address.modules) {
                by_block.entry((&module.folder, resource.address.block_name())).or_default().push(resource);
            }
        }
        let reader = Reader::new(code, &plan.variables);
        let mut has_grown = false;
        for ((folder, block_name), instances) in by_block {
            let address = &instances[0].address;
            let Some(block) = code.block(address) else { continue };
            let mut names: BTreeSet<&String> = instances.iter().flat_map(|instance| &instance.mirrored).collect();
            // `ignore_changes` covers every instance of the block, so none may have a real change there.
            names.retain(|name| is_written(block, name) && instances.iter().all(|it| is_unchanged(it, name, &reader)));
            if names.is_empty() {
                continue;
            }
            let held = self.by_module.entry(folder.to_owned()).or_default().entry(block_name);
            let held = held.or_insert_with(|| HeldBlock {
                type_name: address.type_name.clone(),
                name: address.name.clone(),
                ignore_changes: ignore_changes_of(block, code),
            });
            for name in names {
                has_grown |= held.ignore_changes.insert(name.clone());
                for instance in &instances {
                    self.mirrored.entry(instance.label.clone()).or_default().insert(name.clone());
                }
            }
        }
        has_grown
    }

    /// The text of the override file for each module's folder.
    pub fn override_files(&self) -> impl Iterator<Item = (&str, String)> {
        self.by_module.iter().map(|(folder, blocks)| {
            let mut text = String::new();
            for HeldBlock { type_name, name, ignore_changes } in blocks.values() {
                let list = Vec::from_iter(ignore_changes.iter().map(String::as_str)).join(", ");
                let _ = writeln!(text, "resource \"{type_name}\" \"{name}\" {{");
                let _ = writeln!(text, "  lifecycle {{\n    ignore_changes = [{list}]\n  }}\n}}");
            }
            (folder.as_str(), text)
        })
    }

    /// The plan no longer shows what is held, but the report still lists it as set aside.
    pub fn note_in(&self, plan: &mut Plan) {
        for resource in &mut plan.resources {
            resource.mirrored.extend(self.mirrored.get(&resource.label).into_iter().flatten().cloned());
        }
    }
}

fn is_written(block: &Block, name: &str) -> bool {
    block.attribute(name).is_some() || block.blocks_of(name).chain(block.dynamic_blocks_of(name)).next().is_some()
}

fn is_unchanged(resource: &Resource, name: &str, reader: &Reader) -> bool {
    let Some(planned) = resource.planned.as_ref().map(|planned| planned.get(name)) else { return false };
    let scope = Scope::of(reader.code, &resource.address);
    // Where the code leaves nothing open, an unknown part is one that the provider computes for a replacement.
    let is_settled_by_the_code = |block| {
        let trace = reader.trace_attribute(block, name, &scope);
        trace.references.is_empty() && trace.unstable.is_none()
    };
    agrees_where_known(planned, resource.cloud.get(name))
        && (!planned.holds_unknown() || scope.block.is_some_and(is_settled_by_the_code))
}

fn agrees_where_known(planned: &Value, cloud: &Value) -> bool {
    match (planned, cloud) {
        (Value::Unknown, _) => true,
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| agrees_where_known(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).all(|key| agrees_where_known(planned.get(key), cloud.get(key)))
        }
        _ => planned == cloud || (planned.is_empty() && cloud.is_empty()),
    }
}

fn ignore_changes_of(block: &Block, code: &Code) -> BTreeSet<String> {
    let list = block.blocks_of("lifecycle").find_map(|lifecycle| lifecycle.value("ignore_changes"));
    let as_written = |entry: &Expr| match (entry.as_str(), entry.span) {
        (Some(quoted), _) => Some(quoted.to_owned()),
        (None, span) => span.map(|span| code.files[span.file].text[span.start..span.end].to_owned()),
    };
    list.into_iter().flat_map(Expr::children).filter_map(as_written).collect()
}
