//! A value that one workspace marks as sensitive is plain in the plan of another that shares the object. So each
//! workspace says where its secrets lie, and the others' facts are masked before they are judged or stored.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::model::facts::{Case, Claim, Memory, Neighbour, Observation};
use crate::model::value::{Digest, MaskKey, Value};
use crate::plan::conceal::Concealer;

/// A shorter text, such as `0.0.0.0/0` or a region, equals a secret of an unrelated workspace by chance.
const MIN_TELLING_LENGTH: usize = 16;

/// The digests under which a neighbour that holds one of these values as a secret would list it.
pub fn lookup_keys(observation: &Observation, key: &MaskKey) -> BTreeSet<Digest> {
    parts_of(observation).filter(|part| is_telling(part)).map(|part| key.of(part)).collect()
}

pub fn masked_digests(observation: &Observation) -> impl Iterator<Item = Digest> {
    parts_of(observation).filter_map(|part| match part {
        Value::Sensitive(digest) => Some(*digest),
        _ => None,
    })
}

fn parts_of(observation: &Observation) -> impl Iterator<Item = &Value> {
    let mut parts = Vec::new();
    for attribute in observation.cases.iter().flat_map(|case| case.attributes.values()) {
        for value in attribute.planned.iter().chain([&attribute.stored, &attribute.cloud]) {
            value.for_each_part(&mut |part| parts.push(part));
        }
    }
    parts.into_iter()
}

fn is_telling(value: &Value) -> bool {
    match value {
        Value::String(text) => text.len() >= MIN_TELLING_LENGTH && !text.starts_with("arn:"),
        other => matches!(other, Value::Document(_)),
    }
}

/// `key` is the one that the facts would have been masked under here. Returns the values that it masked.
pub fn mask(
    observation: &mut Observation,
    memories: &mut BTreeMap<String, Memory>,
    neighbours: &[&Neighbour],
    key: &MaskKey,
) -> Vec<Value> {
    let known = Known::of(neighbours, key);
    let mut concealer = Concealer::new(key);
    for case in &mut observation.cases {
        let memory = case.known_as.as_ref().and_then(|address| memories.get_mut(address));
        known.mask(case, memory, &mut concealer);
    }
    concealer.taken
}

struct Known<'a> {
    key: &'a MaskKey,
    values: BTreeSet<Digest>,
    by_object: HashMap<Digest, Vec<&'a Value>>,
    /// By the parent that they are parts of. Each comes with whether its digests were made under our key.
    parts: HashMap<Digest, Vec<(&'a Claim, bool)>>,
}

impl<'a> Known<'a> {
    fn of(neighbours: &[&'a Neighbour], key: &'a MaskKey) -> Self {
        let mut known = Self { key, values: BTreeSet::new(), by_object: HashMap::new(), parts: HashMap::new() };
        for Neighbour { inventory, .. } in neighbours {
            known.values.extend(&inventory.secrets);
            for identity in inventory.identities.iter().filter(|identity| identity.secrets.holds_secret()) {
                known.by_object.entry(identity.digest).or_default().push(&identity.secrets);
            }
            for claim in inventory.claims.iter().filter(|claim| !claim.secret_fields.is_empty()) {
                for parent in claim.links.values().flatten() {
                    known.parts.entry(*parent).or_default().push((claim, inventory.masked_under == key.id()));
                }
            }
        }
        known
    }

    fn mask(&self, case: &mut Case, mut memory: Option<&mut Memory>, concealer: &mut Concealer) {
        let same_object = case.identity.and_then(|identity| self.by_object.get(&identity)).cloned().unwrap_or_default();
        let parts: Vec<_> = case.handles.iter().filter_map(|handle| self.parts.get(handle)).flatten().collect();
        let is_secret = |field: &str, leaf: &Value| {
            let is_of_part = |&&(claim, is_comparable): &&(&Claim, bool)| match leaf {
                Value::String(_) if is_comparable => claim.holds_as_secret(self.key.of(leaf)),
                _ => claim.secret_fields.contains(field),
            };
            (is_telling(leaf) && self.values.contains(&self.key.of(leaf))) || parts.iter().any(is_of_part)
        };
        let mut mask_versions = |name: &str, mut versions: Vec<&mut Value>| {
            for value in &mut versions {
                concealer.seal_leaves(name, value, &is_secret);
                same_object.iter().for_each(|secrets| concealer.conceal(secrets.get(name), value));
            }
            for at in 0..versions.len() {
                if versions[at].holds_secret() {
                    let masked = versions[at].clone();
                    versions.iter_mut().for_each(|other| concealer.conceal(&masked, other));
                }
            }
        };
        for (name, attribute) in &mut case.attributes {
            let baseline = memory.as_mut().and_then(|memory| memory.baseline.get_mut(name));
            let versions = [&mut attribute.stored, &mut attribute.cloud].into_iter().chain(&mut attribute.planned);
            mask_versions(name, versions.chain(baseline).collect());
        }
        for (name, value) in &mut case.context {
            mask_versions(name, vec![value]);
        }
    }
}
