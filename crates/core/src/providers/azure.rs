//! Azure's resource ids, which read `/subscriptions/ID/resourceGroups/NAME/...`, and its attribute names.

pub const SUBSCRIPTION_ID: &str = "subscription_id";
pub const RESOURCE_GROUP: &str = "resource_group_name";
/// The environment variables of a web or function app.
pub const APP_SETTINGS: &str = "app_settings";

const ID_PREFIX: &str = "/subscriptions/";

pub fn is_resource_id(text: &str) -> bool {
    text.starts_with(ID_PREFIX)
}

pub fn subscription_in_id(id: &str) -> Option<&str> {
    id.strip_prefix(ID_PREFIX)?.split('/').next()
}
