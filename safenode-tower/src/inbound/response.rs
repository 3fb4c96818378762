//! The answer to a blocked request.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use safenode_sdk::{Blocked, Problem};

/// The message travels in a header, where space is short.
const MOST_GRPC_REASONS: usize = 3;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

const INVALID_ARGUMENT: &str = "3";
const PERMISSION_DENIED: &str = "7";
const RESOURCE_EXHAUSTED: &str = "8";
const FAILED_PRECONDITION: &str = "9";
const UNAVAILABLE: &str = "14";

/// A trailers-only response. A gRPC client would read a bare 403 as a broken transport.
pub(super) fn grpc(blocked: &Blocked, problem: &Problem) -> Response {
    let code = match problem.status() {
        StatusCode::BAD_REQUEST => INVALID_ARGUMENT,
        StatusCode::CONFLICT => FAILED_PRECONDITION,
        StatusCode::PAYLOAD_TOO_LARGE => RESOURCE_EXHAUSTED,
        StatusCode::SERVICE_UNAVAILABLE => UNAVAILABLE,
        _ => PERMISSION_DENIED,
    };
    let mut message = problem.detail().to_owned();
    for reason in problem.reasons().iter().take(MOST_GRPC_REASONS) {
        message.push(' ');
        message.push_str(reason);
    }
    let encode = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
    let status = [
        ("content-type", "application/grpc"),
        ("grpc-status", code),
        ("grpc-message", &encode(&message)),
    ];
    let trace_id = blocked
        .trace_id()
        .map(|id| [("safenode-trace-id", encode(id))]);
    let approval_id = blocked
        .approval_id()
        .map(|id| [("safenode-approval-id", encode(id))]);
    let retry_after = problem
        .retry_after()
        .map(|wait| [("retry-after", wait.as_secs())]);
    (status, trace_id, approval_id, retry_after, ()).into_response()
}
