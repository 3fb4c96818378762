//! The one service behind all three layers.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tower::Service;

/// A gated call under way.
pub type ResponseFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// A service behind one of this crate's layers.
///
/// It is always ready, and waits for the inner service only after the verdict, so a slow policy
/// holds none of the inner service's capacity. Put load shedding, and any limit on waiting calls,
/// outside it.
#[derive(Debug)]
pub struct Gated<S, L> {
    pub(crate) inner: S,
    pub(crate) layer: Arc<L>,
}

impl<S: Clone, L> Clone for Gated<S, L> {
    fn clone(&self) -> Self {
        Self {
            inner: self.inner.clone(),
            layer: Arc::clone(&self.layer),
        }
    }
}

/// How a layer handles one request to the service `S`.
#[doc(hidden)]
pub trait Handle<S, Request> {
    type Response;
    type Error;

    /// Must not touch `inner` before the verdict: some services start work in `call`.
    fn handle(
        self: Arc<Self>,
        inner: S,
        request: Request,
    ) -> ResponseFuture<Result<Self::Response, Self::Error>>;
}

impl<S: Clone, L: Handle<S, Request>, Request> Service<Request> for Gated<S, L> {
    type Response = L::Response;
    type Error = L::Error;
    type Future = ResponseFuture<Result<L::Response, L::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), L::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        Arc::clone(&self.layer).handle(self.inner.clone(), request)
    }
}
