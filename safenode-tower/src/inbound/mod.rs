//! The layer for axum routes.

mod extract;
mod name;
mod response;

use std::fmt;
use std::sync::Arc;

use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{FromRequestParts, OriginalUri, RawPathParams, Request};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use safenode_sdk::{Action, Blocked, Caller, Gate, Problem};
use tower::{Layer, Service, ServiceExt};

pub use self::extract::Permit;
use crate::capture::{Capture, Head, Inspection, capture_options};
use crate::enforcer::{Enforcer, gate_options, is_success};
use crate::name::{is_grpc, refuse_method_override};
use crate::service::{Handle, ResponseFuture};
use crate::trace::TRACEPARENT;
use crate::{BodyLimits, GateError, Gated};

type Enrich = Arc<dyn Fn(Action, &Parts) -> Action + Send + Sync>;
type Skip = Arc<dyn Fn(&Parts) -> bool + Send + Sync>;
type Respond = Arc<dyn Fn(&Blocked, Response) -> Response + Send + Sync>;

/// Gates axum routes. It answers a blocked request itself: 403 for a denial or a review, 409 while
/// it waits in the queue of approvals, and 503 for no verdict.
///
/// The action is named like `DELETE /users/{id}`. Its payload has `path` and `params`, both
/// decoded, and its context has `method` and `route`. Add it with `route_layer`, after the routes:
/// one added later is not covered, which the [`Permit`] extractor catches.
///
/// Where no route is known, as under `nest_service`, the decoded path stands in for the route. A
/// tonic method is named like `gRPC shop.Orders/Cancel`. A [`Caller`] in the request's extensions
/// is added to the context.
///
/// ```
/// use axum::{Router, routing::post};
/// use safenode_tower::{HttpGateLayer, Permit};
///
/// async fn refund(_: Permit) -> &'static str {
///     "refunded"
/// }
///
/// # fn demo(gate: safenode_sdk::Gate) -> Router {
/// let layer = HttpGateLayer::new(gate).action("issue_refund");
/// Router::new().route("/refunds", post(refund).route_layer(layer))
/// # }
/// ```
#[derive(Clone)]
pub struct HttpGateLayer {
    enforcer: Enforcer,
    capture: Capture,
    name: Option<String>,
    shows_reasons: bool,
    enrich: Vec<Enrich>,
    skip: Option<Skip>,
    respond: Option<Respond>,
}

impl HttpGateLayer {
    /// Checks each request's method, route and path parameters.
    pub fn new(gate: Gate) -> Self {
        Self {
            enforcer: Enforcer::new(gate),
            capture: Capture::default(),
            name: None,
            shows_reasons: false,
            enrich: Vec::new(),
            skip: None,
            respond: None,
        }
    }

