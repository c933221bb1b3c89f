//! The dashboard: pages rendered on the server, which work without scripts. Every value is escaped by the templates.
//!
//! With scripts, every page that `View::page` frames is kept up to date, and a form that posts from it shows its
//! handler's `Problem` beside itself. A row keeps its state across updates by its `id`, or else by its first link.

mod assets;
mod audit;
mod channels;
mod chart;
mod check;
mod compare;
mod comparison;
mod coverage;
mod finding;
mod findings;
mod fixes;
mod forms;
mod layout;
mod overview;
mod parts;
mod repeats;
mod resolved;
mod revert;
mod rules;
mod snapshot;
mod timeline;
mod triage;
mod unfinished;
mod values;
mod view;
mod waiting;
mod workspace;
mod workspaces;

use axum::Router;
use axum::response::Html;
use axum::routing::{get, post};

pub use self::layout::{error, sign_in};
pub use self::unfinished::keep_refused_forms;
use self::view::View;
use super::problem::Problem;
use super::{App, Website};

type PageResult = Result<Html<String>, Problem>;

pub fn router() -> Router<App> {
    Router::new()
        .route("/", get(overview::page))
        .route("/findings", get(findings::page))
        .route("/findings/{id}", get(finding::page))
        .route("/findings/{id}/fixes", post(forms::request_fix))
        .route("/fixes/{id}/pull-request", post(forms::propose))
        .route("/findings/{id}/reverts", post(revert::request))
        .route("/reverts/{id}/approve", post(revert::approve))
        .route("/reverts/{id}/cancel", post(revert::cancel))
        .route(triage::PATH, post(triage::submit))
        .route("/resume/{id}", get(unfinished::resume))
        .route("/workspaces", get(workspaces::page))
        .route("/workspaces/{name}", get(workspace::page))
        .route("/workspaces/{name}/checks", post(forms::check_now))
        .route("/workspaces/{name}/fixes", post(forms::request_whole_fix))
        .route("/workspaces/{name}/pause", post(forms::pause))
        .route("/workspaces/{name}/listings", post(forms::list_now))
        .route("/workspaces/{name}/set-aside", get(coverage::set_aside_page))
        .route("/coverage", get(coverage::page))
        .route("/imports", post(forms::request_import))
        .route("/checks/{id}", get(check::page))
        .route("/compare", get(compare::page))
        .route("/repeats", get(repeats::page))
        .route("/findings/{id}/rule", post(rules::put_into_force))
        .route("/rules", get(rules::page))
        .route("/rules/{id}/withdraw", post(rules::withdraw))
        .route("/channels", get(channels::page))
        .route("/channels/{name}", get(channels::deliveries_page))
        .route("/channels/{name}/test", post(channels::test))
        .route("/deliveries/{id}/retry", post(channels::retry))
        .route("/audit", get(audit::page))
        .route("/assets/{name}", get(assets::file))
}
