//! The routes under `/api/v1`. The handlers' doc comments are published in the OpenAPI document.

mod checks;
mod coverage;
mod deliveries;
mod event_sources;
mod findings;
mod fixes;
mod params;
mod reverts;
mod snapshots;
mod triage;
mod workspaces;

use anchorwatch_core::model::finding::TriageStatus;
use axum::Json;
use utoipa::IntoResponses;
use utoipa::openapi::{ComponentsBuilder, OpenApiBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::coverage::{CoverageFilter, CoverageReport};
pub use self::fixes::FixRequest;
pub use self::params::{Paging, QueryParams};
pub use self::reverts::ApprovalRequest;
use super::App;
use super::problem::Problem;

type ApiResult<T> = Result<Json<T>, Problem>;

/// Describes the error answers in the OpenAPI document.
#[derive(IntoResponses)]
#[response(status = "4XX", description = "The request is wrong", content_type = "application/problem+json")]
#[expect(dead_code, reason = "only its schema is used")]
struct ClientError(Problem);

pub fn router() -> OpenApiRouter<App> {
    // utoipa does not collect the schemas that only `ClientError` or a parameter refers to.
    let schemas = ComponentsBuilder::new().schema_from::<Problem>().schema_from::<TriageStatus>().build();
    OpenApiRouter::with_openapi(OpenApiBuilder::new().components(Some(schemas)).build())
        .routes(routes!(workspaces::list_workspaces))
        .routes(routes!(workspaces::get_workspace))
        .routes(routes!(workspaces::pause_workspace))
        .routes(routes!(workspaces::resume_workspace))
        .routes(routes!(deliveries::list_deliveries))
        .routes(routes!(deliveries::get_delivery))
        .routes(routes!(deliveries::retry_delivery))
        .routes(routes!(event_sources::list_event_sources))
        .routes(routes!(checks::check_now))
        .routes(routes!(checks::list_checks))
        .routes(routes!(checks::get_check))
        .routes(routes!(snapshots::list_snapshots))
        .routes(routes!(snapshots::get_snapshot))
        .routes(routes!(findings::list_findings))
        .routes(routes!(findings::get_finding))
        .routes(routes!(findings::list_episodes))
        .routes(routes!(findings::list_events))
        .routes(routes!(findings::export_findings))
        .routes(routes!(triage::triage_finding))
        .routes(routes!(triage::triage_findings))
        .routes(routes!(triage::list_audit))
        .routes(routes!(fixes::request_fix, fixes::list_fixes))
        .routes(routes!(fixes::request_whole_fix, fixes::list_whole_fixes))
        .routes(routes!(coverage::get_coverage))
        .routes(routes!(coverage::list_set_aside))
        .routes(routes!(coverage::list_now))
        .routes(routes!(coverage::request_import))
        .routes(routes!(fixes::get_fix))
        .routes(routes!(fixes::open_pull_request))
        .routes(routes!(reverts::request_revert))
        .routes(routes!(reverts::list_reverts))
        .routes(routes!(reverts::get_revert))
        .routes(routes!(reverts::approve_revert))
        .routes(routes!(reverts::cancel_revert))
}
