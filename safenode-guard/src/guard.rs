//! The guard and its settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use safenode_sdk::Glob;
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Approver, Blocked, Gate, GateBuilder};
use serde_json::Value;

use crate::checks::Checks;
use crate::ledger::Limits;
use crate::{HookError, Run, ToolCall, ToolOutput};

type SyncBefore = Box<dyn Fn(&mut ToolCall) -> Result<(), HookError> + Send + Sync>;
type After = Box<dyn Fn(&ToolCall, &mut Value) -> Result<(), HookError> + Send + Sync>;
type OnBlock = Box<dyn Fn(&ToolCall, &Blocked) + Send + Sync>;

pub(crate) enum Before {
    Sync(SyncBefore),
    Async(Box<dyn Fn(ToolCall) -> BoxFuture<'static, Result<ToolCall, HookError>> + Send + Sync>),
}

#[derive(Default)]
pub(crate) enum ActionType {
    #[default]
    ToolName,
    Prefixed(String),
    Fixed(String),
}

#[derive(Default)]
pub(crate) struct Settings {
    pub action_type: ActionType,
    pub before: Vec<Before>,
    pub after: Vec<After>,
    pub on_block: Vec<OnBlock>,
    pub checks: Checks,
    pub limits: Limits,
}

pub(crate) struct Shared {
    pub gate: Gate,
    pub settings: Settings,
}

/// Wraps tool calls in a check by a [`Gate`]. Cheap to clone.
///
/// [`start`](Self::start) a [`Run`] for each conversation or task. Calls made on the guard itself share one run that
/// has no session id.
#[derive(Clone, Debug)]
pub struct Guard(Run);

impl Guard {
    /// A guard with no hooks and no ceilings.
    pub fn new(gate: Gate) -> Self {
        Self::builder(gate).build()
    }

    /// Starts a guard over `gate`.
    pub fn builder(gate: Gate) -> GuardBuilder {
        GuardBuilder {
            gate: gate.to_builder(),
            settings: Settings::default(),
        }
    }

    /// Starts a run with its own ceilings and ordering. `session_id` goes into each call's context.
    pub fn start(&self, session_id: impl Into<String>) -> Run {
        Run::new(Arc::clone(&self.0.shared), Some(session_id.into()))
    }

    /// [`Run::call`] on the guard's own run.
    pub async fn call<T: ToolOutput, Running: Future<Output = T>>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(ToolCall) -> Running,
    ) -> Result<T, Blocked> {
        self.0.call(call, tool).await
    }
}

impl From<Guard> for Run {
    fn from(guard: Guard) -> Self {
        guard.0
    }
}

/// Builds a [`Guard`]. Hooks run in the order added. Patterns are globs over the tool's own name.
#[must_use]
pub struct GuardBuilder {
    gate: GateBuilder,
    settings: Settings,
}

impl GuardBuilder {
    /// Sends `prefix` and the tool's name as the action's type, such as `tool.send_email`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.settings.action_type = ActionType::Prefixed(prefix.into());
        self
    }

    /// Sends every call as this one type of action. The tool's name is still in the context, as `tool_name`.
    pub fn action_type(mut self, action_type: impl Into<String>) -> Self {
        self.settings.action_type = ActionType::Fixed(action_type.into());
        self
    }

    /// Adds a value to every call's context.
    pub fn context(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self {
            gate: self.gate.context(key, value),
            ..self
        }
    }

    /// Copies an argument into the context, so that rules and the cost ceiling see it:
    /// `.context_from("pay_*", "cost_estimate", "/amount")`.
    pub fn context_from(
        self,
        pattern: impl Into<String>,
        key: impl Into<String>,
        pointer: impl Into<String>,
    ) -> Self {
        Self {
            gate: self.gate.context_from(pattern, key, pointer),
            ..self
        }
    }

    /// Sends reviews to `approver`. Without one, a review blocks.
    pub fn approver(self, approver: impl Approver) -> Self {
        Self {
            gate: self.gate.approver(approver),
            ..self
        }
    }

    /// How long the approver has to answer before the call is blocked. Five minutes by default.
    pub fn approval_timeout(self, timeout: Duration) -> Self {
        Self {
            gate: self.gate.approval_timeout(timeout),
            ..self
        }
    }

    /// Runs ahead of the check, to add context or rewrite the arguments. An error blocks the call.
    pub fn before(
        mut self,
        hook: impl Fn(&mut ToolCall) -> Result<(), HookError> + Send + Sync + 'static,
    ) -> Self {
        self.settings.before.push(Before::Sync(Box::new(hook)));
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
        self.settings
            .before
            .push(Before::Async(Box::new(move |call| Box::pin(hook(call)))));
        self
    }

    /// Runs on each result before the model sees it, to inspect or change it. An error withholds the result.
    pub fn after(
        mut self,
        hook: impl Fn(&ToolCall, &mut Value) -> Result<(), HookError> + Send + Sync + 'static,
    ) -> Self {
        self.settings.after.push(Box::new(hook));
        self
    }

    /// An after hook that redacts each result.
    pub fn redact_results(self, redactor: Redactor) -> Self {
        self.after(move |_, result| {
            match result {
                Value::String(text) => {
                    if let std::borrow::Cow::Owned(redacted) = redactor.redact_text(text).value {
                        *text = redacted;
                    }
                }
                other => *other = redactor.redact(other)?.value,
            }
            Ok(())
        })
    }

    /// Runs for each blocked call.
    pub fn on_block(mut self, hook: impl Fn(&ToolCall, &Blocked) + Send + Sync + 'static) -> Self {
        self.settings.on_block.push(Box::new(hook));
        self
    }

    /// The most that a run may cost: the sum of its calls' `cost_estimate`, and of what [`Run::spend`] adds.
    pub fn max_cost(mut self, cost: f64) -> Self {
        self.settings.limits.cost = Some(cost);
        self
    }

    /// The most steps in a run. Each [`Run::call`] or [`Run::call_all`] is one, even if blocked, so a loop ends.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.settings.limits.steps = Some(steps);
        self
    }

    /// The most calls that may run in a run. Blocked ones do not count.
    pub fn max_tool_calls(mut self, calls: u64) -> Self {
        self.settings.limits.tool_calls = Some(calls);
        self
    }

    /// Lets `tool` run only once `first` has succeeded in the same run.
    pub fn only_after(mut self, tool: impl Into<String>, first: impl Into<String>) -> Self {
        self.settings
            .limits
            .order
            .push((Glob::new(tool), Glob::new(first)));
        self
    }

    /// Blocks a call whose arguments hold `canary`, in any letter case: a random word planted in the system prompt.
    pub fn canary(mut self, canary: impl AsRef<str>) -> Self {
        self.settings
            .checks
            .canaries
            .push(canary.as_ref().trim().to_ascii_lowercase());
        self
    }

    /// Blocks an undeclared tool, and arguments that break their schema, with a message that lets the model repair them.
    #[cfg(feature = "schema")]
    pub fn declared_tools(mut self, tools: crate::DeclaredTools) -> Self {
        self.settings.checks.declared = Some(tools);
        self
    }

    /// The finished guard.
    pub fn build(self) -> Guard {
        Guard(Run::new(
            Arc::new(Shared {
                gate: self.gate.build(),
                settings: self.settings,
            }),
            None,
        ))
    }
}

impl fmt::Debug for GuardBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GuardBuilder")
            .field("gate", &self.gate)
            .field("limits", &self.settings.limits)
            .finish_non_exhaustive()
    }
}
