//! What the gateway holds between one request and the next, and the bound on its memory.

use std::sync::Arc;
use std::time::Duration;

use safenode_guard::Unfinished;
use safenode_sdk::{Id, Permit};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::question::OpenQuestion;
use super::request::Target;

const MOST_BYTES: usize = 256 << 20;
const MOST_ROUNDS: usize = 1024;
const MOST_TASKS: usize = 10_000;
const TIME_FOR_A_ROUND: Duration = Duration::from_secs(10 * 60);
const TIME_FOR_A_TASK: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct Held {
    pub(super) questions: Unfinished<OpenQuestion>,
    pub(super) rounds: Unfinished<Round>,
    pub(super) tasks: Unfinished<Task>,
    free_bytes: Arc<Semaphore>,
}

/// A permitted call for which the server wants more input. The client will send it again.
pub(super) struct Round {
    pub target: Arc<Target>,
    /// The server's `requestState`.
    pub state: Option<Value>,
    pub permit: Permit,
}

/// A permitted call that the server has made a task of.
pub(super) struct Task {
    pub conversation: Id,
    pub id: String,
    pub permit: Permit,
}

impl Held {
    pub fn new() -> Self {
        Self {
            questions: Unfinished::new(MOST_ROUNDS, TIME_FOR_A_ROUND),
            rounds: Unfinished::new(MOST_ROUNDS, TIME_FOR_A_ROUND),
            tasks: Unfinished::new(MOST_TASKS, TIME_FOR_A_TASK),
            free_bytes: Arc::new(Semaphore::new(MOST_BYTES)),
        }
    }

    /// Room for a call of this size, until what is returned is dropped.
    pub(super) fn room_for(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        // The largest call must fit when it is the only one.
        let bytes = bytes.min(MOST_BYTES);
        if self.free_bytes.available_permits() < bytes {
            self.questions.drop_expired();
            self.rounds.drop_expired();
        }
        let free_bytes = Arc::clone(&self.free_bytes);
        free_bytes
            .try_acquire_many_owned(bytes.try_into().ok()?)
            .ok()
    }
}
