//! The layer for axum routes.

mod extract;
mod response;

use std::fmt;
use std::sync::Arc;

use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{FromRequestParts, MatchedPath, OriginalUri, RawPathParams, Request};
use axum::response::Response;
use http::Method;
use http::request::Parts;
use safenode_sdk::{Action, Blocked, Gate};
use serde_json::{Map, Value};
use tower::{Layer, Service, ServiceExt};

pub use self::extract::Permit;
use self::response::Reasons;
use crate::body::BodyMode;
use crate::capture::{self, Capture, capture_options};
use crate::enforcer::{Enforcer, gate_options};
use crate::service::{Handle, ResponseFuture};
use crate::{BodyLimits, Gated};

type Enrich = Arc<dyn Fn(Action, &Parts) -> Action + Send + Sync>;
type Skip = Arc<dyn Fn(&Parts) -> bool + Send + Sync>;
type Respond = Arc<dyn Fn(&Blocked, Response) -> Response + Send + Sync>;

/// Gates axum routes. It answers a blocked request itself: 403 for a denial or a review, and 503
/// for no verdict.
///
/// The action is named like `DELETE /users/{id}`. Its payload has `path` and `params`, both
/// decoded, and its context has `method` and `route`. Add it with `route_layer`, after the routes:
/// one added later is not covered, which the [`Permit`] extractor catches.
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
    body: Option<BodyLimits>,
    reasons: Reasons,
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
            body: None,
            reasons: Reasons::Hidden,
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

    /// Puts JSON bodies in the payload, under `body`, where they are redacted. One that is too
    /// large gets 413, and one that is too slow, compressed, unreadable or has a key twice gets
    /// 400. Bodies of other types stream through.
    #[must_use]
    pub fn inspect_json(self, limits: BodyLimits) -> Self {
        Self {
            body: Some(limits),
            ..self
        }
    }

    /// Tells callers the policy's reasons, which otherwise stay private.
    #[must_use]
    pub fn show_reasons(self) -> Self {
        Self {
            reasons: Reasons::Shown,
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

    async fn describe(&self, parts: &mut Parts) -> (Action, Map<String, Value>) {
        let params = RawPathParams::from_request_parts(parts, &()).await;
        // HEAD runs the GET handler, so it must meet the same rules.
        let method = if parts.method == Method::HEAD {
            "GET"
        } else {
            parts.method.as_str()
        };
        // The caller writes the path, so it never names the action.
        let route = parts
            .extensions
            .get::<MatchedPath>()
            .map_or("(unmatched)", MatchedPath::as_str);
        let mut action = Action::new(
            self.name
                .clone()
                .unwrap_or_else(|| [method, " ", route].concat()),
        );
        action = action.context("method", method).context("route", route);
        // A nested router has had its prefix stripped.
        let uri = parts
            .extensions
            .get::<OriginalUri>()
            .map_or(&parts.uri, |original| &original.0);
        let mut payload = self
            .capture
            .payload(uri.path(), uri.query(), &parts.headers);
        match params {
            Ok(params) if params.iter().next().is_some() => {
                payload.insert("params".into(), params.iter().collect());
            }
            Err(RawPathParamsRejection::InvalidUtf8InPathParam(_)) => {
                action = action.invalid("a path parameter is not UTF-8")
            }
            _ => {}
        }
        for enrich in &self.enrich {
            action = enrich(action, parts);
        }
        (action, payload)
    }

    async fn admit(&self, request: Request) -> Result<Request, Response> {
        let (mut parts, mut body) = request.into_parts();
        if self.skip.as_ref().is_some_and(|skip| skip(&parts)) {
            return Ok(Request::from_parts(parts, body));
        }
        let (action, payload) = self.describe(&mut parts).await;
        let mut inspected = None;
        if let Some(limits) = self.body {
            (body, inspected) = limits.look(&parts.headers, body).await;
        }
        let checked = self.enforcer.admit_http(action, payload, inspected).await;
        let permit =
            checked.map_err(|blocked| self.refuse(&blocked, capture::is_grpc(&parts.headers)))?;
        if let Some(permit) = permit {
            parts.extensions.insert(permit);
        }
        Ok(Request::from_parts(parts, body))
    }

    fn refuse(&self, blocked: &Blocked, is_grpc: bool) -> Response {
        let response = if is_grpc {
            response::grpc(blocked, self.reasons)
        } else {
            response::problem(blocked, self.reasons)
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
            match self.admit(request).await {
                Ok(request) => inner.oneshot(request).await,
                Err(response) => Ok(response),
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
