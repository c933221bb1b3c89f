//! The texts by which events name a workspace's resources.

use std::collections::{BTreeSet, HashMap};

use super::digest_of;
use crate::knowledge::{Echo, Knowledge};
use crate::model::event::Handle;
use crate::model::value::Value;
use crate::plan::{Plan, Resource};
use crate::providers::{self, HANDLE_ATTRIBUTES};
use crate::unmanaged::keys::Place;

/// A part, such as a rule, is changed through calls that name its parent. Its parent's verdict also needs it read.
const LINKS_TO_A_PARENT: [&str; 6] =
    ["security_group_id", "route_table_id", "network_acl_id", "bucket", "role", "user"];

pub fn handles_in(plan: &Plan, knowledge: &Knowledge) -> Vec<Handle> {
    let mut echoes: HashMap<&str, Vec<&Echo>> = HashMap::new();
    let mut handles = BTreeSet::new();
    for resource in plan.in_state().filter(|resource| !resource.deposed) {
        let type_name = resource.instance.type_name.as_str();
        let echoes = echoes.entry(type_name).or_insert_with(|| knowledge.echoes_of_child(type_name));
        let is_handle = |name: &str| {
            HANDLE_ATTRIBUTES.contains(&name)
                || LINKS_TO_A_PARENT.contains(&name)
                || echoes.iter().any(|echo| echo.link.matches(name))
        };
        let values = resource.stored();
        let named = values.entries().filter(|(name, _)| is_handle(name)).filter_map(|(_, value)| value.as_str());
        let in_a_cluster = name_in_a_cluster(values);
        handles.extend(
            named.chain(in_a_cluster.as_deref()).filter(|text| !text.is_empty()).map(|text| handle(resource, text)),
        );
    }
    handles.into_iter().collect()
}

/// A manifest has no id.
fn name_in_a_cluster(values: &Value) -> Option<String> {
    let metadata = values.get("object").get("metadata");
    let name = metadata.get("name").as_str()?;
    Some(metadata.get("namespace").as_str().map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}")))
}

fn handle(resource: &Resource, text: &str) -> Handle {
    let mut place = Place::default();
    if !providers::is_unique_id(text) {
        place = Place::of(resource);
        place.account = place.account.or_else(|| resource.stored().get("project").as_str());
    }
    let [account, region] = [place.account, place.region].map(|part| part.unwrap_or_default().to_owned());
    let service = providers::service_of(resource.stored()).unwrap_or_default().to_owned();
    Handle { digest: digest_of(text), address: resource.address.clone(), account, region, service }
}
