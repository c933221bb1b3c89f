//! Findings, with their episodes and history.

use anchorwatch_core::model::finding::{FindingId, TrackedFinding};
use anchorwatch_core::render::csv;
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::stream;

use super::params::MAX_LIMIT;
use super::{ApiResult, App, ClientError, Paging, Problem, QueryParams};
use crate::server::store::records::{Episode, EventRecord, Page};
use crate::server::store::{Direction, FindingFilter, Store, Window};

/// Findings, newest or worst first.
#[utoipa::path(get, path = "/findings", params(FindingFilter, Paging), responses((status = OK, body = Page<TrackedFinding>), ClientError))]
pub(super) async fn list_findings(
    State(app): State<App>,
    QueryParams(filter): QueryParams<FindingFilter>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<TrackedFinding>> {
    app.ensure_known(filter.workspace.as_deref()).await?;
    Ok(Json(app.store.findings(filter, paging.window()?).await?))
}

/// All findings that match, for a spreadsheet.
#[utoipa::path(get, path = "/findings.csv", params(FindingFilter), responses((status = OK, body = String, content_type = "text/csv"), ClientError))]
pub(super) async fn export_findings(
    State(app): State<App>,
    QueryParams(filter): QueryParams<FindingFilter>,
) -> Result<impl IntoResponse, Problem> {
    app.ensure_known(filter.workspace.as_deref()).await?;
    let first = Some(Window::first(MAX_LIMIT));
    let pages = stream::try_unfold(first, move |window| csv_page(app.store.clone(), filter.clone(), window));
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=findings.csv")];
    Ok((headers, Body::from_stream(pages)))
}

/// One step of the export: the rows in this window, and the next window. Without a window, the export has ended.
async fn csv_page(
    store: Store,
    filter: FindingFilter,
    window: Option<Window>,
) -> anyhow::Result<Option<(String, Option<Window>)>> {
    let Some(window) = window else { return Ok(None) };
    let page = store.findings(filter, window).await?;

    let mut text = if window.after.is_none() { csv::HEADER.to_owned() } else { String::new() };
    text.extend(page.items.iter().map(csv::row));
    let cursor = page.next.and_then(|next| next.parse().ok());
    let next_window = cursor.map(|after| Window { after: Some(after), ..window });
    Ok(Some((text, next_window)))
}

/// One finding.
#[utoipa::path(get, path = "/findings/{id}", responses((status = OK, body = TrackedFinding), ClientError))]
pub(super) async fn get_finding(State(app): State<App>, Path(id): Path<i64>) -> ApiResult<TrackedFinding> {
    app.finding(FindingId(id)).await.map(Json)
}

/// The stretches in which a finding was open, oldest first.
#[utoipa::path(get, path = "/findings/{id}/episodes", params(Paging), responses((status = OK, body = Page<Episode>), ClientError))]
pub(super) async fn list_episodes(
    State(app): State<App>,
    Path(id): Path<i64>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<Episode>> {
    let finding = app.finding(FindingId(id)).await?;
    Ok(Json(app.store.episodes(finding.id, paging.window()?, Direction::OldestFirst).await?))
}

/// What happened to a finding, oldest first.
#[utoipa::path(get, path = "/findings/{id}/history", params(Paging), responses((status = OK, body = Page<EventRecord>), ClientError))]
pub(super) async fn list_events(
    State(app): State<App>,
    Path(id): Path<i64>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<EventRecord>> {
    let finding = app.finding(FindingId(id)).await?;
    Ok(Json(app.store.events(finding.id, paging.window()?, Direction::OldestFirst).await?))
}
