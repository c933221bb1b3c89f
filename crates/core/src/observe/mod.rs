//! Gathers the facts of a check from its plan, the source code and the schemas, and decides nothing.

mod claims;
mod exposure;
mod held;
mod identity;
mod origin;
pub mod shared_secrets;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use self::exposure::{Exposure, MaskedPlaces};
pub use self::held::HeldAttributes;
use crate::hcl::{Code, Reader, Scope};
use crate::knowledge::Knowledge;
use crate::model::facts::{Action, Attribute, Case, Memory, Observation};
use crate::model::finding::FailedCheck;
use crate::model::value::{Digest, DigestKey, MaskKey, Schemas, Value};
use crate::plan::{Plan, Resource};

pub struct Evidence<'a> {
    pub plan: &'a Plan,
    pub code: &'a Code,
    pub schemas: &'a Schemas,
    pub knowledge: &'a Knowledge,
    /// For the digests by which values are matched.
    pub key: &'a DigestKey,
    /// The one that the plan was masked under.
    pub mask_key: &'a MaskKey,
    /// By the address of each open finding.
    pub memories: &'a BTreeMap<String, Memory>,
}

/// Whether the plan shows any difference or action for the resource.
pub fn is_eventful(resource: &Resource) -> bool {
    let is_bookkeeping = !resource.mirrored.attributes.is_empty()
        || resource.importing
        || resource.previous_address.is_some()
        || resource.action == Action::Forget;
    resource.action.is_pending() || is_bookkeeping || (resource.drifted_from.is_some() && !resource.address.is_data)
}

pub fn observe(evidence: &Evidence) -> Observation {
    let Evidence { plan, key, memories, .. } = evidence;
    let managed = || plan.resources.iter().filter(|resource| !resource.address.is_data);
    let addresses: BTreeSet<String> = managed().map(|resource| resource.label.clone()).collect();
    // A move can be merged and applied between two checks.
    let vanished =
        memories.iter().filter(|(address, memory)| !addresses.contains(*address) && memory.id != Digest::default());
    let vanished: HashMap<Digest, &String> = vanished.map(|(address, memory)| (memory.id, address)).collect();

    let mut observer = Observer::new(evidence);
    let mut cases = Vec::new();
    for resource in &plan.resources {
        let names = std::iter::once(&resource.label).chain(&resource.previous_address);
        let known_as = names.into_iter().find(|name| memories.contains_key(*name));
        let known_as = known_as.or_else(|| vanished.get(&identity::id(key, resource)).copied());
        if is_eventful(resource) || known_as.is_some() {
            cases.push((resource, observer.case(resource, known_as)));
        }
    }
    claims::note_inline_parents(evidence, &observer.reader, &mut cases);
    let mut cases: Vec<Case> = cases.into_iter().map(|(_, case)| case).collect();
    cases.sort_by(|left, right| left.address.cmp(&right.address));
    Observation {
        planned: plan.has_actions,
        masked_under: evidence.mask_key.id(),
        addresses,
        claims: claims::on_drifted(evidence, &cases),
        inventory: identity::inventory(evidence, claims::on_foreign(evidence)),
        cases,
        changed_outputs: plan.changed_outputs.clone(),
        failed_checks: failed_checks(evidence),
        ..Observation::default()
    }
}

fn failed_checks(Evidence { plan, code, .. }: &Evidence) -> Vec<FailedCheck> {
    let mut masked = MaskedPlaces::default();
    if !plan.failed_checks.is_empty() {
        masked.add(plan);
    }
    plan.failed_checks.iter().map(|check| Exposure { code, masked: &masked }.guard_check(check)).collect()
}

