//! The settings of a client.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::ClientBuilder as HttpBuilder;
use reqwest::header::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretSlice, SecretString};
use serde::Serialize;

use super::body::Body;
use super::http::{self, AdjustHttp};
use super::privacy::{self, Privacy};
use super::url::{self, PlainHttp};
use super::{PayloadMode, Service, ServiceClient, Shared};
use crate::redact::Redactor;
use crate::transport::{Endpoint, HealthSettings, PoolSettings, Pools, RetrySettings, Transport};
use crate::{Action, ConfigError, Error};

/// Builds a client. A mistake in any setting is reported by [`build`](Self::build).
///
/// ```
/// use std::time::Duration;
///
/// let client = safenode_sdk::Client::builder()
///     .api_key("example")
///     .base_url("http://127.0.0.1:8787")
///     .timeout(Duration::from_secs(5))
///     .context("region", "eu-west-1")
///     .build()?;
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[must_use]
pub struct ClientBuilder<S> {
    pub(super) service: S,
    pub(super) agent_id: Option<String>,
    key: Option<SecretString>,
    base_url: Option<String>,
    plain_http: PlainHttp,
    pool: PoolSettings,
    retry: RetrySettings,
    health: HealthSettings,
    mode: PayloadMode,
    redactor: Redactor,
    hash_key: Option<SecretSlice<u8>>,
    /// Holds the static context, so that it is checked as any action's is.
    context: Action,
    adjust: Vec<AdjustHttp>,
}

/// A variable that is set and not blank.
pub(super) fn env(name: &str) -> Option<String> {
    std::env::var_os(name)
        .map(|value| value.to_string_lossy().into_owned())
        .filter(|value| !value.trim().is_empty())
}

impl<S: Service> ClientBuilder<S> {
    pub(super) fn new(service: S, mode: PayloadMode) -> Self {
        Self {
            service,
            agent_id: None,
            key: None,
            base_url: None,
            plain_http: PlainHttp::LoopbackOnly,
            pool: PoolSettings {
                max_in_flight: 256,
                connect_timeout: None,
            },
            retry: RetrySettings {
                timeout: S::TIMEOUT,
                retries: 2,
                capacity_wait: Duration::ZERO,
            },
            health: HealthSettings {
                failures_to_open: 5,
                cooldown: Duration::from_secs(5),
                rate_window: Duration::from_secs(60),
            },
            mode,
            redactor: Redactor::new(),
            hash_key: None,
            context: Action::new("context"),
            adjust: Vec::new(),
        }
    }

    /// Takes the key and the base URL from the service's variables, such as `SAFENODE_API_KEY` and
    /// `SAFENODE_BASE_URL`, unless they are set on this builder.
    pub fn env(mut self) -> Self {
        if self.key.is_none() {
            self.key = env(&format!("{}_API_KEY", S::ENV_PREFIX)).map(Into::into);
        }
        if self.base_url.is_none() {
            self.base_url = S::PREFERRED_URL_VARIABLE.and_then(env);
        }
        if self.base_url.is_none() {
            self.base_url = env(&format!("{}_BASE_URL", S::ENV_PREFIX));
        }
        self.service.read_env();
        self
    }

