//! `show -json` into a masked [`Plan`], with the state, the drift and the planned change of each resource joined.

use std::collections::BTreeMap;

use super::mask::{Masker, mask_known_copies, mask_other_sides};
use super::raw::{self, Json, Slice};
use super::{Checkout, MAX_PLAN_BYTES, Mirrored, Plan, Resource, Scrubber, Secrets, is_credential_name, value_of};
use crate::model::facts::Action;
use crate::model::finding::FailedCheck;
use crate::model::value::{Address, MaskKey, Path, Step, Value};

const HOW_TO_MAKE_ONE: &str = "Make one with `terraform plan -out=FILE`, then `terraform show -json FILE`";

/// No variant quotes the file, which may hold secrets.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PlanError {
    #[error("this is {0}, not a plan in JSON. {HOW_TO_MAKE_ONE}")]
    Other(&'static str),
    #[error("this is not a complete plan in JSON: it breaks at line {0}, column {1}. {HOW_TO_MAKE_ONE}")]
    Malformed(usize, usize),
    #[error("a value in the plan is nested more than 128 levels deep, or holds a number out of range")]
    UnreadableValue,
    #[error("the plan holds a resource address that cannot be read. {HOW_TO_MAKE_ONE}")]
    BadAddress,
    #[error("the plan's format is newer than 1.x, which this version reads. Upgrade anchorwatch")]
    TooNew,
    #[error("the plan is larger than the limit of {} MiB. Split the workspace", MAX_PLAN_BYTES >> 20)]
    TooLarge,
}

pub struct Masking<'a> {
    pub key: &'a MaskKey,
    /// Secrets known beforehand. The plan's own are added.
    pub secrets: &'a mut Secrets,
    /// Absent for a plan that was not made in a mirror.
    pub checkout: Option<&'a Checkout>,
}

/// What the three lists of a plan say about one object.
#[derive(Default)]
struct Entries<'a> {
    state: Option<raw::StateResource<'a>>,
    drift: Option<raw::ResourceChange<'a>>,
    change: Option<raw::ResourceChange<'a>>,
}

type Joined<'a> = BTreeMap<(String, Option<String>), Entries<'a>>;

pub fn parse(text: &str, mut masking: Masking) -> Result<Plan, PlanError> {
    let raw = read(text)?;
    let root_module = raw.configuration.and_then(|configuration| configuration.root_module);
    let mut variables = read_variables(raw.variables.unwrap_or_default(), root_module, &mut masking);
    let changed_outputs = read_outputs(raw.output_changes.unwrap_or_default(), masking.secrets)?;

    let mut joined = Joined::new();
    let state = raw.prior_state.unwrap_or_default().values;
    for output in state.outputs.into_values().filter(|output| output.sensitive) {
        masking.secrets.add_value(&value_of(output.value));
    }
    add_state(state.root_module, &mut joined);
    for drift in raw.resource_drift.unwrap_or_default() {
        let entries = joined.entry((drift.address.clone(), drift.deposed.clone())).or_default();
        entries.drift = Some(drift);
    }
    for change in raw.resource_changes.unwrap_or_default() {
        let entries = joined.entry((change.address.clone(), change.deposed.clone())).or_default();
        entries.change = Some(change);
    }
    let resources =
        joined.into_iter().map(|((address, deposed), entries)| resource(address, deposed, entries, &mut masking));
    let mut resources = resources.collect::<Result<Vec<_>, _>>()?;

    let scrubber = mask_copies_and_other_sides(&mut resources, &mut variables, &mut masking);
    Ok(Plan {
        errored: raw.errored,
        partial: raw.complete == Some(false) && !raw.errored,
        has_actions: resources.iter().any(|resource| !resource.address.is_data && resource.action != Action::Unplanned),
        resources,
        variables,
        changed_outputs,
        failed_checks: failed_checks(raw.checks.unwrap_or_default(), &scrubber),
        configuration: root_module.map(ToOwned::to_owned),
    })
}

fn mask_copies_and_other_sides(
    resources: &mut [Resource],
    variables: &mut BTreeMap<String, Value>,
    masking: &mut Masking,
) -> Scrubber {
    loop {
        let known = masking.secrets.count();
        let scrubber = masking.secrets.scrubber();
        for value in resources.iter_mut().flat_map(versions).chain(variables.values_mut()) {
            mask_known_copies(value, masking.key, &scrubber);
        }
        for resource in resources.iter_mut() {
            let mut sides: Vec<_> =
                resource.drifted_from.iter_mut().chain(&mut resource.planned).chain([&mut resource.cloud]).collect();
            mask_other_sides(&mut sides, masking.key, masking.secrets);
        }
        // An other side may have copies of its own.
        if masking.secrets.count() == known {
            return scrubber;
        }
    }
}

