//! Checks, and asking for one.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{ApiResult, App, ClientError, Paging, Problem, QueryParams};
use crate::server::access::Actor;
use crate::server::store::records::{CheckRecord, CheckStatus, Page};
use crate::server::store::{CheckFilter, CheckId};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CheckParams {
    workspace: Option<String>,
    status: Option<CheckStatus>,
}

/// Check a workspace now. Requests share a check that is still waiting.
#[utoipa::path(post, path = "/workspaces/{name}/checks", responses((status = ACCEPTED, body = CheckRecord), ClientError))]
pub(super) async fn check_now(
    State(app): State<App>,
    Path(name): Path<String>,
    Extension(actor): Extension<Actor>,
) -> Result<impl IntoResponse, Problem> {
    let id = app.check_now(&name, &actor).await?;
    let location = app.site.path(format_args!("/api/v1/checks/{id}"));
    Ok((StatusCode::ACCEPTED, [(LOCATION, location)], Json(app.check(id).await?)))
}

/// Checks, newest first.
#[utoipa::path(get, path = "/checks", params(CheckParams, Paging), responses((status = OK, body = Page<CheckRecord>), ClientError))]
pub(super) async fn list_checks(
    State(app): State<App>,
    QueryParams(CheckParams { workspace, status }): QueryParams<CheckParams>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<CheckRecord>> {
    app.ensure_known(workspace.as_deref()).await?;
    let filter = CheckFilter { workspace, status };
    Ok(Json(app.store.checks(filter, paging.window()?).await?))
}

/// One check.
#[utoipa::path(get, path = "/checks/{id}", responses((status = OK, body = CheckRecord), ClientError))]
pub(super) async fn get_check(State(app): State<App>, Path(id): Path<i64>) -> ApiResult<CheckRecord> {
    app.check(CheckId(id)).await.map(Json)
}