    /// The API key. Whitespace around it is dropped.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self {
            key: Some(key.into().into()),
            ..self
        }
    }

    /// Where the service is. It must be https, or http on loopback.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self {
            base_url: Some(url.into()),
            ..self
        }
    }

    /// Accepts an http base URL off loopback, as behind a service mesh. The key and the payloads
    /// then travel in clear.
    pub fn allow_plain_http(self) -> Self {
        Self {
            plain_http: PlainHttp::Anywhere,
            ..self
        }
    }

    /// One deadline for every attempt, sleep and body byte of a call. 2 s by default, and 10 s for
    /// Sector8 and DecisionNode.
    ///
    /// Running out of a deadline under 100 ms is [`Error::Overloaded`], and never an outage.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.retry.timeout = timeout;
        self
    }

    /// How long connecting may take before the service counts as down. By default it may take the
    /// whole deadline. The limit grows for a call that is given a longer deadline.
    pub fn connect_timeout(mut self, connect_timeout: Duration) -> Self {
        self.pool.connect_timeout = Some(connect_timeout);
        self
    }

    /// How many requests the service is sent at once, from each runtime that uses the client. 256
    /// by default. Other calls wait their turn, and that counts towards their deadline.
    pub fn max_in_flight(mut self, calls: usize) -> Self {
        self.pool.max_in_flight = calls;
        self
    }

    /// How often a 5xx or a throttle is tried again. 2 by default. A timeout never is.
    pub fn retries(mut self, retries: usize) -> Self {
        self.retry.retries = retries;
        self
    }

    /// Waits up to `longest` for a throttle to lift, on top of the deadline, instead of failing.
    pub fn wait_for_capacity(mut self, longest: Duration) -> Self {
        self.retry.capacity_wait = longest;
        self
    }

    /// After `failures` calls in a row show the service to be down, fails at once for `cooldown`,
    /// then lets one call through to see. 5 calls and 5 s by default.
    pub fn circuit_breaker(mut self, failures: u32, cooldown: Duration) -> Self {
        self.health.failures_to_open = failures;
        self.health.cooldown = cooldown;
        self
    }

    /// How long the service's rate-limit window is, which its headers do not say. An
    /// [`Auditor`](crate::Auditor) paces itself by it. One minute by default.
    pub fn rate_window(mut self, window: Duration) -> Self {
        self.health.rate_window = window;
        self
    }

    /// How much of each payload is sent.
    pub fn payload_mode(self, mode: PayloadMode) -> Self {
        Self { mode, ..self }
    }

    /// The scanner that redacts payloads and contexts.
    pub fn redactor(self, redactor: Redactor) -> Self {
        Self { redactor, ..self }
    }

    /// The key, of 16 bytes or more, for [`PayloadMode::MetadataOnly`]'s hashes. Clients with the
    /// same key give equal values equal hashes. By default each client has a random one.
    pub fn hash_key(self, key: impl Into<Vec<u8>>) -> Self {
        Self {
            hash_key: Some(key.into().into()),
            ..self
        }
    }

    /// Adds a context value to every action that does not set `key` itself.
    pub fn context(self, key: impl Into<String>, value: impl Serialize) -> Self {
        Self {
            context: self.context.context(key, value),
            ..self
        }
    }

    /// Adjusts the underlying HTTP client, for a proxy, a private certificate authority or mTLS.
    ///
    /// Afterwards, redirects and reqwest's own retries are switched off again, and loopback
    /// bypasses any proxy.
    ///
    /// A client can have several pools of connections, and calls a clone of `adjust` for each.
    pub fn http(
        mut self,
        adjust: impl FnOnce(HttpBuilder) -> HttpBuilder + Clone + Send + 'static,
    ) -> Self {
        self.adjust
            .push(Box::new(move |builder| adjust.clone()(builder)));
        self
    }

    /// A function from an action to the exact body that a client from this builder would send. It
    /// needs no key.
    ///
    /// # Errors
    ///
    /// If the static context or the hash key is invalid.
    pub fn previewer(
        self,
    ) -> Result<impl Fn(&Action) -> Result<String, Error> + Send + Sync, ConfigError> {
        let privacy = self.privacy()?;
        let Self { service, mode, .. } = self;
        Ok(move |action: &Action| {
            let mut body = Body::new(&privacy, mode);
            super::write_request(&service, action, &mut body)?;
            Ok(body.into_text())
        })
    }

    /// The finished client.
    ///
    /// # Errors
    ///
    /// If a key that the service needs is missing, or a setting cannot work. The error names the
    /// setting.
    pub fn build(self) -> Result<ServiceClient<S>, ConfigError> {
        let privacy = self.privacy()?;
        let key = self.key()?;
        if self.retry.timeout.is_zero() || self.pool.connect_timeout == Some(Duration::ZERO) {
            return Err(ConfigError::new(
                "no call could meet a timeout of zero; give a longer one",
            ));
        }
        if self.pool.max_in_flight == 0 {
            return Err(ConfigError::new(
                "no call could be sent with `max_in_flight` at zero",
            ));
        }
        let base = self.base_url.as_deref().or(S::BASE_URL).ok_or_else(|| {
            ConfigError::new(format_args!(
                "this service has no default host; set {}_BASE_URL or give a base URL",
                S::ENV_PREFIX
            ))
        })?;
        let mut url = url::endpoint(base, S::PATH, self.plain_http)?;
        url.set_query(S::QUERY);
        let headers = self.headers(&key)?;
        let make_builder = http::settings(&url, self.adjust);
        let pools = Pools::new(make_builder, self.pool, self.retry.timeout)?;
        let endpoint = Endpoint {
            url,
            headers,
            key,
            interpret: S::interpret,
            checks_after_hang_up: S::IS_ENGINE,
        };
        let transport = Arc::new(Transport::new(endpoint, pools, self.retry, self.health));
        Ok(ServiceClient {
            shared: Arc::new(Shared {
                service: self.service,
                privacy,
                transport,
            }),
            mode: self.mode,
            timeout: None,
        })
    }

    fn privacy(&self) -> Result<Privacy, ConfigError> {
        self.context
            .validate()
            .map_err(|error| ConfigError::new(format_args!("in the static context, {error}")))?;
        Ok(Privacy {
            redactor: self.redactor.clone(),
            hasher: privacy::hasher(self.hash_key.as_ref().map(ExposeSecret::expose_secret))?,
            context: self.context.get_context().clone(),
            agent_id: self.agent_id.clone(),
        })
    }

    fn key(&self) -> Result<SecretString, ConfigError> {
        let key = self.key.as_ref().map_or("", |key| {
            key.expose_secret().trim_start_matches('\u{feff}').trim()
        });
        if key.is_empty() && !S::IS_ENGINE {
            return Err(ConfigError::new(format_args!(
                "no API key; set {}_API_KEY",
                S::ENV_PREFIX
            )));
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ConfigError::new(
                "the API key has a space, a line break or a non-ASCII character in it; \
                 copy it again",
            ));
        }
        Ok(key.into())
    }

    fn headers(&self, key: &SecretString) -> Result<HeaderMap, ConfigError> {
        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        headers.insert("accept", HeaderValue::from_static("application/json"));
        headers.insert(
            "user-agent",
            HeaderValue::from_static(concat!("safenode-rust/", env!("CARGO_PKG_VERSION"))),
        );
        for (name, value) in self.service.headers(key.expose_secret())? {
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                ConfigError::new(format_args!("`{name}` has a control character in it"))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

impl<S> fmt::Debug for ClientBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("retry", &self.retry)
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}