fn read(text: &str) -> Result<raw::Plan<'_>, PlanError> {
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    if text.len() > MAX_PLAN_BYTES {
        return Err(PlanError::TooLarge);
    } else if first_line.is_empty() {
        return Err(PlanError::Other("an empty file"));
    } else if first_line.starts_with("PK\u{3}\u{4}") {
        return Err(PlanError::Other("a binary plan file"));
    } else if !first_line.starts_with('{') {
        return Err(PlanError::Other("other text"));
    } else if serde_json::from_str::<super::stream::Line>(first_line).is_ok() {
        return Err(PlanError::Other("the progress stream of `plan -json`, which holds no values"));
    }
    let raw: raw::Plan =
        serde_json::from_str(text).map_err(|error| PlanError::Malformed(error.line(), error.column()))?;
    let has_plan_parts = raw.planned_values.is_some() || raw.resource_changes.is_some() || raw.resource_drift.is_some();
    if raw.lineage.is_some() || raw.resources.is_some() || raw.values.is_some() {
        Err(PlanError::Other(if raw.encrypted_data.is_some() { "an encrypted file" } else { "a state file" }))
    } else if !has_plan_parts && !raw.errored && raw.prior_state.is_none() && raw.configuration.is_none() {
        Err(PlanError::Other("some other JSON document"))
    } else if raw.format_version.as_deref().is_some_and(|version| !matches!(version.split('.').next(), Some("0" | "1")))
    {
        Err(PlanError::TooNew)
    } else {
        Ok(raw)
    }
}

fn json(slice: Slice) -> Result<Json, PlanError> {
    slice.map_or(Ok(Json::Null), |slice| serde_json::from_str(slice.get()).map_err(|_| PlanError::UnreadableValue))
}

/// Most masks mark nothing, and are not worth parsing.
fn marks(slice: Slice) -> Result<Json, PlanError> {
    json(slice.filter(|slice| slice.get().contains("true")))
}

fn read_variables(
    given: BTreeMap<String, raw::Variable>,
    root_module: Slice,
    masking: &mut Masking,
) -> BTreeMap<String, Value> {
    let declared: raw::ModuleVariables =
        root_module.and_then(|module| serde_json::from_str(module.get()).ok()).unwrap_or_default();
    for variable in declared.variables.values().filter(|variable| variable.sensitive) {
        masking.secrets.add_value(&value_of(variable.default.clone()));
    }
    let mut masker = Masker::new(masking.key, masking.secrets);
    let mut read_one = |(name, variable): (String, raw::Variable)| {
        let is_named_secret = is_credential_name(&name) && variable.value.is_string();
        let is_secret = is_named_secret || declared.variables.get(&name).is_some_and(|variable| variable.sensitive);
        let mut value = value_of(variable.value);
        masker.mask_marked(&mut value, &Json::Bool(is_secret));
        masker.mask_named(&mut value, false);
        (name, value)
    };
    given.into_iter().map(&mut read_one).collect()
}

fn read_outputs(outputs: BTreeMap<String, raw::Change>, secrets: &mut Secrets) -> Result<Vec<String>, PlanError> {
    let mut changed = Vec::new();
    for (name, change) in outputs {
        if marks(change.before_sensitive)? == true || marks(change.after_sensitive)? == true {
            secrets.add_value(&value_of(json(change.before)?));
            secrets.add_value(&value_of(json(change.after)?));
        }
        if change.actions != ["no-op"] {
            changed.push(name);
        }
    }
    Ok(changed)
}

fn add_state<'a>(module: raw::Module<'a>, joined: &mut Joined<'a>) {
    for resource in module.resources {
        // Terraform 0.12 leaves the module and the index out of these addresses.
        let mut address = resource.address.clone();
        if !module.address.is_empty() && !address.starts_with("module.") {
            address = format!("{}.{address}", module.address);
        }
        if !resource.index.is_null() && !address.ends_with(']') {
            address = format!("{address}[{}]", resource.index);
        }
        let entries = joined.entry((address, resource.deposed_key.clone())).or_default();
        entries.state = Some(resource);
    }
    module.child_modules.into_iter().for_each(|child| add_state(child, joined));
}

