//! Where the service is reached, and by whom.

use std::fmt::Display;

use anchorwatch_core::model::workspace::in_segment;
use url::Url;

use super::auth::Attempts;
use crate::server::access::Access;

pub struct Site {
    pub public_url: Option<Url>,
    /// The sub-path, such as `/drift`, or nothing.
    pub base: String,
    pub access: Access,
    pub(super) attempts: Attempts,
}

impl Site {
    pub fn new(public_url: Option<&str>, access: Access) -> Self {
        let public_url = public_url.and_then(|url| Url::parse(url).ok());
        let base = public_url.as_ref().map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default();
        Self { public_url, base, access, attempts: Attempts::default() }
    }

    pub fn path(&self, path: impl Display) -> String {
        format!("{}{path}", self.base)
    }

    pub fn workspace(&self, name: &str) -> String {
        self.path(format_args!("/workspaces/{}", in_segment(name)))
    }

    pub fn finding(&self, id: i64) -> String {
        self.path(format_args!("/findings/{id}"))
    }

    /// Where to go after a form, which is never another site.
    pub fn local(&self, path: &str) -> String {
        let is_local = path.starts_with('/')
            && !path.starts_with("//")
            && path.bytes().all(|b| b.is_ascii_graphic() && b != b'\\');
        self.path(if is_local { path } else { "/" })
    }
}
