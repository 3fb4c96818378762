//! One conversation's or task's calls.

use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use safenode_sdk::{Blocked, Caller, Error, Id};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::admit::ReadArguments;
use crate::guard::Shared;
use crate::output::Rendered;
use crate::turn::Turn;
use crate::usage::{Home, Meter};
use crate::{ToolCall, ToolOutput, ToolResult, Usage, typed};

/// The calls of one conversation or task, with their ceilings and ordering. Cheap to clone.
///
/// Dropping a call's future before its tool has started means that the tool never runs.
///
/// ```
/// use safenode_guard::{Guard, ToolCall};
///
/// # async fn demo(guard: Guard, calls: Vec<ToolCall>) -> Result<(), safenode_sdk::Error> {
/// let run = guard.start("conv-1").user("u-7").tenant("acme");
/// let results = run.call_all(calls, async |call| format!("{} ran", call.name())).await;
/// run.end().await?; // once the conversation is over
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Run {
    pub(crate) shared: Arc<Shared>,
    pub(crate) meter: Arc<Meter>,
    /// What its calls are counted under, if anything.
    pub(crate) key: Option<Arc<str>>,
    pub(crate) caller: Caller,
}

impl Run {
    pub(crate) fn with_id(shared: Arc<Shared>, id: String) -> Self {
        let key: Arc<str> = Arc::from(id.as_str());
        let home = if shared.tracks_runs {
            Home::Shared(Arc::clone(&key))
        } else {
            Home::Nowhere
        };
        Self {
            meter: Arc::new(Meter::new(shared.gate.clone(), home)),
            shared,
            key: Some(key),
            caller: Caller::new().session_id(id),
        }
    }

    pub(crate) fn without_id(shared: Arc<Shared>) -> Self {
        let mut home = Home::Nowhere;
        if shared.tracks_runs {
            home = Home::Private(format!("guard-{}", Id::unique()).into());
        }
        let meter = Meter::new(shared.gate.clone(), home);
        Self {
            shared,
            key: meter.key_in_store().cloned(),
            meter: Arc::new(meter),
            caller: Caller::new(),
        }
    }

    /// Says whom the agent acts for. It goes into each call's context as `user_id`.
    #[must_use]
    pub fn user(mut self, user_id: impl Into<String>) -> Self {
        self.caller = self.caller.user_id(user_id);
        self
    }

