//! The one HTTP transport behind every service.
//!
//! A call passes the breaker (`health`), waits for a slot (`pool`), and is sent by a task of its
//! own (`exchange`) while the caller keeps the deadline (`deadline`). A failure is an outage only
//! on evidence about the service: `fault` lists the network errors that are, and `activity`
//! records whether the service was silent while a deadline passed.

mod activity;
mod connector;
mod deadline;
mod dns;
mod exchange;
mod fault;
mod health;
mod pool;
mod reply;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use reqwest::Url;
use reqwest::header::HeaderMap;
use secrecy::SecretString;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use self::activity::Activity;
use self::deadline::{Deadline, Waiting};
pub(crate) use self::dns::Resolver;
use self::exchange::Exchange;
pub(crate) use self::health::HealthSettings;
use self::health::{Health, HealthSignal};
use self::pool::Pool;
pub(crate) use self::pool::{MakeBuilder, PoolSettings, Pools};
pub use self::reply::RateLimit;
pub(crate) use self::reply::{MAX_LIST_ITEMS, Reply, texts_in, unreadable};
use crate::error::UNSTATED_THROTTLE;
use crate::{Detail, Error};

/// An agent could pad a request past this size to make it fail while the service is up.
const LARGE_REQUEST: usize = 32 << 10;
const SHORTEST_RETRY_WAIT: Duration = Duration::from_millis(50);
/// Stands for "no deadline" without overflowing the clock.
const FOREVER: Duration = Duration::from_secs(86_400 * 365);

#[derive(Clone, Copy, Debug)]
pub(crate) struct RetrySettings {
    pub timeout: Duration,
    pub retries: usize,
    /// How long to wait for a throttle to lift, on top of the deadline.
    pub capacity_wait: Duration,
}

/// A service's own reading of a status other than 200: an error, or `Ok` to take the reply as its
/// answer. Retries, the breaker and fail-open all follow the error that it gives.
pub(crate) type Interpret = fn(&Reply) -> Result<(), Error>;

/// Where requests go, and how their replies are read.
pub(crate) struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
    pub key: SecretString,
    pub interpret: Interpret,
    /// Whether a hang-up is an outage only if the service then fails a request with no body too.
    pub checks_after_hang_up: bool,
}

pub(crate) struct Transport {
    pub endpoint: Endpoint,
    pools: Pools,
    retry: RetrySettings,
    health: Health,
    activity: Activity,
    /// Bounds the requests that still wait for a late answer after giving up their slot.
    listeners: Semaphore,
}

/// One request, through all its attempts.
struct Call {
    body: Bytes,
    headers: HeaderMap,
    timeout: Duration,
    /// The latest error status. It stands if the deadline cuts short its body, or the retry.
    last_failure: Mutex<Option<Failure>>,
}

/// Why an attempt failed, and what that tells the breaker.
#[derive(Clone)]
struct Failure {
    error: Error,
    signal: HealthSignal,
}

/// A failure that tells the breaker nothing.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            signal: HealthSignal::Unknown,
        }
    }
}

/// Nothing panics under these locks, and the state would be usable even so.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Call {
    fn is_large(&self) -> bool {
        self.body.len() > LARGE_REQUEST
    }
}

impl Transport {
    pub fn new(
        endpoint: Endpoint,
        pools: Pools,
        retry: RetrySettings,
        health: HealthSettings,
    ) -> Self {
        Self {
            health: Health::new(health, retry.timeout, &endpoint.url),
            endpoint,
            listeners: Semaphore::new(pools.max_in_flight()),
            pools,
            retry,
            activity: Activity::default(),
        }
    }

    pub fn audit_delay(&self) -> Duration {
        self.health.audit_delay()
    }

    /// Posts the body. Waiting for capacity, if the owner chose to, comes on top of the deadline.
    pub async fn post(
        self: &Arc<Self>,
        body: Bytes,
        headers: HeaderMap,
        timeout: Option<Duration>,
    ) -> Result<Reply, Error> {
        let timeout = timeout.unwrap_or(self.retry.timeout).min(FOREVER);
        if timeout.is_zero() {
            let why = "its deadline is zero, so the service was not asked";
            return Err(Error::InvalidAction(Detail::new(why)));
        }
        let call = Arc::new(Call {
            body,
            headers,
            timeout,
            last_failure: Mutex::new(None),
        });
        let started = Instant::now();
        loop {
            let result = self.through_breaker(&call).await;
            let Err(Error::RateLimited(limit)) = &result else {
                return result;
            };
            let wait = limit
                .retry_after()
                .unwrap_or(UNSTATED_THROTTLE)
                .max(SHORTEST_RETRY_WAIT);
            if started.elapsed().saturating_add(wait) > self.retry.capacity_wait {
                return result;
            }
            tokio::time::sleep(wait).await;
            *lock(&call.last_failure) = None;
        }
    }

