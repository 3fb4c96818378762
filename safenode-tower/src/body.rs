//! Reads a body for the policy, and hands the same bytes on.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::{BoxBody, UnsyncBoxBody};
use http_body_util::{BodyExt, Full};
use safenode_sdk::{Detail, Error, MAX_PART_BYTES};

use crate::Streamed;

/// How much of a body is read for the policy. A body past either limit is refused, under
/// fail-open too.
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

/// A body that can be read for the policy and then put back together: those of axum and reqwest,
/// and `Full`, `BoxBody` and `UnsyncBoxBody`.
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

impl<B: Body> Replay<B> {
    /// Whether the bytes that were read are all there is.
    #[cfg(feature = "reqwest")]
    fn is_whole(&self) -> bool {
        self.rest.is_none() && self.last.is_none()
    }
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
            let read = std::mem::take(&mut self.read);
            return Poll::Ready(Some(Ok(Frame::data(read))));
        }
        if let Some(last) = self.last.take() {
            return Poll::Ready(Some(last));
        }
        match &mut self.rest {
            Some(rest) => Pin::new(rest).poll_frame(context),
            None => Poll::Ready(None),
        }
    }

    fn size_hint(&self) -> SizeHint {
        let unread = match &self.rest {
            _ if self.last.is_some() => None,
            Some(rest) => rest.size_hint().exact(),
            None => Some(0),
        };
        match unread {
            Some(unread) => SizeHint::with_exact(unread.saturating_add(self.read.len() as u64)),
            None => SizeHint::default(),
        }
    }
}

impl InspectableBody for Full<Bytes> {
    fn from_replay(replay: Replay<Self>) -> Self {
        // It has one frame, so it was read whole or not at all.
        match replay.rest {
            Some(unread) if replay.read.is_empty() => unread,
            _ => Self::new(replay.read),
        }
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
        if replay.is_whole() {
            replay.read.into()
        } else {
            Self::wrap(replay)
        }
    }
}

pub(crate) fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::InvalidAction(Detail::new(format_args!("its body {why}")))
}

fn too_large(limits: BodyLimits) -> Error {
    Error::PayloadTooLarge(Detail::new(format_args!(
        "its body is over {} bytes",
        limits.bytes
    )))
}

/// Moves the body's data to `read`. The trailers or the error that end it go to `last`.
async fn read_frames<B: InspectableBody>(
    body: &mut B,
    read: &mut BytesMut,
    last: &mut Option<Result<Frame<Bytes>, B::Error>>,
    limits: BodyLimits,
) -> Result<(), Error> {
    while let Some(frame) = body.frame().await {
        match frame.map(Frame::into_data) {
            Ok(Ok(data)) => read.extend_from_slice(&data),
            Ok(Err(trailers)) => *last = Some(Ok(trailers)),
            Err(error) => {
                *last = Some(Err(error));
                return Err(unreadable("was cut short"));
            }
        }
        // A declared length is only a claim.
        if read.len() > limits.bytes {
            return Err(too_large(limits));
        }
    }
    Ok(())
}

/// The body to pass on, and a copy of its bytes.
async fn read<B>(mut body: B, limits: BodyLimits) -> (B, Result<Bytes, Error>)
where
    B: InspectableBody<Error: Send>,
{
    if body.size_hint().lower() > limits.bytes as u64 {
        return (body, Err(too_large(limits)));
    }
    let mut read = BytesMut::new();
    let mut last = None;
    let reading = read_frames(&mut body, &mut read, &mut last, limits);
    let result = match tokio::time::timeout(limits.time, reading).await {
        Ok(result) => result,
        Err(_) => Err(unreadable("took too long to arrive")),
    };
    let read = read.freeze();
    let replay = Replay {
        read: read.clone(),
        last,
        rest: result.is_err().then_some(body),
    };
    (B::from_replay(replay), result.map(|()| read))
}

/// Whether a layer can read a body of the type `B`.
#[doc(hidden)]
pub trait BodyMode<B>: Send + Sync + 'static {
    /// Whether the body is known to be empty without reading it.
    fn is_empty(body: &B) -> bool;

    /// Whether the body is known to have no declared length.
    fn is_stream(body: &B) -> bool;

    /// The body to pass on, and a copy of its bytes.
    fn read(body: B, limits: BodyLimits) -> impl Future<Output = (B, Result<Bytes, Error>)> + Send;
}

impl<B: Send> BodyMode<B> for Streamed {
    fn is_empty(_: &B) -> bool {
        false
    }

    fn is_stream(_: &B) -> bool {
        false
    }

    async fn read(body: B, _: BodyLimits) -> (B, Result<Bytes, Error>) {
        let why = "may hold a value that the check needs; add `inspect_body` to the layer";
        (body, Err(unreadable(why)))
    }
}

impl<B: InspectableBody<Error: Send>> BodyMode<B> for BodyLimits {
    fn is_empty(body: &B) -> bool {
        body.is_end_stream()
    }

    fn is_stream(body: &B) -> bool {
        body.size_hint().exact().is_none()
    }

    async fn read(body: B, limits: BodyLimits) -> (B, Result<Bytes, Error>) {
        read(body, limits).await
    }
}
