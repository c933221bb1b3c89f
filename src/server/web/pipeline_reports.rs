//! What a webhook's pipeline says about its run. The route is open to all, so nothing is believed before the signature is.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use secrecy::ExposeSecret;

use super::App;
use super::posted_events::is_signed;
use super::problem::Problem;
use crate::server::pipeline::Pipeline;

pub async fn receive(
    State(app): State<App>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<StatusCode, Problem> {
    let has_signed = |pipeline: &&Pipeline| {
        pipeline.api.secret().is_some_and(|secret| is_signed(secret.expose_secret(), &headers, &body))
    };
    let Some(pipeline) = app.reverts.pipeline(&name).filter(has_signed) else {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "No pipeline of that name has the `secret` that this was signed with.",
        ));
    };
    let report = serde_json::from_slice(&body).map_err(|_| {
        let detail = "Send JSON with the order's `revert`, and a `status` of running, succeeded, refused or failed. A `url` is optional.";
        Problem::new(StatusCode::BAD_REQUEST, detail)
    })?;
    app.reverts.take_report(pipeline, &report).await?;
    Ok(StatusCode::NO_CONTENT)
}
