//! What is particular to one provider and does not fit a row of `config/knowledge`.
//!
//! Each provider has its own file. The general code asks the questions here, which put the providers' answers together.
//! Few of them look at a resource's provider, since other providers copy the large ones' conventions.

mod aws;
mod azure;
pub mod dialects;
mod google;
pub mod helm;
pub mod kubernetes;
mod oracle;
pub mod place;
pub mod traffic;

/// Access policies. Only the language of AWS IAM is known so far.
pub use aws::{access, iam as policy, policy_document, tags as aws_tags};

use crate::model::finding::Locator;
use crate::model::value::Value;

/// The attributes by which other resources refer to a resource.
pub const HANDLE_ATTRIBUTES: [&str; 5] = ["id", aws::arn::ATTRIBUTE, "name", google::SELF_LINK, google::DATASET_ID];

/// Two resources of one name are different objects if they differ in one of these attributes.
pub const PLACE_ATTRIBUTES: [&str; 3] = [azure::RESOURCE_GROUP, google::PROJECT, aws::REGION];

/// The attribute that a verdict on this type asks about, beyond those that the tables name.
pub fn context_attribute(type_name: &str) -> Option<&'static str> {
    match type_name {
        kubernetes::manifest::TYPE => Some(kubernetes::manifest::WRITTEN),
        helm::RELEASE => Some(helm::REUSE_VALUES),
        _ => None,
    }
}

/// The region that a command about this resource has to name. Before version 6, AWS's provider has it only in the ARN.
pub fn region_of(resource: &Value) -> Option<&str> {
    let in_arn = || resource.get(aws::arn::ATTRIBUTE).as_str()?.split(':').nth(3);
    resource.get(aws::REGION).as_str().or_else(in_arn)
}

/// The cloud's service that has the resource, as its events mostly name it.
pub fn service_of(resource: &Value) -> Option<&str> {
    resource.get(aws::arn::ATTRIBUTE).as_str().and_then(aws::arn::service)
}

/// Whether the attribute holds tags or labels.
pub fn is_tag_attribute(name: &str) -> bool {
    ["tags", "labels"].contains(&name) || aws::tags::ATTRIBUTES.contains(&name) || google::LABEL_COPIES.contains(&name)
}

/// Whether the attribute is the map of the resource's own tags.
pub fn is_tag_map(name: &str) -> bool {
    name == "tags" || name == aws::tags::ALL
}

/// Whether the attribute is a map of labels, such as `labels` or `resource_labels`.
pub fn is_label_map(name: &str) -> bool {
    name.ends_with("labels")
}

/// Whether one provider's API stores this attribute as given, beyond the attributes for which all APIs do.
pub fn is_free_text(name: &str) -> bool {
    aws::tags::FREE_TEXT.contains(&name) || name == azure::APP_SETTINGS
}

/// The name of the attribute into which a provider may copy this one, without its sensitive marks.
pub fn unmarked_copy_of(name: &str) -> String {
    aws::tags::copy_with_defaults(name)
}

/// The tags or labels that a provider copies into this attribute. Any other attribute is its own original.
pub fn original_of_copy(name: &str) -> &str {
    match name {
        aws::tags::ALL => "tags",
        _ if google::LABEL_COPIES.contains(&name) => "labels",
        _ => name,
    }
}

/// The setting in the `provider` block that goes into this attribute of each resource.
pub fn provider_default_behind(name: &str) -> Option<&'static str> {
    if name == aws::tags::ALL { Some(aws::tags::PROVIDER_DEFAULTS) } else { None }
}

/// Whether the field is known to be read-only, for a check that has no schema to say so.
pub fn is_known_read_only(field: &str) -> bool {
    aws::READ_ONLY_FIELDS.contains(&field)
}

/// Whether no code can set the attribute, for a check without a schema. Unlike a known read-only field, its change is
/// not harmless in itself.
pub fn is_known_output(type_name: &str, attribute: &str) -> bool {
    google::is_output(type_name, attribute)
}

/// Whether this flag of a rule stands for the rule's own parent, where a standalone rule names the parent again.
pub fn is_flag_for_own_parent(field: &str) -> bool {
    field == aws::SELF_RULE_FLAG
}

