use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, App, Paging, Problem, Query, Refused, known_workspace};
use crate::model::{CheckRecord, CheckStatus, Page, Trigger};
use crate::store::CheckFilter;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    workspace: Option<String>,
    status: Option<CheckStatus>,
}

/// Check a workspace now. The answer is a check that has not started yet; requests share one that is waiting.
#[utoipa::path(post, path = "/workspaces/{name}/checks", responses((status = ACCEPTED, body = CheckRecord), Refused))]
pub(super) async fn check_now(State(app): State<App>, Path(name): Path<String>) -> Result<impl IntoResponse, Problem> {
    let mut transaction = app.store.begin().await?;
    let id = transaction.request_check(&name, Trigger::Manual, Timestamp::now()).await?;
    let id = id.ok_or_else(|| Problem::not_found(format!("workspace {name:?}")))?;
    transaction.commit().await?;
    let check = get_check(State(app.clone()), Path(id)).await?;
    app.ingest.wake.send_replace(());
    Ok((StatusCode::ACCEPTED, [(LOCATION, format!("/api/v1/checks/{id}"))], check))
}

/// Checks, newest first.
#[utoipa::path(get, path = "/checks", params(Filter, Paging), responses((status = OK, body = Page<CheckRecord>), Refused))]
pub(super) async fn list_checks(
    State(app): State<App>,
    Query(Filter { workspace, status }): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<CheckRecord>> {
    let filter = CheckFilter { workspace: known_workspace(&app, workspace).await?, status };
    Ok(Json(app.store.checks(filter, paging.window()?).await?))
}

/// One check.
#[utoipa::path(get, path = "/checks/{id}", responses((status = OK, body = CheckRecord), Refused))]
pub(super) async fn get_check(State(app): State<App>, Path(id): Path<i64>) -> Answer<CheckRecord> {
    app.store.check(id).await?.map(Json).ok_or_else(|| Problem::not_found(format!("check {id}")))
}
