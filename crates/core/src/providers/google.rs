//! Google Cloud's resource names and attribute names.

pub const PROJECT: &str = "project";
/// The attribute that holds an object's full URL.
pub const SELF_LINK: &str = "self_link";
/// The parts of a BigQuery data set refer to it by this attribute.
pub const DATASET_ID: &str = "dataset_id";
/// The provider repeats `labels` in these attributes, together with labels from elsewhere.
pub const LABEL_COPIES: [&str; 2] = ["effective_labels", "terraform_labels"];

/// Whether the text is a name that begins at the project, such as `projects/shop/topics/orders`.
pub fn is_resource_name(text: &str) -> bool {
    text.starts_with("projects/")
}
