//! What can go wrong in a check, and in setting one up.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::redact::{Redactor, RuleError, TooDeep, printable};
use crate::scrub;

/// A limit may be raised at any time, so none is believed for longer than this.
pub(crate) const LONGEST_MEMORY: Duration = Duration::from_secs(60);
/// How long a throttle holds when the service does not say.
pub(crate) const UNSTATED_THROTTLE: Duration = Duration::from_secs(1);

/// How long a throttle is taken to hold.
pub(crate) fn throttle_memory(limit: &Detail) -> Duration {
    let stated = limit.retry_after().unwrap_or(UNSTATED_THROTTLE);
    stated.min(LONGEST_MEMORY)
}

/// Why an action could not be judged, counted or recorded. Only [`Timeout`](Self::Timeout) and
/// [`Unavailable`](Self::Unavailable) are outages, which is all that fail-open covers.
///
/// Every text inside has been through the scanner, so an error is safe to log and to show.
///
/// ```
/// use safenode_sdk::{Detail, Error};
///
/// let error = Error::Policy(Detail::new("no row for ana@example.org"));
/// assert_eq!(error.to_string(), "a policy failed (no row for [REDACTED:email])");
/// assert!(!error.is_outage());
/// ```
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The service was silent for a whole deadline, or answered 408 or 504. It is never retried,
    /// since the call may have been recorded. Running out of time for any other reason is
    /// [`Overloaded`](Self::Overloaded).
    #[error(
        "the policy service did not answer in time ({0}); check its status, or raise the timeout"
    )]
    Timeout(Detail),
    /// The service cannot be reached, answered 5xx, or has failed so often that it is being left
    /// alone for a moment.
    #[error("the policy service is unavailable ({0}); check its status and the base URL")]
    Unavailable(Detail),
    /// Too many calls for now.
    #[error("the policy check was throttled ({0}); slow down, or let the client wait for capacity")]
    RateLimited(Detail),
    /// The plan's allowance is spent. Waiting does not help.
    #[error("the policy service's quota is spent ({0}); raise the cap or upgrade the plan")]
    QuotaExceeded(Quota),
    /// The key is missing, wrong, expired or not entitled.
    #[error("the policy service refused the credentials ({0}); check the API key and the base URL")]
    Auth(Detail),
    /// No trusted TLS connection could be made.
    #[error(
        "no trusted connection to the policy service ({0}); check the base URL, or add its \
         certificate authority"
    )]
    Certificate(Detail),
    /// The service found fault with the request's fields.
    #[error("the policy service rejected the request ({0}); correct those fields")]
    Validation(Validation),
    /// The payload or the context is over the limit.
    #[error("the action is too large to check ({0}); send less in one action")]
    PayloadTooLarge(Detail),
    /// A redirect, which is never followed, or a status that the service does not document.
    #[error(
        "the policy service gave an unexpected status ({0}); check the base URL and any proxy \
         in between"
    )]
    UnexpectedStatus(Detail),
    /// An answer that holds no readable verdict.
    #[error(
        "the policy service's answer is unreadable ({0}); check the base URL and any proxy in \
         between"
    )]
    InvalidResponse(Detail),
    /// The action itself cannot be checked.
    #[error("the action is invalid: {0}")]
    InvalidAction(Detail),
    /// No answer came in time, but nothing shows that the service is down: it was answering other
    /// calls, the call waited in this client's own queue, or this process stalled.
    #[error(
        "the policy check ran out of time, though the service may be up ({0}); make fewer calls \
         at once, or raise the timeout"
    )]
    Overloaded(Detail),
    /// This process ran out of something, such as file descriptors, threads or memory.
    #[error("this process lacks the resources to check the action ({0}); raise its limits")]
    OutOfResources(Detail),
    /// A proxy refused to carry the request, or the exchange failed in a way that says nothing
    /// about the service.
    #[error(
        "the request did not get through to the policy service ({0}); check the network and any \
         proxy in between"
    )]
    Network(Detail),
    /// A policy of your own failed, as when its database does not answer, or an engine such as OPA
    /// could not evaluate a rule.
    #[error("a policy failed ({0})")]
    Policy(Detail),
    /// One of the guard's hooks failed. The caller's action may be fine.
    #[error("a hook failed ({0})")]
    Hook(Detail),
    /// The store that holds limits and run history is missing, full or not answering.
    #[error("the store cannot be used ({0})")]
    Store(Detail),
    /// The decision could not be recorded.
    #[error("the decision could not be recorded ({0}); check the log's disk and permissions")]
    Recorder(Detail),
}

