//! The outbound layer as a `reqwest-middleware` middleware.

use http::Extensions;
use reqwest::{Body, Request, Response};
use reqwest_middleware::{ClientBuilder, Error, Middleware, Next};
use safenode_sdk::Caller;

use super::OutboundLayer;
use super::redirect::{self, Redirects};
use crate::GateError;
use crate::body::BodyMode;

/// Private, so that it cannot be put on a client that follows redirects below it.
struct Outermost<Mode>(OutboundLayer<Mode>);

impl<Mode: BodyMode<Body>> OutboundLayer<Mode> {
    /// Starts a `reqwest-middleware` client with this layer outermost, so that a retry middleware
    /// added next is inside the gate. Each hop of a redirect is checked, with the [`Caller`] that
    /// `with_extension` gave the request. A block is an `Error::Middleware` that downcasts to
    /// [`Blocked`](safenode_sdk::Blocked).
    ///
    /// A request's own timeout covers all its hops, while the timeout of `builder` starts afresh
    /// for each.
    ///
    /// # Errors
    ///
    /// If reqwest cannot build its client.
    pub fn reqwest_middleware(
        self,
        builder: reqwest::ClientBuilder,
    ) -> reqwest::Result<ClientBuilder> {
        let client = redirect::client(builder)?;
        Ok(ClientBuilder::new(client).with(Outermost(self)))
    }
}

#[async_trait::async_trait]
impl<Mode: BodyMode<Body>> Middleware for Outermost<Mode> {
    async fn handle(
        &self,
        mut request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response, Error> {
        let Self(layer) = self;
        let caller = extensions.get::<Caller>().cloned();
        let caller = caller.as_ref();
        let mut redirects = Redirects::new(&layer.settings.redirects);
        loop {
            let sent = layer.send(request, caller.as_slice(), |mut request| {
                redirects.before_sending(&mut request);
                next.clone().run(request, extensions)
            });
            let response = match sent.await {
                Ok(response) => response,
                Err(GateError::Blocked(blocked)) => {
                    return redirects.when_blocked(blocked).map_err(Error::middleware);
                }
                Err(GateError::Inner(error)) => return Err(error),
            };
            match redirects.next(&response) {
                Some(next) => request = next,
                None => return Ok(response),
            }
        }
    }
}
