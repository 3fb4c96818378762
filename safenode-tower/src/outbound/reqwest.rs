//! The outbound layer on `reqwest::Request`.

use std::sync::Arc;

use reqwest::{Body, Request, Response};
use safenode_sdk::{Blocked, Permit};
use tower::{Service, ServiceExt};

use super::{Call, OutboundLayer};
use crate::GateError;
use crate::body::BodyMode;
use crate::service::{Handle, ResponseFuture};

impl<Mode: BodyMode<Body>> OutboundLayer<Mode> {
    async fn admit(&self, request: &mut Request) -> Result<Option<Permit>, Blocked> {
        let url = request.url();
        let call = Call {
            method: request.method(),
            host: url.host_str().unwrap_or_default(),
            port: url.port(),
            path: url.path(),
            query: url.query(),
            headers: request.headers(),
        };
        let Some((action, payload)) = self.describe(call) else {
            return Ok(None);
        };
        let given = request.body_mut().take();
        let had_body = given.is_some();
        let (body, inspected) = self
            .body
            .look(request.headers(), given.unwrap_or_default())
            .await;
        *request.body_mut() = had_body.then_some(body);
        self.enforcer.admit_http(action, payload, inspected).await
    }

    /// Checks one request, and only then lets `send` have it.
    pub(super) async fn send<E, Sent>(
        &self,
        mut request: Request,
        send: impl FnOnce(Request) -> Sent,
    ) -> Result<Response, GateError<E>>
    where
        Sent: Future<Output = Result<Response, E>>,
    {
        let permit = self.admit(&mut request).await?;
        let mut response = send(request).await.map_err(GateError::Inner)?;
        if let Some(permit) = permit {
            response.extensions_mut().insert(permit);
        }
        Ok(response)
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
        Box::pin(async move { self.send(request, |request| inner.oneshot(request)).await })
    }
}
