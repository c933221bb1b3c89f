//! The dashboard: pages rendered on the server, which work without scripts. Every value is escaped by the templates.

mod assets;
mod audit;
mod chart;
mod check;
mod compare;
mod finding;
mod findings;
mod fixes;
mod forms;
mod layout;
mod overview;
mod parts;
mod repeats;
mod timeline;
mod values;
mod workspace;
mod workspaces;

use std::sync::Arc;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Html;
use axum::routing::{get, post};
use jiff::Timestamp;

pub use self::layout::{error, sign_in};
use super::problem::Problem;
use super::{App, Site};
use crate::server::access::{Actor, Role};

type Shown = Result<Html<String>, Problem>;

pub fn router() -> Router<App> {
    Router::new()
        .route("/", get(overview::page))
        .route("/findings", get(findings::page))
        .route("/findings/{id}", get(finding::page))
        .route("/findings/{id}/fixes", post(forms::request_fix))
        .route("/fixes/{id}/pull-request", post(forms::propose))
        .route("/triage", post(forms::triage))
        .route("/workspaces", get(workspaces::page))
        .route("/workspaces/{name}", get(workspace::page))
        .route("/workspaces/{name}/checks", post(forms::check_now))
        .route("/workspaces/{name}/pause", post(forms::pause))
        .route("/checks/{id}", get(check::page))
        .route("/compare", get(compare::page))
        .route("/repeats", get(repeats::page))
        .route("/audit", get(audit::page))
        .route("/assets/{name}", get(assets::file))
}

/// Who looks at which page, and when.
struct View {
    site: Arc<Site>,
    actor: Actor,
    now: Timestamp,
    path: String,
    query: Vec<(String, String)>,
}

impl FromRequestParts<App> for View {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let actor =
            parts.extensions.get().cloned().ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "Sign in."))?;
        let mut query: Vec<(String, String)> =
            serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).unwrap_or_default();
        query.retain(|(_, value)| !value.is_empty());
        Ok(Self { site: app.site.clone(), actor, now: Timestamp::now(), path: parts.uri.path().to_owned(), query })
    }
}

impl View {
    fn may_act(&self) -> bool {
        self.actor.role == Role::Operator
    }

    fn parameter(&self, name: &str) -> &str {
        self.query.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// This page's query with one parameter set, or left out if it is empty.
    fn query_with(&self, name: &str, value: &str) -> String {
        let others =
            self.query.iter().map(|(key, value)| (key.as_str(), value.as_str())).filter(|(key, _)| *key != name);
        let pairs: Vec<_> = others.chain((!value.is_empty()).then_some((name, value))).collect();
        if pairs.is_empty() {
            String::new()
        } else {
            format!("?{}", serde_urlencoded::to_string(pairs).unwrap_or_default())
        }
    }

    fn link_with(&self, name: &str, value: &str) -> String {
        self.site.path(format_args!("{}{}", self.path, self.query_with(name, value)))
    }

    /// For a form that comes back here.
    fn here(&self) -> String {
        format!("{}{}", self.path, self.query_with("", ""))
    }
}
