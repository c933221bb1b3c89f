use axum::Json;
use axum::extract::{Path, State};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, App, Paging, Problem, Query, Refused};
use crate::model::{Page, WorkspaceRecord, WorkspaceStatus};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    status: Option<WorkspaceStatus>,
}

/// The watched workspaces.
#[utoipa::path(get, path = "/workspaces", params(Filter, Paging), responses((status = OK, body = Page<WorkspaceRecord>), Refused))]
pub(super) async fn list_workspaces(
    State(app): State<App>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<WorkspaceRecord>> {
    Ok(Json(app.store.workspaces(filter.status, paging.window()?).await?))
}

/// One workspace.
#[utoipa::path(get, path = "/workspaces/{name}", responses((status = OK, body = WorkspaceRecord), Refused))]
pub(super) async fn get_workspace(State(app): State<App>, Path(name): Path<String>) -> Answer<WorkspaceRecord> {
    app.store.workspace(&name).await?.map(Json).ok_or_else(|| Problem::not_found(format!("workspace {name:?}")))
}
