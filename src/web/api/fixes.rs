use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Answer, App, Paging, Problem, Query, Refused, findings};
use crate::model::{FixRecord, Page, PullRequest, Strategy};
use crate::pull_requests::NotOpened;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FixRequest {
    strategy: Strategy,
}

/// Work out a fix for an open finding, and prove it. Requests share one that is under way.
#[utoipa::path(post, path = "/findings/{id}/fixes", responses((status = ACCEPTED, body = FixRecord), Refused))]
pub(super) async fn request_fix(
    State(app): State<App>,
    Path(id): Path<i64>,
    Json(FixRequest { strategy }): Json<FixRequest>,
) -> Result<impl IntoResponse, Problem> {
    findings::find(&app, id).await?;
    let mut transaction = app.store.begin().await?;
    let id = transaction.request_fix(id, strategy, Timestamp::now()).await?;
    let id = id.ok_or_else(|| {
        Problem::new(StatusCode::CONFLICT, "Only an open finding of a watched workspace can be fixed.")
    })?;
    transaction.commit().await?;
    let fix = get_fix(State(app.clone()), Path(id)).await?;
    app.ingest.wake.send_replace(());
    Ok((StatusCode::ACCEPTED, [(LOCATION, format!("/api/v1/fixes/{id}"))], fix))
}

/// A finding's fixes, newest first.
#[utoipa::path(get, path = "/findings/{id}/fixes", params(Paging), responses((status = OK, body = Page<FixRecord>), Refused))]
pub(super) async fn list_fixes(
    State(app): State<App>,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<FixRecord>> {
    Ok(Json(app.store.fixes(findings::find(&app, id).await?.id, paging.window()?).await?))
}

/// One fix.
#[utoipa::path(get, path = "/fixes/{id}", responses((status = OK, body = FixRecord), Refused))]
pub(super) async fn get_fix(State(app): State<App>, Path(id): Path<i64>) -> Answer<FixRecord> {
    app.store.fix(id).await?.map(Json).ok_or_else(|| Problem::not_found(format!("fix {id}")))
}

/// Open a pull or merge request with a verified patch. If the finding has one, the answer is 200 with that one.
#[utoipa::path(post, path = "/fixes/{id}/pull-request", responses(
    (status = CREATED, body = PullRequest), (status = OK, body = PullRequest), Refused,
    (status = BAD_GATEWAY, description = "git or the forge failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn open_pull_request(State(app): State<App>, id: Path<i64>) -> Result<impl IntoResponse, Problem> {
    let Json(fix) = get_fix(State(app.clone()), id).await?;
    match app.pull_requests.open(&fix, &findings::find(&app, fix.finding_id).await?).await {
        Ok((request, is_new)) => Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(request))),
        Err(NotOpened::Unfit(reason)) => Err(Problem::new(StatusCode::CONFLICT, reason)),
        Err(error @ NotOpened::Forge(_)) => Err(Problem::new(StatusCode::BAD_GATEWAY, error.to_string())),
        Err(NotOpened::Store(error)) => Err(error.into()),
    }
}
