//! Once a token is configured, every route but the two probes asks for it.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use secrecy::ExposeSecret;

use super::App;
use super::problem::Problem;

const OPEN_PATHS: [&str; 2] = ["/healthz", "/readyz"];

pub async fn require_token(State(app): State<App>, request: Request, next: Next) -> Response {
    let Some(token) = app.token.filter(|_| !OPEN_PATHS.contains(&request.uri().path())) else {
        return next.run(request).await;
    };
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, given)| given.trim());
    // BLAKE3 hashes compare in constant time.
    if given.is_some_and(|given| blake3::hash(given.as_bytes()) == blake3::hash(token.expose_secret().as_bytes())) {
        return next.run(request).await;
    }
    let problem = Problem::new(StatusCode::UNAUTHORIZED, "Send the API token as `Authorization: Bearer TOKEN`.");
    ([(WWW_AUTHENTICATE, "Bearer")], problem).into_response()
}