    /// Names the action, such as `issue_refund`.
    #[must_use]
    pub fn action(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// Adds context from the request, such as the signed-in user that an outer layer put in its
    /// extensions.
    #[must_use]
    pub fn context_with(
        mut self,
        enrich: impl Fn(Action, &Parts) -> Action + Send + Sync + 'static,
    ) -> Self {
        self.enrich.push(Arc::new(enrich));
        self
    }

    /// Puts JSON and form bodies in the payload, under `body`, where they are redacted. One that is
    /// too large gets 413, and one that is too slow, compressed or unreadable gets 400. Bodies of
    /// other types stream through.
    #[must_use]
    pub fn inspect_body(mut self, limits: BodyLimits) -> Self {
        self.capture.inspect(Inspection::JsonAndForms, limits);
        self
    }

    /// [`inspect_body`](Self::inspect_body) for JSON bodies alone.
    #[must_use]
    pub fn inspect_json(mut self, limits: BodyLimits) -> Self {
        self.capture.inspect(Inspection::Json, limits);
        self
    }

    /// Tells callers the policy's reasons, which otherwise stay private.
    #[must_use]
    pub fn show_reasons(self) -> Self {
        Self {
            shows_reasons: true,
            ..self
        }
    }

    /// Changes or replaces the response to a blocked request.
    #[must_use]
    pub fn on_block(
        self,
        respond: impl Fn(&Blocked, Response) -> Response + Send + Sync + 'static,
    ) -> Self {
        Self {
            respond: Some(Arc::new(respond)),
            ..self
        }
    }

    /// Lets the requests that `skip` accepts through unchecked, and without a permit.
    #[must_use]
    pub fn skip_if(self, skip: impl Fn(&Parts) -> bool + Send + Sync + 'static) -> Self {
        Self {
            skip: Some(Arc::new(skip)),
            ..self
        }
    }

    gate_options!();
    capture_options!();

    /// The request to pass on, and its action unless it is skipped.
    async fn describe(&self, request: Request) -> (Request, Option<Action>) {
        let (mut parts, body) = request.into_parts();
        if self.skip.as_ref().is_some_and(|skip| skip(&parts)) {
            return (Request::from_parts(parts, body), None);
        }
        let params = RawPathParams::from_request_parts(&mut parts, &()).await;
        // A nested router has had its prefix stripped.
        let uri = match parts.extensions.get::<OriginalUri>() {
            Some(OriginalUri(original)) => original,
            None => &parts.uri,
        };
        let mut action = name::action(self.name.as_deref(), &parts, uri.path());
        action = refuse_method_override(action, &parts.method, &parts.headers);
        let mut head = Head {
            path: uri.path(),
            query: uri.query(),
            headers: &parts.headers,
            params: None,
        };
        match params {
            Ok(params) => {
                head.params = Some(
                    params
                        .iter()
                        .map(|(name, value)| (name.to_owned(), value.into()))
                        .collect(),
                )
            }
            Err(RawPathParamsRejection::InvalidUtf8InPathParam(_)) => {
                action = action.invalid("a path parameter is not UTF-8");
            }
            Err(_) => {}
        }
        if let Some(parent) = parts.headers.get(TRACEPARENT) {
            action = action.traceparent(parent);
        }
        if let Some(caller) = parts.extensions.get::<Caller>() {
            action = action.caller(caller);
        }
        for enrich in &self.enrich {
            action = enrich(action, &parts);
        }
        let (body, action) = self
            .capture
            .add_request::<BodyLimits, _>(&self.enforcer, action, head, body)
            .await;
        (Request::from_parts(parts, body), Some(action))
    }

    fn refuse(&self, blocked: &Blocked, is_grpc: bool) -> Response {
        let problem = if self.shows_reasons {
            Problem::with_reasons(blocked)
        } else {
            Problem::new(blocked)
        };
        let response = if is_grpc {
            response::grpc(blocked, &problem)
        } else {
            problem.into_response()
        };
        match &self.respond {
            Some(respond) => respond(blocked, response),
            None => response,
        }
    }
}

impl<S> Layer<S> for HttpGateLayer {
    type Service = Gated<S, Self>;

    fn layer(&self, inner: S) -> Self::Service {
        Gated {
            inner,
            layer: Arc::new(self.clone()),
        }
    }
}

impl<S: Service<Request, Response = Response, Future: Send> + Send + 'static> Handle<S, Request>
    for HttpGateLayer
{
    type Response = Response;
    type Error = S::Error;

    fn handle(
        self: Arc<Self>,
        inner: S,
        request: Request,
    ) -> ResponseFuture<Result<Response, S::Error>> {
        Box::pin(async move {
            let is_grpc = is_grpc(request.headers());
            let (mut request, action) = self.describe(request).await;
            let call = |permit: Option<safenode_sdk::Permit>| {
                if let Some(permit) = permit {
                    request.extensions_mut().insert(permit);
                }
                inner.oneshot(request)
            };
            let has_succeeded =
                |response: &Response| is_success(response.status(), response.headers());
            match self.enforcer.run(action, call, has_succeeded).await {
                Ok(response) => Ok(response),
                Err(GateError::Blocked(blocked)) => Ok(self.refuse(&blocked, is_grpc)),
                Err(GateError::Inner(error)) => Err(error),
            }
        })
    }
}

impl fmt::Debug for HttpGateLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpGateLayer")
            .field("name", &self.name)
            .field("enforcer", &self.enforcer)
            .finish_non_exhaustive()
    }
}
