//! Masks an object that a provider has listed or read, as a plan's resources are masked. No plan marks its secrets, so
//! the schema does.

use super::mask::{Masker, mask_known_copies};
use super::raw::Json;
use super::{Mirrored, Resource, Scrubber, Secrets, value_of};
use crate::model::facts::Action;
use crate::model::listing::TypeSchema;
use crate::model::value::{Address, InstanceAddress, MaskKey};

#[derive(Clone, Copy)]
pub struct ListedMasking<'a> {
    pub schema: &'a TypeSchema,
    pub key: &'a MaskKey,
    /// Finds the workspace's secrets.
    pub known: &'a Scrubber,
}

/// Without a body, the identity's attributes are all the values that it has.
pub fn resource(
    provider: &str,
    type_name: &str,
    identity: Json,
    body: Option<Json>,
    masking: ListedMasking,
) -> Resource {
    let body = body.unwrap_or_else(|| identity.clone());
    let marks = marks(&body, "", masking.schema);
    let mut versions = [value_of(body), value_of(identity)];

    // Its secrets are looked for in itself alone, so that the cost of an object does not grow with the list.
    let mut own_secrets = Secrets::default();
    let mut masker = Masker::new(masking.key, &mut own_secrets);
    for values in &mut versions {
        masker.mask_marked(values, &marks);
        masker.mask_named(values);
        masker.mask_by_type(type_name, values);
    }
    let own = (own_secrets.count() > 0).then(|| own_secrets.scrubber());
    for scrubber in own.iter().chain([masking.known]) {
        versions.iter_mut().for_each(|values| mask_known_copies(values, masking.key, scrubber));
    }

    let [cloud, identity] = versions;
    let instance = InstanceAddress {
        modules: Vec::new(),
        is_data: false,
        type_name: type_name.to_owned(),
        name: "listed".into(),
        key: None,
    };
    Resource {
        address: Address::from(instance.block_name()),
        instance,
        provider: format!("listed/{provider}"),
        previous_address: None,
        deposed: false,
        importing: false,
        drifted_from: None,
        cloud,
        planned: None,
        identity,
        action: Action::Unplanned,
        action_reason: None,
        is_created_first: false,
        replace_paths: Vec::new(),
        mirrored: Mirrored::default(),
    }
}

/// The marks that a plan would have for this value.
fn marks(value: &Json, path: &str, schema: &TypeSchema) -> Json {
    if schema.sensitive.contains(path) {
        return Json::Bool(true);
    }
    if !schema.sensitive.iter().any(|sensitive| sensitive.starts_with(path)) {
        return Json::Null;
    }
    match value {
        Json::Array(items) => items.iter().map(|item| marks(item, path, schema)).collect(),
        Json::Object(fields) => {
            let within = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
            Json::Object(
                fields.iter().map(|(name, field)| (name.clone(), marks(field, &within(name), schema))).collect(),
            )
        }
        _ => Json::Null,
    }
}
