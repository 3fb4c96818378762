//! Sends one request and reads its reply, in a task of its own.
//!
//! The caller's task may block or be dropped. If it did the sending, it would hold up a connection
//! that other calls share, and an answer that shows the service to be up would go unheard.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{Either, select};
use reqwest::header::CONNECTION;
use reqwest::{Method, Request, Response, StatusCode};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::time::Instant;

use super::fault::{self, Fault};
use super::health::HealthSignal;
use super::pool::{Connection, Pool};
use super::reply::{self, Reply, unreadable};
use super::{Call, Failure, Transport, connector, deadline, lock};
use crate::{Detail, Error};

const LONGEST_REPLY: usize = 1 << 20;
/// How often a request that the server did not take is sent again on a new connection.
const MAX_RESENDS: usize = 3;
/// How long a request that has given up its slot still waits for a late answer.
const LATE_ANSWER_WAIT: Duration = Duration::from_secs(10);

type Outcome = Result<Reply, Failure>;

pub(super) struct Exchange {
    transport: Arc<Transport>,
    pool: Arc<Pool>,
    call: Arc<Call>,
    sent_at: Instant,
    is_abandoned: AtomicBool,
}

impl Exchange {
    /// Starts sending. Dropping the receiver gives up on the reply.
    pub fn spawn(
        transport: &Arc<Transport>,
        pool: &Arc<Pool>,
        call: &Arc<Call>,
        slot: OwnedSemaphorePermit,
        sent_at: Instant,
    ) -> oneshot::Receiver<Outcome> {
        let exchange = Self {
            transport: Arc::clone(transport),
            pool: Arc::clone(pool),
            call: Arc::clone(call),
            sent_at,
            is_abandoned: AtomicBool::new(false),
        };
        let (sender, receiver) = oneshot::channel();
        // A task is allocated with a wide alignment, which costs much more when the task is large.
        tokio::spawn(Box::pin(exchange.run(slot, sender)));
        receiver
    }

    async fn run(self, slot: OwnedSemaphorePermit, mut caller: oneshot::Sender<Outcome>) {
        if caller.is_closed() {
            return;
        }
        let mut asking = pin!(self.ask());
        let outcome = match select(&mut asking, pin!(caller.closed())).await {
            Either::Left((outcome, _)) => Some(outcome),
            Either::Right(_) => None,
        };
        if let Some(outcome) = outcome {
            drop(slot);
            // The caller may have gone since.
            let _ = caller.send(outcome);
            return;
        }
        self.is_abandoned.store(true, Ordering::Relaxed);
        // Boxed, so that this rare path does not add to the size of every task.
        let late = Box::pin(self.wait_for_late_answer(asking, slot)).await;
        if late.as_ref().is_some_and(shows_life) {
            self.transport.health.close_breaker();
        }
    }

    /// A service may still be working through calls that we gave up on. Each keeps its slot while
    /// that is so, or new calls would queue at the service behind answers that nobody hears.
    async fn wait_for_late_answer(
        &self,
        mut asking: impl Future<Output = Outcome> + Unpin,
        slot: OwnedSemaphorePermit,
    ) -> Option<Outcome> {
        let activity = &self.transport.activity;
        let timeout = self.transport.retry.timeout;
        while activity.may_be_in_backlog(self.sent_at, timeout) {
            if let Some(outcome) = deadline::listen(activity, &mut asking).await {
                return Some(outcome);
            }
        }
        drop(slot);
        let _listener = self.transport.listeners.try_acquire().ok()?;
        tokio::time::timeout(LATE_ANSWER_WAIT, asking).await.ok()
    }

    async fn ask(&self) -> Outcome {
        let response = self.send().await?;
        let outcome = self.receive(response).await;
        if shows_life(&outcome) {
            self.transport.activity.note_answer(self.sent_at);
        }
        outcome
    }

    /// Sends the request, and sends it again at once if the server was only retiring a connection.
    async fn send(&self) -> Result<Response, Failure> {
        let mut connection = Connection::Pooled;
        for resends in 0..=MAX_RESENDS {
            let http = self
                .transport
                .pools
                .http(&self.pool, connection, self.call.timeout)?;
            let (result, is_new) = connector::execute(&http, self.request()).await;
            let was_reused = connection == Connection::Pooled && !is_new;
            connection = match result.map_err(fault::classify) {
                Ok(response) if was_reused && is_idle_notice(&response) => Connection::New,
                Ok(response) => return Ok(response),
                // The pool drops such a connection, and the calls that were on it share the next.
                Err(Fault::GoAway(_)) if resends == 0 => Connection::Pooled,
                Err(Fault::GoAway(_) | Fault::RefusedStream(_)) => Connection::New,
                Err(Fault::HungUp(_)) if was_reused => Connection::New,
                // A server that refuses a large request may close while it is still being written,
                // and its 413 is then lost.
                Err(Fault::HungUp(detail)) if self.call.is_large() => {
                    let len = self.call.body.len();
                    let why = format!("the service hung up on its {len} bytes: {detail}");
                    return Err(Error::PayloadTooLarge(Detail::new(why)).into());
                }
                Err(fault @ Fault::HungUp(_)) if self.transport.endpoint.checks_after_hang_up => {
                    return Err(Box::pin(self.explain_hang_up(fault)).await);
                }
                Err(fault) => return Err(fault.into()),
            };
            if self.is_abandoned.load(Ordering::Relaxed) {
                break;
            }
        }
        let why = "the service turned the request away on several connections";
        Err(Error::Overloaded(Detail::new(why)).into())
    }

