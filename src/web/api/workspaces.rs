use axum::Json;
use axum::extract::{Path, State};

use super::{Answer, App, Paging, Problem, Query, Refused};
use crate::model::{Page, WorkspaceRecord};
use crate::store::WorkspaceFilter;

/// The watched workspaces.
#[utoipa::path(get, path = "/workspaces", params(WorkspaceFilter, Paging), responses((status = OK, body = Page<WorkspaceRecord>), Refused))]
pub(super) async fn list_workspaces(
    State(app): State<App>,
    Query(filter): Query<WorkspaceFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<WorkspaceRecord>> {
    Ok(Json(app.store.workspaces(filter, paging.window()?).await?))
}

/// One workspace.
#[utoipa::path(get, path = "/workspaces/{name}", responses((status = OK, body = WorkspaceRecord), Refused))]
pub(super) async fn get_workspace(State(app): State<App>, Path(name): Path<String>) -> Answer<WorkspaceRecord> {
    app.store.workspace(&name).await?.map(Json).ok_or_else(|| Problem::not_found(format!("workspace {name:?}")))
}
