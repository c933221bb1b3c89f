//! The HTTP interface: the API, the dashboard, and the guard in front of both.

mod actions;
mod api;
mod auth;
mod health;
mod hooks;
mod pages;
mod pipeline_reports;
mod posted_events;
mod problem;
mod rejections;
mod sent_form;
#[cfg(test)]
mod tests;
mod unmanaged;
mod website;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use tokio_util::sync::CancellationToken;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi, Paths, Server};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::hooks::Hooks;
pub use self::posted_events::PostedEvents;
pub use self::website::Website;
use crate::server::alerts::Alerts;
use crate::server::channel::Sender;
use crate::server::forge::Forge;
use crate::server::jobs::{Progress, PullRequests, Waits};
use crate::server::metrics::Metrics;
use crate::server::reverts::Reverts;
use crate::server::store::Store;

const MAX_BODY_BYTES: usize = 256 << 10;

/// What every handler is given.
#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub alerts: Alerts,
    pub sender: Sender,
    pub progress: Progress,
    pub waits: Waits,
    pub metrics: Arc<Metrics>,
    pub pull_requests: PullRequests,
    pub forges: Arc<[Forge]>,
    pub reverts: Reverts,
    pub site: Arc<Website>,
    pub hooks: Arc<Hooks>,
    pub posted_events: Arc<PostedEvents>,
    pub stopping: CancellationToken,
}

/// Under a sub-path, the routes answer both with it and without, since a proxy may pass it on or take it off.
pub fn router(app: App) -> Router {
    let base = app.site.base.clone();
    let routes = routes(app);
    if base.is_empty() { routes } else { Router::new().nest_service(&base, routes.clone()).fallback_service(routes) }
}

/// Each API route is registered once, for the router and the OpenAPI document alike.
fn routes(app: App) -> Router {
    let document = OpenApi::new(Info::new("anchorwatch", env!("CARGO_PKG_VERSION")), Paths::new());
    let (router, mut document) = OpenApiRouter::with_openapi(document)
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .routes(routes!(health::metrics))
        .nest("/api/v1", api::router())
        .split_for_parts();
    describe_access(&mut document, &app.site);

    router
        .route("/api/openapi.json", get(Json(Arc::new(document))))
        .route("/hooks/{name}", post(hooks::receive).layer(DefaultBodyLimit::max(hooks::MAX_BODY_BYTES)))
        .route("/hooks/events/{name}", post(posted_events::receive).layer(DefaultBodyLimit::max(hooks::MAX_BODY_BYTES)))
        .route("/hooks/pipelines/{name}", post(pipeline_reports::receive))
        .merge(pages::router().route_layer(middleware::from_fn_with_state(app.clone(), pages::keep_refused_forms)))
        .merge(auth::router())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), auth::guard))
        .layer(middleware::from_fn_with_state(app.clone(), problem::dress_errors))
        .layer(middleware::map_response(auth::add_policy_headers))
        .with_state(app)
}

/// Adds to the document where the API is, and how to sign in to it.
fn describe_access(document: &mut OpenApi, site: &Website) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    // The empty requirement says that a token is optional, as it is where none is configured.
    let no_scopes: [&str; 0] = [];
    document.security = Some(vec![SecurityRequirement::new("token", no_scopes), SecurityRequirement::default()]);
    if !site.base.is_empty() {
        document.servers = Some(vec![Server::new(&site.base)]);
    }
}
