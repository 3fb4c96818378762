//! The outbound layer on `reqwest::Request`.

use std::sync::Arc;

use reqwest::{Body, Request, Response};
use safenode_sdk::{Caller, Permit};
use tower::{Service, ServiceExt};

use super::{Call, OutboundLayer};
use crate::body::BodyMode;
use crate::enforcer::is_success;
use crate::service::{Handle, ResponseFuture};
use crate::{BodyLimits, GateError, trace};

impl<Mode> OutboundLayer<Mode> {
    /// Checks one request, and only then lets `send` have it.
    pub(super) async fn send<E, Sent>(
        &self,
        mut request: Request,
        callers: &[&Caller],
        send: impl FnOnce(Request) -> Sent,
    ) -> Result<Response, GateError<E>>
    where
        Sent: Future<Output = Result<Response, E>>,
    {
        let body = request.body_mut().take();
        let had_body = body.is_some();
        let url = request.url();
        let call = Call {
            method: request.method(),
            host: url.host_str().unwrap_or_default(),
            port: url.port_or_known_default(),
            path: url.path(),
            query: url.query(),
            headers: request.headers(),
            scheme: Some(url.scheme()),
        };
        // A reqwest body can always be read for a mapping, whatever the layer's mode.
        let body = body.unwrap_or_default();
        let (body, action) = self
            .describe::<BodyLimits, Body>(call, request.version(), callers, body)
            .await;
        *request.body_mut() = had_body.then_some(body);
        trace::pass_on(action.as_ref(), request.headers_mut());

        let send = async move |permit: Option<Permit>| {
            let mut response = send(request).await?;
            if let Some(permit) = permit {
                response.extensions_mut().insert(permit);
            }
            Ok(response)
        };
        self.enforcer
            .run(action, send, |response| {
                is_success(response.status(), response.headers())
            })
            .await
    }
}

impl<S, Mode: BodyMode<Body>> Handle<S, Request> for OutboundLayer<Mode>
where
    S: Service<Request, Response = Response, Future: Send> + Send + 'static,
{
    type Response = Response;
    type Error = GateError<S::Error>;

    fn handle(
        self: Arc<Self>,
        inner: S,
        request: Request,
    ) -> ResponseFuture<Result<Response, Self::Error>> {
        Box::pin(async move {
            self.send(request, &[], |request| inner.oneshot(request))
                .await
        })
    }
}
