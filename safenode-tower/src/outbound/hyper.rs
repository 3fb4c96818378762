//! The outbound layer on `http::Request`, as hyper-util and tonic use it.

use std::sync::Arc;

use http::{Request, Response};
use safenode_sdk::{Caller, Permit};
use tower::{Service, ServiceExt};

use super::host::default_port;
use super::{Call, OutboundLayer};
use crate::body::BodyMode;
use crate::enforcer::is_success;
use crate::service::{Handle, ResponseFuture};
use crate::{GateError, trace};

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
            let (mut parts, body) = request.into_parts();
            let uri = &parts.uri;
            let call = Call {
                method: &parts.method,
                host: uri.host().unwrap_or_default(),
                port: uri.port_u16().or(uri.scheme_str().and_then(default_port)),
                path: uri.path(),
                query: uri.query(),
                headers: &parts.headers,
                scheme: uri.scheme_str(),
            };
            let caller = parts.extensions.get::<Caller>();
            let (body, action) = self
                .describe::<Mode, In>(call, parts.version, caller.as_slice(), body)
                .await;
            trace::pass_on(action.as_ref(), &mut parts.headers);
            let send = async move |permit: Option<Permit>| {
                let mut response = inner.oneshot(Request::from_parts(parts, body)).await?;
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
        })
    }
}
