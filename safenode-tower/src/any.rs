//! The layer for any service.

use std::fmt;
use std::sync::Arc;

use safenode_sdk::{Action, Gate};
use tower::{Layer, Service, ServiceExt};

use crate::enforcer::{Enforcer, gate_options};
use crate::service::{Handle, ResponseFuture};
use crate::{GateError, Gated};

type Skip<Request> = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

/// Gates any `tower::Service`, given a closure from its request to an [`Action`].
///
/// For HTTP, [`OutboundLayer`](crate::OutboundLayer) needs no closure and puts the permit on the
/// response.
///
/// ```
/// use safenode_sdk::{Action, Gate};
/// use safenode_tower::GateLayer;
/// use tower::{ServiceBuilder, service_fn};
///
/// # fn demo(gate: Gate) {
/// struct Refund { amount: f64 }
///
/// let to_action = |refund: &Refund| Action::new("issue_refund").cost_estimate(refund.amount);
/// let refunds = ServiceBuilder::new()
///     .layer(GateLayer::new(gate, to_action))
///     .service(service_fn(|_: Refund| async { Ok::<_, std::io::Error>(()) }));
/// # }
/// ```
pub struct GateLayer<Request> {
    enforcer: Enforcer,
    to_action: Arc<dyn Fn(&Request) -> Action + Send + Sync>,
    skip: Option<Skip<Request>>,
}

impl<Request> GateLayer<Request> {
    /// Checks the action that `to_action` makes of each request.
    pub fn new(gate: Gate, to_action: impl Fn(&Request) -> Action + Send + Sync + 'static) -> Self {
        Self {
            enforcer: Enforcer::new(gate),
            to_action: Arc::new(to_action),
            skip: None,
        }
    }

    /// Lets the requests that `skip` accepts through unchecked.
    #[must_use]
    pub fn skip_if(self, skip: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        Self {
            skip: Some(Arc::new(skip)),
            ..self
        }
    }

    gate_options!();
}

impl<S, Request> Layer<S> for GateLayer<Request> {
    type Service = Gated<S, Self>;

    fn layer(&self, inner: S) -> Self::Service {
        Gated {
            inner,
            layer: Arc::new(self.clone()),
        }
    }
}

impl<S, Request: Send + 'static> Handle<S, Request> for GateLayer<Request>
where
    S: Service<Request, Future: Send> + Send + 'static,
{
    type Response = S::Response;
    type Error = GateError<S::Error>;

    fn handle(
        self: Arc<Self>,
        inner: S,
        request: Request,
    ) -> ResponseFuture<Result<S::Response, Self::Error>> {
        Box::pin(async move {
            let is_skipped = self.skip.as_ref().is_some_and(|skip| skip(&request));
            let action = (!is_skipped).then(|| (self.to_action)(&request));
            self.enforcer
                .run(action, |_| inner.oneshot(request), |_| true)
                .await
        })
    }
}

impl<Request> Clone for GateLayer<Request> {
    fn clone(&self) -> Self {
        Self {
            enforcer: self.enforcer.clone(),
            to_action: Arc::clone(&self.to_action),
            skip: self.skip.clone(),
        }
    }
}

impl<Request> fmt::Debug for GateLayer<Request> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GateLayer")
            .field("enforcer", &self.enforcer)
            .finish_non_exhaustive()
    }
}
