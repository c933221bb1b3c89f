//! What other programs rely on. `crates/core/tests/formats` pins the rest.

use crate::support::*;

#[test]
fn the_openapi_document_stays_the_same() {
    let sandbox = Sandbox::new("tofu");
    let mut document: serde_json::Value = serde_json::from_str(&sandbox.serve("").text("/api/openapi.json")).unwrap();
    document["info"]["version"].take();
    insta::assert_snapshot!(format!("{document:#}"));
}
