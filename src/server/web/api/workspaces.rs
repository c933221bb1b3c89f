//! Workspaces, and pausing their alerts.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{ApiResult, App, ClientError, Paging, Problem, QueryParams};
use crate::server::access::Actor;
use crate::server::store::WorkspaceFilter;
use crate::server::store::records::{Page, WorkspaceRecord};

/// The watched workspaces.
#[utoipa::path(get, path = "/workspaces", params(WorkspaceFilter, Paging), responses((status = OK, body = Page<WorkspaceRecord>), ClientError))]
pub(super) async fn list_workspaces(
    State(app): State<App>,
    QueryParams(filter): QueryParams<WorkspaceFilter>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<WorkspaceRecord>> {
    Ok(Json(app.store.workspaces(filter, paging.window()?).await?))
}

/// One workspace, watched or archived.
#[utoipa::path(get, path = "/workspaces/{name}", responses((status = OK, body = WorkspaceRecord), ClientError))]
pub(super) async fn get_workspace(State(app): State<App>, Path(name): Path<String>) -> ApiResult<WorkspaceRecord> {
    let found = match app.store.workspace(&name, false).await? {
        None => app.store.workspace(&name, true).await?,
        watched => watched,
    };
    found.map(Json).ok_or_else(|| Problem::not_found(format!("workspace {name:?}")))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseRequest {
    #[schema(value_type = String, format = DateTime)]
    until: Timestamp,
}

/// Hold the workspace's alerts back. Its checks go on, and what is still wrong afterwards is told then.
#[utoipa::path(post, path = "/workspaces/{name}/pause", responses((status = OK, body = WorkspaceRecord), ClientError))]
pub(super) async fn pause_workspace(
    State(app): State<App>,
    name: Path<String>,
    Extension(actor): Extension<Actor>,
    Json(request): Json<PauseRequest>,
) -> ApiResult<WorkspaceRecord> {
    app.pause(&name, Some(request.until), &actor).await?;
    get_workspace(State(app), name).await
}

/// End a pause early.
#[utoipa::path(post, path = "/workspaces/{name}/resume", responses((status = OK, body = WorkspaceRecord), ClientError))]
pub(super) async fn resume_workspace(
    State(app): State<App>,
    name: Path<String>,
    Extension(actor): Extension<Actor>,
) -> ApiResult<WorkspaceRecord> {
    app.pause(&name, None, &actor).await?;
    get_workspace(State(app), name).await
}
