//! A guard's options.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use safenode_sdk::approvals::Queue;
use safenode_sdk::redact::Redactor;
use safenode_sdk::store::{Amount, DEFAULT_IDLE_TIME, Store};
use safenode_sdk::{Approver, Blocked, Gate, GateBuilder, Glob, Id, Results};
use serde_json::Value;

use crate::guard::{ActionType, Shared};
use crate::hook::{Before, Hooks};
use crate::policies::{Canaries, Ceilings, Order};
use crate::{Guard, HookError, Masking, Run, SealKey, ToolCall};

/// Builds a [`Guard`]. Hooks run in the order added. Patterns are globs over the tool's names.
///
/// ```
/// # fn demo(gate: safenode_sdk::Gate) {
/// let guard = safenode_guard::Guard::builder(gate)
///     .context_from("pay_*", "cost_estimate", "/amount")
///     .max_cost(500.0)
///     .only_after("pay_invoice", "lookup_vendor")
///     .build();
/// # }
/// ```
#[must_use]
pub struct GuardBuilder {
    gate: GateBuilder,
    action_type: ActionType,
    hooks: Hooks,
    canaries: Canaries,
    #[cfg(feature = "schema")]
    declared: Option<crate::DeclaredTools>,
    order: Order,
    ceilings: Ceilings,
    seal_key: Option<SealKey>,
    masking_idle_time: Duration,
}

impl GuardBuilder {
    pub(crate) fn new(gate: &Gate) -> Self {
        Self {
            gate: gate.to_builder(),
            action_type: ActionType::default(),
            hooks: Hooks::default(),
            canaries: Canaries::default(),
            #[cfg(feature = "schema")]
            declared: None,
            order: Order::default(),
            ceilings: Ceilings::default(),
            seal_key: None,
            masking_idle_time: DEFAULT_IDLE_TIME,
        }
    }

