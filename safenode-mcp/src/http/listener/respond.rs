//! Makes HTTP responses.

use std::convert::Infallible;
use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;

use crate::http::conversation::Output;
use crate::http::events::Event;
use crate::http::headers::EVENT_STREAM;
use crate::http::upstream::Whole;
use crate::session::INVALID_REQUEST;

/// A response is never silent for longer, so that nothing on the way takes it for dead.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// A request that goes no further.
pub(super) struct Refusal {
    status: StatusCode,
    /// The body, which is a JSON-RPC error.
    message: Value,
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl Display) -> Self {
        let error = json!({
            "code": INVALID_REQUEST,
            "message": format!("Refused by the gateway: {why}."),
        });
        let message = json!({ "jsonrpc": "2.0", "error": error });
        Self { status, message }
    }

    pub fn bad(why: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    pub fn busy(why: &str) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, why)
    }

    /// A 400 with an error of the protocol's own, for the request with this id.
    pub fn of_request(id: &Value, error: &Value) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            message: json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        }
    }

    pub fn into_response(self) -> Response {
        let body = self.message.to_string();
        let mut response = whole(Whole::json(self.status, body.into()));
        match self.status {
            StatusCode::UNAUTHORIZED => set(&mut response, WWW_AUTHENTICATE, "Bearer"),
            StatusCode::METHOD_NOT_ALLOWED => set(&mut response, ALLOW, "POST"),
            StatusCode::TOO_MANY_REQUESTS => set(&mut response, RETRY_AFTER, "1"),
            _ => {}
        }
        response
    }
}

pub(super) fn whole(whole: Whole) -> Response {
    let mut response = Response::new(Full::from(whole.body).boxed_unsync());
    *response.status_mut() = whole.status;
    *response.headers_mut() = whole.headers;
    response
}

/// The response to a message that is no request.
pub(super) async fn acknowledgement(mut outputs: Receiver<Output>) -> Response {
    let mut response = Whole::empty(StatusCode::ACCEPTED);
    while let Some(output) = outputs.recv().await {
        if let Output::Whole(given) = output
            && response.status.is_success()
        {
            response = given;
        }
    }
    whole(response)
}

/// A plain response if the first output is one, and otherwise a stream.
pub(super) async fn plain_or_stream(mut outputs: Receiver<Output>) -> Response {
    match timeout(KEEP_ALIVE, outputs.recv()).await {
        Ok(Some(Output::Whole(given))) => whole(given),
        Ok(first) => event_stream(first.and_then(Output::into_event), outputs),
        Err(_) => event_stream(Some(Event::default()), outputs),
    }
}

pub(super) fn event_stream(first: Option<Event>, outputs: Receiver<Output>) -> Response {
    let rest = stream::unfold(outputs, async |mut outputs| {
        let event = match timeout(KEEP_ALIVE, outputs.recv()).await {
            Ok(output) => output?.into_event(),
            Err(_) => Some(Event::default()),
        };
        Some((stream::iter(event), outputs))
    });
    let events = stream::iter(first).chain(rest.flatten());
    let frames = events.map(|event| Ok(Frame::data(event.encode().into())));
    let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
    set(&mut response, CONTENT_TYPE, EVENT_STREAM);
    set(&mut response, CACHE_CONTROL, "no-cache, no-transform");
    set(
        &mut response,
        HeaderName::from_static("x-accel-buffering"),
        "no",
    );
    response
}

fn set(response: &mut Response, name: HeaderName, value: &'static str) {
    let value = HeaderValue::from_static(value);
    response.headers_mut().insert(name, value);
}
