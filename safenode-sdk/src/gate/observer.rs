use std::time::Duration;

use super::Outcome;
use crate::Action;

/// Sees every decision of a gate, for metrics and audit. A closure that takes `&Event` is one.
///
/// It runs before the action does and on the caller's task, so it should be quick.
pub trait Observer: Send + Sync + 'static {
    /// Called once for each finished check.
    fn observe(&self, event: &Event<'_>);
}

impl<F: Fn(&Event<'_>) + Send + Sync + 'static> Observer for F {
    fn observe(&self, event: &Event<'_>) {
        self(event);
    }
}

/// One finished check.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The action, unredacted, with the gate's context added.
    pub action: &'a Action,
    /// What came of it.
    pub outcome: &'a Outcome,
    /// How long the check took, any wait for an approver included.
    pub elapsed: Duration,
}
