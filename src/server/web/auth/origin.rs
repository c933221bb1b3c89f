//! Tells requests that a page on another site has made a browser send.

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;

use super::cookies::SESSION;
use super::header_text;
use crate::server::access::is_loopback_host;
use crate::server::web::Website;

/// A page on another site can point its own name at 127.0.0.1, but cannot change the `Host` that is then sent.
pub fn is_own_host(site: &Website, headers: &HeaderMap) -> bool {
    let Some(authority) = header_text(headers, HOST).and_then(|text| text.parse::<Authority>().ok()) else {
        return false;
    };
    let host = authority.host();
    let public_host = site.public_url.as_ref().and_then(|url| url.host_str());
    is_loopback_host(host) || public_host.is_some_and(|public| public.eq_ignore_ascii_case(host))
}

/// Browsers say where a request comes from. A client that does not is trusted only if it has no session to misuse.
pub fn is_cross_site(site: &Website, headers: &HeaderMap) -> bool {
    if let Some(relation) = header_text(headers, "sec-fetch-site") {
        return relation != "same-origin";
    }
    if let Some(origin) = header_text(headers, ORIGIN) {
        return !is_own_origin(site, origin, header_text(headers, HOST));
    }
    SESSION.read(headers).is_some()
}

fn is_own_origin(site: &Website, origin: &str, host: Option<&str>) -> bool {
    let is_public_url = site.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin);
    let is_same_host = origin.split_once("://").is_some_and(|(_, authority)| Some(authority) == host);
    is_public_url || is_same_host
}
