//! A reqwest client with no way around its gate.

use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use http_body::Body as _;
use reqwest::{Body, Client, ClientBuilder, IntoUrl, Method, Request, Response};
use safenode_sdk::{Caller, Gate};

use super::redirect::{self, Redirects};
use super::{GatedRequest, OutboundLayer, Streamed};
use crate::GateError;

/// A reqwest client that checks every request, and every hop of a redirect. For more options, use
/// [`OutboundLayer::reqwest`].
///
/// ```no_run
/// # async fn demo(gate: safenode_sdk::Gate) -> Result<(), Box<dyn std::error::Error>> {
/// let http = safenode_tower::gated_reqwest(gate, reqwest::Client::builder())?;
/// let page = http.get("https://example.org").send().await?.text().await?;
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// If reqwest cannot build its client.
pub fn gated_reqwest(gate: Gate, builder: ClientBuilder) -> reqwest::Result<GatedClient> {
    OutboundLayer::new(gate).reqwest(builder)
}

impl<Mode> OutboundLayer<Mode> {
    /// Builds a client behind this layer. It replaces the redirect policy of `builder`: it follows
    /// up to ten redirects itself and checks each. A redirect to another origin is returned, unless
    /// [`follow_redirects_to`](Self::follow_redirects_to) names that origin.
    ///
    /// # Errors
    ///
    /// If reqwest cannot build its client.
    pub fn reqwest(self, builder: ClientBuilder) -> reqwest::Result<GatedClient<Mode>> {
        Ok(GatedClient {
            client: redirect::client(builder)?,
            layer: Arc::new(self.with_mode()),
            caller: None,
            mode: PhantomData,
        })
    }
}

/// A reqwest client behind a gate, from [`gated_reqwest`] or [`OutboundLayer::reqwest`]. Cheap to
/// clone.
///
/// ```no_run
/// use safenode_sdk::Caller;
///
/// # async fn demo(http: safenode_tower::GatedClient) -> Result<(), Box<dyn std::error::Error>> {
/// let http = http.with_caller(Caller::new().session_id("conv-1").user_id("u-7"));
/// http.delete("https://api.example.org/drafts/3").send().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct GatedClient<Mode = Streamed> {
    client: Client,
    layer: Arc<OutboundLayer>,
    caller: Option<Arc<Caller>>,
    mode: PhantomData<Mode>,
}

impl<Mode> GatedClient<Mode> {
    /// A clone whose requests are all made for `caller`. It shares this client's connections.
    #[must_use]
    pub fn with_caller(&self, caller: Caller) -> Self {
        let mut client = self.share();
        client.caller = Some(Arc::new(caller));
        client
    }

    fn share<AnyMode>(&self) -> GatedClient<AnyMode> {
        GatedClient {
            client: self.client.clone(),
            layer: Arc::clone(&self.layer),
            caller: self.caller.clone(),
            mode: PhantomData,
        }
    }

    /// Starts a request.
    pub fn request(&self, method: Method, url: impl IntoUrl) -> GatedRequest {
        GatedRequest::new(self.share(), self.client.request(method, url))
    }

    /// Starts a GET request.
    pub fn get(&self, url: impl IntoUrl) -> GatedRequest {
        self.request(Method::GET, url)
    }

    /// Starts a POST request.
    pub fn post(&self, url: impl IntoUrl) -> GatedRequest {
        self.request(Method::POST, url)
    }

    /// Starts a PUT request.
    pub fn put(&self, url: impl IntoUrl) -> GatedRequest {
        self.request(Method::PUT, url)
    }

    /// Starts a PATCH request.
    pub fn patch(&self, url: impl IntoUrl) -> GatedRequest {
        self.request(Method::PATCH, url)
    }

    /// Starts a DELETE request.
    pub fn delete(&self, url: impl IntoUrl) -> GatedRequest {
        self.request(Method::DELETE, url)
    }

    /// Starts a HEAD request.
    pub fn head(&self, url: impl IntoUrl) -> GatedRequest {
        self.request(Method::HEAD, url)
    }

    /// Checks and sends a request that is already built.
    ///
    /// # Errors
    ///
    /// [`GateError::Blocked`] if the gate stops the request or a hop of its redirects, and
    /// [`GateError::Inner`] if reqwest fails.
    pub async fn execute(&self, request: Request) -> Result<Response, GateError<reqwest::Error>> {
        self.execute_for(request, None).await
    }

    pub(super) async fn execute_for(
        &self,
        mut request: Request,
        caller: Option<&Caller>,
    ) -> Result<Response, GateError<reqwest::Error>> {
        let callers: Vec<&Caller> = self.caller.as_deref().into_iter().chain(caller).collect();
        let mut redirects = Redirects::new(&self.layer.settings.redirects);
        let mut first_hop: Option<Body> = None;
        loop {
            let sent = self.layer.send(request, &callers, |mut request| {
                redirects.before_sending(&mut request);
                within_timeout_of(first_hop.as_mut(), self.client.execute(request))
            });
            let response = match sent.await {
                Err(GateError::Blocked(blocked)) => return Ok(redirects.when_blocked(blocked)?),
                other => other?,
            };
            match redirects.next(&response) {
                Some(next) => request = next,
                None => return Ok(response),
            }
            if first_hop.is_none() {
                first_hop = Some(response.into());
            }
        }
    }
}

/// Ends a later hop when the first hop's timeout does.
///
/// reqwest does not tell the timeout that its `ClientBuilder` was given, and starts it afresh for
/// each hop. But the first one keeps running in that response's body, which fails when it ends.
async fn within_timeout_of(
    mut first_hop: Option<&mut Body>,
    hop: impl Future<Output = reqwest::Result<Response>>,
) -> reqwest::Result<Response> {
    let mut hop = pin!(hop);
    poll_fn(|context| {
        if let Some(body) = &mut first_hop
            && let Poll::Ready(error) = poll_timeout(body, context)
        {
            return Poll::Ready(Err(error));
        }
        hop.as_mut().poll(context)
    })
    .await
}

fn poll_timeout(body: &mut Body, context: &mut Context<'_>) -> Poll<reqwest::Error> {
    // One poll sets the timer to wake this task, whatever else the body gives.
    match Pin::new(body).poll_frame(context) {
        Poll::Ready(Some(Err(error))) if error.is_timeout() => Poll::Ready(error),
        _ => Poll::Pending,
    }
}

impl<Mode> fmt::Debug for GatedClient<Mode> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GatedClient")
            .field("layer", &self.layer)
            .finish_non_exhaustive()
    }
}
