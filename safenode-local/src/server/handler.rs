//! Answers a request for an evaluation: the key, the limits, the policy and the log.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, Limited};
use safenode_sdk::store::StoreError;
use safenode_sdk::{Action, Decision, Error, Gate, Outcome, Policy, Verdict};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use tokio::time::Instant;

use super::connections::Activity;
use super::limits::{Limits, STORE_DEADLINE};
use super::reply::{self, Refusal};
use super::workload::{SMALL_BODY, Workload};
use super::{Fault, request};
use crate::LivePolicy;
use crate::report::Report;

/// Room for a payload and a context at their limits, even with every character escaped.
const LARGEST_BODY: usize = 4 << 20;

/// What every request shares.
pub(super) struct Shared {
    pub gate: Gate,
    pub key: SecretString,
    pub read_timeout: Duration,
    pub limits: Limits,
    pub faults: Mutex<VecDeque<Fault>>,
    pub workload: Workload,
}

/// Marks a response in whose place the connection is dropped.
#[derive(Clone)]
pub(super) struct HangUp;

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A policy that reads the client's redaction report, as the hosted service does.
pub(super) struct Hosted(pub LivePolicy);

impl Policy for Hosted {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let report = Report::from_client(action);
        let verdict = self.0.current().evaluate_reported(action, report)?;
        Ok(verdict.with_trace_id(new_trace_id()))
    }

    fn reads_history(&self, action: &Action) -> bool {
        self.0.reads_history(action)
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
        "The routes are POST /api/v1/evaluate, POST /access/v1/evaluation and \
         GET /.well-known/authzen-configuration.",
    )
}

/// How one route's requests are read, and its replies written.
#[derive(Clone, Copy)]
pub(super) struct Api {
    pub read: fn(&[u8]) -> Result<Action, Refusal>,
    pub write: fn(&Outcome) -> Result<Response, Refusal>,
}

pub(super) async fn evaluate(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let api = Api {
        read: request::action,
        write: evaluation,
    };
    respond(&shared, api, request).await
}

pub(super) async fn respond(shared: &Arc<Shared>, api: Api, request: Request) -> Response {
    let mut headers = HeaderMap::new();
    let answer = answer(shared, api, request, &mut headers).await;
    (headers, answer).into_response()
}

async fn answer(
    shared: &Arc<Shared>,
    api: Api,
    request: Request,
    headers: &mut HeaderMap,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    // Even a body that is refused is read first. A refusal that is sent while the client still
    // writes would reach it as a reset, which is an outage.
    if !is_authorized(&head.headers, &shared.key) {
        read_body(body, shared.read_timeout, |_| {}).await?;
        let message = "The API key is missing or invalid.";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    let Some(memory) = shared.workload.reserve_memory(largest_size(&body)) else {
        read_body(body, shared.read_timeout, |_| {}).await?;
        return Err(busy(headers));
    };
    let mut bytes = Vec::new();
    read_body(body, shared.read_timeout, |chunk| {
        bytes.extend_from_slice(chunk)
    })
    .await?;
    let mut is_reused = false;
    if let Some(activity) = head.extensions.get::<Arc<Activity>>() {
        is_reused = activity.is_reused();
        activity.start_answering();
    }
    if let Some(fault) = next_fault(shared, is_reused)
        && let Some(response) = act_out(fault).await
    {
        return Ok(response);
    }
    let deadline = Instant::now() + STORE_DEADLINE;
    shared.limits.count_request(headers, deadline).await?;
    if bytes.len() <= SMALL_BODY {
        return judge(shared, api, &bytes, deadline).await;
    }
    let owned = Arc::clone(shared);
    let work = async move {
        let _memory = memory;
        judge(&owned, api, &bytes, deadline).await
    };
    let answer = shared.workload.run_aside(work).await;
    answer.unwrap_or_else(|| Err(busy(headers)))
}

async fn judge(
    shared: &Shared,
    api: Api,
    body: &[u8],
    deadline: Instant,
) -> Result<Response, Refusal> {
    let action = (api.read)(body)?;
    shared.limits.count_evaluation(deadline).await?;
    let check = tokio::time::timeout_at(deadline, shared.gate.check(&action));
    let result = check.await.unwrap_or_else(|_| {
        let too_slow = StoreError::new(format_args!("it did not answer within {STORE_DEADLINE:?}"));
        Err(shared.gate.refuse_for(&action, too_slow.into()))
    });
    match result {
        Ok(permit) => (api.write)(&permit),
        Err(blocked) => (api.write)(&blocked),
    }
}

fn busy(headers: &mut HeaderMap) -> Refusal {
    headers.insert(header::RETRY_AFTER, 1.into());
    let message = "The server is busy with other large requests.";
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, message)
}

/// The most bytes that will be read of a body.
fn largest_size(body: &Body) -> usize {
    let declared = body.size_hint().upper().unwrap_or(u64::MAX);
    declared.min(LARGEST_BODY as u64) as usize
}

async fn read_body(
    body: Body,
    timeout: Duration,
    mut on_chunk: impl FnMut(&[u8]),
) -> Result<(), Refusal> {
    let mut body = Limited::new(body, LARGEST_BODY);
    let reading = async {
        while let Some(frame) = body.frame().await {
            if let Some(chunk) = frame?.data_ref() {
                on_chunk(chunk);
            }
        }
        Ok::<(), axum::BoxError>(())
    };
    match tokio::time::timeout(timeout, reading).await {
        Ok(Ok(())) => Ok(()),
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

fn next_fault(shared: &Shared, is_reused_connection: bool) -> Option<Fault> {
    let mut faults = lock(&shared.faults);
    // A client sends its request again when a reused connection closes. The fault stays in the
    // script, so that the call as a whole meets it.
    if is_reused_connection && matches!(faults.front(), Some(Fault::HangUp)) {
        return Some(Fault::HangUp);
    }
    faults.pop_front()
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
    // Not a 5xx, which a client that fails open would take for an outage.
    let why = match (outcome.error(), outcome.decision()) {
        (None, Some(decision)) => return Ok(reply::evaluation(&merged(outcome, decision))),
        (Some(Error::Recorder(_)), _) => "The decision could not be recorded, so it is not given.",
        (Some(Error::Store(_)), _) => "The server's store cannot be used, and the policy needs it.",
        _ => {
            let message = "The action cannot be judged.";
            return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message));
        }
    };
    Ok(reply::evaluation(
        &Verdict::deny(why).with_trace_id(new_trace_id()),
    ))
}

/// The policy's verdict together with those of the limits that were in the way.
fn merged(outcome: &Outcome, decision: Decision) -> Cow<'_, Verdict> {
    if let [only] = outcome.verdicts()
        && only.trace_id().is_some()
    {
        return Cow::Borrowed(only);
    }
    let trace_id = outcome.trace_id().map_or_else(new_trace_id, String::from);
    let mut verdict = Verdict::new(decision).with_trace_id(trace_id);
    for rule in outcome.rules() {
        verdict = verdict.with_rule(rule);
    }
    for reason in outcome.reasons() {
        verdict = verdict.with_reason(reason);
    }
    Cow::Owned(verdict)
}
