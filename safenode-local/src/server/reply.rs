//! The replies that the hosted service documents.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use safenode_sdk::{Decision, Verdict};
use serde_json::{Value, json};

/// A reply that is no evaluation.
pub(super) struct Refusal {
    pub status: StatusCode,
    pub body: Value,
}

impl Refusal {
    pub fn new(status: StatusCode, message: &str) -> Self {
        let body = json!({ "message": message });
        Self { status, body }
    }

    /// A validation failure, which alone has `errors`.
    pub fn invalid(field: &str, complaint: &str) -> Self {
        Self {
            status: StatusCode::UNPROCESSABLE_ENTITY,
            body: json!({ "message": complaint, "errors": { field: [complaint] } }),
        }
    }

    pub fn cap_reached(cap: u64) -> Self {
        Self {
            status: StatusCode::TOO_MANY_REQUESTS,
            body: json!({
                "message": format!("All {cap} of this month's evaluations are used."),
                "evaluations_used": cap,
                "evaluations_cap": cap,
            }),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json_response(self.status, &self.body)
    }
}

pub(super) fn json_response(status: StatusCode, body: &Value) -> Response {
    let headers = [(header::CONTENT_TYPE, "application/json")];
    (status, headers, body.to_string()).into_response()
}

pub(super) fn evaluation(verdict: &Verdict) -> Response {
    let evidence = |field: &str| verdict.evidence().get(field).cloned();
    let body = json!({
        "decision": verdict.decision(),
        "trace_id": verdict.trace_id(),
        "impact_score": evidence("impact_score").unwrap_or(json!(0.0)),
        "risk_score": evidence("risk_score").unwrap_or(json!(0.0)),
        "matched_policies": evidence("matched_policies").unwrap_or(json!([])),
        "fired_rules": verdict.rules(),
        "reasons": verdict.reasons(),
        "alternatives": alternatives(verdict),
    });
    json_response(StatusCode::OK, &body)
}

/// The service always suggests something, even on an allow.
fn alternatives(verdict: &Verdict) -> Value {
    if let Some(Value::Array(specific)) = verdict.evidence().get("alternatives")
        && !specific.is_empty()
    {
        return Value::Array(specific.clone());
    }
    let description = match verdict.decision() {
        Decision::Allow => "Nothing needs to change.",
        _ => "Change the action, or ask the policy's owner.",
    };
    json!([{ "type": "general", "description": description }])
}
