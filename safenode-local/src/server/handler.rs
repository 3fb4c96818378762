//! Answers `POST /api/v1/evaluate`.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use safenode_sdk::{Action, Decision, Error, Gate, Outcome, Policy, Verdict};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::Fault;
use super::limits::Limits;
use super::request::{self, Refusal};
use crate::PolicyFile;

/// Room for a payload and a context at their limits, even with every character escaped.
const LARGEST_BODY: usize = 4 << 20;

pub(super) struct Shared {
    pub gate: Gate,
    pub key: SecretString,
    pub read_timeout: Duration,
    pub limits: Mutex<Limits>,
    pub faults: Mutex<VecDeque<Fault>>,
}

/// Marks a response in whose place the connection is dropped.
#[derive(Clone)]
pub(super) struct HangUp;

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A policy that reads the client's redaction report, as the hosted service does.
pub(super) struct Hosted(pub PolicyFile);

impl Policy for Hosted {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let verdict = match &self.0 {
            PolicyFile::Rules(policy) => policy.evaluate_reported(action, &request::report(action)),
            PolicyFile::Tools(policy) => {
                policy.evaluate_reported(action, &request::report(action))?
            }
        };
        Ok(verdict.with_trace_id(
            uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes())
                .into_uuid()
                .to_string(),
        ))
    }
}

pub(super) fn reply(status: StatusCode, body: &Value) -> Response {
    (
        status,
        [(header::CONTENT_TYPE, "application/json")],
        body.to_string(),
    )
        .into_response()
}

fn refusal(status: StatusCode, message: &str) -> Refusal {
    (status, json!({ "message": message }))
}

pub(super) async fn evaluate(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let mut headers = HeaderMap::new();
    let mut response = match answer(&shared, request, &mut headers).await {
        Ok(response) => response,
        Err((status, body)) => reply(status, &body),
    };
    response.headers_mut().extend(headers);
    response
}

async fn answer(
    shared: &Shared,
    request: Request,
    headers: &mut HeaderMap,
) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    // Read first: a refusal sent while the client still writes would reach it as a reset, which is an outage.
    let body = match tokio::time::timeout(
        shared.read_timeout,
        axum::body::to_bytes(body, LARGEST_BODY),
    )
    .await
    {
        Ok(body) => body.map_err(|_| {
            refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                "The body is over 4 MiB, or was cut short.",
            )
        })?,
        Err(_) => {
            return Err(refusal(
                StatusCode::REQUEST_TIMEOUT,
                "The body took too long to arrive.",
            ));
        }
    };
    if !is_authorized(&parts.headers, &shared.key) {
        return Err(refusal(
            StatusCode::UNAUTHORIZED,
            "The API key is missing or invalid.",
        ));
    }
    let fault = lock(&shared.faults).pop_front();
    if let Some(fault) = fault
        && let Some(response) = act_out(fault).await
    {
        return Ok(response);
    }
    let rate = lock(&shared.limits).hit();
    if let Some(rate) = rate {
        headers.insert("x-ratelimit-limit", rate.limit.into());
        headers.insert("x-ratelimit-remaining", rate.remaining.into());
        if let Some(seconds) = rate.retry_after {
            headers.insert(header::RETRY_AFTER, seconds.into());
            headers.insert(
                "x-ratelimit-reset",
                jiff::Timestamp::now()
                    .as_second()
                    .saturating_add_unsigned(seconds)
                    .into(),
            );
            return Err(refusal(StatusCode::TOO_MANY_REQUESTS, "Too many requests."));
        }
    }
    let action = request::action(&body)?;
    lock(&shared.limits).spend().map_err(|cap| {
        let message = format!("All {cap} of this month's evaluations are used.");
        (
            StatusCode::TOO_MANY_REQUESTS,
            json!({ "message": message, "evaluations_used": cap, "evaluations_cap": cap }),
        )
    })?;
    match shared.gate.check(&action).await {
        Ok(permit) => evaluation(&permit),
        Err(blocked) => evaluation(&blocked),
    }
}

fn is_authorized(headers: &HeaderMap, key: &SecretString) -> bool {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = text("authorization")
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let mut offered = bearer
        .map(|(_, token)| token)
        .into_iter()
        .chain(text("x-api-key"));
    offered.any(|token| {
        token
            .trim()
            .as_bytes()
            .ct_eq(key.expose_secret().as_bytes())
            .into()
    })
}

async fn act_out(fault: Fault) -> Option<Response> {
    let status = |code| {
        reply(
            StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            &json!({ "message": "A scripted fault." }),
        )
    };
    Some(match fault {
        Fault::Delay(delay) => {
            tokio::time::sleep(delay).await;
            return None;
        }
        Fault::Status(code) => status(code),
        Fault::Throttle { retry_after_secs } => {
            ([(header::RETRY_AFTER, retry_after_secs)], status(429)).into_response()
        }
        Fault::Garbage => "<html>Sign in to continue</html>".into_response(),
        Fault::HangUp => axum::Extension(HangUp).into_response(),
    })
}

fn evaluation(outcome: &Outcome) -> Result<Response, Refusal> {
    let verdict = outcome.verdicts().first().ok_or_else(|| {
        refusal(
            StatusCode::UNPROCESSABLE_ENTITY,
            "The action cannot be judged.",
        )
    })?;
    let evidence = |field: &str| {
        verdict
            .evidence()
            .get(field)
            .filter(|value| value.as_array().is_none_or(|items| !items.is_empty()))
            .cloned()
    };
    let general = if verdict.decision() == Decision::Allow {
        "Nothing needs to change."
    } else {
        "Change the action, or ask the policy's owner."
    };
    Ok(reply(
        StatusCode::OK,
        &json!({
            "decision": verdict.decision(),
            "trace_id": verdict.trace_id(),
            "impact_score": evidence("impact_score").unwrap_or(json!(0.0)),
            "risk_score": evidence("risk_score").unwrap_or(json!(0.0)),
            "matched_policies": evidence("matched_policies").unwrap_or(json!([])),
            "reasons": verdict.reasons(),
            "alternatives": evidence("alternatives").unwrap_or_else(|| json!([{ "type": "general", "description": general }])),
        }),
    ))
}
