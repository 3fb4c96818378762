//! The pages' reads and actions, as JSON.

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use safenode_sdk::approvals::{DecideError, Request};
use serde::Deserialize;
use serde_json::json;

use crate::console::App;
use crate::decisions::{Filter, Report};
use crate::failure::Failure;
use crate::pages::limits::{self, Limit};
use crate::visitor::Visitor;

const REQUESTS_ON_A_PAGE: usize = 100;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/requests", get(waiting))
        .route("/api/requests/{request}", get(request))
        .route("/api/requests/{request}/approve", post(approve))
        .route("/api/requests/{request}/reject", post(reject))
        .route("/api/requests/{request}/withdraw", post(withdraw))
        .route("/api/decisions", get(decisions))
        .route("/api/limits", get(usage))
}

/// Read by name, since the prefix may have parameters of its own.
#[derive(Deserialize)]
pub(crate) struct RequestId {
    pub request: String,
}

#[derive(Deserialize)]
pub(crate) struct Paging {
    #[serde(default)]
    pub skip: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approval {
    /// The revision of the request that the person saw.
    pub revision: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rejection {
    pub message: String,
}

async fn waiting(
    _: Visitor,
    State(app): State<Arc<App>>,
    Query(Paging { skip }): Query<Paging>,
) -> Result<Json<Vec<Request>>, Failure> {
    let summaries = app.approvals.summaries().await?.into_iter();
    let page: Vec<_> = summaries.skip(skip).take(REQUESTS_ON_A_PAGE).collect();
    Ok(Json(app.approvals.still_waiting(&page).await?))
}

async fn request(
    _: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
) -> Result<Json<Request>, Failure> {
    let request = app.approvals.get(&id.request).await?;
    Ok(Json(request.ok_or(DecideError::Unknown)?))
}

async fn approve(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
    body: Result<Json<Approval>, JsonRejection>,
) -> Result<Response, Failure> {
    let Json(Approval { revision }) = body?;
    let answer = app
        .approvals
        .approve_revision(&id.request, &visitor.name, revision);
    outcome(answer.await)
}

async fn reject(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
    body: Result<Option<Json<Rejection>>, JsonRejection>,
) -> Result<Response, Failure> {
    let Json(Rejection { message }) = body?.unwrap_or_default();
    let answer = app.approvals.reject(&id.request, &visitor.name, &message);
    outcome(answer.await)
}

async fn withdraw(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
    body: Result<Option<Json<Rejection>>, JsonRejection>,
) -> Result<Response, Failure> {
    let Json(Rejection { message }) = body?.unwrap_or_default();
    let answer = app.approvals.withdraw(&id.request, &visitor.name, &message);
    outcome(answer.await)
}

fn outcome(answer: Result<Request, DecideError>) -> Result<Response, Failure> {
    match &answer {
        Err(error @ (DecideError::Closed(request) | DecideError::Changed(request))) => {
            let body = json!({ "error": error.to_string(), "request": request });
            Ok((StatusCode::CONFLICT, Json(body)).into_response())
        }
        _ => Ok(Json(answer?).into_response()),
    }
}

async fn decisions(
    _: Visitor,
    State(app): State<Arc<App>>,
    Query(filter): Query<Filter>,
) -> Result<Json<Report>, Failure> {
    Ok(Json(app.decisions.report(filter).await?))
}

async fn usage(_: Visitor, State(app): State<Arc<App>>) -> Result<Json<Vec<Limit>>, Failure> {
    Ok(Json(limits::read(&app).await?))
}
