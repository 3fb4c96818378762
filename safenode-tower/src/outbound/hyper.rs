//! The outbound layer on `http::Request`, as hyper-util and tonic use it.

use std::sync::Arc;

use http::uri::Authority;
use http::{Request, Response};
use tower::{Service, ServiceExt};

use super::{Call, OutboundLayer};
use crate::GateError;
use crate::body::BodyMode;
use crate::service::{Handle, ResponseFuture};

impl<S, Mode, In, Out> Handle<S, Request<In>> for OutboundLayer<Mode>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send> + Send + 'static,
    Mode: BodyMode<In>,
    In: Send + 'static,
{
    type Response = Response<Out>;
    type Error = GateError<S::Error>;

    fn handle(
        self: Arc<Self>,
        inner: S,
        request: Request<In>,
    ) -> ResponseFuture<Result<Response<Out>, Self::Error>> {
        Box::pin(async move {
            let (parts, mut body) = request.into_parts();
            let from_header =
                || Authority::try_from(parts.headers.get(http::header::HOST)?.as_bytes()).ok();
            let authority = parts.uri.authority().cloned().or_else(from_header);
            let (host, port) = authority.as_ref().map_or(("", None), |authority| {
                (authority.host(), authority.port_u16())
            });
            let call = Call {
                method: &parts.method,
                host,
                port,
                path: parts.uri.path(),
                query: parts.uri.query(),
                headers: &parts.headers,
            };
            let mut permit = None;
            if let Some((action, payload)) = self.describe(call) {
                let inspected;
                (body, inspected) = self.body.look(&parts.headers, body).await;
                permit = self.enforcer.admit_http(action, payload, inspected).await?;
            }
            let mut response = inner
                .oneshot(Request::from_parts(parts, body))
                .await
                .map_err(GateError::Inner)?;
            if let Some(permit) = permit {
                response.extensions_mut().insert(permit);
            }
            Ok(response)
        })
    }
}
