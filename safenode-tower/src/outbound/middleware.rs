//! The outbound layer as a `reqwest-middleware` middleware.

use http::Extensions;
use reqwest::{Body, Request, Response};
use reqwest_middleware::{ClientBuilder, Error, Middleware, Next};

use super::OutboundLayer;
use super::redirect::{self, Reach, Redirects};
use crate::GateError;
use crate::body::BodyMode;

/// Private, so that it cannot be put on a client that follows redirects below it.
struct Outermost<Mode>(OutboundLayer<Mode>, Reach);

impl<Mode: BodyMode<Body>> OutboundLayer<Mode> {
    /// Starts a `reqwest-middleware` client with this layer outermost, so that a retry middleware
    /// added next is inside the gate. Each hop of a redirect is checked. A block is an
    /// `Error::Middleware` that downcasts to [`Blocked`](safenode_sdk::Blocked).
    pub fn reqwest_middleware(
        self,
        builder: reqwest::ClientBuilder,
    ) -> reqwest::Result<ClientBuilder> {
        let (client, reach) = redirect::client(builder)?;
        Ok(ClientBuilder::new(client).with(Outermost(self, reach)))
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
        let mut redirects = Redirects::new(self.1);
        loop {
            let sent = self.0.send(request, |mut request| {
                redirects.remember(&mut request);
                next.clone().run(request, extensions)
            });
            let response = sent.await.map_err(|error| match error {
                GateError::Blocked(blocked) => Error::middleware(blocked),
                GateError::Inner(error) => error,
            })?;
            match redirects.next(&response) {
                Some(next) => request = next,
                None => return Ok(response),
            }
        }
    }
}
