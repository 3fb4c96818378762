//! Tells whether a request went out on a new connection or a reused one, which reqwest does not.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use reqwest::{Request, Response};
use tower::{Service, ServiceExt};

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
pub(super) struct Connector<S>(Arc<S>);

impl<S> Connector<S> {
    pub fn new(inner: S) -> Self {
        Self(Arc::new(inner))
    }
}

impl<S, Target> Service<Target> for Connector<S>
where
    S: Service<Target, Future: Send> + Clone + Send + 'static,
    Target: Send + 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Target) -> Self::Future {
        let connecting = S::clone(&self.0).oneshot(target);
        Box::pin(async move {
            let connection = connecting.await?;
            // If a pooled connection came free first, a task with no request finishes this one.
            let _ = HAS_CONNECTED.try_with(|has_connected| has_connected.set(true));
            Ok(connection)
        })
    }
}
