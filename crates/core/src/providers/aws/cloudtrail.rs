//! The names under which CloudTrail logs the writes to a resource.

use super::{REGION, arn};
use crate::model::finding::Locator;
use crate::model::value::Value;

/// A rule or a route is logged under its parent, which one of these attributes names.
const PARENT_IDS: [&str; 3] = ["security_group_id", "route_table_id", "network_acl_id"];

pub fn locator(type_name: &str, values: &Value) -> Locator {
    let text = |name: &str| values.get(name).as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let own_arn = text(arn::ATTRIBUTE);
    let region = text(REGION);

    // The policies of a role and the settings of a bucket have no ARN, and are logged under the role or the bucket.
    if own_arn.is_none() {
        if type_name.starts_with("aws_iam_")
            && let Some(role) = text("role")
        {
            return Locator::Aws { arn: Some(arn::of_role(&role)), id: None, name: Some(role), region };
        }
        if let Some(bucket) = text("bucket") {
            return Locator::Aws { arn: Some(arn::of_bucket(&bucket)), id: None, name: Some(bucket), region };
        }
    }

    let id = PARENT_IDS.into_iter().find_map(text).or_else(|| text("id"));
    Locator::Aws { arn: own_arn, id, name: text("name"), region }
}
