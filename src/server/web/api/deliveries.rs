//! The outbox, and trying a delivery again.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use jiff::Timestamp;

use super::{Answer, App, Paging, Problem, Query, Refused};
use crate::server::access::Actor;
use crate::server::store::DeliveryFilter;
use crate::server::store::records::{DeliveryRecord, Page};

/// Alerts as they were queued for each channel, newest first.
#[utoipa::path(get, path = "/deliveries", params(DeliveryFilter, Paging), responses((status = OK, body = Page<DeliveryRecord>), Refused))]
pub(super) async fn list_deliveries(
    State(app): State<App>,
    Query(filter): Query<DeliveryFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Page<DeliveryRecord>> {
    Ok(Json(app.store.deliveries(filter, paging.window()?).await?))
}

/// One delivery.
#[utoipa::path(get, path = "/deliveries/{id}", responses((status = OK, body = DeliveryRecord), Refused))]
pub(super) async fn get_delivery(State(app): State<App>, Path(id): Path<i64>) -> Answer<DeliveryRecord> {
    app.store.delivery(id).await?.map(Json).ok_or_else(|| Problem::not_found(format!("delivery {id}")))
}

/// Try a failed or pending delivery again now, under the same message id.
#[utoipa::path(post, path = "/deliveries/{id}/retry", responses((status = OK, body = DeliveryRecord), Refused))]
pub(super) async fn retry_delivery(
    State(app): State<App>,
    Path(id): Path<i64>,
    Extension(actor): Extension<Actor>,
) -> Answer<DeliveryRecord> {
    let Json(delivery) = get_delivery(State(app.clone()), Path(id)).await?;
    if !app.alerts.retry_delivery(&delivery, &actor.name, Timestamp::now()).await? {
        return Err(Problem::new(StatusCode::CONFLICT, "It has already gone out."));
    }
    get_delivery(State(app), Path(id)).await
}
