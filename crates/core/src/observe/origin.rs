//! Matches what an expression refers to with the resources of the plan.

use std::collections::HashMap;

use super::{Evidence, is_eventful};
use crate::hcl::{Reader, Reference, Scope, Trace};
use crate::model::facts::{Origin, Upstream};
use crate::model::value::{Address, InstanceKey, Value};
use crate::plan::Resource;

/// A splat can refer to thousands of instances, and a few tell the story.
const MAX_INSTANCES: usize = 8;

pub struct Origins<'a> {
    evidence: &'a Evidence<'a>,
    by_address: HashMap<&'a Address, &'a Resource>,
    /// Data sources and eventful resources by their block, those with a pending action first.
    by_block: HashMap<Address, Vec<&'a Resource>>,
    pending: Vec<&'a Resource>,
}

impl<'a> Origins<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        let resources = || evidence.plan.resources.iter().filter(|resource| !resource.deposed);
        let (pending, settled): (Vec<_>, Vec<_>) = resources().partition(|resource| resource.action.is_pending());
        let mut by_block: HashMap<_, Vec<_>> = HashMap::new();
        for &resource in
            pending.iter().chain(&settled).filter(|resource| resource.address.is_data || is_eventful(resource))
        {
            by_block.entry(resource.address.without_keys()).or_default().push(resource);
        }
        Self {
            evidence,
            by_address: resources().map(|resource| (&resource.address, resource)).collect(),
            by_block,
            pending,
        }
    }

    pub fn of(&self, trace: Trace, planned: &Value) -> Origin {
        let unstable = trace.unstable.map(|(function, span)| (function, self.evidence.code.location(span)));
        let mut origin = Origin { unstable, ..Origin::default() };
        for reference in &trace.references {
            let (found, attribute) = match reference {
                Reference::Resource(address, attribute) => (self.instances(address), attribute.clone()),
                Reference::Module(modules) => {
                    let inside = self.pending.iter().filter(|resource| lies_in(&resource.address, modules));
                    (inside.copied().take(MAX_INSTANCES).collect(), None)
                }
            };
            for resource in found {
                let upstream = Upstream { address: resource.label.clone(), attribute: attribute.clone() };
                if is_eventful(resource) && !origin.upstream.contains(&upstream) {
                    origin.upstream.push(upstream);
                } else if resource.address.is_data && !planned.is_empty() && resource.cloud.any(&|part| part == planned)
                {
                    origin.looked_up_in = Some(resource.label.clone());
                }
            }
        }
        origin
    }

    fn instances(&self, address: &Address) -> Vec<&'a Resource> {
        if let Some(exact) = self.by_address.get(address) {
            return vec![exact];
        }
        let all = self.by_block.get(&address.without_keys()).into_iter().flatten();
        let fits = |resource: &&&Resource| {
            lies_in(&resource.address, &address.modules) && key_fits(&address.key, &resource.address.key)
        };
        all.filter(fits).take(MAX_INSTANCES).copied().collect()
    }

    /// `tags_all` takes in the provider's `default_tags`.
    pub fn trace_default_tags(&self, reader: &Reader<'a>, resource: &Resource) -> Trace {
        let name = resource.provider.rsplit('/').next().unwrap_or_default();
        let providers = self.evidence.code.root().into_iter().flat_map(|root| &root.other);
        let own = providers.filter(|block| block.kind == "provider" && block.labels == [name]);
        let mut traces = own.map(|provider| reader.trace_attribute(provider, "default_tags", &Scope::default()));
        traces.find(|trace| trace.unstable.is_some() || !trace.references.is_empty()).unwrap_or_default()
    }
}

fn lies_in(address: &Address, modules: &[(String, Option<InstanceKey>)]) -> bool {
    let fits = |((name, key), (actual_name, actual_key)): (&(String, _), &(String, _))| {
        name == actual_name && key_fits(key, actual_key)
    };
    address.modules.len() >= modules.len() && modules.iter().zip(&address.modules).all(fits)
}

fn key_fits(wanted: &Option<InstanceKey>, actual: &Option<InstanceKey>) -> bool {
    wanted.is_none() || wanted == actual
}
