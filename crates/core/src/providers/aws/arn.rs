//! Amazon Resource Names, which read `arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE`.

/// The attribute that holds a resource's own ARN.
pub const ATTRIBUTE: &str = "arn";
/// How the name of a field that holds another resource's ARN ends.
pub const LINK_ENDING: &str = "_arn";

pub fn is_arn(text: &str) -> bool {
    text.starts_with("arn:")
}

pub fn service(arn: &str) -> Option<&str> {
    arn.split(':').nth(2)
}

/// The account's number. It is empty in some ARNs, such as a bucket's.
pub fn account(arn: &str) -> Option<&str> {
    arn.split(':').nth(4)
}

pub fn of_account_root(account: &str) -> String {
    format!("arn:aws:iam::{account}:root")
}

/// A role's ARN, with the account left empty.
pub fn of_role(name: &str) -> String {
    format!("arn:aws:iam:::role/{name}")
}

pub fn of_bucket(name: &str) -> String {
    format!("arn:aws:s3:::{name}")
}
