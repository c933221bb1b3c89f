//! Findings, with their episodes and history.

use anchorwatch_core::model::finding::TrackedFinding;
use anchorwatch_core::render::csv;
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::stream;

use super::{Answer, App, MAX_LIMIT, Paging, Problem, Query, Refused};
use crate::server::store::records::{Episode, EventRecord, Page};
use crate::server::store::{Direction, FindingFilter, Window};

/// Findings, newest or worst first.
#[utoipa::path(get, path = "/findings", params(FindingFilter, Paging), responses((status = OK, body = Page<TrackedFinding>), Refused))]
pub(super) async fn list_findings(
    State(app): State<App>,
    Query(filter): Query<FindingFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<TrackedFinding>> {
    app.ensure_known(filter.workspace.as_deref()).await?;
    Ok(Json(app.store.findings(filter, paging.window()?).await?))
}

/// All findings that match, for a spreadsheet.
#[utoipa::path(get, path = "/findings.csv", params(FindingFilter), responses((status = OK, body = String, content_type = "text/csv"), Refused))]
pub(super) async fn export_findings(
    State(app): State<App>,
    Query(filter): Query<FindingFilter>,
) -> Result<impl IntoResponse, Problem> {
    app.ensure_known(filter.workspace.as_deref()).await?;
    let pages = stream::try_unfold(Some(Window::first(MAX_LIMIT)), move |window| {
        let (store, filter) = (app.store.clone(), filter.clone());
        async move {
            let Some(window) = window else { return anyhow::Ok(None) };
            let page = store.findings(filter, window).await?;
            let header = window.after.is_none().then(|| csv::HEADER.to_owned());
            let text: String = header.into_iter().chain(page.items.iter().map(csv::row)).collect();
            Ok(Some((text, page.next.and_then(|next| Some(Window { after: Some(next.parse().ok()?), ..window })))))
        }
    });
    let headers =
        [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=findings.csv")];
    Ok((headers, Body::from_stream(pages)))
}

/// One finding.
#[utoipa::path(get, path = "/findings/{id}", responses((status = OK, body = TrackedFinding), Refused))]
pub(super) async fn get_finding(State(app): State<App>, Path(id): Path<i64>) -> Answer<TrackedFinding> {
    app.finding(id).await.map(Json)
}

/// The stretches in which a finding was open, oldest first.
#[utoipa::path(get, path = "/findings/{id}/episodes", params(Paging), responses((status = OK, body = Page<Episode>), Refused))]
pub(super) async fn list_episodes(
    State(app): State<App>,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Episode>> {
    Ok(Json(app.store.episodes(app.finding(id).await?.id, paging.window()?, Direction::OldestFirst).await?))
}

/// What happened to a finding, oldest first.
#[utoipa::path(get, path = "/findings/{id}/history", params(Paging), responses((status = OK, body = Page<EventRecord>), Refused))]
pub(super) async fn list_events(
    State(app): State<App>,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<EventRecord>> {
    Ok(Json(app.store.events(app.finding(id).await?.id, paging.window()?, Direction::OldestFirst).await?))
}