impl Error {
    /// The name used in logs and on the command line, such as `rate_limited`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Timeout(_) => "timeout",
            Self::Unavailable(_) => "unavailable",
            Self::RateLimited(_) => "rate_limited",
            Self::QuotaExceeded(_) => "quota_exceeded",
            Self::Auth(_) => "auth",
            Self::Certificate(_) => "certificate",
            Self::Validation(_) => "validation",
            Self::PayloadTooLarge(_) => "payload_too_large",
            Self::UnexpectedStatus(_) => "unexpected_status",
            Self::InvalidResponse(_) => "invalid_response",
            Self::InvalidAction(_) => "invalid_action",
            Self::Overloaded(_) => "overloaded",
            Self::OutOfResources(_) => "out_of_resources",
            Self::Network(_) => "network",
            Self::Policy(_) => "policy",
            Self::Hook(_) => "hook",
            Self::Store(_) => "store",
            Self::Recorder(_) => "recorder",
        }
    }

    /// Whether the service is down, which is all that fail-open covers.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Timeout(_) | Self::Unavailable(_))
    }

    /// How long the service asked its callers to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Timeout(detail)
            | Self::Unavailable(detail)
            | Self::RateLimited(detail)
            | Self::Overloaded(detail) => detail.retry_after,
            _ => None,
        }
    }

    /// Takes out what a user's own rules find.
    pub(crate) fn redact(&mut self, redactor: &Redactor) {
        let detail = match self {
            Self::QuotaExceeded(quota) => &mut quota.detail,
            Self::Validation(validation) => {
                let fields = std::mem::take(&mut validation.fields);
                for (field, complaints) in fields {
                    let complaints = complaints.iter().map(|text| redactor.scrub(text));
                    validation
                        .fields
                        .insert(redactor.scrub(&field), complaints.collect());
                }
                &mut validation.detail
            }
            Self::Timeout(detail)
            | Self::Unavailable(detail)
            | Self::RateLimited(detail)
            | Self::Auth(detail)
            | Self::Certificate(detail)
            | Self::PayloadTooLarge(detail)
            | Self::UnexpectedStatus(detail)
            | Self::InvalidResponse(detail)
            | Self::InvalidAction(detail)
            | Self::Overloaded(detail)
            | Self::OutOfResources(detail)
            | Self::Network(detail)
            | Self::Policy(detail)
            | Self::Hook(detail)
            | Self::Store(detail)
            | Self::Recorder(detail) => detail,
        };
        detail.message = redactor.scrub(&detail.message);
    }
}

impl From<TooDeep> for Error {
    fn from(error: TooDeep) -> Self {
        Self::InvalidAction(Detail::new(error))
    }
}

/// The particulars of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Detail {
    message: String,
    status: Option<u16>,
    retry_after: Option<Duration>,
}

impl Detail {
    /// Keeps `message` without any secret that it quotes.
    pub fn new(message: impl fmt::Display) -> Self {
        Self {
            message: scrub(&message.to_string()),
            status: None,
            retry_after: None,
        }
    }

    #[cfg(feature = "client")]
    pub(crate) fn with_status(self, status: u16) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }

    /// Says how long to wait before trying again.
    #[must_use]
    pub fn with_retry_after(self, wait: impl Into<Option<Duration>>) -> Self {
        Self {
            retry_after: wait.into(),
            ..self
        }
    }

    /// What the service, or the network, said.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The HTTP status, if there was an answer.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// How long the service asked its callers to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) if self.message.is_empty() => write!(f, "HTTP {status}"),
            Some(status) => write!(f, "HTTP {status}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// A spent allowance.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Quota {
    pub(crate) detail: Detail,
    pub(crate) used: Option<u64>,
    pub(crate) cap: Option<u64>,
}

impl Quota {
    /// How many evaluations were used, if the service said.
    pub fn used(&self) -> Option<u64> {
        self.used
    }

    /// How many the plan allows, if the service said.
    pub fn cap(&self) -> Option<u64> {
        self.cap
    }
}

impl From<Detail> for Quota {
    fn from(detail: Detail) -> Self {
        Self {
            detail,
            used: None,
            cap: None,
        }
    }
}

/// The fields of a request that the service found fault with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Validation {
    pub(crate) detail: Detail,
    pub(crate) fields: BTreeMap<String, Vec<String>>,
}

impl Validation {
    /// The service's complaints, by field.
    pub fn fields(&self) -> &BTreeMap<String, Vec<String>> {
        &self.fields
    }
}

impl From<Detail> for Validation {
    fn from(detail: Detail) -> Self {
        Self {
            detail,
            fields: BTreeMap::new(),
        }
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.detail.fmt(f)?;
        for (field, complaints) in &self.fields {
            write!(f, "; {field}: {}", complaints.join(" "))?;
        }
        Ok(())
    }
}

/// A setting that cannot work. It is reported when something is built, so that it can never pass
/// for an outage.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    /// Keeps `message` without any secret that it quotes.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(scrub(&message.to_string()))
    }

    /// Adds lines that show the mistake in its file, without any secret that they hold.
    #[must_use]
    pub fn with_excerpt(mut self, excerpt: &str) -> Self {
        for line in Redactor::new().redact_text(excerpt).value.lines() {
            self.0.push('\n');
            self.0.push_str(&printable(line));
        }
        self
    }
}

impl From<RuleError> for ConfigError {
    fn from(error: RuleError) -> Self {
        Self::new(error)
    }
}

impl fmt::Debug for ConfigError {
    // `main` prints the `Debug` form of an error that it returns.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
