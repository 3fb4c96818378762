use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretSlice, SecretString};
use serde::Serialize;

use super::body::{self, Body, Privacy};
use super::url::{self, PlainHttp};
use super::{PayloadMode, Service, ServiceClient, Shared};
use crate::redact::Redactor;
use crate::transport::{HealthSettings, Patience, Transport};
use crate::{Action, ConfigError, Error};

type Adjust = Box<dyn FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send>;

/// Builds a client. A mistake in any setting is reported by [`build`](Self::build).
#[must_use]
pub struct ClientBuilder<S> {
    pub(super) service: S,
    pub(super) agent_id: Option<String>,
    key: Option<SecretString>,
    base_url: Option<String>,
    plain_http: PlainHttp,
    connect_timeout: Duration,
    patience: Patience,
    health: HealthSettings,
    mode: PayloadMode,
    redactor: Redactor,
    hash_key: Option<SecretSlice<u8>>,
    /// Holds the static context, so that it is checked as any action's is.
    context: Action,
    adjust: Vec<Adjust>,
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
            connect_timeout: S::TIMEOUT / 4,
            patience: Patience {
                timeout: S::TIMEOUT,
                retries: 2,
                for_capacity: Duration::ZERO,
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
        self.key = self
            .key
            .or_else(|| env(&format!("{}_API_KEY", S::ENV_PREFIX)).map(Into::into));
        self.base_url = self
            .base_url
            .or_else(|| env(&format!("{}_BASE_URL", S::ENV_PREFIX)));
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

    /// Accepts an http base URL off loopback, as behind a service mesh. The key and the payloads then travel in clear.
    pub fn allow_plain_http(self) -> Self {
        Self {
            plain_http: PlainHttp::Anywhere,
            ..self
        }
    }

    /// One deadline for every attempt, sleep and body byte of a call. 2 s by default, and 10 s for Sector8 and
    /// DecisionNode.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.patience.timeout = timeout;
        self
    }

    /// How long connecting may take: by default a quarter of the service's default deadline, so 500 ms for SafeNode.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self {
            connect_timeout,
            ..self
        }
    }

    /// How often a 5xx or a throttle is tried again. 2 by default. A timeout or a reset never is.
    pub fn retries(mut self, retries: usize) -> Self {
        self.patience.retries = retries;
        self
    }

    /// Waits up to `longest` for a throttle to lift, on top of the deadline, instead of failing.
    pub fn wait_for_capacity(mut self, longest: Duration) -> Self {
        self.patience.for_capacity = longest;
        self
    }

    /// After `failures` calls in a row show the service to be down, fails at once for `cooldown`, then lets one call
    /// through to see. 5 calls and 5 s by default.
    pub fn circuit_breaker(mut self, failures: u32, cooldown: Duration) -> Self {
        (self.health.failures_to_open, self.health.cooldown) = (failures, cooldown);
        self
    }

    /// How long the service's rate-limit window is, which its headers do not say. An [`Auditor`](crate::Auditor) paces
    /// itself by it. One minute by default.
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

    /// The key, of 16 bytes or more, for [`PayloadMode::MetadataOnly`]'s hashes. Clients with the same key give equal
    /// values equal hashes. By default each client has a random one.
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
    /// Afterwards, redirects and reqwest's own retries are switched off again, and loopback bypasses any proxy.
    pub fn http(
        mut self,
        adjust: impl FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + 'static,
    ) -> Self {
        self.adjust.push(Box::new(adjust));
        self
    }

    /// A function from an action to the exact body that a client from this builder would send. It needs no key.
    pub fn previewer(
        self,
    ) -> Result<impl Fn(&Action) -> Result<String, Error> + Send + Sync, ConfigError> {
        let privacy = self.privacy()?;
        let (service, mode) = (self.service, self.mode);
        Ok(move |action: &Action| {
            let mut body = Body::new(&privacy, mode);
            super::write_request(&service, action, &mut body)?;
            Ok(body.into_text())
        })
    }

    /// The finished client.
    pub fn build(mut self) -> Result<ServiceClient<S>, ConfigError> {
        let (privacy, key) = (self.privacy()?, self.key()?);
        if self.patience.timeout.is_zero() || self.connect_timeout.is_zero() {
            return Err(ConfigError::new(
                "a timeout of zero would make every call an outage; give a longer one",
            ));
        }
        let base = self.base_url.as_deref().or(S::BASE_URL).ok_or_else(|| {
            ConfigError::new(format_args!(
                "this service has no default host; set {}_BASE_URL or give a base URL",
                S::ENV_PREFIX
            ))
        })?;
        let url = url::endpoint(base, S::PATH, self.plain_http)?;
        let (headers, http) = (self.headers(&key)?, self.http_client(&url)?);
        let transport = Transport::new(
            http,
            url,
            headers,
            key,
            self.patience,
            self.health,
            S::interpret,
        );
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
            hasher: body::hasher(self.hash_key.as_ref().map(ExposeSecret::expose_secret))?,
            context: self.context.get_context().clone(),
            agent_id: self.agent_id.clone(),
        })
    }

    fn key(&self) -> Result<SecretString, ConfigError> {
        let key = self.key.as_ref().map_or("", |key| {
            key.expose_secret().trim_start_matches('\u{feff}').trim()
        });
        if key.is_empty() {
            return Err(ConfigError::new(format_args!(
                "no API key; set {}_API_KEY",
                S::ENV_PREFIX
            )));
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ConfigError::new(
                "the API key has a space, a line break or a non-ASCII character in it; copy it again",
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

    fn http_client(&mut self, url: &Url) -> Result<reqwest::Client, ConfigError> {
        let mut builder = reqwest::Client::builder().connect_timeout(self.connect_timeout);
        // Shorter than common servers' keep-alive, so that a connection they close is not taken for an outage.
        builder = builder.pool_idle_timeout(Duration::from_secs(50));
        #[cfg(any(feature = "rustls", feature = "native-tls"))]
        if url.scheme() == "http" && url::is_loopback(url) {
            // Reading the system's certificates takes longer than many calls, and nothing here would use them.
            builder = builder.tls_certs_only([]);
        }
        builder = self
            .adjust
            .drain(..)
            .fold(builder, |builder, adjust| adjust(builder));
        // A redirect would carry the key and the body elsewhere, and a retry would be recorded twice.
        builder = builder
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        if url::is_loopback(url) {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| {
            let cause = std::error::Error::source(&error)
                .map_or_else(|| error.to_string(), ToString::to_string);
            ConfigError::new(format_args!("the HTTP client cannot be built: {cause}"))
        })
    }
}

impl<S> fmt::Debug for ClientBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("patience", &self.patience)
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}
