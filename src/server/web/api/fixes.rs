//! Fixes, and the pull requests made from them.

use anchorwatch_core::model::finding::Strategy;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Answer, App, Paging, Problem, Query, Refused};
use crate::server::access::Actor;
use crate::server::store::records::{FixRecord, Page, PullRequest};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FixRequest {
    pub strategy: Strategy,
}

/// Work out a fix for an open finding, and prove it. Requests share one that is under way.
#[utoipa::path(post, path = "/findings/{id}/fixes", responses((status = ACCEPTED, body = FixRecord), Refused))]
pub(super) async fn request_fix(
    State(app): State<App>,
    Path(id): Path<i64>,
    Extension(actor): Extension<Actor>,
    Json(FixRequest { strategy }): Json<FixRequest>,
) -> Result<impl IntoResponse, Problem> {
    let id = app.request_fix(id, strategy, &actor).await?;
    Ok((StatusCode::ACCEPTED, [(LOCATION, app.site.path(format!("/api/v1/fixes/{id}")))], Json(app.fix(id).await?)))
}

/// A finding's fixes, newest first.
#[utoipa::path(get, path = "/findings/{id}/fixes", params(Paging), responses((status = OK, body = Page<FixRecord>), Refused))]
pub(super) async fn list_fixes(
    State(app): State<App>,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<FixRecord>> {
    Ok(Json(app.store.fixes(app.finding(id).await?.id, paging.window()?).await?))
}

/// One fix.
#[utoipa::path(get, path = "/fixes/{id}", responses((status = OK, body = FixRecord), Refused))]
pub(super) async fn get_fix(State(app): State<App>, Path(id): Path<i64>) -> Answer<FixRecord> {
    app.fix(id).await.map(Json)
}

/// Open a pull or merge request with a verified patch. If the finding has one, the answer is 200 with that one.
#[utoipa::path(post, path = "/fixes/{id}/pull-request", responses(
    (status = CREATED, body = PullRequest), (status = OK, body = PullRequest), Refused,
    (status = BAD_GATEWAY, description = "git or the forge failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn open_pull_request(
    State(app): State<App>,
    Path(id): Path<i64>,
    Extension(actor): Extension<Actor>,
) -> Result<impl IntoResponse, Problem> {
    let (request, is_new) = app.propose(&app.fix(id).await?, &actor).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(request)))
}
