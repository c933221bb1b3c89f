use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, App, Paging, Problem, Query, Refused, known_workspace};
use crate::ingest::Acceptance;
use crate::model::{Episode, EventRecord, FindingState, Kind, Page, Severity, TrackedFinding};
use crate::store::FindingFilter;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    workspace: Option<String>,
    state: Option<FindingState>,
    kind: Option<Kind>,
    severity: Option<Severity>,
    address: Option<String>,
}

pub(super) async fn find(app: &App, id: i64) -> Result<TrackedFinding, Problem> {
    app.store.finding(id).await?.ok_or_else(|| Problem::not_found(format!("finding {id}")))
}

/// Findings, newest first.
#[utoipa::path(get, path = "/findings", params(Filter, Paging), responses((status = OK, body = Page<TrackedFinding>), Refused))]
pub(super) async fn list_findings(
    State(app): State<App>,
    Query(Filter { workspace, state, kind, severity, address }): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<TrackedFinding>> {
    let filter = FindingFilter { workspace: known_workspace(&app, workspace).await?, state, kind, severity, address };
    Ok(Json(app.store.findings(filter, paging.window()?).await?))
}

/// One finding.
#[utoipa::path(get, path = "/findings/{id}", responses((status = OK, body = TrackedFinding), Refused))]
pub(super) async fn get_finding(State(app): State<App>, Path(id): Path<i64>) -> Answer<TrackedFinding> {
    find(&app, id).await.map(Json)
}

/// The stretches in which a finding was open, oldest first.
#[utoipa::path(get, path = "/findings/{id}/episodes", params(Paging), responses((status = OK, body = Page<Episode>), Refused))]
pub(super) async fn list_episodes(
    State(app): State<App>,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<Episode>> {
    Ok(Json(app.store.episodes(find(&app, id).await?.id, paging.window()?).await?))
}

/// What happened to a finding, oldest first.
#[utoipa::path(get, path = "/findings/{id}/history", params(Paging), responses((status = OK, body = Page<EventRecord>), Refused))]
pub(super) async fn list_events(
    State(app): State<App>,
    Path(id): Path<i64>,
    Query(paging): Query<Paging>,
) -> Answer<Page<EventRecord>> {
    Ok(Json(app.store.events(find(&app, id).await?.id, paging.window()?).await?))
}

/// Accept silent drift that the state has absorbed, which resolves it.
#[utoipa::path(post, path = "/findings/{id}/accept", responses((status = OK, body = TrackedFinding), Refused))]
pub(super) async fn accept_finding(State(app): State<App>, Path(id): Path<i64>) -> Answer<TrackedFinding> {
    match app.ingest.accept(id).await? {
        Acceptance::Accepted(finding) => Ok(Json(*finding)),
        Acceptance::NotFound => Err(Problem::not_found(format!("finding {id}"))),
        Acceptance::NotAbsorbed => Err(Problem::new(
            StatusCode::CONFLICT,
            "Only an open finding that the state has wholly absorbed can be accepted. Fix it, or add an ignore rule.",
        )),
    }
}
