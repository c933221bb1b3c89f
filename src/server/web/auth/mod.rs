//! The guard in front of every route. Whatever is not listed as open needs a role, so a new route is closed by default.

mod attempts;
mod cookie;
mod oidc;
mod sign_in;

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use anchorwatch_core::model::text::sha256;
use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{Extensions, HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jiff::Timestamp;

pub use self::attempts::Attempts;
use super::problem::{Problem, wants_page};
use super::{App, Site};
use crate::server::access::{Actor, Credential, Role, is_loopback_host};

const PROBES: [&str; 2] = ["/healthz", "/readyz"];
const OPEN_PREFIXES: [&str; 2] = ["/assets/", "/sign-in/"];
const POLICY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // With `no-referrer`, browsers would hide the origin of our own forms.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn router() -> Router<App> {
    Router::new()
        .route("/sign-in", get(sign_in::page).post(sign_in::with_token))
        .route("/sign-in/oidc", get(oidc::start))
        .route("/sign-in/callback", get(oidc::finish))
        .route("/sign-out", post(sign_in::sign_out))
}

pub async fn add_policy_headers(mut response: Response) -> Response {
    for (name, value) in POLICY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn guard(State(app): State<App>, mut request: Request, next: Next) -> Result<Response, Problem> {
    let (site, path, headers) = (&app.site, request.uri().path(), request.headers());
    let (is_safe, forbid) = (request.method().is_safe(), |detail| Err(Problem::new(StatusCode::FORBIDDEN, detail)));
    if PROBES.contains(&path) || path.starts_with("/hooks/") {
        return Ok(next.run(request).await);
    } else if site.access.is_open() && !is_own_host(site, headers) {
        return forbid("Without sign-in, only localhost and the host of `public_url` are answered. Set public_url.");
    } else if !is_safe && !is_from_own_page(site, headers).unwrap_or_else(|| cookie::SESSION.read(headers).is_none()) {
        return forbid("The request came from another site. If a proxy stands in between, set public_url.");
    } else if path == "/sign-in" || OPEN_PREFIXES.iter().any(|prefix| path.starts_with(prefix)) {
        return Ok(next.run(request).await);
    }
    match identify(&app, headers, peer(request.extensions())).await? {
        Some(actor) if !is_safe && actor.role < Role::Operator && path != "/sign-out" => {
            forbid("That needs the role operator.")
        }
        Some(actor) => {
            request.extensions_mut().insert(actor);
            Ok(next.run(request).await)
        }
        None if wants_page(&request) => {
            let back = request.uri().path_and_query().filter(|_| is_safe).map_or("/", |it| it.as_str());
            let query = serde_urlencoded::to_string([("next", back)]).unwrap_or_default();
            Ok(Redirect::to(&site.path(format_args!("/sign-in?{query}"))).into_response())
        }
        None => {
            let problem = Problem::new(StatusCode::UNAUTHORIZED, "Send a token as `Authorization: Bearer TOKEN`.");
            Ok(([(WWW_AUTHENTICATE, "Bearer")], problem).into_response())
        }
    }
}

fn peer(extensions: &Extensions) -> Option<IpAddr> {
    extensions.get::<ConnectInfo<SocketAddr>>().map(|address| address.ip())
}

fn offered(site: &Site, token: &str, from: Option<IpAddr>) -> Result<Credential, Problem> {
    let hash = sha256(token.trim());
    let credential = Credential::Token { sha256: hash.clone() };
    site.attempts.admit(from, &hash, site.access.actor(&credential).is_some(), Instant::now()).map(|()| credential)
}

async fn identify(app: &App, headers: &HeaderMap, from: Option<IpAddr>) -> Result<Option<Actor>, Problem> {
    if app.site.access.is_open() {
        return Ok(Some(Actor { name: "anonymous".into(), role: Role::Operator }));
    }
    let bearer = text(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let credential =
        match (bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")), cookie::SESSION.read(headers)) {
            (Some((_, token)), _) => Some(offered(&app.site, token, from)?),
            (None, Some(cookie)) => app.store.session(cookie, Timestamp::now()).await?,
            (None, None) => None,
        };
    Ok(credential.and_then(|credential| app.site.access.actor(&credential)))
}

fn text(headers: &HeaderMap, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// A page on another site can point its own name at 127.0.0.1, but cannot change the name that it sends.
fn is_own_host(site: &Site, headers: &HeaderMap) -> bool {
    let public = site.public_url.as_ref().and_then(|url| url.host_str());
    let host = text(headers, HOST).and_then(|host| host.parse::<Authority>().ok());
    host.is_some_and(|it| {
        is_loopback_host(it.host()) || public.is_some_and(|public| public.eq_ignore_ascii_case(it.host()))
    })
}

/// Browsers say where a request comes from. Nothing, for a client that does not.
fn is_from_own_page(site: &Site, headers: &HeaderMap) -> Option<bool> {
    let by_origin = || {
        let origin = text(headers, ORIGIN)?;
        let is_public = site.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin);
        Some(is_public || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, HOST)))
    };
    text(headers, "sec-fetch-site").map(|relation| relation == "same-origin").or_else(by_origin)
}
