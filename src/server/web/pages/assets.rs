//! The files that are built into the program.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;

use super::{Problem, Site};

const FILES: [(&str, &str, &str); 3] = [
    ("app.css", "text/css; charset=utf-8", include_str!("../assets/app.css")),
    ("app.js", "text/javascript; charset=utf-8", include_str!("../assets/app.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

static VERSION: LazyLock<String> =
    LazyLock::new(|| blake3::hash(FILES.map(|(_, _, text)| text).concat().as_bytes()).to_hex()[..10].to_owned());

pub fn link(site: &Site, name: &str) -> String {
    site.path(format_args!("/assets/{name}?v={}", *VERSION))
}

pub async fn file(Path(name): Path<String>) -> Result<impl IntoResponse, Problem> {
    let (_, kind, text) =
        FILES.into_iter().find(|file| file.0 == name).ok_or_else(|| Problem::not_found("such asset"))?;
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "public, max-age=31536000, immutable")], text))
}
