//! The clients for policy services. Each supplies its request, its reply parsing and its error
//! mapping.

#[cfg(feature = "authzen")]
pub mod authzen;
mod body;
mod builder;
#[cfg(feature = "checkpoint")]
pub mod checkpoint;
#[cfg(feature = "decisionnode")]
pub mod decisionnode;
#[cfg(any(feature = "authzen", feature = "opa"))]
mod engine;
pub(crate) mod http;
#[cfg(feature = "opa")]
pub mod opa;
mod privacy;
pub(crate) mod safenode;
#[cfg(feature = "sector8")]
pub mod sector8;
pub(crate) mod url;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;

use self::body::Body;
pub use self::builder::ClientBuilder;
use self::privacy::Privacy;
use crate::transport::{Reply, Transport};
use crate::{Action, ConfigError, Error, PayloadMode, Policy, Verdict};

/// A policy service that this crate has a client for. It cannot be implemented elsewhere: implement
/// [`Policy`] instead.
#[expect(private_bounds, reason = "seals the trait")]
pub trait Service: Wire {
    /// The service's typed answer.
    type Answer: Into<Verdict> + Send;

    #[doc(hidden)]
    fn answer(&self, reply: Answered) -> Result<Self::Answer, Error>;
}

/// A reply that [`Wire::interpret`] let through.
#[doc(hidden)]
pub struct Answered(Reply);

impl fmt::Debug for Answered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answered").finish_non_exhaustive()
    }
}

/// Where a service lives and what it is sent.
pub(crate) trait Wire: Send + Sync + 'static {
    /// `SAFENODE` stands for `SAFENODE_API_KEY` and `SAFENODE_BASE_URL`.
    const ENV_PREFIX: &'static str;
    /// A variable that the vendor's own SDK prefers to `…_BASE_URL`.
    const PREFERRED_URL_VARIABLE: Option<&'static str> = None;
    const BASE_URL: Option<&'static str>;
    const PATH: &'static str;
    const QUERY: Option<&'static str> = None;
    const TIMEOUT: Duration;
    /// Whether this is an engine that its users run themselves. An engine needs no key, and one
    /// request can make a rule crash and close that connection while the engine stays up.
    const IS_ENGINE: bool = false;

    /// The headers of every request, given the key.
    fn headers(&self, key: &str) -> Result<Vec<(&'static str, String)>, ConfigError> {
        if key.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![bearer(key)])
    }

    /// Reads any variables beside the key and the base URL.
    fn read_env(&mut self) {}

    /// Writes the body, and returns any headers of this request's own.
    fn request(&self, action: &Action, body: &mut Body<'_>) -> Result<HeaderMap, Error>;

    /// Reads a status other than 200: an error, or `Ok` to take the reply as the answer. It is
    /// called when the status comes, with a null body, and again once the body is there.
    fn interpret(reply: &Reply) -> Result<(), Error> {
        Err(reply.error())
    }
}

fn bearer(key: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {key}"))
}

fn write_request<'a>(
    service: &impl Wire,
    action: &'a Action,
    body: &mut Body<'a>,
) -> Result<HeaderMap, Error> {
    action.validate()?;
    body.redactor = body.privacy.redactor_for(action);
    service.request(action, body)
}

/// A client for one policy service. Clones share their connections, throttle memory and circuit
/// breaker.
///
/// Use it by its aliases, such as [`Client`](crate::Client).
///
/// ```
/// use safenode_sdk::{Action, Client};
///
/// let client = Client::builder().api_key("example").build()?;
/// let action = Action::new("send_email").payload(["ana@example.org"]);
/// assert!(client.preview(&action)?.contains("[REDACTED:email]"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ServiceClient<S> {
    shared: Arc<Shared<S>>,
    mode: PayloadMode,
    timeout: Option<Duration>,
}

struct Shared<S> {
    service: S,
    privacy: Privacy,
    transport: Arc<Transport>,
}

impl<S: Service> ServiceClient<S> {
    /// What the service said about `action`, or why it said nothing. This enforces nothing: a
    /// [`Gate`](crate::Gate) does.
    ///
    /// # Errors
    ///
    /// If the action cannot be sent, or no verdict comes back. [`Error::is_outage`] tells whether
    /// the service is down.
    pub async fn evaluate(&self, action: &Action) -> Result<S::Answer, Error> {
        let mut body = self.body();
        let mut headers = write_request(&self.shared.service, action, &mut body)?;
        if let Some(Ok(parent)) = action.get_traceparent().map(str::parse) {
            headers.insert("traceparent", parent);
        }
        let reply = self.post(body, headers).await?;
        self.shared.service.answer(Answered(reply))
    }

    /// The exact body that [`evaluate`](Self::evaluate) would send. Nothing is sent.
    ///
    /// # Errors
    ///
    /// If the action is invalid or too large.
    pub fn preview(&self, action: &Action) -> Result<String, Error> {
        let mut body = self.body();
        write_request(&self.shared.service, action, &mut body)?;
        Ok(body.into_text())
    }

    /// A cheap clone with another deadline, for one call or many:
    /// `client.with_timeout(t).evaluate(&action)`.
    ///
    /// Running out of a deadline under 100 ms is [`Error::Overloaded`], and never an outage.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self.clone()
        }
    }

    /// A cheap clone with another payload mode.
    #[must_use]
    pub fn with_payload_mode(&self, mode: PayloadMode) -> Self {
        Self {
            mode,
            ..self.clone()
        }
    }

    fn body(&self) -> Body<'_> {
        Body::new(&self.shared.privacy, self.mode)
    }

    async fn post(&self, body: Body<'_>, headers: HeaderMap) -> Result<Reply, Error> {
        let body = body.into_bytes().into();
        self.shared
            .transport
            .post(body, headers, self.timeout)
            .await
    }
}

impl<S: Service> Policy for ServiceClient<S> {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action).await.map(Into::into)
    }

    fn is_remote(&self, _: &Action) -> bool {
        true
    }

    fn address(&self) -> Option<&str> {
        Some(self.shared.transport.endpoint.url.as_str())
    }

    fn audit_delay(&self) -> Duration {
        self.shared.transport.audit_delay()
    }
}

impl<S> Clone for ServiceClient<S> {
    fn clone(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            ..*self
        }
    }
}

impl<S> fmt::Debug for ServiceClient<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = &self.shared.transport.endpoint.url;
        f.debug_struct("ServiceClient")
            .field("host", &url.host_str().unwrap_or_default())
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}