    /// Sends `prefix` and the tool's name as the action's type, such as `tool.send_email`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.action_type = ActionType::Prefixed(prefix.into());
        self
    }

    /// Sends every call as this one type of action. The tool's name is still in the context, as
    /// `tool_name`.
    pub fn action_type(mut self, action_type: impl Into<String>) -> Self {
        self.action_type = ActionType::Fixed(action_type.into());
        self
    }

    /// [`GateBuilder::context`], for this guard's calls.
    pub fn context(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.gate = self.gate.context(key, value);
        self
    }

    /// [`GateBuilder::context_from`], for this guard's calls. It lets rules and the cost ceiling
    /// see an argument: `.context_from("pay_*", "cost_estimate", "/amount")`.
    pub fn context_from(
        mut self,
        pattern: impl Into<String>,
        key: impl Into<String>,
        pointer: impl Into<String>,
    ) -> Self {
        self.gate = self.gate.context_from(pattern, key, pointer);
        self
    }

    /// [`GateBuilder::optional_context_from`], for this guard's calls.
    pub fn optional_context_from(
        mut self,
        pattern: impl Into<String>,
        key: impl Into<String>,
        pointer: impl Into<String>,
    ) -> Self {
        self.gate = self.gate.optional_context_from(pattern, key, pointer);
        self
    }

    /// [`GateBuilder::approver`], for this guard's calls.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.gate = self.gate.approver(approver);
        self
    }

    /// [`GateBuilder::approval_timeout`], for this guard's calls.
    pub fn approval_timeout(mut self, timeout: Duration) -> Self {
        self.gate = self.gate.approval_timeout(timeout);
        self
    }

    /// [`GateBuilder::queue`], for this guard's calls. It needs a [`store`](Self::store).
    pub fn queue(mut self, queue: Queue) -> Self {
        self.gate = self.gate.queue(queue);
        self
    }

    /// [`GateBuilder::store`], for this guard's calls. Without one, ceilings and ordering are kept
    /// in memory.
    pub fn store(mut self, store: impl Store) -> Self {
        self.gate = self.gate.store(store);
        self
    }

    /// Runs ahead of the check, to add context or rewrite the arguments. An error blocks the call.
    pub fn before(
        mut self,
        hook: impl Fn(&mut ToolCall) -> Result<(), HookError> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.before.push(Before::Sync(Box::new(hook)));
        self
    }

    /// [`before`](Self::before) for a hook that has to wait, as for a database.
    pub fn before_async<Done>(
        mut self,
        hook: impl Fn(ToolCall) -> Done + Send + Sync + 'static,
    ) -> Self
    where
        Done: Future<Output = Result<ToolCall, HookError>> + Send + 'static,
    {
        let hook = Before::Async(Box::new(move |call| Box::pin(hook(call))));
        self.hooks.before.push(hook);
        self
    }

    /// Runs on each result before the model sees it, to inspect or change it. An error withholds
    /// the result.
    pub fn after(
        mut self,
        hook: impl Fn(&ToolCall, &mut Value) -> Result<(), HookError> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after.push(Box::new(hook));
        self
    }

    /// An after hook that redacts each result.
    pub fn redact_results(self, redactor: Redactor) -> Self {
        self.after(move |_, result| {
            if let Value::String(text) = result {
                if let Cow::Owned(redacted) = redactor.redact_text(text).value {
                    *text = redacted;
                }
            } else {
                *result = redactor.redact(result)?.value;
            }
            Ok(())
        })
    }

    /// Masks values in tool results, as a policy file's `[results]` does. If the gate's policies
    /// mask too, the two are [combined](Results::and).
    pub fn results(mut self, results: Results) -> Self {
        self.gate = self.gate.precheck(results);
        self
    }

    /// Seals masked values in the [store](Self::store), so that any replica with this key can
    /// restore them. Without one, they are in this guard's memory only.
    pub fn seal_key(mut self, key: SealKey) -> Self {
        self.seal_key = Some(key);
        self
    }

    /// [`Masking::idle_time`], for this guard's runs.
    pub fn masking_idle_time(mut self, time: Duration) -> Self {
        self.masking_idle_time = time;
        self
    }

    /// Runs for each blocked call.
    pub fn on_block(mut self, hook: impl Fn(&ToolCall, &Blocked) + Send + Sync + 'static) -> Self {
        self.hooks.on_block.push(Box::new(hook));
        self
    }

    /// The most that a run may cost: the sum of its calls' `cost_estimate`, and of what
    /// [`Run::spend`] adds. A ceiling that is negative or NaN counts as zero.
    pub fn max_cost(mut self, cost: f64) -> Self {
        let beyond_any_amount = if cost > 0.0 {
            Amount::MAX
        } else {
            Amount::ZERO
        };
        self.ceilings.cost = Some(Amount::from_f64(cost).unwrap_or(beyond_any_amount));
        self
    }

    /// The most steps in a run. Each [`Run::call`] or [`Run::call_all`] is one, even if blocked, so
    /// a loop ends. One whose calls all wait in the queue of approvals is not counted.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.ceilings.steps = Some(steps);
        self
    }

    /// The most calls that may run in a run. Blocked ones do not count.
    pub fn max_tool_calls(mut self, calls: u64) -> Self {
        self.ceilings.tool_calls = Some(calls);
        self
    }

    /// Lets `tool` run only once `first` has succeeded in an earlier turn of the same run.
    pub fn only_after(mut self, tool: impl Into<String>, first: impl Into<String>) -> Self {
        self.order.add(Glob::new(tool), Glob::new(first));
        self
    }

    /// Blocks a call whose arguments hold `canary`, in any letter case: a random word planted in
    /// the system prompt.
    pub fn canary(mut self, canary: impl AsRef<str>) -> Self {
        self.canaries.add(canary.as_ref());
        self
    }

    /// Blocks an undeclared tool, and arguments that break their schema, with a message that lets
    /// the model repair them.
    #[cfg(feature = "schema")]
    pub fn declared_tools(mut self, tools: crate::DeclaredTools) -> Self {
        self.declared = Some(tools);
        self
    }

    /// The finished guard.
    pub fn build(self) -> Guard {
        let tracks_runs = !self.ceilings.is_empty() || !self.order.is_empty();

        // Each goes in front of the one before, so those that need no store are asked first.
        let mut gate = self.gate;
        if tracks_runs {
            gate = gate.precheck(self.ceilings);
        }
        if !self.order.is_empty() {
            gate = gate.precheck(self.order);
        }
        #[cfg(feature = "schema")]
        if let Some(declared) = self.declared {
            gate = gate.precheck(declared);
        }
        if !self.canaries.is_empty() {
            gate = gate.precheck(self.canaries);
        }

        let gate = gate.build();
        let mut masking = Masking::new(&gate).idle_time(self.masking_idle_time);
        if let Some(key) = self.seal_key {
            masking = masking.sealed_with(key);
        }
        Guard(Run::without_id(Arc::new(Shared {
            gate,
            masking,
            own_run: format!("guard-{}", Id::unique()).into(),
            action_type: self.action_type,
            hooks: self.hooks,
            tracks_runs,
            #[cfg(feature = "rmcp")]
            continued: crate::rmcp::Continued::default(),
        })))
    }
}

impl fmt::Debug for GuardBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GuardBuilder")
            .field("gate", &self.gate)
            .field("ceilings", &self.ceilings)
            .finish_non_exhaustive()
    }
}
