//! What a plan would do, as an approver reads it.

use std::collections::BTreeSet;

use crate::diff;
use crate::model::facts::Action;
use crate::model::finding::OnApply;
use crate::model::revert::PlannedResource;
use crate::model::value::{Change, DigestKey, Schemas};
use crate::plan::{Plan, Resource};

/// Whether an apply changes the object, or which address the state has it under.
pub(super) fn acts(resource: &Resource) -> bool {
    let has_action = !matches!(resource.action, Action::Unplanned | Action::Nothing | Action::Read);
    has_action || resource.importing || resource.previous_address.is_some()
}

pub(super) fn attribute_names(resource: &Resource) -> BTreeSet<String> {
    let versions = resource.planned.iter().chain([&resource.cloud]);
    versions.flat_map(|values| values.entries().map(|(name, _)| name.clone())).collect()
}

pub fn planned_resources(plan: &Plan, schemas: &Schemas) -> Vec<PlannedResource> {
    let describe = |resource: &Resource| {
        let action = match resource.action {
            Action::Create => OnApply::Create,
            Action::Update => OnApply::Update,
            Action::Replace => OnApply::Replace,
            Action::Destroy => OnApply::Destroy,
            Action::Forget | Action::Unplanned | Action::Nothing | Action::Read => OnApply::Nothing,
        };
        let changes = changes_of(resource, schemas).iter().map(Change::shown).collect();
        PlannedResource { address: resource.address.clone(), action, changes }
    };
    plan.resources.iter().filter(|resource| acts(resource)).map(describe).collect()
}

fn changes_of(resource: &Resource, schemas: &Schemas) -> Vec<Change> {
    let Some(planned) = &resource.planned else { return Vec::new() };
    let shape = schemas.get(&resource.provider).and_then(|types| types.get(&resource.instance.type_name));
    let mut changes = Vec::new();
    for name in &attribute_names(resource) {
        let shape = shape.and_then(|shape| shape.field(name));
        changes.extend(diff::planned(&DigestKey::PUBLIC, name, shape, resource.cloud.get(name), planned.get(name)));
    }
    changes
}
