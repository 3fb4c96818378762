//! The answer to a blocked request.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use safenode_sdk::{Blocked, Cause, Error};
use serde_json::{Map, Value};

/// The message travels in a header, where space is short.
const MOST_GRPC_REASONS: usize = 3;
const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS.add(b'%');

/// The HTTP status, the gRPC status, and what a stranger may be told.
fn describe(blocked: &Blocked) -> (StatusCode, &'static str, &'static str) {
    match (blocked.cause(), blocked.error()) {
        (Cause::NoVerdict, Some(Error::PayloadTooLarge(_))) => (
            StatusCode::PAYLOAD_TOO_LARGE,
            "8",
            "The request is too large to check.",
        ),
        (Cause::NoVerdict, Some(Error::InvalidAction(_))) => (
            StatusCode::BAD_REQUEST,
            "3",
            "The request could not be read for checking.",
        ),
        (Cause::NoVerdict, _) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "14",
            "The request could not be checked.",
        ),
        (Cause::NeedsApproval | Cause::Unanswered, _) => {
            (StatusCode::FORBIDDEN, "7", "The request needs approval.")
        }
        _ => (StatusCode::FORBIDDEN, "7", "The request is not permitted."),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reasons {
    Hidden,
    Shown,
}

/// RFC 9457 problem details.
pub(super) fn problem(blocked: &Blocked, reasons: Reasons) -> Response {
    let (status, _, detail) = describe(blocked);
    let mut problem = Map::new();
    let mut set = |field: &str, value: Value| problem.insert(field.into(), value);
    set("type", "about:blank".into());
    set("title", status.canonical_reason().into());
    set("status", status.as_u16().into());
    set("detail", detail.into());
    if let Some(id) = blocked.trace_id() {
        set("trace_id", id.into());
    }
    if reasons == Reasons::Shown {
        // Only a fault of the request's own is repeated. The others are about keys and plans.
        let fault = blocked
            .error()
            .filter(|_| blocked.cause() == Cause::NoVerdict && status.is_client_error());
        set(
            "reasons",
            blocked
                .reasons()
                .map(String::from)
                .chain(fault.map(Error::to_string))
                .collect(),
        );
    }
    let wait = blocked
        .error()
        .and_then(Error::retry_after)
        .filter(|_| status == StatusCode::SERVICE_UNAVAILABLE);
    let retry_after = wait.map(|wait| {
        [(
            header::RETRY_AFTER,
            (wait.as_secs_f64().ceil() as u64).max(1),
        )]
    });
    (
        status,
        retry_after,
        [(header::CONTENT_TYPE, "application/problem+json")],
        Value::Object(problem).to_string(),
    )
        .into_response()
}

/// A trailers-only response. A gRPC client would read a bare 403 as a broken transport.
pub(super) fn grpc(blocked: &Blocked, reasons: Reasons) -> Response {
    let (_, code, detail) = describe(blocked);
    let mut message = detail.to_owned();
    if reasons == Reasons::Shown {
        for reason in blocked.reasons().take(MOST_GRPC_REASONS) {
            message.push(' ');
            message.push_str(reason);
        }
    }
    let encode = |text: &str| percent_encoding::utf8_percent_encode(text, ESCAPED).to_string();
    let trace_id = blocked
        .trace_id()
        .map(|id| [("safenode-trace-id", encode(id))]);
    (
        [
            ("content-type", "application/grpc"),
            ("grpc-status", code),
            ("grpc-message", &encode(&message)),
        ],
        trace_id,
        (),
    )
        .into_response()
}
