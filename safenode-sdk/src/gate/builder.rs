use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::approval::AnyApprover;
use super::context::{ContextRules, Mapping, Presence};
use super::{Approver, Gate, Observer};
use crate::Glob;
use crate::policy::AnyPolicy;
use crate::{Action, Error, Policy};

#[derive(Clone, Default)]
pub(super) struct Settings {
    pub policies: Vec<Arc<dyn AnyPolicy>>,
    pub approver: Option<Arc<dyn AnyApprover>>,
    pub approval_timeout: Duration,
    pub observers: Vec<Arc<dyn Observer>>,
    pub context: ContextRules,
    pub block_warnings: bool,
    pub observe: bool,
    open_for: Vec<Glob>,
    closed_for: Vec<Glob>,
    open_when_limited: bool,
}

impl Settings {
    /// Whether the owner chose to run `action` despite `error`.
    pub fn tolerates(&self, action: &Action, error: &Error) -> bool {
        let limited = matches!(error, Error::RateLimited(_) | Error::QuotaExceeded(_));
        let listed = |globs: &[Glob]| {
            globs
                .iter()
                .any(|glob| action.tool_names().any(|name| glob.matches(name)))
        };
        (error.is_outage() || limited && self.open_when_limited)
            && listed(&self.open_for)
            && !listed(&self.closed_for)
    }
}

/// Builds a [`Gate`]. By default it fails closed, lets warnings run and blocks reviews.
///
/// Name patterns are [`Glob`]s over the tool's own name, or over the action's type if it calls no tool.
#[derive(Clone, Debug)]
#[must_use]
pub struct GateBuilder(pub(super) Settings);

impl GateBuilder {
    pub(super) fn new(policy: impl Policy) -> Self {
        Self(Settings {
            approval_timeout: Duration::from_secs(300),
            ..Settings::default()
        })
        .then(policy)
    }

    /// Asks `policy` after those already added. The strictest outcome wins, and a deny ends the chain.
    pub fn then(mut self, policy: impl Policy) -> Self {
        self.0.policies.push(Arc::new(policy));
        self
    }

    /// Asks `policy` before those already added. Put local policies first: their denials then cost no request.
    pub fn first(mut self, policy: impl Policy) -> Self {
        self.0.policies.insert(0, Arc::new(policy));
        self
    }

    /// Runs every action, marked degraded, while a policy service is down. No other error opens the gate.
    pub fn fail_open(self) -> Self {
        self.fail_open_for(["*"])
    }

    /// Fails open for the names that match, such as `read_*`.
    pub fn fail_open_for(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.open_for.extend(patterns.into_iter().map(Glob::new));
        self
    }

    /// Fails closed for every action, undoing any earlier choice to fail open.
    pub fn fail_closed(mut self) -> Self {
        self.0.open_for.clear();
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

    /// Lets the actions that fail open also run while throttled or out of quota. An agent can bring that about by
    /// looping, and then acts unchecked.
    pub fn also_open_when_limited(mut self) -> Self {
        self.0.open_when_limited = true;
        self
    }

    /// Blocks on a warning.
    pub fn block_warnings(mut self) -> Self {
        self.0.block_warnings = true;
        self
    }

    /// Records what would have happened, and lets everything run. No approver is asked.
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

    /// Adds an observer, such as a [`DecisionLog`](crate::log::DecisionLog).
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.0.observers.push(Arc::new(observer));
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
        self.0.context.mapped.push(mapping);
        self
    }

    /// The finished gate.
    pub fn build(self) -> Gate {
        Gate(Arc::new(self.0))
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("policies", &self.policies.len())
            .field("open_for", &self.open_for)
            .field("closed_for", &self.closed_for)
            .field("block_warnings", &self.block_warnings)
            .field("observe", &self.observe)
            .finish_non_exhaustive()
    }
}
