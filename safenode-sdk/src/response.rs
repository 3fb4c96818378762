//! The HTTP answer to a blocked request.

use std::time::Duration;

use axum_core::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde::Serialize;

use crate::{Blocked, Cause, Error};

/// People take minutes or hours, and each repeat of the call reads the store.
const PENDING_RETRY_SECONDS: u64 = 30;

/// What an HTTP caller is told about a [`Blocked`], as RFC 9457 problem details.
///
/// A handler that returns the `Blocked` itself answers with [`Problem::new`].
///
/// ```
/// use safenode_sdk::{Action, Gate, Problem};
///
/// async fn refund(gate: Gate) -> Result<&'static str, Problem> {
///     match gate.check(&Action::new("issue_refund")).await {
///         Ok(_) => Ok("refunded"),
///         Err(blocked) => Err(Problem::with_reasons(&blocked)),
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Problem {
    status: StatusCode,
    detail: &'static str,
    trace_id: Option<String>,
    approval_id: Option<String>,
    reasons: Option<Vec<String>>,
    retry_after_seconds: Option<u64>,
}

impl Problem {
    /// Tells the kind of refusal and the trace id, and keeps the policy's reasons private.
    pub fn new(blocked: &Blocked) -> Self {
        let (status, detail) = describe(blocked);
        let mut retry_after_seconds = None;
        if status == StatusCode::SERVICE_UNAVAILABLE
            && let Some(wait) = blocked.error().and_then(Error::retry_after)
        {
            let whole_seconds = wait.as_secs_f64().ceil() as u64;
            retry_after_seconds = Some(whole_seconds.max(1));
        }
        if blocked.cause() == Cause::Pending {
            retry_after_seconds = Some(PENDING_RETRY_SECONDS);
        }
        Self {
            status,
            detail,
            trace_id: blocked.trace_id().map(String::from),
            approval_id: blocked.approval_id().map(String::from),
            reasons: None,
            retry_after_seconds,
        }
    }

    /// Also tells the policy's reasons, or what is wrong with the request.
    pub fn with_reasons(blocked: &Blocked) -> Self {
        let mut problem = Self::new(blocked);
        let mut reasons: Vec<String> = blocked.reasons().map(String::from).collect();
        // Other errors are about keys and plans, which are the operator's business.
        let is_callers_fault =
            blocked.cause() == Cause::NoVerdict && problem.status.is_client_error();
        if is_callers_fault && let Some(error) = blocked.error() {
            reasons.push(error.to_string());
        }
        problem.reasons = Some(reasons);
        problem
    }

    /// 403 for a refusal, 409 while it waits for approval, 400 or 413 for a request that cannot be
    /// checked, and 503 for no verdict.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// How long the caller is told to wait before trying again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after_seconds.map(Duration::from_secs)
    }

    /// One sentence that any caller may be told.
    pub fn detail(&self) -> &str {
        self.detail
    }

    /// The reasons that the caller is told.
    pub fn reasons(&self) -> &[String] {
        self.reasons.as_deref().unwrap_or_default()
    }
}

fn describe(blocked: &Blocked) -> (StatusCode, &'static str) {
    match (blocked.cause(), blocked.error()) {
        (Cause::NoVerdict, Some(Error::PayloadTooLarge(_))) => (
            StatusCode::PAYLOAD_TOO_LARGE,
            "The request is too large to check.",
        ),
        (Cause::NoVerdict, Some(Error::InvalidAction(_))) => (
            StatusCode::BAD_REQUEST,
            "The request could not be read for checking.",
        ),
        (Cause::NoVerdict, _) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "The request could not be checked.",
        ),
        (Cause::NeedsApproval | Cause::Unanswered, _) => {
            (StatusCode::FORBIDDEN, "The request needs approval.")
        }
        // Not 202, which most clients take for success.
        (Cause::Pending, _) => (
            StatusCode::CONFLICT,
            "The request is waiting for approval, and must be sent again once it has it.",
        ),
        (Cause::Withheld, _) => (
            StatusCode::FORBIDDEN,
            "The request ran, and its result is withheld.",
        ),
        _ => (StatusCode::FORBIDDEN, "The request is not permitted."),
    }
}

#[derive(Serialize)]
struct Document<'a> {
    r#type: &'a str,
    title: Option<&'a str>,
    status: u16,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasons: Option<Vec<String>>,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let document = Document {
            r#type: "about:blank",
            title: self.status.canonical_reason(),
            status: self.status.as_u16(),
            detail: self.detail,
            trace_id: self.trace_id,
            approval: self.approval_id,
            reasons: self.reasons,
        };
        // Text and numbers always serialise.
        let body = serde_json::to_string(&document).unwrap_or_default();
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let retry_after = self
            .retry_after_seconds
            .map(|seconds| [(header::RETRY_AFTER, seconds)]);
        (self.status, retry_after, content_type, body).into_response()
    }
}

impl IntoResponse for Blocked {
    fn into_response(self) -> Response {
        Problem::new(&self).into_response()
    }
}
