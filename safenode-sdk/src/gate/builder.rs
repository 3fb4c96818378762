//! A gate's options.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::context::{Mapping, Presence};
use super::settings::{Link, Settings};
use super::{Approver, FailMode, Gate, Observer, Recorder};
use crate::approvals::Queue;
use crate::policy::share;
use crate::redact::Redactor;
use crate::store::{Ledger, Store};
use crate::{Glob, Policy};

/// Builds a [`Gate`]. By default it fails closed, lets warnings run and blocks reviews.
///
/// Patterns are [`Glob`]s over the [tool](crate::Tool)'s names, or over the action's type if it
/// calls no tool.
///
/// ```
/// use safenode_sdk::Gate;
///
/// # fn demo(local: impl safenode_sdk::Policy, service: impl safenode_sdk::Policy) {
/// let gate = Gate::builder(local)
///     .then(service)
///     .fail_open_for(["read_*"])
///     .context_from("pay_*", "cost_estimate", "/amount")
///     .build();
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GateBuilder(pub(super) Settings);

impl GateBuilder {
    /// Asks `policy` after those already added. The strictest outcome wins, and a deny ends the
    /// chain.
    pub fn then(mut self, policy: impl Policy) -> Self {
        self.0.chain.push(Link::new(share(policy)));
        self
    }

    /// [`then`](Self::then), with a fail mode for this policy in place of the gate's.
    /// [`fail_closed_for`](Self::fail_closed_for) still applies to it.
    pub fn then_with(mut self, policy: impl Policy, fail_mode: FailMode) -> Self {
        let mut link = Link::new(share(policy));
        link.fail_mode = Some(fail_mode);
        self.0.chain.push(link);
        self
    }

    /// Asks `policy` before those already added. Put local policies first: their denials then cost
    /// no request.
    pub fn first(mut self, policy: impl Policy) -> Self {
        self.0.chain.insert(0, Link::new(share(policy)));
        self
    }

    /// [`first`](Self::first) for an adapter's own check, such as a run's ceilings. It needs no
    /// [store](Self::store), and counts in memory if there is none. Its allow is not listed among
    /// the verdicts.
    pub fn precheck(mut self, policy: impl Policy) -> Self {
        let mut link = Link::new(share(policy));
        link.is_precheck = true;
        self.0.chain.insert(0, link);
        self
    }

    /// Runs every action, marked degraded, while a policy service is down. No other error opens the
    /// gate.
    pub fn fail_open(self) -> Self {
        self.fail_open_for(["*"])
    }

    /// Fails open for the names that match, such as `read_*`.
    pub fn fail_open_for(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0
            .fail_mode
            .open_for
            .extend(patterns.into_iter().map(Glob::new));
        self
    }

    /// Fails closed for every action and every policy, undoing any earlier choice to fail open.
    pub fn fail_closed(mut self) -> Self {
        self.0.fail_mode = FailMode::closed();
        for link in &mut self.0.chain {
            if link.fail_mode.is_some() {
                link.fail_mode = Some(FailMode::closed());
            }
        }
        self
    }

    /// Fails closed for the names that match, whatever else would fail open.
    pub fn fail_closed_for(
        mut self,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.0
            .closed_for
            .extend(patterns.into_iter().map(Glob::new));
        self
    }

    /// Lets the actions that fail open also run while throttled or out of quota. An agent can bring
    /// that about by looping, and then acts unchecked.
    pub fn also_open_when_limited(mut self) -> Self {
        self.0.open_when_limited = true;
        self
    }

    /// Blocks on a warning.
    pub fn block_warnings(mut self) -> Self {
        self.0.block_warnings = true;
        self
    }

    /// Records what would have happened, and lets everything run. No approver is asked, and limits
    /// are counted apart from the real ones.
    pub fn observe(mut self) -> Self {
        self.0.observe = true;
        self
    }

    /// Undoes [`observe`](Self::observe).
    pub fn enforce(mut self) -> Self {
        self.0.observe = false;
        self
    }

    /// Sends reviews to `approver`.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.0.approver = Some(Arc::new(approver));
        self
    }

    /// How long the approver has to answer before the action is blocked. Five minutes by default.
    pub fn approval_timeout(mut self, timeout: Duration) -> Self {
        self.0.approval_timeout = timeout;
        self
    }

    /// Sends reviews to the [queue of approvals](crate::approvals) in the gate's
    /// [store](Self::store), and not to an approver.
    pub fn queue(mut self, queue: Queue) -> Self {
        self.0.queue = Some(queue);
        self
    }

    /// For a gate whose caller asks the person itself, and then runs the action with no further
    /// check, as a coding agent does after its hook. A review is returned without asking the
    /// approver, but only once its amounts are taken, its labels added and its record written.
    pub fn reviews_elsewhere(mut self) -> Self {
        self.0.reviews_elsewhere = true;
        self
    }

    /// For a gate whose caller never learns how a tool ended. A rule cannot then take a tool for not
    /// having succeeded.
    pub fn sees_no_endings(mut self) -> Self {
        self.0.sees_endings = false;
        self
    }

    /// Keeps limits and run history in `store`. Without one, an action for which a policy wants
    /// either is blocked.
    pub fn store(mut self, store: impl Store) -> Self {
        self.0.ledger = Ledger::new(store);
        self.0.has_own_store = true;
        self
    }

    /// Adds a recorder, such as a [`DecisionLog`](crate::log::DecisionLog). An action whose
    /// decision it cannot write is blocked, in observe mode too.
    pub fn recorder(mut self, recorder: impl Recorder) -> Self {
        self.0.recorders.push(Arc::new(recorder));
        self
    }

    /// Adds an observer, as for metrics. Nothing that it does changes a decision.
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.0.observers.push(Arc::new(observer));
        self
    }

    /// The scanner for this gate's errors, reasons, spans and records, and for what it sends to any
    /// service whose client has no scanner of its own.
    pub fn redactor(mut self, redactor: Redactor) -> Self {
        self.0.redactor = redactor;
        self
    }

    /// Adds a context value to every action that does not set `key` itself.
    pub fn context(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let key = key.into();
        self.0
            .context
            .fixed
            .retain(|(existing, _)| *existing != key);
        self.0.context.fixed.push((key, value.into()));
        self
    }

    /// For the tools that match `pattern`, copies the payload's value at a JSON `pointer` to the
    /// context's `key`, so that spend, vendor and count rules see it:
    /// `.context_from("pay_*", "cost_estimate", "/amount")`. A list mapped to `count` gives its
    /// length.
    ///
    /// A call in which the value is missing or null is blocked, since the rule would stay silent.
    pub fn context_from(
        self,
        pattern: impl Into<String>,
        key: impl Into<String>,
        pointer: impl Into<String>,
    ) -> Self {
        self.map(Mapping::new(pattern, key, pointer, Presence::Required))
    }

    /// [`context_from`](Self::context_from) for a value that a call may leave out or set to null.
    /// One that is there under another spelling, such as `Amount`, still blocks.
    pub fn optional_context_from(
        self,
        pattern: impl Into<String>,
        key: impl Into<String>,
        pointer: impl Into<String>,
    ) -> Self {
        self.map(Mapping::new(pattern, key, pointer, Presence::Optional))
    }

    fn map(mut self, mapping: Mapping) -> Self {
        self.0.context.add(mapping);
        self
    }

    /// The finished gate.
    pub fn build(self) -> Gate {
        Gate(Arc::new(self.0))
    }
}
