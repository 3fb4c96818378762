//! Two things that reqwest does not do as it connects: tell whether a request's connection is new,
//! and spare an HTTP/2 server one handshake for each call that finds no connection.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper_util::client::legacy::connect::Connection;
use reqwest::{Request, Response};
use tokio::sync::Mutex;
use tower::{BoxError, Service, ServiceExt};

tokio::task_local! {
    /// Whether the request that this task is sending has opened a connection.
    static HAS_CONNECTED: Cell<bool>;
}

/// Sends the request, and also tells whether a [`Connector`] opened a connection for it.
pub(super) async fn execute(
    http: &reqwest::Client,
    request: Request,
) -> (reqwest::Result<Response>, bool) {
    let pending = http.execute(request);
    let sending = async move {
        let result = pending.await;
        (result, HAS_CONNECTED.with(Cell::get))
    };
    HAS_CONNECTED.scope(Cell::new(false), sending).await
}

/// Wraps reqwest's connector. That is costly to clone, and every request clones this twice.
#[derive(Clone)]
pub(super) struct Connector<S>(Arc<Shared<S>>);

struct Shared<S> {
    inner: S,
    /// False while the latest connection is HTTP/1, where each call needs one of its own.
    may_be_http2: AtomicBool,
    /// Held by the call that is opening a connection for all.
    turn: Mutex<()>,
    longest_turn_wait: Duration,
}

impl<S> Connector<S> {
    pub fn new(inner: S, longest_turn_wait: Duration) -> Self {
        Self(Arc::new(Shared {
            inner,
            may_be_http2: AtomicBool::new(true),
            turn: Mutex::new(()),
            longest_turn_wait,
        }))
    }
}

impl<S> Shared<S> {
    async fn connect<Target>(self: Arc<Self>, target: Target) -> Result<S::Response, BoxError>
    where
        S: Service<Target, Response: Connection, Error = BoxError> + Clone,
    {
        // The wait is bounded, so that one stuck handshake does not hold up the others.
        let mut turn = None;
        if self.may_be_http2.load(Ordering::Relaxed) {
            turn = tokio::time::timeout(self.longest_turn_wait, self.turn.lock())
                .await
                .ok();
        }
        if !self.may_be_http2.load(Ordering::Relaxed) {
            drop(turn.take());
        }
        // If a pooled connection came free meanwhile, this goes on in a task with no request.
        if HAS_CONNECTED.try_with(Cell::get).is_err() {
            return Err("no request needs this connection any more".into());
        }
        let connection = self.inner.clone().oneshot(target).await?;
        let is_http2 = connection.connected().is_negotiated_h2();
        self.may_be_http2.store(is_http2, Ordering::Relaxed);
        let _ = HAS_CONNECTED.try_with(|has_connected| has_connected.set(true));
        Ok(connection)
    }
}

impl<S, Target> Service<Target> for Connector<S>
where
    S: Service<Target, Response: Connection, Error = BoxError, Future: Send>,
    S: Clone + Send + Sync + 'static,
    Target: Send + 'static,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<S::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Target) -> Self::Future {
        Box::pin(Arc::clone(&self.0).connect(target))
    }
}