/// Whether a field is named like a reference to another resource.
pub fn is_named_like_a_link(field: &str) -> bool {
    ["_id", "_name", "_url", aws::arn::LINK_ENDING].iter().any(|ending| field.ends_with(ending))
}

/// Whether a reference in this field names its object in full, and so may point into another region or project.
pub fn is_global_link(field: &str) -> bool {
    field.ends_with(aws::arn::ATTRIBUTE) || field == google::PRIMARY_INSTANCE
}

/// Whether the text only names a cloud object, and so is no secret even where it stands in a secret's place.
pub fn is_public_name(text: &str) -> bool {
    aws::arn::is_arn(text)
}

/// Whether the text chooses a way to sign in, and so is no credential.
pub fn is_authorisation_mode(text: &str) -> bool {
    text.eq_ignore_ascii_case(aws::IAM_AUTHORISATION)
}

/// Whether the provider plans no change for another spelling of this field, such as `tcp` for `6`.
pub fn accepts_any_spelling(type_name: &str, field: &str) -> bool {
    aws::is_protocol_of_acl_entry(type_name, field)
}

/// Whether the cloud may rewrite the letter case of parts of this text.
pub fn may_change_case(text: &str) -> bool {
    azure::is_resource_id(text)
}

/// How a parent lists the value that a standalone resource has in this field, if it differs. Both are in lower case.
pub fn spelling_in_parent<'a>(field: &str, text: &'a str) -> Option<&'a str> {
    google::as_in_dataset_access(field, text)
}

/// The ids of the objects that an association joins, where its own id is made of them.
pub fn ends_of_association(values: &Value) -> Vec<Value> {
    let id = values.get("id").as_str().unwrap_or_default();
    azure::joined_ids(id).into_iter().map(|end| Value::String(end.into())).collect()
}

/// The one of a resource's values that names its object among all objects of the cloud.
pub fn unique_name(values: &Value) -> Option<&Value> {
    for attribute in [aws::arn::ATTRIBUTE, google::SELF_LINK] {
        let name = values.get(attribute);
        if !name.is_empty() {
            return Some(name);
        }
    }
    let id = values.get("id");
    if id.as_str().is_some_and(is_unique_id) { Some(id) } else { None }
}

/// Whether the text names one object among all objects of its cloud.
pub fn is_unique_id(id: &str) -> bool {
    id.starts_with("https://")
        || aws::is_unique_id(id)
        || azure::is_resource_id(id)
        || google::is_resource_name(id)
        || oracle::is_ocid(id)
}

/// The account, subscription or project that a resource's values place it in.
pub fn account_of(values: &Value) -> Option<&str> {
    let candidates = [
        values.get(aws::arn::ATTRIBUTE).as_str().and_then(aws::arn::account),
        values.get("id").as_str().and_then(azure::subscription_in_id),
        values.get(aws::ACCOUNT_ID).as_str(),
        values.get(azure::SUBSCRIPTION_ID).as_str(),
        values.get(google::PROJECT).as_str(),
    ];
    candidates.into_iter().flatten().find(|account| !account.is_empty())
}

/// How the cloud's audit log knows a resource, if that cloud's log can be asked.
pub fn audit_log_locator(provider: &str, type_name: &str, values: &Value) -> Option<Locator> {
    if aws::is_provider(provider) { Some(aws::cloudtrail::locator(type_name, values)) } else { None }
}

/// The same, from the object's own id alone. An attribute such as `account_id` may be about another account.
pub fn own_account_of(values: &Value) -> Option<&str> {
    let in_arn = values.get(aws::arn::ATTRIBUTE).as_str().and_then(aws::arn::account);
    in_arn.or_else(|| values.get("id").as_str().and_then(azure::subscription_in_id)).filter(|text| !text.is_empty())
}

/// Whether a type of CloudFormation, such as `AWS::Logs::LogGroup`, may be this one. Both end with the same word.
pub fn may_be_stack_type(type_in_stack: &str, type_name: &str) -> bool {
    let last_word = type_name.rsplit('_').next().unwrap_or_default();
    type_in_stack.to_lowercase().ends_with(last_word)
}
