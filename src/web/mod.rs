//! The HTTP interface. Each route is registered once, for the router and the OpenAPI document alike.

mod api;
mod auth;
mod health;
mod problem;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router, middleware};
use tokio_util::sync::CancellationToken;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi, Paths};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::ingest::Ingest;
use crate::metrics::Metrics;
use crate::model::Secret;
use crate::pull_requests::PullRequests;
use crate::store::Store;

#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub ingest: Ingest,
    pub metrics: Arc<Metrics>,
    pub pull_requests: PullRequests,
    pub token: Option<Secret>,
    pub stopping: CancellationToken,
}

pub fn router(app: App) -> Router {
    let document = OpenApi::new(Info::new("anchorwatch", env!("CARGO_PKG_VERSION")), Paths::new());
    let (router, mut document) = OpenApiRouter::with_openapi(document)
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .routes(routes!(health::metrics))
        .nest("/api/v1", api::router())
        .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document.security = Some(vec![SecurityRequirement::new("token", [""; 0]), SecurityRequirement::default()]);
    router
        .route("/api/openapi.json", get(Json(Arc::new(document))))
        .layer(middleware::from_fn_with_state(app.clone(), auth::require_token))
        .layer(middleware::map_response(problem::from_plain_error))
        .with_state(app)
}
