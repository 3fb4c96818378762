//! A request being built on a gated client.

use std::fmt;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Version};
use reqwest::{Body, Request, RequestBuilder, Response};
use safenode_sdk::Caller;
use serde::Serialize;

use super::GatedClient;
use crate::GateError;

/// A request being built on a [`GatedClient`]. Its methods are those of reqwest's `RequestBuilder`.
///
/// ```no_run
/// # use safenode_tower::GatedClient;
/// # async fn demo(http: GatedClient, key: &str) -> Result<(), Box<dyn std::error::Error>> {
/// let response = http
///     .post("https://api.stripe.com/v1/refunds")
///     .bearer_auth(key)
///     .form(&[("charge", "ch_1"), ("amount", "500")])
///     .send()
///     .await?;
/// # Ok(()) }
/// ```
#[must_use = "a request does nothing until it is sent"]
pub struct GatedRequest {
    client: GatedClient,
    builder: RequestBuilder,
    caller: Option<Caller>,
}

impl GatedRequest {
    pub(super) fn new(client: GatedClient, builder: RequestBuilder) -> Self {
        Self {
            client,
            builder,
            caller: None,
        }
    }

    /// Makes the request for `caller`, whose context is added to that of the client's own caller.
    pub fn caller(mut self, caller: Caller) -> Self {
        self.caller = Some(caller);
        self
    }

    /// Applies any other of reqwest's settings: `.with(|request| request.multipart(form))`.
    pub fn with(mut self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        self.builder = change(self.builder);
        self
    }

    /// Adds a header.
    pub fn header<K, V>(self, name: K, value: V) -> Self
    where
        HeaderName: TryFrom<K, Error: Into<http::Error>>,
        HeaderValue: TryFrom<V, Error: Into<http::Error>>,
    {
        self.with(|request| request.header(name, value))
    }

    /// Sets headers, replacing any of the same names.
    pub fn headers(self, headers: HeaderMap) -> Self {
        self.with(|request| request.headers(headers))
    }

    /// Authenticates with a bearer token.
    pub fn bearer_auth(self, token: impl fmt::Display) -> Self {
        self.with(|request| request.bearer_auth(token))
    }

    /// Authenticates with a user's name and password.
    pub fn basic_auth<U: fmt::Display, P: fmt::Display>(
        self,
        user: U,
        password: Option<P>,
    ) -> Self {
        self.with(|request| request.basic_auth(user, password))
    }

    /// Adds parameters to the URL's query.
    pub fn query<T: Serialize + ?Sized>(self, query: &T) -> Self {
        self.with(|request| request.query(query))
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Body>) -> Self {
        self.with(|request| request.body(body))
    }

    /// Sets a JSON body.
    pub fn json<T: Serialize + ?Sized>(self, json: &T) -> Self {
        self.with(|request| request.json(json))
    }

    /// Sets a form-encoded body.
    pub fn form<T: Serialize + ?Sized>(self, form: &T) -> Self {
        self.with(|request| request.form(form))
    }

    /// Sets one timeout for all hops, from when the request is first permitted until the last
    /// response's body has arrived.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|request| request.timeout(timeout))
    }

    /// Sets the HTTP version.
    pub fn version(self, version: Version) -> Self {
        self.with(|request| request.version(version))
    }

    /// A copy, unless the body is a stream or a setting was invalid.
    pub fn try_clone(&self) -> Option<Self> {
        Some(Self {
            client: self.client.clone(),
            builder: self.builder.try_clone()?,
            caller: self.caller.clone(),
        })
    }

    /// The request, for [`GatedClient::execute`]. It is not checked yet, and has no caller.
    ///
    /// # Errors
    ///
    /// If the URL or a setting was invalid.
    pub fn build(self) -> reqwest::Result<Request> {
        self.builder.build()
    }

    /// Checks the request, and sends it if it is permitted.
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build) and [`GatedClient::execute`].
    pub async fn send(self) -> Result<Response, GateError<reqwest::Error>> {
        let request = self.builder.build().map_err(GateError::Inner)?;
        self.client.execute_for(request, self.caller.as_ref()).await
    }
}

impl fmt::Debug for GatedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GatedRequest").finish_non_exhaustive()
    }
}
