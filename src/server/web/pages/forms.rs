//! What the pages' forms post to. Each answers with the page to go to.

use axum::Form;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::{App, Problem, View};
use crate::server::triage::TriageRequest;
use crate::server::web::api::FixRequest;

type Done = Result<Redirect, Problem>;

pub async fn check_now(State(app): State<App>, Path(name): Path<String>, view: View) -> Done {
    let id = app.check_now(&name, &view.actor).await?;
    Ok(Redirect::to(&view.site.path(format_args!("/checks/{id}"))))
}

#[derive(Deserialize)]
pub struct Pause {
    hours: u16,
}

pub async fn pause(
    State(app): State<App>,
    Path(name): Path<String>,
    view: View,
    Form(Pause { hours }): Form<Pause>,
) -> Done {
    app.pause(&name, (hours > 0).then(|| view.now + SignedDuration::from_hours(hours.into())), &view.actor).await?;
    Ok(Redirect::to(&view.site.workspace(&name)))
}

pub async fn request_fix(
    State(app): State<App>,
    Path(id): Path<i64>,
    view: View,
    Form(request): Form<FixRequest>,
) -> Done {
    app.request_fix(id, request.strategy, &view.actor).await?;
    Ok(Redirect::to(&format!("{}#fixes", view.site.finding(id))))
}

pub async fn propose(State(app): State<App>, Path(id): Path<i64>, view: View) -> Done {
    let fix = app.fix(id).await?;
    app.propose(&fix, &view.actor).await?;
    Ok(Redirect::to(&format!("{}#fixes", view.site.finding(fix.finding_id))))
}

pub async fn triage(State(app): State<App>, view: View, Form(fields): Form<Vec<(String, String)>>) -> Done {
    let all = |name: &'static str| fields.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str());
    let one = |name| all(name).next().unwrap_or_default();
    let request = TriageRequest {
        action: one("action").parse().map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "Choose an action."))?,
        until: one("until").parse::<DateTime>().ok().and_then(|time| TimeZone::UTC.to_timestamp(time).ok()),
        note: one("note").into(),
        as_of: one("as_of").parse().ok(),
    };
    let ids: Vec<i64> = all("id").filter_map(|id| id.parse().ok()).collect();
    app.triage(&ids, &request, &view.actor).await?;
    Ok(Redirect::to(&view.site.local(one("next"))))
}
