//! Joins what a plan's state, drift and planned changes say about each object into one masked [`Resource`].

use std::collections::BTreeMap;

use super::mask::Masker;
use super::raw::{Json, RawChange, RawModule, ResourceChange, Slice, StateResource, parse_marks, parse_slice};
use super::{Masking, Mirrored, PlanError, Resource, value_of};
use crate::model::facts::Action;
use crate::model::value::{Address, InstanceAddress, Path, Step, Value};
use crate::providers::dialects;

/// A deposed object has the address of the object that replaces it, so it takes both parts to tell them apart.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ObjectKey {
    address: String,
    deposed_key: Option<String>,
}

/// What the three lists of a plan say about one object.
#[derive(Default)]
struct Entries<'a> {
    state: Option<StateResource<'a>>,
    drift: Option<ResourceChange<'a>>,
    change: Option<ResourceChange<'a>>,
}

/// The resources in the order of their addresses.
pub fn join<'a>(
    state: RawModule<'a>,
    drift: Vec<ResourceChange<'a>>,
    changes: Vec<ResourceChange<'a>>,
    masking: &mut Masking,
) -> Result<Vec<Resource>, PlanError> {
    let mut objects = BTreeMap::new();
    add_state(state, &mut objects);
    for entry in drift {
        let entries = objects.entry(ObjectKey::of(&entry)).or_default();
        entries.drift = Some(entry);
    }
    for entry in changes {
        let entries = objects.entry(ObjectKey::of(&entry)).or_default();
        entries.change = Some(entry);
    }

    // OpenTofu plans to `open` each ephemeral resource, which leaves nothing behind that could drift.
    objects.retain(|key, _| !Address::from(key.address.as_str()).is_ephemeral());

    let mut resources = Vec::with_capacity(objects.len());
    for (key, entries) in objects {
        let mut resource = entries.to_resource(key)?;
        if let Some(mirror) = masking.mirror {
            mirror.leave_mirror(&mut resource);
        }
        let type_name = resource.instance.type_name.clone();
        resource.versions_mut().for_each(|values| dialects::note_in(&type_name, values));
        mask(&mut resource, &entries.sensitive_marks()?, masking);
        resources.push(resource);
    }
    Ok(resources)
}

fn add_state<'a>(module: RawModule<'a>, objects: &mut BTreeMap<ObjectKey, Entries<'a>>) {
    for resource in module.resources {
        // Terraform 0.12 leaves the module and the index out of these addresses.
        let mut address = resource.address.clone();
        if !module.address.is_empty() && !address.starts_with("module.") {
            address = format!("{}.{address}", module.address);
        }
        if !resource.index.is_null() && !address.ends_with(']') {
            address = format!("{address}[{}]", resource.index);
        }
        let entries = objects.entry(ObjectKey { address, deposed_key: resource.deposed_key.clone() }).or_default();
        entries.state = Some(resource);
    }
    for child in module.child_modules {
        add_state(child, objects);
    }
}

impl ObjectKey {
    fn of(entry: &ResourceChange) -> Self {
        Self { address: entry.address.clone(), deposed_key: entry.deposed.clone() }
    }

    fn into_address(self) -> Address {
        match &self.deposed_key {
            Some(deposed_key) => Address::of_deposed_object(&self.address, deposed_key),
            None => self.address.into(),
        }
    }
}

impl<'a> Entries<'a> {
    fn to_resource(&self, key: ObjectKey) -> Result<Resource, PlanError> {
        let change = self.change.as_ref();
        let action = change.map_or(Action::Unplanned, |entry| action_of(&entry.change.actions));
        let planned = match (change, action) {
            (Some(entry), Action::Create | Action::Update | Action::Replace) => Some(planned_values(&entry.change)?),
            _ => None,
        };
        let instance = InstanceAddress::parse(&key.address).ok_or(PlanError::BadAddress)?;
        let drifted_from = match self.real_drift() {
            Some(drift) => Some(value_of(parse_slice(drift.before)?)),
            None => None,
        };
        let previous_address = self.drift_and_change().find_map(|entry| entry.previous_address.clone());
        let identity = self.state.as_ref().and_then(|state| state.identity);
        Ok(Resource {
            instance,
            provider: self.provider(),
            previous_address: previous_address.filter(|previous| *previous != key.address).map(Address::from),
            deposed: key.deposed_key.is_some(),
            address: key.into_address(),
            importing: change.is_some_and(|entry| entry.change.importing.is_some()),
            drifted_from,
            cloud: value_of(parse_slice(self.cloud_values())?),
            planned,
            identity: value_of(parse_slice(identity)?),
            action,
            is_created_first: change
                .is_some_and(|entry| entry.change.actions.first().is_some_and(|first| first == "create")),
            action_reason: change.and_then(|entry| entry.action_reason.clone()),
            replace_paths: change.map(|entry| replace_paths(&entry.change)).unwrap_or_default(),
            mirrored: Mirrored::default(),
        })
    }

