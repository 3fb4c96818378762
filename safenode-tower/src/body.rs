//! Reads a JSON body for the policy, and hands the same bytes on.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::{BoxBody, UnsyncBoxBody};
use http_body_util::{BodyExt, Full};
use safenode_sdk::json;
use safenode_sdk::{Detail, Error, MAX_PART_BYTES};
use serde_json::Value;

use crate::Streamed;
use crate::capture::Inspected;

/// How much of a JSON body is read for the policy. A body past either limit is refused, under fail-open too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BodyLimits {
    /// 256 KiB by default, which is also the most that a service takes.
    pub bytes: usize,
    /// 10 s by default.
    pub time: Duration,
}

impl Default for BodyLimits {
    fn default() -> Self {
        Self {
            bytes: MAX_PART_BYTES,
            time: Duration::from_secs(10),
        }
    }
}

/// A body that can be read for the policy and then put back together: those of axum and reqwest, and `Full`, `BoxBody`
/// and `UnsyncBoxBody`.
pub trait InspectableBody: Body<Data = Bytes> + Send + Unpin + Sized + 'static {
    /// Wraps what was read, and whatever was not.
    fn from_replay(replay: Replay<Self>) -> Self;
}

/// The part of a body that was read, followed by the rest of it.
#[derive(Debug)]
pub struct Replay<B: Body> {
    read: Bytes,
    /// The trailers or the error that ended the reading.
    last: Option<Result<Frame<Bytes>, B::Error>>,
    rest: Option<B>,
}

// Nothing is pinned in place: the inner body is only polled if it is `Unpin` itself.
impl<B: Body> Unpin for Replay<B> {}

impl<B: Body<Data = Bytes> + Unpin> Body for Replay<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        if !self.read.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.read)))));
        }
        match (self.last.take(), &mut self.rest) {
            (None, Some(rest)) => Pin::new(rest).poll_frame(context),
            (last, _) => Poll::Ready(last),
        }
    }

    fn size_hint(&self) -> SizeHint {
        if self.rest.is_none() && self.last.is_none() {
            SizeHint::with_exact(self.read.len() as u64)
        } else {
            SizeHint::default()
        }
    }
}

impl InspectableBody for Full<Bytes> {
    fn from_replay(replay: Replay<Self>) -> Self {
        // It has one frame, so it was read whole or not at all.
        replay
            .rest
            .filter(|_| replay.read.is_empty())
            .unwrap_or_else(|| Self::new(replay.read))
    }
}

impl<E: Send + Sync + 'static> InspectableBody for BoxBody<Bytes, E> {
    fn from_replay(replay: Replay<Self>) -> Self {
        Self::new(replay)
    }
}

impl<E: Send + 'static> InspectableBody for UnsyncBoxBody<Bytes, E> {
    fn from_replay(replay: Replay<Self>) -> Self {
        Self::new(replay)
    }
}

#[cfg(feature = "axum")]
impl InspectableBody for axum::body::Body {
    fn from_replay(replay: Replay<Self>) -> Self {
        Self::new(replay)
    }
}

#[cfg(feature = "reqwest")]
impl InspectableBody for reqwest::Body {
    fn from_replay(replay: Replay<Self>) -> Self {
        // Plain bytes can be sent again on a redirect or a retry, and a wrapped body cannot.
        if replay.rest.is_none() && replay.last.is_none() {
            replay.read.into()
        } else {
            Self::wrap(replay)
        }
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::InvalidAction(Detail::new(format_args!("its body {why}")))
}

/// The body to pass on, and its JSON: none if it is of another type, and null if it is empty.
async fn inspect<B>(
    headers: &HeaderMap,
    body: B,
    limits: BodyLimits,
) -> (B, Result<Option<Value>, Error>)
where
    B: InspectableBody<Error: Send>,
{
    // Any type that mentions JSON, since axum's `Json` takes more of them than the standards do.
    let is_json = |kind: &http::HeaderValue| {
        kind.as_bytes()
            .split(|byte| *byte == b';')
            .take(1)
            .flat_map(|essence| essence.windows(4))
            .any(|part| part.eq_ignore_ascii_case(b"json"))
    };
    if !headers
        .get_all(http::header::CONTENT_TYPE)
        .iter()
        .any(is_json)
    {
        let is_empty = body.is_end_stream();
        return (body, Ok(is_empty.then_some(Value::Null)));
    }
    let too_large = || {
        Error::PayloadTooLarge(Detail::new(format_args!(
            "its body is over {} bytes",
            limits.bytes
        )))
    };
    if headers
        .get_all(http::header::CONTENT_ENCODING)
        .iter()
        .any(|coding| !coding.as_bytes().eq_ignore_ascii_case(b"identity"))
    {
        return (body, Err(unreadable("is compressed; send it uncompressed")));
    }
    if body.size_hint().lower() > limits.bytes as u64 {
        return (body, Err(too_large()));
    }
    let (mut read, mut last, mut rest) = (BytesMut::new(), None, Some(body));
    let reading = async {
        while let Some(frame) = match &mut rest {
            Some(body) => body.frame().await,
            None => None,
        } {
            match frame.map(Frame::into_data) {
                Ok(Ok(data)) => read.extend_from_slice(&data),
                Ok(Err(trailers)) => last = Some(Ok(trailers)),
                Err(error) => {
                    last = Some(Err(error));
                    return Err(unreadable("was cut short"));
                }
            }
            // A declared length is only a claim.
            if read.len() > limits.bytes {
                return Err(too_large());
            }
        }
        rest = None;
        Ok(())
    };
    let done = tokio::time::timeout(limits.time, reading)
        .await
        .unwrap_or_else(|_| Err(unreadable("took too long to arrive")));
    let value = done.and_then(|()| match read.is_empty() {
        true => Ok(Value::Null),
        false => json::parse(&read)
            .map_err(|error| unreadable(format_args!("is not valid JSON: {error}"))),
    });
    (
        B::from_replay(Replay {
            read: read.freeze(),
            last,
            rest,
        }),
        value.map(Some),
    )
}

/// Whether, and how, a layer looks at a body of the type `B`.
#[doc(hidden)]
pub trait BodyMode<B>: Send + Sync + 'static {
    fn look(&self, headers: &HeaderMap, body: B) -> impl Future<Output = (B, Inspected)> + Send;
}

impl<B: Send> BodyMode<B> for Streamed {
    async fn look(&self, _: &HeaderMap, body: B) -> (B, Inspected) {
        (body, None)
    }
}

impl<B: InspectableBody<Error: Send>> BodyMode<B> for BodyLimits {
    async fn look(&self, headers: &HeaderMap, body: B) -> (B, Inspected) {
        let (body, json) = inspect(headers, body, *self).await;
        (body, Some(json))
    }
}
