//! Oracle Cloud's ids.

/// Whether the text is an Oracle Cloud ID, which is unique across all tenancies.
pub fn is_ocid(text: &str) -> bool {
    text.starts_with("ocid1.")
}