    fn drift_and_change(&self) -> impl Iterator<Item = &ResourceChange<'a>> {
        self.drift.iter().chain(&self.change)
    }

    /// Terraform also lists an object that has only moved as drift, with the action `no-op`.
    fn real_drift(&self) -> Option<&RawChange<'a>> {
        self.drift.as_ref().map(|entry| &entry.change).filter(|drift| drift.actions != ["no-op"])
    }

    fn cloud_values(&self) -> Slice<'a> {
        if let Some(drift) = self.real_drift() {
            drift.after
        } else if let Some(entry) = &self.change {
            entry.change.before
        } else if let Some(state) = &self.state {
            state.values
        } else {
            self.drift.as_ref().and_then(|moved| moved.change.after)
        }
    }

    fn provider(&self) -> String {
        match (self.drift_and_change().next(), &self.state) {
            (Some(entry), _) => entry.provider_name.clone(),
            (None, Some(state)) => state.provider_name.clone(),
            (None, None) => String::new(),
        }
    }

    fn sensitive_marks(&self) -> Result<Vec<Json>, PlanError> {
        let mut masks = Vec::new();
        for entry in self.drift_and_change() {
            masks.push(parse_marks(entry.change.before_sensitive)?);
            masks.push(parse_marks(entry.change.after_sensitive)?);
        }
        if let Some(state) = &self.state {
            masks.push(parse_marks(state.sensitive_values)?);
        }
        Ok(masks)
    }
}

/// Each mask applies to each version: a value that replaces a secret is one too, marked or not.
fn mask(resource: &mut Resource, masks: &[Json], masking: &mut Masking) {
    let mut masker = Masker::new(masking.key, masking.secrets);
    let type_name = resource.instance.type_name.clone();
    for version in resource.versions_mut() {
        for marks in masks {
            match (&mut *version, marks) {
                // A resource that is sensitive as a whole keeps the names of its attributes.
                (Value::Object(attributes), Json::Bool(true)) => {
                    for attribute in attributes.values_mut() {
                        masker.mask_marked(attribute, marks);
                    }
                }
                (version, _) => masker.mask_marked(version, marks),
            }
        }
        masker.mask_named(version);
        masker.mask_by_type(&type_name, version);
    }
    for version in resource.versions_mut() {
        masker.mask_short_copies(version);
    }
}

fn action_of(actions: &[String]) -> Action {
    match actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["no-op"] => Action::Nothing,
        ["create"] => Action::Create,
        ["read"] => Action::Read,
        ["delete"] => Action::Destroy,
        ["forget"] => Action::Forget,
        [_, _] => Action::Replace,
        // An action that a later Terraform adds is still something that an apply does.
        _ => Action::Update,
    }
}

fn planned_values(change: &RawChange) -> Result<Value, PlanError> {
    let mut values = value_of(parse_slice(change.after)?);
    add_unknowns(&mut values, &parse_marks(change.after_unknown)?);
    Ok(values)
}

/// Terraform leaves unknown values out of `after`, and marks their places in `after_unknown`.
fn add_unknowns(value: &mut Value, marks: &Json) {
    match (value, marks) {
        (value, Json::Bool(true)) => *value = Value::Unknown,
        (Value::List(items), Json::Array(marks)) => {
            items.resize(items.len().max(marks.len()), Value::Null);
            for (item, mark) in items.iter_mut().zip(marks) {
                add_unknowns(item, mark);
            }
        }
        (Value::Object(fields), Json::Object(marks)) => {
            for (name, mark) in marks {
                add_unknowns(fields.entry(name.clone()).or_default(), mark);
            }
            fields.retain(|_, field| *field != Value::Null);
        }
        _ => {}
    }
}

/// Terraform writes a step into a set as the whole element, unmasked, so a path ends before such a step.
fn replace_paths(change: &RawChange) -> Vec<Path> {
    let step = |json: &Json| match json {
        Json::String(key) => Some(Step::Key(key.clone())),
        other => other.as_u64().map(|index| Step::Index(index as usize)),
    };
    change.replace_paths.iter().flatten().map(|steps| Path(steps.iter().map_while(step).collect())).collect()
}
