//! One client's way to the server, whichever kind that is.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use http::{HeaderMap, StatusCode};
use safenode_sdk::Ending;

use super::child::Child;
use super::envelope::Envelope;
use super::events::Event;
use super::remote::RemoteSession;

#[derive(Clone)]
pub(super) enum Upstream {
    Child(Arc<Child>),
    Remote(Arc<RemoteSession>),
}

pub(super) enum Reply {
    Whole(Whole),
    Stream(BoxStream<'static, Result<Event, Failure>>),
}

/// An HTTP response that is not a stream.
pub(super) struct Whole {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Whether the body is known to be the response to a request, whatever the status.
    pub is_answer: bool,
}

/// Why the server has no answer.
pub(super) struct Failure {
    pub why: String,
    pub ending: Ending,
}

impl Upstream {
    pub async fn send(&self, message: Vec<u8>, headers: HeaderMap) -> Result<Reply, Failure> {
        match self {
            Self::Child(child) => child.send(message).await,
            Self::Remote(remote) => remote.post(message, headers).await,
        }
    }

    /// Opens a legacy session's stream of messages that belong to no request, or resumes a stream.
    pub async fn listen(&self, headers: HeaderMap) -> Result<Reply, Failure> {
        match self {
            Self::Child(child) => Ok(child.listen()),
            Self::Remote(remote) => remote.get(headers).await,
        }
    }

    /// Whether the server has left, or has forgotten the session.
    pub fn has_ended(&self) -> bool {
        match self {
            Self::Child(child) => child.has_ended(),
            Self::Remote(remote) => remote.has_ended(),
        }
    }

    /// Tells the server that the session is over.
    pub async fn end(&self) {
        match self {
            Self::Child(child) => child.end(),
            Self::Remote(remote) => remote.delete().await,
        }
    }
}

impl Whole {
    pub fn empty(status: StatusCode) -> Self {
        Self {
            status,
            headers: HeaderMap::new(),
            body: Vec::new(),
            is_answer: false,
        }
    }

    pub fn json(status: StatusCode, body: Vec<u8>) -> Self {
        let mut whole = Self::empty(status);
        let json = http::HeaderValue::from_static(super::headers::JSON);
        whole.headers.insert(http::header::CONTENT_TYPE, json);
        whole.body = body;
        whole
    }

    /// A JSON-RPC response that did not come by HTTP, with the status that the protocol gives it.
    pub fn answer(message: Vec<u8>, is_modern: bool) -> Self {
        let answer = Envelope::read(&message).unwrap_or_default();
        let status = match answer.error_code() {
            Some(_) if answer.id.is_none() => StatusCode::BAD_REQUEST,
            Some(-32022..=-32020) if is_modern => StatusCode::BAD_REQUEST,
            Some(-32601) if is_modern => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        };
        Self {
            is_answer: true,
            ..Self::json(status, message)
        }
    }
}

impl Failure {
    /// The server cannot have acted on the message.
    pub fn unsent(why: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            ending: Ending::NotRun,
        }
    }

    /// The server may have acted on it.
    pub fn broken(why: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            ending: Ending::Failed,
        }
    }
}
