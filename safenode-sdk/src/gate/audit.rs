//! Recording actions with the policies without waiting for an answer.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::Gate;
use crate::error::throttle_memory;
use crate::policy::{SharedPolicy, share};
use crate::{Action, ConfigError, Error, Policy, Verdict, json};

/// How often one action is offered to a service that keeps throttling, before it counts as failed.
const THROTTLED_TRIES: usize = 5;

/// How much an [`Auditor`] holds before it drops new actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AuditLimits {
    /// 10,000 by default.
    pub items: u64,
    /// The memory that waiting payloads and contexts take, roughly. 32 MiB by default.
    pub bytes: usize,
}

impl Default for AuditLimits {
    fn default() -> Self {
        Self {
            items: 10_000,
            bytes: 32 << 20,
        }
    }
}

/// What became of every action given to an [`Auditor`]. Each is in exactly one count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditStats {
    /// Waiting, or being sent.
    pub pending: u64,
    /// Judged by the policies.
    pub recorded: u64,
    /// Sent, with an error for an answer.
    pub failed: u64,
    /// Never sent, because the queue was full or the runtime shut down.
    pub dropped: u64,
}

#[derive(Debug, Default)]
struct State {
    stats: AuditStats,
    bytes: usize,
    /// How many actions have left the queue, which tells `flush` when its own have.
    finished: u64,
}

/// Sends actions to a gate's policies in the background, for the record only. It stops nothing.
///
/// It paces itself to the service's rate limit, and leaves a fifth of that to real checks. Call
/// [`flush`](Self::flush) before the program ends. Clones share one queue.
///
/// ```
/// use safenode_sdk::{Action, Auditor, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// # let gate = Gate::new(|_: &Action| Verdict::allow());
/// let auditor = Auditor::new(&gate)?;
/// auditor.record(Action::new("read_page"));
/// assert_eq!(auditor.flush().await.recorded, 1);
/// # Ok::<(), safenode_sdk::ConfigError>(()) }).unwrap();
/// ```
#[derive(Clone, Debug)]
pub struct Auditor {
    queue: mpsc::UnboundedSender<(Action, Ticket)>,
    state: Arc<watch::Sender<State>>,
    limits: AuditLimits,
}

/// An action's place in the queue. It counts itself when it goes, so that even a runtime's shutdown
/// loses nothing uncounted.
struct Ticket {
    bytes: usize,
    state: Arc<watch::Sender<State>>,
    fate: Fate,
}

enum Fate {
    Recorded,
    Failed,
    Dropped,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.state.send_modify(|state| {
            match self.fate {
                Fate::Recorded => state.stats.recorded += 1,
                Fate::Failed => state.stats.failed += 1,
                Fate::Dropped => state.stats.dropped += 1,
            }
            state.stats.pending -= 1;
            state.bytes -= self.bytes;
            state.finished += 1;
        });
    }
}

impl Auditor {
    /// Starts the sender on the current tokio runtime.
    ///
    /// # Errors
    ///
    /// Outside a tokio runtime.
    pub fn new(gate: &Gate) -> Result<Self, ConfigError> {
        Self::with_limits(gate, AuditLimits::default())
    }

    /// [`new`](Self::new) with another size of queue.
    ///
    /// # Errors
    ///
    /// Outside a tokio runtime.
    pub fn with_limits(gate: &Gate, limits: AuditLimits) -> Result<Self, ConfigError> {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else {
            return Err(ConfigError::new(
                "an `Auditor` sends in the background; create it inside a tokio runtime",
            ));
        };
        let mut gate = gate.to_builder().observe();
        for link in &mut gate.0.chain {
            link.policy = share(Paced(Arc::clone(&link.policy)));
        }
        let (queue, waiting) = mpsc::unbounded_channel();
        runtime.spawn(send_each(gate.build(), waiting));
        Ok(Self {
            queue,
            state: Arc::default(),
            limits,
        })
    }

    /// Queues `action` and returns at once. A full queue drops it, and counts that.
    pub fn record(&self, action: Action) {
        let bytes = action_bytes(&action);
        let mut has_room = false;
        self.state.send_modify(|state| {
            has_room =
                state.stats.pending < self.limits.items && state.bytes + bytes <= self.limits.bytes;
            if has_room {
                state.stats.pending += 1;
                state.bytes += bytes;
            } else {
                state.stats.dropped += 1;
            }
        });
        if !has_room {
            tracing::warn!("the audit queue is full, so an action goes unrecorded");
            return;
        }
        let ticket = Ticket {
            bytes,
            state: Arc::clone(&self.state),
            fate: Fate::Dropped,
        };
        // If the sender has stopped, the ticket counts the action as dropped.
        let _ = self.queue.send((action, ticket));
    }

    /// Waits until everything queued before this call has been recorded or has failed. Under a rate
    /// limit or in an outage that can take long, so put a timeout around it if the program must
    /// end.
    pub async fn flush(&self) -> AuditStats {
        let mut changes = self.state.subscribe();
        let last = {
            let state = changes.borrow();
            state.finished + state.stats.pending
        };
        // It cannot fail, since `self` holds the sending half.
        let _ = changes.wait_for(|state| state.finished >= last).await;
        self.stats()
    }

    /// The counts so far.
    pub fn stats(&self) -> AuditStats {
        self.state.borrow().stats
    }
}

async fn send_each(gate: Gate, mut waiting: mpsc::UnboundedReceiver<(Action, Ticket)>) {
    while let Some((action, mut ticket)) = waiting.recv().await {
        // A task of its own, so that a policy's panic costs only this action.
        let gate = gate.clone();
        let check = tokio::spawn(async move { gate.check(&action).await });
        ticket.fate = match check.await {
            Ok(Ok(permit)) if permit.error().is_none() => Fate::Recorded,
            Err(error) if error.is_cancelled() => Fate::Dropped,
            _ => Fate::Failed,
        };
    }
}

fn action_bytes(action: &Action) -> usize {
    let mut bytes = action.name().len() + json::memory_size(action.get_payload());
    for (key, value) in action.get_context() {
        bytes += key.len() + json::memory_size(value);
    }
    bytes
}

/// Asks one policy at a pace that it can bear.
struct Paced(SharedPolicy);

impl Policy for Paced {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let mut tries = 1;
        let mut wait = Duration::ZERO;
        loop {
            wait = wait.max(self.0.audit_delay());
            if !wait.is_zero() {
                tokio::time::sleep(wait).await;
            }
            match self.0.judge(action).await {
                // A throttled call was not recorded, so sending it again counts nothing twice.
                Err(Error::RateLimited(limit)) if tries < THROTTLED_TRIES => {
                    tries += 1;
                    wait = throttle_memory(&limit);
                }
                answer => return answer,
            }
        }
    }

    fn reads_history(&self, action: &Action) -> bool {
        self.0.reads_history(action)
    }

    fn is_remote(&self, action: &Action) -> bool {
        self.0.is_remote(action)
    }
}