    /// When a rule crashes on an argument, OPA closes that connection and goes on serving. An agent
    /// chooses the arguments, so that must not pass for an outage.
    async fn explain_hang_up(&self, fault: Fault) -> Failure {
        let pools = &self.transport.pools;
        let http = match pools.http(&self.pool, Connection::New, self.call.timeout) {
            Ok(http) => http,
            Err(error) => return error.into(),
        };
        let endpoint = &self.transport.endpoint;
        let mut request = Request::new(Method::HEAD, endpoint.url.clone());
        *request.headers_mut() = endpoint.headers.clone();
        let (result, _) = connector::execute(&http, request).await;
        match result.map_err(fault::classify) {
            Ok(response) if matches!(response.status().as_u16(), 502..=504) => fault.into(),
            Ok(_) => {
                let why = "the engine is up, but hung up on this request; see its log";
                Failure {
                    error: Error::Policy(Detail::new(why)),
                    signal: HealthSignal::Up,
                }
            }
            Err(second_fault) => second_fault.into(),
        }
    }

    fn request(&self) -> Request {
        let endpoint = &self.transport.endpoint;
        let mut request = Request::new(Method::POST, endpoint.url.clone());
        *request.headers_mut() = endpoint.headers.clone();
        for (name, value) in &self.call.headers {
            request.headers_mut().insert(name, value.clone());
        }
        *request.body_mut() = Some(self.call.body.clone().into());
        request
    }

    async fn receive(&self, mut response: Response) -> Outcome {
        let mut reply = Reply {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body: Value::Null,
        };
        if let Some(rate) = reply.rate_limit() {
            self.transport.health.note_rate(rate);
        }
        if response.status() == StatusCode::OK {
            reply.body = self.read_body(response).await?;
            return Ok(reply);
        }
        // The status counts even if its body then stalls or breaks: a 429 must not turn into a
        // timeout.
        if let Err(failure) = self.interpret(&reply) {
            *lock(&self.call.last_failure) = Some(failure);
        }
        reply.body = self.read_body(response).await.unwrap_or_default();
        self.interpret(&reply)?;
        Ok(reply)
    }

    fn interpret(&self, reply: &Reply) -> Result<(), Failure> {
        let Err(error) = (self.transport.endpoint.interpret)(reply) else {
            return Ok(());
        };
        self.transport.health.remember(&error);
        let signal = match reply.status {
            _ if !error.is_outage() => HealthSignal::Up,
            502 | 503 if !self.call.is_large() => HealthSignal::Down,
            408 | 502..=504 => HealthSignal::Unknown,
            // The service itself answered, and perhaps only this request made it fail.
            _ => HealthSignal::Up,
        };
        Err(Failure { error, signal })
    }

    async fn read_body(&self, response: Response) -> Result<Value, Failure> {
        let key = self.transport.endpoint.key.expose_secret();
        let bytes = read_bytes(response).await;
        let body = bytes.and_then(|bytes| reply::parse_body_without(key, &bytes));
        body.map_err(|error| Failure {
            error,
            signal: HealthSignal::Up,
        })
    }
}

/// Whether the service answered in a way that only a working one does.
fn shows_life(outcome: &Outcome) -> bool {
    match outcome {
        Ok(_) => true,
        Err(failure) => failure.signal == HealthSignal::Up && !failure.error.is_outage(),
    }
}

/// Some servers send a 408 as they close an idle connection, and it can cross our request.
fn is_idle_notice(response: &Response) -> bool {
    if response.status() != StatusCode::REQUEST_TIMEOUT {
        return false;
    }
    let connection = response.headers().get(CONNECTION);
    connection.is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"close"))
}

async fn read_bytes(mut response: Response) -> Result<Vec<u8>, Error> {
    let too_long = || unreadable("it is over 1 MiB");
    let declared = response.content_length().unwrap_or(0);
    let declared = usize::try_from(declared).unwrap_or(usize::MAX);
    if declared > LONGEST_REPLY {
        return Err(too_long());
    }
    let mut bytes = Vec::with_capacity(declared);
    while let Some(chunk) = response.chunk().await.map_err(fault::classify)? {
        if bytes.len() + chunk.len() > LONGEST_REPLY {
            return Err(too_long());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
