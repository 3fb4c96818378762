//! The one HTTP transport behind every service: deadline, retries, throttle memory, breaker and
//! size limits.

mod fault;
mod health;
mod reply;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{Method, Request, Response, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::Instant;

pub(crate) use self::health::HealthSettings;
use self::health::{Health, HealthSignal};
pub use self::reply::RateLimit;
pub(crate) use self::reply::{MAX_LIST_ITEMS, Reply, texts_in, unreadable};
use crate::error::UNSTATED_THROTTLE;
use crate::{Detail, Error};

const LONGEST_REPLY: usize = 1 << 20;
/// A server that refuses a larger request may close while it is still being written, and its 413 is
/// then lost to a reset. An agent could pad its way to an "outage", so such a reset is not one.
const SENT_AT_ONCE: usize = 32 << 10;
/// Stands for "no deadline" without overflowing the clock.
const FOREVER: Duration = Duration::from_secs(86_400 * 365);

#[derive(Clone, Copy, Debug)]
pub(crate) struct RetrySettings {
    pub timeout: Duration,
    pub retries: usize,
    pub capacity_wait: Duration,
}

/// A service's own reading of a status other than 200: an error, or `Ok` to take the reply as its
/// answer.
pub(crate) type Interpret = fn(&Reply) -> Result<(), Error>;

pub(crate) struct Transport {
    http: reqwest::Client,
    pub url: Url,
    headers: HeaderMap,
    key: SecretString,
    retry: RetrySettings,
    interpret: Interpret,
    health: Health,
}

pub(crate) struct Call {
    pub body: Bytes,
    pub headers: HeaderMap,
    pub timeout: Option<Duration>,
}

/// What a call has learnt so far, which outlives an attempt that the deadline cuts short.
struct Progress {
    error: Option<Error>,
    signal: HealthSignal,
}

fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Transport {
    pub fn new(
        http: reqwest::Client,
        url: Url,
        headers: HeaderMap,
        key: SecretString,
        retry: RetrySettings,
        health: HealthSettings,
        interpret: Interpret,
    ) -> Self {
        Self {
            http,
            url,
            headers,
            key,
            retry,
            interpret,
            health: Health::new(health),
        }
    }

    pub fn audit_delay(&self) -> Duration {
        self.health.audit_delay()
    }

    /// Posts the body. Waiting for capacity, if the owner chose to, comes on top of the deadline.
    pub async fn post(&self, call: Call) -> Result<Reply, Error> {
        let started = Instant::now();
        loop {
            let result = self.within_deadline(&call).await;
            let Err(Error::RateLimited(limit)) = &result else {
                return result;
            };
            let wait = limit
                .retry_after()
                .unwrap_or(UNSTATED_THROTTLE)
                .max(Duration::from_millis(50));
            if started.elapsed().saturating_add(wait) > self.retry.capacity_wait {
                return result;
            }
            tokio::time::sleep(wait).await;
        }
    }

    async fn within_deadline(&self, call: &Call) -> Result<Reply, Error> {
        let timeout = call.timeout.unwrap_or(self.retry.timeout).min(FOREVER);
        if timeout.is_zero() {
            return Err(Error::InvalidAction(Detail::new(
                "its deadline is zero, so the service was not asked",
            )));
        }
        let pass = self.health.admit()?;
        let deadline = Instant::now() + timeout;
        let progress = Mutex::new(Progress {
            error: None,
            signal: HealthSignal::Nothing,
        });
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_jitter();
        let attempts = (|| self.attempt(call, &progress))
            .retry(backoff.with_max_times(self.retry.retries))
            .when(is_retryable)
            .adjust(|error, backoff| {
                // The backoff goes on top, so that callers told the same time do not all return at
                // once.
                let wait = error
                    .retry_after()
                    .unwrap_or_default()
                    .saturating_add(backoff?);
                (wait < deadline.saturating_duration_since(Instant::now())).then_some(wait)
            });
        let result = tokio::time::timeout_at(deadline, attempts).await;
        let Progress { error, mut signal } = progress
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let result = result.unwrap_or_else(|_| {
            Err(error.unwrap_or_else(|| {
                // One caller's short deadline says nothing about the service.
                signal = if timeout >= self.retry.timeout {
                    HealthSignal::Down
                } else {
                    HealthSignal::Nothing
                };
                Error::Timeout(Detail::new(format_args!(
                    "no complete answer within {timeout:?}"
                )))
            }))
        });
        pass.finish(signal);
        result
    }

    async fn attempt(&self, call: &Call, progress: &Mutex<Progress>) -> Result<Reply, Error> {
        let result = match self.health.limit() {
            Some(limit) => Err(limit),
            None => self.exchange(call, progress).await,
        };
        result.inspect_err(|error| lock(progress).error = Some(error.clone()))
    }

    async fn exchange(&self, call: &Call, progress: &Mutex<Progress>) -> Result<Reply, Error> {
        let mut request = Request::new(Method::POST, self.url.clone());
        *request.headers_mut() = self.headers.clone();
        request.headers_mut().extend(
            call.headers
                .iter()
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        *request.body_mut() = Some(call.body.clone().into());
        let mut response = self.http.execute(request).await.map_err(|error| {
            let connecting = error.is_connect();
            let error = fault::classify(error);
            lock(progress).signal = if connecting && error.is_outage() {
                HealthSignal::Down
            } else {
                HealthSignal::Nothing
            };
            match error {
                Error::Unavailable(detail) if !connecting && call.body.len() > SENT_AT_ONCE => {
                    Error::PayloadTooLarge(Detail::new(format_args!(
                        "the service hung up on its {} bytes: {detail}",
                        call.body.len()
                    )))
                }
                other => other,
            }
        })?;

        let (status, headers) = (
            response.status().as_u16(),
            std::mem::take(response.headers_mut()),
        );
        let mut reply = Reply {
            status,
            headers,
            body: Value::Null,
        };
        if let Some(rate) = reply.rate_limit() {
            self.health.note_rate(rate);
        }
        lock(progress).signal = match status {
            502 | 503 => HealthSignal::Down,
            408 | 504 => HealthSignal::Nothing,
            _ => HealthSignal::Up,
        };
        if status == 200 {
            reply.body = self.read(response).await?;
            return Ok(reply);
        }
        // The status counts even if its body then stalls or breaks: a 429 must not turn into a
        // timeout.
        if let Err(error) = (self.interpret)(&reply) {
            self.health.remember(&error);
            lock(progress).error = Some(error);
        }
        reply.body = self.read(response).await.unwrap_or_default();
        (self.interpret)(&reply).inspect_err(|error| self.health.remember(error))?;
        Ok(reply)
    }

    async fn read(&self, mut response: Response) -> Result<Value, Error> {
        let too_long = || unreadable("it is over 1 MiB");
        let declared = response.content_length().unwrap_or(0);
        let mut body = Vec::with_capacity(
            usize::try_from(declared)
                .ok()
                .filter(|len| *len <= LONGEST_REPLY)
                .ok_or_else(too_long)?,
        );
        while let Some(chunk) = response.chunk().await.map_err(fault::classify)? {
            if body.len() + chunk.len() > LONGEST_REPLY {
                return Err(too_long());
            }
            body.extend_from_slice(&chunk);
        }
        let value = reply::parse_body(&body)?;
        // A service that echoes our key may do so in a format that no detector knows, and with its
        // own escapes.
        let key = self.key.expose_secret();
        if key.len() < 8
            || !body.contains(&b'\\') && memchr::memmem::find(&body, key.as_bytes()).is_none()
        {
            return Ok(value);
        }
        let written = Value::from(key).to_string();
        reply::parse_body(
            value
                .to_string()
                .replace(written.trim_matches('"'), "[REDACTED:api_key]")
                .as_bytes(),
        )
    }
}

/// Only an answer that shows the call was not recorded. After a timeout or a reset, it may have
/// been.
fn is_retryable(error: &Error) -> bool {
    match error {
        Error::Unavailable(detail) => detail.status().is_some(),
        Error::RateLimited(detail) => detail.retry_after().is_some(),
        _ => false,
    }
}
