//! What makes a cloud object the same object in two workspaces. A bare name never does.

use std::collections::BTreeSet;

use super::Evidence;
use crate::model::facts::{Claim, Identity, Inventory};
use crate::model::finding::Locator;
use crate::model::value::{Digest, DigestKey, Value};
use crate::plan::Resource;
use crate::plan::conceal::only_secrets;

/// Tells an object from its replacement, within one workspace.
pub fn id(key: &DigestKey, resource: &Resource) -> Digest {
    match resource.stored().get("id") {
        id if id.is_empty() => Digest::default(),
        id => key.of_parts([resource.address.type_name.as_bytes(), key.of(id).as_ref()]),
    }
}

pub fn of(evidence: &Evidence, resource: &Resource) -> Option<Digest> {
    if resource.address.is_data || resource.cloud == Value::Null {
        return None;
    }
    let (key, values) = (evidence.key, &resource.cloud);
    let rule = evidence.knowledge.identity.iter().rfind(|rule| rule.type_name.matches(&resource.address.type_name));
    let tabled = rule
        .map(|rule| &rule.attributes)
        .filter(|names| names.first().is_some_and(|name| !values.get(name).is_empty()));
    let parts: Vec<&Value> = match tabled {
        Some(names) => names.iter().map(|name| values.get(name)).collect(),
        None => {
            let named = ["arn", "self_link"].map(|name| values.get(name)).into_iter().find(|value| !value.is_empty());
            let full_id = || Some(values.get("id")).filter(|id| id.as_str().is_some_and(is_full_id));
            let placed = || Some(&resource.identity).filter(|identity| account_in(identity).is_some());
            vec![named.or_else(full_id).or_else(placed)?]
        }
    };
    let type_name = rule.and_then(|rule| rule.same_as.as_ref()).unwrap_or(&resource.address.type_name);
    Some(key.of_parts(std::iter::once(key.of_text(type_name)).chain(parts.into_iter().map(|part| key.of(part)))))
}

pub fn locator(resource: &Resource) -> Option<Locator> {
    let text = |name: &str| resource.stored().get(name).as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    // A rule, a route or an inline policy is logged under its parent.
    let parent = || ["security_group_id", "route_table_id", "network_acl_id"].into_iter().find_map(text);
    let (arn, id, name) = match (text("arn"), text("role"), text("bucket")) {
        (None, Some(role), _) if resource.address.type_name.starts_with("aws_iam_") => {
            (Some(format!("arn:aws:iam:::role/{role}")), None, Some(role))
        }
        (None, _, Some(bucket)) => (Some(format!("arn:aws:s3:::{bucket}")), None, Some(bucket)),
        (arn, ..) => (arn, parent().or_else(|| text("id")), text("name")),
    };
    resource.provider.ends_with("/aws").then(|| Locator::Aws { arn, id, name, region: text("region") })
}

fn is_full_id(id: &str) -> bool {
    let is_generated = id.rsplit_once('-').is_some_and(|(kind, serial)| {
        serial.len() == 17
            && serial.bytes().all(|b| b.is_ascii_hexdigit())
            && kind.bytes().all(|b| b.is_ascii_lowercase() || b == b'-')
    });
    is_generated
        || ["arn:", "/subscriptions/", "projects/", "https://", "ocid1."].iter().any(|prefix| id.starts_with(prefix))
}

fn account_in(values: &Value) -> Option<&str> {
    let in_arn = values.get("arn").as_str().and_then(|arn| arn.split(':').nth(4));
    let in_id = values.get("id").as_str().and_then(|id| id.strip_prefix("/subscriptions/")?.split('/').next());
    let named = ["account_id", "subscription_id", "project"].map(|name| values.get(name).as_str());
    [in_arn, in_id].into_iter().chain(named).flatten().find(|account| !account.is_empty())
}

pub fn inventory(evidence: &Evidence, claims: Vec<Claim>) -> Inventory {
    let managed = || evidence.plan.resources.iter().filter(|resource| !resource.address.is_data);
    let identities = managed().filter_map(|resource| {
        let secrets = if resource.cloud.holds_secret() { only_secrets(&resource.cloud) } else { Value::Null };
        Some(Identity { digest: of(evidence, resource)?, address: resource.label.clone(), secrets })
    });
    let mut secrets = BTreeSet::new();
    for values in managed().flat_map(|resource| resource.drifted_from.iter().chain([&resource.cloud])) {
        values.for_each_part(&mut |part| {
            if let Value::Sensitive(digest) = part {
                secrets.insert(*digest);
            }
        });
    }
    let accounts: BTreeSet<&str> =
        managed().flat_map(|resource| [&resource.cloud, &resource.identity]).filter_map(account_in).collect();
    Inventory {
        identities: identities.collect(),
        claims,
        secrets,
        masked_under: evidence.mask_key.id(),
        accounts: accounts.into_iter().map(|account| evidence.key.of_text(account)).collect(),
    }
}
