//! Snapshots: what a workspace looked like after a check.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{ApiResult, App, ClientError, Paging, Problem, QueryParams};
use crate::server::store::SnapshotId;
use crate::server::store::records::{Page, SnapshotRecord};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SnapshotParams {
    workspace: Option<String>,
}

/// Snapshots, newest first.
#[utoipa::path(get, path = "/snapshots", params(SnapshotParams, Paging), responses((status = OK, body = Page<SnapshotRecord>), ClientError))]
pub(super) async fn list_snapshots(
    State(app): State<App>,
    QueryParams(SnapshotParams { workspace }): QueryParams<SnapshotParams>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<SnapshotRecord>> {
    app.ensure_known(workspace.as_deref()).await?;
    Ok(Json(app.store.snapshots(workspace, paging.window()?).await?))
}

/// One snapshot: the open findings, and what was set aside as noise.
#[utoipa::path(get, path = "/snapshots/{id}", responses((status = OK, body = SnapshotRecord), ClientError))]
pub(super) async fn get_snapshot(State(app): State<App>, Path(id): Path<i64>) -> ApiResult<SnapshotRecord> {
    app.store.snapshot(SnapshotId(id)).await?.map(Json).ok_or_else(|| Problem::not_found(format!("snapshot {id}")))
}