struct Observer<'a> {
    evidence: &'a Evidence<'a>,
    reader: Reader<'a>,
    origins: origin::Origins<'a>,
    context_attributes: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Observer<'a> {
    fn new(evidence: &'a Evidence) -> Self {
        let reader = Reader::new(evidence.code, &evidence.plan.variables);
        Self { evidence, reader, origins: origin::Origins::new(evidence), context_attributes: HashMap::new() }
    }

    fn case(&mut self, resource: &'a Resource, known_as: Option<&String>) -> Case {
        let Evidence { code, key, knowledge, memories, .. } = self.evidence;
        let scope = Scope::of(code, &resource.address);
        let type_name = resource.address.type_name.as_str();
        let asked_about =
            self.context_attributes.entry(type_name).or_insert_with(|| knowledge.context_attributes(type_name));
        let context =
            asked_about.iter().map(|name| (name, resource.cloud.get(name))).filter(|(_, value)| !value.is_empty());
        let context = context.map(|(name, value)| ((*name).to_owned(), value.clone())).collect();

        let mut names: BTreeSet<&String> = BTreeSet::new();
        if resource.cloud != Value::Null && !resource.address.is_data {
            for other in resource.drifted_from.iter().chain(&resource.planned) {
                let all = other.entries().chain(resource.cloud.entries()).map(|(name, _)| name);
                names.extend(all.filter(|name| other.get(name) != resource.cloud.get(name)));
            }
            names.extend(
                known_as
                    .iter()
                    .flat_map(|address| memories[*address].baseline.keys())
                    .chain(&resource.mirrored.attributes),
            );
        }
        let trace = scope.block.map(|block| match resource.action {
            Action::Read => self.reader.trace_data_source(block, &scope),
            _ => self.reader.trace_triggers(block, &scope),
        });
        let baseline = |name: &String| memories[known_as?].baseline.get(name);
        let attributes =
            names.into_iter().map(|name| (name.clone(), self.attribute(resource, name, baseline(name), &scope)));
        Case {
            address: resource.label.clone(),
            type_name: type_name.to_owned(),
            previous_address: resource.previous_address.clone(),
            known_as: known_as.cloned(),
            deposed: resource.deposed,
            deleted: resource.is_deleted(),
            importing: resource.importing,
            action: resource.action,
            action_reason: resource.action_reason.clone(),
            replace_paths: resource.replace_paths.clone(),
            attributes: attributes.collect(),
            context,
            ignored: scope.block.map(|block| block.ignored_paths()).unwrap_or_default(),
            handles: claims::handles(self.evidence, resource),
            id: identity::id(key, resource),
            identity: identity::of(self.evidence, resource),
            locator: identity::locator(resource),
            origin: self.origins.of(trace.unwrap_or_default(), &Value::Null),
            inline_parent: None,
            source: code.location(scope.block.and_then(|block| block.span)),
        }
    }

    fn attribute(&self, resource: &Resource, name: &str, baseline: Option<&Value>, scope: &Scope<'a>) -> Attribute {
        let Evidence { schemas, mask_key: key, .. } = self.evidence;
        let mut attribute = Attribute {
            stored: resource.stored().get(name).clone(),
            cloud: resource.cloud.get(name).clone(),
            planned: resource.planned.as_ref().map(|planned| planned.get(name).clone()),
            holds_folder: resource.mirrored.attributes.contains(name),
            ..Attribute::default()
        };
        // A value that was masked as the other side of a change has to be known again once that change is undone.
        if let Some(masked) = baseline.filter(|baseline| baseline.holds_secret()) {
            for value in [&mut attribute.stored, &mut attribute.cloud].into_iter().chain(&mut attribute.planned) {
                if key.of(value) == key.of(masked) {
                    value.clone_from(masked);
                }
            }
        }
        let types = schemas.get(&resource.provider);
        attribute.shape = types.and_then(|types| types.get(&resource.address.type_name)?.field(name)).cloned();
        let Some(block) = scope.block else { return attribute };
        attribute.declared = self.reader.declared(block, name, scope);
        let written = block.value(name).and_then(|expression| self.reader.evaluate(expression, scope));
        attribute.code_agrees =
            written.is_some_and(|value| value != Value::Null && key.of(&value) == key.of(&attribute.cloud));
        if let Some(planned) = attribute.planned.as_ref().filter(|planned| **planned != attribute.cloud) {
            let trace = match name {
                "tags_all" => self.origins.trace_default_tags(&self.reader, resource),
                _ => self.reader.trace_attribute(block, name, scope),
            };
            attribute.origin = self.origins.of(trace, planned);
        }
        attribute
    }
}
