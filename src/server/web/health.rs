//! Probes and metrics.

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::App;
use super::problem::{self, Problem};

/// The process is alive.
#[utoipa::path(get, path = "/healthz", security(), responses((status = OK, body = String)))]
pub async fn live() -> &'static str {
    "ok\n"
}

/// The store can be written, and the service is not shutting down.
#[utoipa::path(get, path = "/readyz", security(), responses(
    (status = OK, body = String),
    (status = SERVICE_UNAVAILABLE, body = Problem, content_type = problem::MEDIA_TYPE),
))]
pub async fn ready(State(app): State<App>) -> Result<&'static str, Problem> {
    let unavailable = |detail| Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail);
    if app.stopping.is_cancelled() {
        return Err(unavailable("The service is shutting down."));
    }
    if app.store.ping().await.is_err() {
        return Err(unavailable("The database cannot be written. See whether its disk is full."));
    }
    Ok("ok\n")
}

/// Prometheus metrics.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
pub async fn metrics(State(app): State<App>) -> Result<impl IntoResponse, Problem> {
    let body = app.metrics.render(&app.store, &app.alerts.channels).await?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], body))
}
