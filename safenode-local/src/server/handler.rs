//! Answers `POST /api/v1/evaluate`.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use safenode_sdk::{Action, Error, Gate, Outcome, Policy, Verdict};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use super::limits::Limits;
use super::reply::{self, Refusal};
use super::{Fault, request};
use crate::PolicyFile;

/// Room for a payload and a context at their limits, even with every character escaped.
const LARGEST_BODY: usize = 4 << 20;

/// What every request shares.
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
        let report = request::report(action);
        let verdict = match &self.0 {
            PolicyFile::Rules(policy) => policy.evaluate_reported(action, &report),
            PolicyFile::Tools(policy) => policy.evaluate_reported(action, &report)?,
        };
        Ok(verdict.with_trace_id(new_trace_id()))
    }
}

fn new_trace_id() -> String {
    let random_bytes = fastrand::u128(..).to_le_bytes();
    let uuid = uuid::Builder::from_random_bytes(random_bytes).into_uuid();
    uuid.to_string()
}

pub(super) async fn not_found() -> Refusal {
    Refusal::new(
        StatusCode::NOT_FOUND,
        "The only route is POST /api/v1/evaluate.",
    )
}

pub(super) async fn evaluate(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let mut rate_headers = HeaderMap::new();
    let answer = answer(&shared, request, &mut rate_headers).await;
    (rate_headers, answer).into_response()
}

async fn answer(
    shared: &Shared,
    request: Request,
    rate_headers: &mut HeaderMap,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    // The body is read first. A refusal that is sent while the client still writes would reach it
    // as a reset, which is an outage.
    let body = read_body(body, shared.read_timeout).await?;
    if !is_authorized(&head.headers, &shared.key) {
        let message = "The API key is missing or invalid.";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    let fault = lock(&shared.faults).pop_front();
    if let Some(fault) = fault
        && let Some(response) = act_out(fault).await
    {
        return Ok(response);
    }
    throttle(shared, rate_headers)?;
    let action = request::action(&body)?;
    lock(&shared.limits)
        .count_evaluation()
        .map_err(Refusal::cap_reached)?;
    match shared.gate.check(&action).await {
        Ok(permit) => evaluation(&permit),
        Err(blocked) => evaluation(&blocked),
    }
}

async fn read_body(body: Body, timeout: Duration) -> Result<Bytes, Refusal> {
    let reading = axum::body::to_bytes(body, LARGEST_BODY);
    match tokio::time::timeout(timeout, reading).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "The body is over 4 MiB, or was cut short.",
        )),
        Err(_) => Err(Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "The body took too long to arrive.",
        )),
    }
}

fn is_authorized(headers: &HeaderMap, key: &SecretString) -> bool {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let is_key = |offered: &str| {
        let expected = key.expose_secret().as_bytes();
        bool::from(offered.trim().as_bytes().ct_eq(expected))
    };
    if let Some(authorization) = text("authorization")
        && let Some((scheme, token)) = authorization.split_once(' ')
        && scheme.eq_ignore_ascii_case("bearer")
        && is_key(token)
    {
        return true;
    }
    text("x-api-key").is_some_and(is_key)
}

/// Counts the request against the rate limit, and writes what is left of that into `headers`.
fn throttle(shared: &Shared, headers: &mut HeaderMap) -> Result<(), Refusal> {
    let Some(rate) = lock(&shared.limits).count_request() else {
        return Ok(());
    };
    headers.insert("x-ratelimit-limit", rate.limit.into());
    headers.insert("x-ratelimit-remaining", rate.remaining.into());
    let Some(seconds) = rate.retry_after_secs else {
        return Ok(());
    };
    let now = jiff::Timestamp::now().as_second();
    let reset_at = now.saturating_add_unsigned(seconds);
    headers.insert(header::RETRY_AFTER, seconds.into());
    headers.insert("x-ratelimit-reset", reset_at.into());
    Err(Refusal::new(
        StatusCode::TOO_MANY_REQUESTS,
        "Too many requests.",
    ))
}

/// The fault's response, or `None` if the request is to be answered as usual.
async fn act_out(fault: Fault) -> Option<Response> {
    let scripted = |status| Refusal::new(status, "A scripted fault.");
    let response = match fault {
        Fault::Delay(delay) => {
            tokio::time::sleep(delay).await;
            return None;
        }
        Fault::Status(code) => {
            let status = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            scripted(status).into_response()
        }
        Fault::Throttle { retry_after_secs } => {
            let headers = [(header::RETRY_AFTER, retry_after_secs)];
            (headers, scripted(StatusCode::TOO_MANY_REQUESTS)).into_response()
        }
        Fault::Garbage => "<html>Sign in to continue</html>".into_response(),
        Fault::HangUp => axum::Extension(HangUp).into_response(),
    };
    Some(response)
}

fn evaluation(outcome: &Outcome) -> Result<Response, Refusal> {
    match outcome.verdicts().first() {
        Some(verdict) => Ok(reply::evaluation(verdict)),
        None => Err(Refusal::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "The action cannot be judged.",
        )),
    }
}
