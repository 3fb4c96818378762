//! Waits for an answer that often comes at once, and then needs no timer and no tokio runtime.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use crate::policy::BoxFuture;

/// The answer, or `None` if it does not come within `limit`. Outside a runtime, it must come at
/// once.
pub(crate) async fn within<T>(limit: Duration, mut answer: BoxFuture<'_, T>) -> Option<T> {
    let first_poll = poll_fn(|context| Poll::Ready(answer.as_mut().poll(context))).await;
    if let Poll::Ready(answer) = first_poll {
        return Some(answer);
    }
    tokio::runtime::Handle::try_current().ok()?;
    tokio::time::timeout(limit, answer).await.ok()
}