    async fn through_breaker(self: &Arc<Self>, call: &Arc<Call>) -> Result<Reply, Error> {
        let admission = self.health.admit()?;
        let result = self.with_retries(call).await;
        admission.finish(match &result {
            Ok(_) => HealthSignal::Up,
            Err(failure) => failure.signal,
        });
        result.map_err(|failure| failure.error)
    }

    async fn with_retries(self: &Arc<Self>, call: &Arc<Call>) -> Result<Reply, Failure> {
        let pool = self.pools.current()?;
        let mut deadline = Deadline::start(&self.activity, call.timeout);
        // Made at the first failure, so that a call that succeeds does not pay for it.
        let mut backoff = None;
        loop {
            let failure = match self.attempt(call, &pool, &mut deadline).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let backoff = backoff.get_or_insert_with(|| self.backoff());
            let Some(wait) = retry_wait(&failure.error, backoff, deadline.left()) else {
                return Err(failure);
            };
            *lock(&call.last_failure) = Some(failure);
            deadline.sleep(wait).await;
        }
    }

    fn backoff(&self) -> impl Iterator<Item = Duration> + use<> {
        ExponentialBuilder::new()
            .with_min_delay(SHORTEST_RETRY_WAIT)
            .with_jitter()
            .with_max_times(self.retry.retries)
            .build()
    }

    async fn attempt(
        self: &Arc<Self>,
        call: &Arc<Call>,
        pool: &Arc<Pool>,
        deadline: &mut Deadline<'_>,
    ) -> Result<Reply, Failure> {
        let slot = self.slot(call, pool, deadline).await?;
        if let Some(limit) = self.health.limit() {
            return Err(limit.into());
        }
        let sent_at = deadline.last_awake();
        let reply = Exchange::spawn(self, pool, call, slot, sent_at);
        match self
            .wait(call, deadline, Waiting::ForService, reply)
            .await?
        {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(failure)) if failure.signal == HealthSignal::Unreachable => Err(failure),
            Ok(Err(failure)) => match deadline.doubt(&failure.error, sent_at) {
                Some(overloaded) => Err(overloaded.into()),
                None => Err(failure),
            },
            Err(_) => Err(shutting_down().into()),
        }
    }

    async fn slot(
        &self,
        call: &Call,
        pool: &Pool,
        deadline: &mut Deadline<'_>,
    ) -> Result<OwnedSemaphorePermit, Failure> {
        if let Ok(slot) = pool.slots().try_acquire_owned() {
            return Ok(slot);
        }
        let queued = pool.slots().acquire_owned();
        let slot = self.wait(call, deadline, Waiting::InQueue, queued).await?;
        slot.map_err(|_| shutting_down().into())
    }

    /// The future's output, or the failure that the call ends with if its deadline comes first.
    async fn wait<T>(
        &self,
        call: &Call,
        deadline: &mut Deadline<'_>,
        waiting: Waiting,
        future: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let mut future = std::pin::pin!(future);
        loop {
            if let Some(output) = deadline.look(waiting, &mut future).await {
                return Ok(output);
            }
            if !deadline.has_passed() {
                continue;
            }
            if let Some(failure) = self.failure_at_deadline(call, deadline) {
                return Err(failure);
            }
        }
    }

    /// `None` if the call must wait a little longer to tell whether the service is down.
    fn failure_at_deadline(&self, call: &Call, deadline: &Deadline<'_>) -> Option<Failure> {
        let last_failure = lock(&call.last_failure).clone();
        if let Some(failure) = last_failure {
            if failure.error.is_outage()
                && let Some(overloaded) = deadline.overloaded()
            {
                return Some(overloaded.into());
            }
            return Some(failure);
        }
        let error = deadline.error()?;
        // One caller's short deadline or large request must not open the breaker for the others.
        let is_typical = call.timeout >= self.retry.timeout.min(FOREVER) && !call.is_large();
        let signal = if error.is_outage() && is_typical {
            HealthSignal::Down
        } else {
            HealthSignal::Unknown
        };
        Some(Failure { error, signal })
    }
}

fn shutting_down() -> Error {
    Error::OutOfResources(Detail::new(
        "the runtime stopped the task that was sending it",
    ))
}

/// How long to wait before another attempt, if one is allowed and fits in the time that is left.
fn retry_wait(
    error: &Error,
    backoff: &mut impl Iterator<Item = Duration>,
    time_left: Duration,
) -> Option<Duration> {
    // Only an answer shows that the call was not recorded. After a timeout or a reset, it may be.
    let is_retryable = match error {
        Error::Unavailable(detail) => detail.status().is_some(),
        Error::RateLimited(detail) => detail.retry_after().is_some(),
        _ => false,
    };
    if !is_retryable {
        return None;
    }
    // The backoff goes on top, so that callers told the same time do not all return at once.
    let stated = error.retry_after().unwrap_or_default();
    let wait = stated.saturating_add(backoff.next()?);
    (wait < time_left).then_some(wait)
}
