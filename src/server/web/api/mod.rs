//! The routes under `/api/v1`.

mod checks;
mod deliveries;
mod findings;
mod fixes;
mod snapshots;
mod triage;
mod workspaces;

use anchorwatch_core::model::finding::TriageStatus;
use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::{IntoParams, IntoResponses};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::fixes::FixRequest;
use super::App;
use super::problem::Problem;
use crate::server::store::Window;

const DEFAULT_LIMIT: u16 = 100;
const MAX_LIMIT: u16 = 1000;

type Answer<T> = Result<Json<T>, Problem>;

/// Describes the error answers in the OpenAPI document.
#[derive(IntoResponses)]
#[response(status = "4XX", description = "The request is wrong", content_type = "application/problem+json")]
#[expect(dead_code, reason = "only its schema is used")]
struct Refused(Problem);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    #[param(pattern = "^[0-9]{1,18}$")]
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u64>,
}

pub fn router() -> OpenApiRouter<App> {
    let schemas =
        utoipa::openapi::ComponentsBuilder::new().schema_from::<Problem>().schema_from::<TriageStatus>().build();
    OpenApiRouter::with_openapi(utoipa::openapi::OpenApiBuilder::new().components(Some(schemas)).build())
        .routes(routes!(workspaces::list_workspaces))
        .routes(routes!(workspaces::get_workspace))
        .routes(routes!(workspaces::pause_workspace))
        .routes(routes!(workspaces::resume_workspace))
        .routes(routes!(deliveries::list_deliveries))
        .routes(routes!(deliveries::get_delivery))
        .routes(routes!(deliveries::retry_delivery))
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
        .routes(routes!(fixes::get_fix))
        .routes(routes!(fixes::open_pull_request))
}

impl Paging {
    fn window(self) -> Result<Window, Problem> {
        self.window_of(DEFAULT_LIMIT)
    }

    pub fn window_of(self, default_limit: u16) -> Result<Window, Problem> {
        let refuse = |detail: String| Problem::new(StatusCode::BAD_REQUEST, detail);
        let after = self.cursor.map(|cursor| cursor.parse()).transpose();
        let after =
            after.map_err(|_| refuse("The cursor is not one of ours. Pass the `next` of the page before.".into()))?;
        let limit = self.limit.map_or(Some(default_limit), |limit| limit.try_into().ok());
        let limit = limit.filter(|limit| (1..=MAX_LIMIT).contains(limit));
        Ok(Window {
            after,
            limit: limit.ok_or_else(|| refuse(format!("The limit is a number from 1 to {MAX_LIMIT}.")))?,
        })
    }
}

/// Reads a query string in which `state=` means the same as no `state`.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let has_value = |pair: &&str| pair.split_once('=').is_some_and(|(_, value)| !value.is_empty());
        let pairs: Vec<&str> = parts.uri.query().unwrap_or_default().split('&').filter(has_value).collect();
        let query = serde_urlencoded::from_str(&pairs.join("&"));
        query.map(Self).map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("The query is wrong: {error}.")))
    }
}
