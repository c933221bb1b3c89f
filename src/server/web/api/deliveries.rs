//! The outbox, and trying a delivery again.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use jiff::Timestamp;

use super::{ApiResult, App, ClientError, Paging, Problem, QueryParams};
use crate::server::access::Actor;
use crate::server::store::records::{DeliveryRecord, Page};
use crate::server::store::{DeliveryFilter, DeliveryId};

/// Alerts as they were queued for each channel, newest first.
#[utoipa::path(get, path = "/deliveries", params(DeliveryFilter, Paging), responses((status = OK, body = Page<DeliveryRecord>), ClientError))]
pub(super) async fn list_deliveries(
    State(app): State<App>,
    QueryParams(filter): QueryParams<DeliveryFilter>,
    QueryParams(paging): QueryParams<Paging>,
) -> ApiResult<Page<DeliveryRecord>> {
    Ok(Json(app.store.deliveries(filter, paging.window()?).await?))
}

/// One delivery.
#[utoipa::path(get, path = "/deliveries/{id}", responses((status = OK, body = DeliveryRecord), ClientError))]
pub(super) async fn get_delivery(State(app): State<App>, Path(id): Path<i64>) -> ApiResult<DeliveryRecord> {
    find_delivery(&app, DeliveryId(id)).await.map(Json)
}

/// Try a failed or pending delivery again now, under the same message id.
#[utoipa::path(post, path = "/deliveries/{id}/retry", responses((status = OK, body = DeliveryRecord), ClientError))]
pub(super) async fn retry_delivery(
    State(app): State<App>,
    Path(id): Path<i64>,
    Extension(actor): Extension<Actor>,
) -> ApiResult<DeliveryRecord> {
    let delivery = find_delivery(&app, DeliveryId(id)).await?;
    if !app.alerts.retry_delivery(&delivery, &actor.name, Timestamp::now()).await? {
        return Err(Problem::new(StatusCode::CONFLICT, "It has already gone out."));
    }
    find_delivery(&app, DeliveryId(id)).await.map(Json)
}

async fn find_delivery(app: &App, id: DeliveryId) -> Result<DeliveryRecord, Problem> {
    app.store.delivery(id).await?.ok_or_else(|| Problem::not_found(format!("delivery {id}")))
}
