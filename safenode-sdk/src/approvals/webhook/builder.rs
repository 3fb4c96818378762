//! A webhook's options.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;

use super::{OnFailure, Secret, Webhook, root_cause};
use crate::ConfigError;
use crate::service::http;
use crate::service::url::is_loopback;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// Builds a [`Webhook`].
#[must_use]
pub struct WebhookBuilder {
    url: String,
    secret: Secret,
    console_url: Option<String>,
    timeout: Duration,
    allows_plain_http: bool,
    on_failure: Option<OnFailure>,
}

impl WebhookBuilder {
    pub(super) fn new(url: String, secret: Secret) -> Self {
        Self {
            url,
            secret,
            console_url: None,
            timeout: DEFAULT_TIMEOUT,
            allows_plain_http: false,
            on_failure: None,
        }
    }

    /// Where people reach the console. Each notice then links to `<url>/requests/<id>`.
    pub fn console_url(mut self, url: impl Into<String>) -> Self {
        self.console_url = Some(url.into());
        self
    }

    /// How long the endpoint has to answer: 15 seconds by default, and 5 minutes at most.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Allows an `http://` URL that is not on loopback.
    pub fn allow_plain_http(mut self) -> Self {
        self.allows_plain_http = true;
        self
    }

    /// Is told of each failed attempt and each failure of the store, in a line that is fit for a
    /// log. They are also `tracing` warnings.
    pub fn on_failure(mut self, hook: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_failure = Some(Arc::new(hook));
        self
    }

    /// The finished webhook.
    ///
    /// # Errors
    ///
    /// If a URL cannot be used, or the HTTP client cannot be built. No message repeats a URL.
    pub fn build(self) -> Result<Webhook, ConfigError> {
        let url = parse("the webhook's URL", &self.url)?;
        if url.scheme() == "http" && !is_loopback(&url) && !self.allows_plain_http {
            return Err(ConfigError::new(
                "the webhook's URL is plain http; use https, or allow plain http",
            ));
        }
        if url.scheme() == "https" && !cfg!(any(feature = "rustls", feature = "native-tls")) {
            return Err(ConfigError::new(
                "the webhook's URL is https; enable the `rustls` or `native-tls` feature",
            ));
        }
        let console_url = self.console_url.as_deref().map(link_base).transpose()?;
        let client = http::settings(&url, Vec::new())(self.timeout);
        let client = client.timeout(self.timeout).build().map_err(|error| {
            let why = root_cause(&error);
            ConfigError::new(format_args!("the webhook's client cannot be built: {why}"))
        })?;
        Ok(Webhook {
            url,
            secret: self.secret,
            console_url,
            timeout: self.timeout,
            client,
            on_failure: self.on_failure,
        })
    }
}

fn parse(what: &str, text: &str) -> Result<Url, ConfigError> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(ConfigError::new(format_args!(
            "{what} is not a valid https:// or http:// URL"
        ))),
    }
}

/// Links are posted to chats, so a pasted login link must not become part of them.
fn link_base(console_url: &str) -> Result<String, ConfigError> {
    let url = parse("the console's URL", console_url)?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || url.fragment().is_some() {
        return Err(ConfigError::new(
            "the console's URL must have no login, query or fragment",
        ));
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

impl fmt::Debug for WebhookBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookBuilder").finish_non_exhaustive()
    }
}
