//! OpenID AuthZEN's evaluation endpoint and its discovery document.

mod request;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, post};
use safenode_sdk::{Decision, Outcome};
use serde_json::json;

use super::handler::{self, Api, Shared};
use super::reply::{Refusal, json_response};

const EVALUATION_PATH: &str = "/access/v1/evaluation";
const REQUEST_ID: &str = "x-request-id";

pub(super) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route(EVALUATION_PATH, post(evaluate))
        .route("/.well-known/authzen-configuration", get(configuration))
        .route_layer(middleware::from_fn(echo_request_id))
}

async fn echo_request_id(request: Request, next: Next) -> Response {
    let id = request.headers().get(REQUEST_ID).cloned();
    let mut response = next.run(request).await;
    if let Some(id) = id {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

async fn evaluate(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let api = Api {
        read: request::action,
        write: |outcome| Ok(decision(outcome)),
    };
    handler::respond(&shared, api, request).await
}

/// An error of ours is a denial and not a 500, which another gateway may take for an outage.
fn decision(outcome: &Outcome) -> Response {
    let mut context = json!({
        "decision": outcome.decision().unwrap_or(Decision::Deny),
        "rules": outcome.rules().collect::<Vec<_>>(),
        "reasons": reasons(outcome),
    });
    if let Some(trace_id) = outcome.trace_id()
        && let Some(context) = context.as_object_mut()
    {
        context.insert("trace_id".into(), trace_id.into());
    }
    let body = json!({ "decision": outcome.is_permitted(), "context": context });
    json_response(StatusCode::OK, &body)
}

fn reasons(outcome: &Outcome) -> Vec<String> {
    let mut reasons: Vec<String> = outcome.reasons().map(String::from).collect();
    if let Some(error) = outcome.error() {
        // Its message may name the server's own files.
        reasons.push(format!("The server met an error: {}.", error.name()));
    }
    reasons
}

/// A client checks that the document names the URL that it asked, so the URL comes from the
/// request. That is all it holds, so it needs no key.
async fn configuration(headers: HeaderMap) -> Result<Response, Refusal> {
    let host = headers.get(header::HOST);
    let Some(host) = host.and_then(|host| Authority::try_from(host.as_bytes()).ok()) else {
        let message = "The Host header is missing or invalid.";
        return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
    };
    let scheme = match headers.get("x-forwarded-proto") {
        Some(scheme) if scheme == "https" => "https",
        _ => "http",
    };
    let body = json!({
        "policy_decision_point": format!("{scheme}://{host}"),
        "access_evaluation_endpoint": format!("{scheme}://{host}{EVALUATION_PATH}"),
    });
    Ok(json_response(StatusCode::OK, &body))
}
