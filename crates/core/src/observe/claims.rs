//! Finds the resources that may be standalone parts of others, and reduces them to digests.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Evidence;
use crate::diff::spelling;
use crate::hcl::{Reader, Scope};
use crate::knowledge::{Echo, is_named_like_a_part};
use crate::model::facts::{Action, Case, Claim};
use crate::model::value::{Digest, Value};
use crate::plan::Resource;

const HANDLES: [&str; 5] = ["id", "arn", "name", "self_link", "dataset_id"];
/// A resource's own name, which may equal another's by chance.
const NOT_LINKS: [&str; 5] = ["id", "name", "description", "tags", "tags_all"];

pub fn handles(evidence: &Evidence, resource: &Resource) -> Vec<Digest> {
    let tabled = evidence
        .knowledge
        .echo
        .iter()
        .filter_map(|echo| echo.handle.as_deref().filter(|_| echo.parent.matches(&resource.address.type_name)));
    let values = HANDLES.into_iter().chain(tabled).map(|name| resource.cloud.get(name));
    values.filter(|value| !value.is_empty()).map(|value| evidence.key.of(value)).collect()
}

fn managed<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = &'a Resource> {
    evidence.plan.resources.iter().filter(|resource| !resource.address.is_data)
}

/// The texts in a resource that could name another, with the fields that hold them.
fn links<'a>(evidence: &Evidence, values: &'a Value) -> Vec<(&'a str, Digest)> {
    let mut links = Vec::new();
    for (name, value) in values.entries().filter(|(name, _)| !NOT_LINKS.contains(&name.as_str())) {
        value.for_each_leaf(name, &mut |field, leaf| {
            if matches!(leaf, Value::String(_) | Value::Sensitive(_)) {
                links.push((field, evidence.key.of(leaf)));
            }
        });
    }
    links
}

/// The claims of a resource as it is and as it was, by the links that `keep` accepts.
fn claims_of(evidence: &Evidence, resource: &Resource, keep: impl Fn(&str, &Digest) -> bool) -> Vec<Claim> {
    let key = evidence.key;
    let former = resource.drifted_from.as_ref().filter(|stored| key.of(stored) != key.of(&resource.cloud));
    let claim = |values: &Value, former: bool| {
        let mut kept: BTreeMap<String, Vec<Digest>> = BTreeMap::new();
        for (field, digest) in links(evidence, values).into_iter().filter(|(field, digest)| keep(field, digest)) {
            kept.entry(field.to_owned()).or_default().push(digest);
        }
        if kept.is_empty() {
            return None;
        }
        let mut fields: BTreeMap<String, Vec<Digest>> = BTreeMap::new();
        let mut secret_fields = BTreeSet::new();
        for (name, value) in values.entries().filter(|(name, _)| !name.starts_with("tags")) {
            value.for_each_leaf(name, &mut |field, leaf| {
                fields.entry(field.to_owned()).or_default().extend(spelling::digests(key, field, leaf));
                secret_fields.extend(leaf.holds_secret().then(|| field.to_owned()));
            });
        }
        let source = evidence.code.location(evidence.code.block(&resource.address).and_then(|block| block.span));
        Some(Claim {
            address: resource.label.clone(),
            type_name: resource.address.type_name.clone(),
            links: kept,
            fields,
            secret_fields,
            former,
            source,
        })
    };
    claim(&resource.cloud, false).into_iter().chain(former.and_then(|stored| claim(stored, true))).collect()
}

/// Claims on the resources of this workspace whose collections or settings differ.
pub fn on_drifted(evidence: &Evidence, cases: &[Case]) -> Vec<Claim> {
    let may_echo = |case: &&Case| {
        let mut settable =
            case.attributes.values().filter(|attribute| !attribute.shape.as_ref().is_some_and(|shape| shape.read_only));
        settable.any(|attribute| !(attribute.stored.is_empty() && attribute.cloud.is_empty()))
    };
    let mut owners: HashMap<Digest, Vec<&str>> = HashMap::new();
    for case in cases.iter().filter(may_echo) {
        case.handles.iter().for_each(|handle| owners.entry(*handle).or_default().push(&case.address));
    }
    let of_resource = |resource: &Resource| {
        claims_of(evidence, resource, |_, link| {
            owners.get(link).is_some_and(|all| all.iter().any(|owner| *owner != resource.label))
        })
    };
    if owners.is_empty() { Vec::new() } else { managed(evidence).flat_map(of_resource).collect() }
}

