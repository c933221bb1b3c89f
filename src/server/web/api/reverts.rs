//! Reverts, and their approval.

use anchorwatch_core::model::finding::FindingId;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{ApiResult, App, ClientError, Paging, Problem, QueryParams};
use crate::server::access::Actor;
use crate::server::store::records::Page;
use crate::server::store::{RevertFilter, RevertId, RevertRecord};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalRequest {
    /// The `digest` of the `plan` that you have read.
    pub digest: String,
}

/// Plan the revert of an open finding, for somebody to approve. Requests share one that has not ended.
#[utoipa::path(post, path = "/findings/{id}/reverts", responses((status = ACCEPTED, body = RevertRecord), ClientError))]
pub(super) async fn request_revert(
    State(app): State<App>,
    Path(id): Path<i64>,
    Extension(actor): Extension<Actor>,
) -> Result<impl IntoResponse, Problem> {
    let record = app.reverts.request(app.finding(FindingId(id)).await?.id, &actor.name).await?;
    let location = app.site.path(format_args!("/api/v1/reverts/{}", record.id));
    Ok((StatusCode::ACCEPTED, [(LOCATION, location)], Json(record)))
}

/// Reverts, newest first.
#[utoipa::path(get, path = "/reverts", params(RevertFilter, Paging), responses((status = OK, body = Page<RevertRecord>), ClientError))]
pub(super) async fn list_reverts(
    State(app): State<App>,
    QueryParams(filter): QueryParams<RevertFilter>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<RevertRecord>> {
    app.ensure_known(filter.workspace.as_deref()).await?;
    Ok(Json(app.store.reverts(filter, paging.window()?).await?))
}

/// One revert.
#[utoipa::path(get, path = "/reverts/{id}", responses((status = OK, body = RevertRecord), ClientError))]
pub(super) async fn get_revert(State(app): State<App>, Path(id): Path<i64>) -> ApiResult<RevertRecord> {
    let record = app.store.read().await?.revert(RevertId(id)).await?;
    record.map(Json).ok_or_else(|| Problem::not_found(format!("revert {id}")))
}

/// Approve a revert that is waiting. The last approval that it needs starts its pipeline.
#[utoipa::path(post, path = "/reverts/{id}/approve", responses((status = OK, body = RevertRecord), ClientError))]
pub(super) async fn approve_revert(
    State(app): State<App>,
    Path(id): Path<i64>,
    Extension(actor): Extension<Actor>,
    Json(ApprovalRequest { digest }): Json<ApprovalRequest>,
) -> ApiResult<RevertRecord> {
    Ok(Json(app.reverts.approve(RevertId(id), &digest, &actor.name).await?))
}

/// Call off a revert whose pipeline has not been asked yet.
#[utoipa::path(post, path = "/reverts/{id}/cancel", responses((status = OK, body = RevertRecord), ClientError))]
pub(super) async fn cancel_revert(
    State(app): State<App>,
    Path(id): Path<i64>,
    Extension(actor): Extension<Actor>,
) -> ApiResult<RevertRecord> {
    Ok(Json(app.reverts.cancel(RevertId(id), &actor.name).await?))
}
