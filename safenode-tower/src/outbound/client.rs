//! A reqwest client with no way around its gate.

use std::fmt;
use std::sync::Arc;

use reqwest::{Body, Client, ClientBuilder, IntoUrl, Method, Request, RequestBuilder, Response};
use safenode_sdk::Gate;

use super::redirect::{self, Reach, Redirects};
use super::{OutboundLayer, Streamed};
use crate::GateError;
use crate::body::BodyMode;

/// A reqwest client that checks every request, and every hop of a redirect. For more options, use
/// [`OutboundLayer::reqwest`].
///
/// ```no_run
/// # async fn demo(gate: safenode_sdk::Gate) -> Result<(), Box<dyn std::error::Error>> {
/// let http = safenode_tower::gated_reqwest(gate, reqwest::Client::builder())?;
/// let page = http.get("https://example.org").send().await?.text().await?;
/// # Ok(()) }
/// ```
pub fn gated_reqwest(gate: Gate, builder: ClientBuilder) -> reqwest::Result<GatedClient> {
    OutboundLayer::new(gate).reqwest(builder)
}

impl<Mode> OutboundLayer<Mode> {
    /// Builds a client behind this layer. It follows up to ten redirects itself, checks each, and
    /// gives another origin none of the request's credentials. If `builder` has default headers
    /// that may be credentials, a redirect to another origin is returned instead of followed.
    pub fn reqwest(self, builder: ClientBuilder) -> reqwest::Result<GatedClient<Mode>> {
        let (client, reach) = redirect::client(builder)?;
        Ok(GatedClient {
            client,
            reach,
            layer: Arc::new(self),
        })
    }
}

/// See [`gated_reqwest`]. Cheap to clone.
#[derive(Clone)]
pub struct GatedClient<Mode = Streamed> {
    client: Client,
    reach: Reach,
    layer: Arc<OutboundLayer<Mode>>,
}

/// A request being built on a [`GatedClient`].
#[must_use = "a request does nothing until it is sent"]
pub struct GatedRequest<'a, Mode = Streamed> {
    client: &'a GatedClient<Mode>,
    builder: RequestBuilder,
}

impl<Mode: BodyMode<Body>> GatedClient<Mode> {
    /// Starts a request.
    pub fn request(&self, method: Method, url: impl IntoUrl) -> GatedRequest<'_, Mode> {
        GatedRequest {
            client: self,
            builder: self.client.request(method, url),
        }
    }

    /// Starts a GET request.
    pub fn get(&self, url: impl IntoUrl) -> GatedRequest<'_, Mode> {
        self.request(Method::GET, url)
    }

    /// Starts a POST request.
    pub fn post(&self, url: impl IntoUrl) -> GatedRequest<'_, Mode> {
        self.request(Method::POST, url)
    }

    /// Checks and sends a request that is already built.
    pub async fn execute(
        &self,
        mut request: Request,
    ) -> Result<Response, GateError<reqwest::Error>> {
        let mut redirects = Redirects::new(self.reach);
        loop {
            let send = |mut request| {
                redirects.remember(&mut request);
                self.client.execute(request)
            };
            let response = self.layer.send(request, send).await?;
            match redirects.next(&response) {
                Some(next) => request = next,
                None => return Ok(response),
            }
        }
    }
}

impl<Mode: BodyMode<Body>> GatedRequest<'_, Mode> {
    /// Applies any of reqwest's own settings: `.with(|request|
    /// request.bearer_auth(key).query(&page))`.
    pub fn with(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self {
            builder: change(self.builder),
            ..self
        }
    }

    /// Adds a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with(|request| request.header(name, value))
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Body>) -> Self {
        self.with(|request| request.body(body))
    }

    /// Sets a JSON body.
    pub fn json(self, json: &impl serde::Serialize) -> Self {
        self.with(|request| request.json(json))
    }

    /// Checks the request, and sends it if it is permitted.
    pub async fn send(self) -> Result<Response, GateError<reqwest::Error>> {
        self.client
            .execute(self.builder.build().map_err(GateError::Inner)?)
            .await
    }
}

impl<Mode> fmt::Debug for GatedClient<Mode> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GatedClient")
            .field("layer", &self.layer)
            .finish_non_exhaustive()
    }
}

impl<Mode> fmt::Debug for GatedRequest<'_, Mode> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GatedRequest").finish_non_exhaustive()
    }
}