fn resource(
    text: String,
    deposed: Option<String>,
    entries: Entries,
    masking: &mut Masking,
) -> Result<Resource, PlanError> {
    let Entries { state, drift, change } = entries;
    let changes = || drift.iter().chain(&change);
    let action = change.as_ref().map_or(Action::Unplanned, |entry| action(&entry.change.actions));
    let real_drift = drift.as_ref().filter(|entry| entry.change.actions != ["no-op"]);
    let cloud = match (real_drift, &change, &state) {
        (Some(drift), ..) => drift.change.after,
        (_, Some(change), _) => change.change.before,
        (.., Some(state)) => state.values,
        _ => drift.as_ref().and_then(|moved| moved.change.after),
    };
    let mut planned = None;
    if let Some(entry) = change.as_ref().filter(|_| matches!(action, Action::Create | Action::Update | Action::Replace))
    {
        let mut value = value_of(json(entry.change.after)?);
        add_unknowns(&mut value, &marks(entry.change.after_unknown)?);
        planned = Some(value);
    }
    let replace_paths = change.iter().flat_map(|entry| entry.change.replace_paths.iter().flatten());
    let mut providers =
        changes().map(|entry| &entry.provider_name).chain(state.iter().map(|state| &state.provider_name));
    let mut resource = Resource {
        address: Address::parse(&text).ok_or(PlanError::BadAddress)?,
        label: deposed.as_ref().map_or_else(|| text.clone(), |key| format!("{text} (deposed object {key})")),
        provider: providers.next().cloned().unwrap_or_default(),
        previous_address: changes()
            .find_map(|entry| entry.previous_address.clone())
            .filter(|previous| *previous != text),
        deposed: deposed.is_some(),
        importing: change.as_ref().is_some_and(|entry| entry.change.importing.is_some()),
        drifted_from: real_drift.map(|entry| json(entry.change.before).map(value_of)).transpose()?,
        cloud: value_of(json(cloud)?),
        planned,
        identity: value_of(json(state.as_ref().and_then(|state| state.identity))?),
        action,
        action_reason: change.as_ref().and_then(|entry| entry.action_reason.clone()),
        replace_paths: replace_paths.map(|steps| Path(steps.iter().map_while(step).collect())).collect(),
        mirrored: Mirrored::default(),
    };
    if let Some(checkout) = masking.checkout {
        checkout.leave_mirror(&mut resource);
    }

    // Each mask applies to each version: a value that replaces a secret is one too, marked or not.
    let masks = changes().flat_map(|entry| [entry.change.before_sensitive, entry.change.after_sensitive]);
    let masks =
        masks.chain(state.iter().map(|state| state.sensitive_values)).map(marks).collect::<Result<Vec<_>, _>>()?;
    let mut masker = Masker::new(masking.key, masking.secrets);
    for value in versions(&mut resource) {
        for mask in &masks {
            match (&mut *value, mask) {
                (Value::Object(fields), Json::Bool(true)) => {
                    fields.values_mut().for_each(|field| masker.mask_marked(field, mask))
                }
                (value, _) => masker.mask_marked(value, mask),
            }
        }
        masker.mask_named(value, false);
    }
    versions(&mut resource).for_each(|value| masker.mask_short_copies(value));
    Ok(resource)
}

fn versions(resource: &mut Resource) -> impl Iterator<Item = &mut Value> {
    [&mut resource.cloud, &mut resource.identity]
        .into_iter()
        .chain(&mut resource.drifted_from)
        .chain(&mut resource.planned)
}

fn action(actions: &[String]) -> Action {
    match actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["no-op"] => Action::Nothing,
        ["create"] => Action::Create,
        ["read"] => Action::Read,
        ["delete"] => Action::Destroy,
        ["forget"] => Action::Forget,
        [_, _] => Action::Replace,
        // An action of the future is still something that an apply does.
        _ => Action::Update,
    }
}

/// A step into a set is the whole element, unmasked, so the path ends before it.
fn step(json: &Json) -> Option<Step> {
    json.as_str().map(|key| Step::Key(key.to_owned())).or_else(|| Some(Step::Index(json.as_u64()? as usize)))
}

fn add_unknowns(value: &mut Value, marks: &Json) {
    match (value, marks) {
        (value, Json::Bool(true)) => *value = Value::Unknown,
        (Value::List(items), Json::Array(marks)) => {
            items.resize(items.len().max(marks.len()), Value::Null);
            items.iter_mut().zip(marks).for_each(|(item, mark)| add_unknowns(item, mark));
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

fn failed_checks(checks: Vec<raw::Check>, scrubber: &Scrubber) -> Vec<FailedCheck> {
    let instances =
        checks.into_iter().flat_map(|check| if check.instances.is_empty() { vec![check] } else { check.instances });
    let failed = instances.filter(|instance| matches!(instance.status.as_str(), "fail" | "error"));
    failed
        .map(|instance| FailedCheck {
            address: instance.address.to_display,
            problems: instance.problems.iter().map(|problem| scrubber.scrub(&problem.message)).collect(),
        })
        .collect()
}
