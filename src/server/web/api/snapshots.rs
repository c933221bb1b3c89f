//! Snapshots.

use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, App, Paging, Problem, Query, Refused};
use crate::server::store::records::{Page, SnapshotRecord};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    workspace: Option<String>,
}

/// Snapshots, newest first.
#[utoipa::path(get, path = "/snapshots", params(Filter, Paging), responses((status = OK, body = Page<SnapshotRecord>), Refused))]
pub(super) async fn list_snapshots(
    State(app): State<App>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<SnapshotRecord>> {
    app.ensure_known(filter.workspace.as_deref()).await?;
    Ok(Json(app.store.snapshots(filter.workspace, paging.window()?).await?))
}

/// One snapshot: the open findings, and what was set aside as noise.
#[utoipa::path(get, path = "/snapshots/{id}", responses((status = OK, body = SnapshotRecord), Refused))]
pub(super) async fn get_snapshot(State(app): State<App>, Path(id): Path<i64>) -> Answer<SnapshotRecord> {
    app.store.snapshot(id).await?.map(Json).ok_or_else(|| Problem::not_found(format!("snapshot {id}")))
}
