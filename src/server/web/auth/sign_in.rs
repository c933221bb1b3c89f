//! Starts and ends a browser's session.

use anchorwatch_runner::host;
use axum::Form;
use axum::extract::{Query, State};
use axum::http::{Extensions, HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use jiff::Timestamp;
use serde::Deserialize;

use super::cookie::{SESSION, SIGN_IN};
use crate::server::access::Credential;
use crate::server::store::NewAuditEntry;
use crate::server::web::problem::Problem;
use crate::server::web::{App, pages};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    pub next: String,
    token: String,
}

pub async fn page(State(app): State<App>, Query(Fields { next, .. }): Query<Fields>) -> Response {
    if app.site.access.is_open() {
        return Redirect::to(&app.site.local(&next)).into_response();
    }
    pages::sign_in(&app.site, &next, None).into_response()
}

pub async fn with_token(
    State(app): State<App>,
    headers: HeaderMap,
    extensions: Extensions,
    Form(fields): Form<Fields>,
) -> Result<Response, Problem> {
    if app.site.access.oidc.is_some() {
        return Err(Problem::new(StatusCode::FORBIDDEN, "People sign in through the identity provider here."));
    }
    let credential = super::offered(&app.site, &fields.token, super::peer(&extensions))?;
    begin(&app, &headers, credential, &fields.next, "That is not a token of this service.").await
}

pub async fn begin(
    app: &App,
    headers: &HeaderMap,
    credential: Credential,
    next: &str,
    refusal: &str,
) -> Result<Response, Problem> {
    let site = &app.site;
    let Some(actor) = site.access.actor(&credential) else {
        return Ok((StatusCode::FORBIDDEN, pages::sign_in(site, next, Some(refusal))).into_response());
    };
    let (mut transaction, now, cookie) = (app.store.begin().await?, Timestamp::now(), host::random_word());
    transaction.end_session(SESSION.read(headers).unwrap_or_default(), now).await?;
    transaction.add_session(&cookie, &credential, now + SESSION.lifetime).await?;
    let note = &actor.role.to_string();
    transaction
        .add_audit_entry(NewAuditEntry { actor: &actor.name, action: "sign_in", note, ..NewAuditEntry::default() }, now)
        .await?;
    transaction.commit().await?;
    Ok((AppendHeaders([SESSION.set(site, &cookie), SIGN_IN.set(site, "")]), Redirect::to(&site.local(next)))
        .into_response())
}

pub async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    let mut transaction = app.store.begin().await?;
    transaction.end_session(SESSION.read(&headers).unwrap_or_default(), Timestamp::now()).await?;
    transaction.commit().await?;
    Ok(([SESSION.set(&app.site, "")], Redirect::to(&app.site.path("/sign-in"))))
}
