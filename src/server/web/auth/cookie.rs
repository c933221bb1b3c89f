//! The two cookies. Their values are URL-safe base64, and no script can read them.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use jiff::SignedDuration;

use crate::server::web::Site;

pub struct Cookie {
    name: &'static str,
    pub lifetime: SignedDuration,
}

pub const SESSION: Cookie = Cookie { name: "anchorwatch_session", lifetime: SignedDuration::from_hours(12) };
/// Ties the provider's answer to the browser that asked for it.
pub const SIGN_IN: Cookie = Cookie { name: "anchorwatch_sign_in", lifetime: SignedDuration::from_mins(10) };

impl Cookie {
    pub fn read<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let pairs =
            headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
        pairs
            .filter_map(|pair| pair.trim().split_once('='))
            .find(|(name, _)| *name == self.name)
            .map(|(_, value)| value)
    }

    /// An empty value removes it.
    pub fn set(&self, site: &Site, value: &str) -> (HeaderName, String) {
        let seconds = if value.is_empty() { 0 } else { self.lifetime.as_secs() };
        let secure = if site.public_url.as_ref().is_some_and(|url| url.scheme() == "https") { "; Secure" } else { "" };
        let path = if site.base.is_empty() { "/" } else { &site.base };
        (SET_COOKIE, format!("{}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", self.name))
    }
}
