//! The requests of one session whose answers the gateway must recognise.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use safenode_sdk::Permit;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::sync::oneshot::error::TryRecvError;

use super::request::Target;
use super::wire::id_text;
use crate::lock;

const MOST_OPEN: usize = 10_000;
const LONGEST_ID: usize = 1024;

/// Why a request is remembered.
pub(super) enum Open {
    /// A call with no verdict yet. Dropping the sender cancels it.
    Deciding {
        _cancel: oneshot::Sender<()>,
    },
    Running {
        permit: Permit,
        target: Arc<Target>,
    },
    Initialize,
    ToolList,
    /// The gateway's own request for a page of tools.
    OwnToolList(oneshot::Sender<Option<Value>>),
    /// Its answer describes the server and holds no result, so it is never masked.
    Description,
    /// A `subscriptions/listen` that wants to hear when the tools change.
    Listening {
        id: Value,
        is_acknowledged: bool,
    },
    TaskStatus,
    TaskResult {
        task: String,
    },
}

#[derive(Default)]
pub(super) struct OpenRequests(pub Mutex<HashMap<String, Open>>);

impl OpenRequests {
    pub fn insert(&self, id: &Value, open: Open) -> Result<(), &'static str> {
        let id = id_text(id);
        let mut requests = lock(&self.0);
        if id.len() > LONGEST_ID {
            return Err("its id is over 1,024 bytes");
        }
        if requests.len() >= MOST_OPEN {
            return Err("too many requests are waiting for their answers");
        }
        // The answer to one would be taken for the other's.
        if requests.contains_key(&id) {
            return Err("a request with the same id is still open");
        }
        requests.insert(id, open);
        Ok(())
    }

    pub fn remove(&self, id: &Value) -> Option<Open> {
        lock(&self.0).remove(&id_text(id))
    }

    /// [`remove`](Self::remove) for the server, which cannot answer a call that it was not sent.
    pub fn remove_answered(&self, id: &Value) -> Option<Open> {
        let id = id_text(id);
        let mut requests = lock(&self.0);
        match requests.get(&id)? {
            Open::Deciding { .. } => None,
            _ => requests.remove(&id),
        }
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    /// Keeps a call's id while it waits for its verdict.
    pub fn reserve(&self, id: &Value) -> Result<Reservation<'_>, &'static str> {
        let (cancel, cancelled) = oneshot::channel();
        self.insert(id, Open::Deciding { _cancel: cancel })?;
        Ok(Reservation {
            requests: self,
            id: id_text(id),
            cancelled: Some(cancelled),
        })
    }
}

/// A call's place among the open requests, until it has its verdict or is cancelled.
pub(super) struct Reservation<'a> {
    requests: &'a OpenRequests,
    id: String,
    /// `None` once the place is no longer this call's.
    cancelled: Option<oneshot::Receiver<()>>,
}

impl Reservation<'_> {
    pub async fn cancelled(&mut self) {
        if let Some(cancelled) = &mut self.cancelled {
            let _ = cancelled.await;
        }
        self.cancelled = None;
    }

    /// Gives the place to `next` and runs `send`, unless the call was cancelled. The two are one
    /// step, so that a cancellation either stops the call or reaches the server after it.
    pub fn settle(&mut self, next: Option<Open>, send: impl FnOnce()) -> bool {
        let Some(mut cancelled) = self.cancelled.take() else {
            return false;
        };
        let mut requests = lock(&self.requests.0);
        if cancelled.try_recv() != Err(TryRecvError::Empty) {
            return false;
        }
        match next {
            Some(next) => requests.insert(std::mem::take(&mut self.id), next),
            None => requests.remove(&self.id),
        };
        send();
        true
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.settle(None, || ());
    }
}
