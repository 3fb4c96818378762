//! The guard, and what all of its runs share.

use std::sync::Arc;

use safenode_sdk::{Blocked, Gate};

use crate::hook::Hooks;
use crate::{GuardBuilder, Masking, Run, ToolCall, ToolOutput};

/// What a call's action is named.
#[derive(Default)]
pub(crate) enum ActionType {
    #[default]
    ToolName,
    Prefixed(String),
    Fixed(String),
}

pub(crate) struct Shared {
    pub gate: Gate,
    pub action_type: ActionType,
    pub hooks: Hooks,
    pub masking: Masking,
    /// What the placeholders of the guard's own run are kept under.
    pub own_run: Arc<str>,
    /// Whether there are ceilings or ordering rules. Without any, the store is never touched.
    pub tracks_runs: bool,
    #[cfg(feature = "rmcp")]
    pub continued: crate::rmcp::Continued,
}

/// Wraps tool calls in a check by a [`Gate`]. Cheap to clone.
///
/// [`start`](Self::start) a [`Run`] for each conversation or task. Calls made on the guard itself
/// share one run that has no session id.
///
/// ```
/// use safenode_guard::{Guard, ToolCall};
/// use safenode_sdk::{Action, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let gate = Gate::new(|_: &Action| Verdict::allow());
/// let guard = Guard::builder(gate).max_tool_calls(1).build();
/// let search = || ToolCall::from_json("search", r#"{"query": "rust"}"#);
///
/// assert!(guard.start("run-42").call(search(), async |_| "found").await.is_ok());
/// // The same id is the same run, which has now used its one call.
/// assert!(guard.start("run-42").call(search(), async |_| "found").await.is_err());
/// # });
/// ```
#[derive(Clone, Debug)]
pub struct Guard(pub(crate) Run);

impl Guard {
    /// A guard with no hooks and no ceilings.
    pub fn new(gate: Gate) -> Self {
        Self::builder(gate).build()
    }

    /// Starts a guard over `gate`.
    pub fn builder(gate: Gate) -> GuardBuilder {
        GuardBuilder::new(&gate)
    }

    /// Starts the run with this id, or goes on with it. One id is one run, for every guard over the
    /// same gate or the same store, until it [ends](Run::end). The id goes into each call's context
    /// as `session_id`.
    pub fn start(&self, session_id: impl Into<String>) -> Run {
        Run::with_id(Arc::clone(&self.0.shared), session_id.into())
    }

    /// [`Run::call`] on the guard's own run.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if the call did not run or its result was withheld.
    pub async fn call<T: ToolOutput<Kind>, Kind, Running: Future<Output = T>>(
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
