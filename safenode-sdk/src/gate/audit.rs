//! Recording actions with the policies without waiting for an answer.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::Gate;
use crate::error::throttle_memory;
use crate::policy::AnyPolicy;
use crate::{Action, ConfigError, Error, Policy, Verdict};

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
#[derive(Clone, Debug)]
pub struct Auditor {
    queue: mpsc::UnboundedSender<Item>,
    state: Arc<watch::Sender<State>>,
    limits: AuditLimits,
}

/// Counts itself when it goes, so that even a runtime's shutdown loses nothing uncounted.
struct Item {
    action: Action,
    bytes: usize,
    state: Arc<watch::Sender<State>>,
    count: fn(&mut AuditStats) -> &mut u64,
}

impl Drop for Item {
    fn drop(&mut self) {
        self.state.send_modify(|state| {
            *(self.count)(&mut state.stats) += 1;
            state.stats.pending -= 1;
            state.bytes -= self.bytes;
            state.finished += 1;
        });
    }
}

impl Auditor {
    /// Starts the sender on the current tokio runtime.
    pub fn new(gate: &Gate) -> Result<Self, ConfigError> {
        Self::with_limits(gate, AuditLimits::default())
    }

    /// [`new`](Self::new) with another size of queue.
    pub fn with_limits(gate: &Gate, limits: AuditLimits) -> Result<Self, ConfigError> {
        let runtime = tokio::runtime::Handle::try_current().map_err(|_| {
            ConfigError::new(
                "an `Auditor` sends in the background; create it inside a tokio runtime",
            )
        })?;
        let mut gate = gate.to_builder().observe();
        gate.0
            .policies
            .iter_mut()
            .for_each(|policy| *policy = Arc::new(Paced(Arc::clone(policy))));
        let gate = gate.build();
        let (queue, mut waiting) = mpsc::unbounded_channel::<Item>();
        runtime.spawn(async move {
            while let Some(mut item) = waiting.recv().await {
                let recorded = gate
                    .check(&item.action)
                    .await
                    .is_ok_and(|permit| permit.error().is_none());
                item.count = if recorded {
                    |stats| &mut stats.recorded
                } else {
                    |stats| &mut stats.failed
                };
            }
        });
        Ok(Self {
            queue,
            state: Arc::default(),
            limits,
        })
    }

    /// Queues `action` and returns at once. A full queue drops it, and counts that.
    pub fn record(&self, action: Action) {
        let context = action
            .get_context()
            .iter()
            .map(|(key, value)| key.len() + weight(value));
        let bytes = action.name().len() + weight(action.get_payload()) + context.sum::<usize>();
        let mut accepted = false;
        self.state.send_modify(|state| {
            accepted =
                state.stats.pending < self.limits.items && state.bytes + bytes <= self.limits.bytes;
            if accepted {
                state.stats.pending += 1;
                state.bytes += bytes;
            } else {
                state.stats.dropped += 1;
            }
        });
        if accepted {
            let _ = self.queue.send(Item {
                action,
                bytes,
                state: Arc::clone(&self.state),
                count: |stats| &mut stats.dropped,
            });
        } else {
            tracing::warn!("the audit queue is full, so an action goes unrecorded");
        }
    }

    /// Waits until everything queued before this call has been recorded or has failed. Under a rate limit or
    /// in an outage that can take long, so put a timeout around it if the program must end.
    pub async fn flush(&self) -> AuditStats {
        let mut changes = self.state.subscribe();
        let last = {
            let state = changes.borrow();
            state.finished + state.stats.pending
        };
        drop(changes.wait_for(|state| state.finished >= last).await);
        self.stats()
    }

    /// The counts so far.
    pub fn stats(&self) -> AuditStats {
        self.state.borrow().stats
    }
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(object) => object
                .iter()
                .map(|(key, value)| size_of::<String>() + key.len() + weight(value))
                .sum(),
            _ => 0,
        }
}

/// Asks one policy at a pace that it can bear.
struct Paced(Arc<dyn AnyPolicy>);

impl Policy for Paced {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let (mut tries, mut wait) = (1, Duration::ZERO);
        loop {
            wait = wait.max(self.0.delay());
            if !wait.is_zero() {
                tokio::time::sleep(wait).await;
            }
            match self.0.judge_boxed(action).await {
                // A throttled call was not recorded, so sending it again counts nothing twice.
                Err(Error::RateLimited(limit)) if tries < THROTTLED_TRIES => {
                    (tries, wait) = (tries + 1, throttle_memory(&limit));
                }
                answer => return answer,
            }
        }
    }
}