    /// Says whose run it is. It goes into each call's context as `org_id`.
    #[must_use]
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.caller = self.caller.tenant(tenant);
        self
    }

    /// Adds a value to the context of each call made through this handle and its clones. Hooks and
    /// tools read it with [`ToolCall::context`].
    #[must_use]
    pub fn context(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.caller = self.caller.context(key, value);
        self
    }

    /// The W3C `traceparent` of the request that this handle serves. It goes on each call's spans,
    /// to the services that are asked, and through [`ToolCall::caller`] to a gated HTTP client.
    #[must_use]
    pub fn traceparent(mut self, value: impl AsRef<[u8]>) -> Self {
        self.caller = self.caller.traceparent(value);
        self
    }

    /// The run's id, user and context, for a request that one of its tools makes.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Checks `call`, and if it is permitted runs `tool` once, with exactly the arguments that were
    /// checked.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if the call did not run or its result was withheld.
    pub async fn call<T: ToolOutput<Kind>, Kind, Running: Future<Output = T>>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(ToolCall) -> Running,
    ) -> Result<T, Blocked> {
        let call = self.admit(call).await?;
        self.execute(call, tool).await
    }

    /// [`call`](Self::call) for a tool with typed arguments.
    ///
    /// # Errors
    ///
    /// As for [`call`](Self::call). Arguments that do not fit the type block the call before any
    /// policy or person is asked.
    pub async fn call_typed<
        A: DeserializeOwned,
        T: ToolOutput<Kind>,
        Kind,
        Running: Future<Output = T>,
    >(
        &self,
        call: ToolCall,
        tool: impl FnOnce(A) -> Running,
    ) -> Result<T, Blocked> {
        let turn = self.meter.step().await;
        let (call, arguments) = self.admit_in(&turn, call, typed::arguments).await?;
        self.execute(call, |_| tool(arguments)).await
    }

    /// Checks and runs one turn's calls concurrently. Every call gets its answer, in the order
    /// asked.
    pub async fn call_all<T: ToolOutput<Kind>, Kind, Running: Future<Output = T>>(
        &self,
        calls: impl IntoIterator<Item = ToolCall>,
        tool: impl Fn(ToolCall) -> Running,
    ) -> Vec<ToolResult> {
        let calls = calls.into_iter().collect();
        self.answer_turn(calls, typed::untyped, |(), call| tool(call))
            .await
    }

    /// [`call_all`](Self::call_all) for tools with typed arguments: an enum with a variant for each
    /// tool. A call that fits no variant is blocked before any policy or person is asked.
    ///
    /// ```
    /// use safenode_guard::{Run, ToolCall, ToolResult};
    ///
    /// #[derive(serde::Deserialize)]
    /// #[serde(rename_all = "snake_case")]
    /// enum Tool {
    ///     IssueRefund { amount: u64 },
    ///     ListOrders {},
    /// }
    ///
    /// async fn answer(run: &Run, calls: Vec<ToolCall>) -> Vec<ToolResult> {
    ///     let dispatch = async |tool: Tool, call: ToolCall| match tool {
    ///         Tool::IssueRefund { amount } => format!("refunded {amount}, once for {}", call.id()),
    ///         Tool::ListOrders {} => "no orders".to_owned(),
    ///     };
    ///     run.call_all_typed(calls, dispatch).await
    /// }
    /// ```
    pub async fn call_all_typed<
        A: DeserializeOwned,
        T: ToolOutput<Kind>,
        Kind,
        Running: Future<Output = T>,
    >(
        &self,
        calls: impl IntoIterator<Item = ToolCall>,
        tool: impl Fn(A, ToolCall) -> Running,
    ) -> Vec<ToolResult> {
        let calls = calls.into_iter().collect();
        self.answer_turn(calls, typed::variant, tool).await
    }

    async fn answer_turn<A, T: ToolOutput<Kind>, Kind, Running: Future<Output = T>>(
        &self,
        calls: Vec<ToolCall>,
        read: ReadArguments<A>,
        tool: impl Fn(A, ToolCall) -> Running,
    ) -> Vec<ToolResult> {
        let turn = self.meter.step().await;
        let mut answers = Vec::with_capacity(calls.len());
        for call in calls {
            answers.push(self.answer(&turn, call, read, &tool));
        }
        join_all(answers).await
    }

    async fn answer<A, T: ToolOutput<Kind>, Kind, Running: Future<Output = T>>(
        &self,
        turn: &Turn,
        call: ToolCall,
        read: ReadArguments<A>,
        tool: &impl Fn(A, ToolCall) -> Running,
    ) -> ToolResult {
        let reply_to = call.reply_to();
        let (call, arguments) = match self.admit_in(turn, call, read).await {
            Ok(admitted) => admitted,
            Err(blocked) => return ToolResult::blocked(reply_to, blocked),
        };
        let warning = call.permit().and_then(|permit| permit.warning());
        // Only the JSON form reaches the model, so the after hooks may change it in any way.
        let rendered = |call| tool(arguments, call).map(Rendered::of);
        match self.execute(call, rendered).await {
            Ok(output) => ToolResult::ran(reply_to, output, warning),
            Err(blocked) => ToolResult::blocked(reply_to, blocked),
        }
    }

    /// The first half of [`call`](Self::call), for a framework that runs the tool itself. Give the
    /// tool the arguments of the call that comes back, since a hook or an approver may have changed
    /// them.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if the call must not run.
    pub async fn admit(&self, call: ToolCall) -> Result<ToolCall, Blocked> {
        let turn = self.meter.step().await;
        self.admit_untyped(&turn, call).await
    }

    /// [`admit`](Self::admit) for all the calls of one turn, which count as one step.
    pub async fn admit_all(
        &self,
        calls: impl IntoIterator<Item = ToolCall>,
    ) -> Vec<Result<ToolCall, Blocked>> {
        let calls: Vec<ToolCall> = calls.into_iter().collect();
        let turn = self.meter.step().await;
        let mut admissions = Vec::with_capacity(calls.len());
        for call in calls {
            admissions.push(self.admit_untyped(&turn, call));
        }
        join_all(admissions).await
    }

    /// Adds a cost that no tool call carries, such as the model's own.
    pub fn spend(&self, cost: f64) {
        self.meter.spend(cost);
    }

    /// What the run has used so far.
    ///
    /// A guard with no ceiling and no ordering rule stores nothing, and then this is what went
    /// through this handle and its clones. The same goes for a store that cannot answer without
    /// waiting; use [`load_usage`](Self::load_usage) with one.
    pub fn usage(&self) -> Usage {
        match self.meter.load().now_or_never() {
            Some(Ok(usage)) => usage,
            _ => self.meter.own_usage(),
        }
    }

    /// [`usage`](Self::usage), waiting for the store.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn load_usage(&self) -> Result<Usage, Error> {
        self.meter.load().await
    }

    /// Ends the run: its counts, its history and its masked values go, and its id would start
    /// afresh. A run that is not ended goes after an idle time, which is 7 days by default.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn end(self) -> Result<(), Error> {
        let masked_run = self.masked_run(self.caller.get("session_id"));
        self.shared.masking.end_run(&masked_run).await?;
        if let Some(key) = &self.key {
            self.shared.gate.end_run(key).await?;
        }
        self.meter.reset();
        Ok(())
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("caller", &self.caller)
            .finish_non_exhaustive()
    }
}