/// Claims of standalone parts on parents that this workspace does not manage.
pub fn on_foreign(evidence: &Evidence) -> Vec<Claim> {
    let mut echoes: HashMap<&str, Vec<&Echo>> = HashMap::new();
    let mut own: HashMap<Digest, Vec<&str>> = HashMap::new();
    for resource in managed(evidence) {
        let type_name = resource.address.type_name.as_str();
        echoes.entry(type_name).or_insert_with(|| evidence.knowledge.echoes_of_child(type_name));
        for handle in handles(evidence, resource) {
            let types = own.entry(handle).or_default();
            if !types.contains(&type_name) {
                types.push(type_name);
            }
        }
    }
    let of_resource = |resource: &Resource| {
        let type_name = resource.address.type_name.as_str();
        let tabled = &echoes[type_name];
        let owners = |link: &Digest| own.get(link).into_iter().flatten();
        let is_foreign_link = |field: &str, link: &Digest| match tabled.as_slice() {
            [] => {
                ["_id", "_arn", "_name", "_url"].iter().any(|end| field.ends_with(end))
                    && owners(link).all(|owner| *owner == type_name)
            }
            tabled => tabled
                .iter()
                .any(|echo| echo.link.matches(field) && !owners(link).any(|owner| echo.parent.matches(owner))),
        };
        if tabled.is_empty() && !is_named_like_a_part(type_name) {
            Vec::new()
        } else {
            claims_of(evidence, resource, is_foreign_link)
        }
    };
    managed(evidence).flat_map(of_resource).collect()
}

/// Marks the missing standalone parts whose parent writes the same collection inline: its apply removes them.
pub fn note_inline_parents(evidence: &Evidence, reader: &Reader, cases: &mut [(&Resource, Case)]) {
    let is_missing = |case: &Case| case.deleted && case.action != Action::Nothing;
    let missing_types: HashSet<&str> = cases
        .iter()
        .filter(|(_, case)| is_missing(case))
        .map(|(resource, _)| resource.address.type_name.as_str())
        .collect();
    let echoes: Vec<&Echo> =
        missing_types.into_iter().flat_map(|type_name| evidence.knowledge.echoes_of_child(type_name)).collect();
    let mut inline: HashMap<Digest, Vec<(&Resource, &Echo)>> = HashMap::new();
    for parent in managed(evidence) {
        for echo in echoes.iter().filter(|echo| !echo.whole && echo.parent.matches(&parent.address.type_name)) {
            let scope = Scope::of(reader.code, &parent.address);
            let ignored = scope.block.map(|block| block.ignored_paths()).unwrap_or_default();
            let is_inline = |name: &String| {
                let is_ignored = ignored.iter().any(|path| path.first().is_none_or(|first| first == name));
                echo.attribute.matches(name)
                    && !is_ignored
                    && scope.block.is_some_and(|block| reader.declared(block, name, &scope).is_set())
            };
            if parent.cloud.entries().any(|(name, _)| is_inline(name)) {
                handles(evidence, parent)
                    .into_iter()
                    .for_each(|handle| inline.entry(handle).or_default().push((parent, echo)));
            }
        }
    }
    for (child, case) in cases.iter_mut().filter(|(_, case)| is_missing(case)) {
        let applies = |echo: &Echo, field: &str| {
            let holds =
                |(name, wanted): (&String, &String)| child.stored().get(name).scalar_text().as_ref() == Some(wanted);
            echo.child.matches(&case.type_name) && echo.link.matches(field) && echo.when.iter().all(holds)
        };
        case.inline_parent = links(evidence, child.stored()).into_iter().find_map(|(field, link)| {
            inline.get(&link)?.iter().find(|(_, echo)| applies(echo, field)).map(|(parent, _)| parent.label.clone())
        });
    }
}
