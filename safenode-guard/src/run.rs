//! One conversation's or task's calls.

use std::fmt;
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use safenode_sdk::Blocked;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::admit::{any_arguments, typed_arguments};
use crate::guard::Shared;
use crate::ledger::Ledger;
use crate::{ToolCall, ToolOutput, ToolResult, Usage};

/// The calls of one conversation or task, with their ceilings and ordering. Clones are the same run.
///
/// Dropping a call's future before its tool has started means that the tool never runs.
#[derive(Clone)]
pub struct Run {
    pub(crate) shared: Arc<Shared>,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) session_id: Option<Arc<str>>,
    pub(crate) user_id: Option<Arc<str>>,
}

impl Run {
    pub(crate) fn new(shared: Arc<Shared>, session_id: Option<String>) -> Self {
        let ledger = Arc::new(Ledger::new(shared.settings.limits.clone()));
        Self {
            shared,
            ledger,
            session_id: session_id.map(Into::into),
            user_id: None,
        }
    }

    /// Says whom the agent acts for. It goes into each call's context as `user_id`.
    #[must_use]
    pub fn user(self, user_id: impl Into<String>) -> Self {
        Self {
            user_id: Some(user_id.into().into()),
            ..self
        }
    }

    /// Checks `call`, and if it is permitted runs `tool` once, with exactly the arguments that were checked.
    pub async fn call<T: ToolOutput, Running: Future<Output = T>>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(ToolCall) -> Running,
    ) -> Result<T, Blocked> {
        self.execute(self.admit(call).await?, tool).await
    }

    /// [`call`](Self::call) for a tool with typed arguments. Arguments that do not fit block it before any policy is asked.
    pub async fn call_typed<A: DeserializeOwned, T: ToolOutput, Running: Future<Output = T>>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(A) -> Running,
    ) -> Result<T, Blocked> {
        let (call, arguments) = self
            .admit_as(call, self.ledger.step(), typed_arguments)
            .await?;
        self.execute(call, |_| tool(arguments)).await
    }

    /// Checks and runs one turn's calls concurrently. Every call gets its answer, in the order asked.
    pub async fn call_all<T: ToolOutput, Running: Future<Output = T>>(
        &self,
        calls: impl IntoIterator<Item = ToolCall>,
        tool: impl Fn(ToolCall) -> Running,
    ) -> Vec<ToolResult> {
        let (step, tool) = (self.ledger.step(), &tool);
        let answer = |call: ToolCall| async move {
            let id = call.id().to_owned();
            let ran = async {
                let (call, ()) = self.admit_as(call, step, any_arguments).await?;
                Ok((call.permit.clone(), self.execute(call, tool).await?))
            };
            match ran.await {
                Ok((permit, output)) => ToolResult::ran(id, output, permit.as_ref()),
                Err(blocked) => ToolResult::blocked(id, blocked),
            }
        };
        join_all(calls.into_iter().map(answer).collect::<Vec<_>>()).await
    }

    /// Turns an async function into one that is checked, as the tool `name`, each time it is called.
    pub fn wrap<A, T, Tool, Running>(&self, name: impl Into<String>, tool: Tool) -> Guarded<A, T>
    where
        A: Serialize + DeserializeOwned + Send + 'static,
        T: ToolOutput + Send + 'static,
        Tool: Fn(A) -> Running + Send + Sync + 'static,
        Running: Future<Output = T> + Send + 'static,
    {
        let (run, name, tool) = (self.clone(), name.into(), Arc::new(tool));
        Guarded(Arc::new(move |arguments| {
            let (run, call, tool) = (
                run.clone(),
                ToolCall::from_args(&name, &arguments),
                Arc::clone(&tool),
            );
            Box::pin(async move { run.call_typed(call, |arguments| tool(arguments)).await })
        }))
    }

    /// The first half of [`call`](Self::call), for a framework that runs the tool itself. Give the tool the arguments
    /// of the call that comes back, since a hook or an approver may have changed them.
    pub async fn admit(&self, call: ToolCall) -> Result<ToolCall, Blocked> {
        Ok(self
            .admit_as(call, self.ledger.step(), any_arguments)
            .await?
            .0)
    }

    /// The second half: notes the tool's success for ordering rules, and runs the after hooks on its output.
    pub fn finish<T: ToolOutput>(&self, call: &ToolCall, output: T) -> Result<T, Blocked> {
        let (hooks, succeeded) = (&self.shared.settings.after, output.succeeded());
        let Some(permit) = call.permit() else {
            return Err(self.blocked(
                call,
                self.shared.gate.refuse(
                    &self.action(call),
                    "`finish` needs the call that `admit` returned",
                ),
            ));
        };
        let output = match hooks.is_empty() {
            true => output,
            false => output
                .inspect(&mut |value| hooks.iter().try_for_each(|hook| hook(call, value)))
                .map_err(|error| self.blocked(call, permit.clone().withhold(&error.to_string())))?,
        };
        if succeeded {
            self.ledger.succeeded(call.name());
        }
        Ok(output)
    }

    async fn execute<T: ToolOutput, Running: Future<Output = T>>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(ToolCall) -> Running,
    ) -> Result<T, Blocked> {
        let settings = &self.shared.settings;
        // With nothing to do afterwards, the tool gets the only copy and can take the arguments without cloning them.
        if settings.after.is_empty() && settings.limits.order.is_empty() {
            return Ok(tool(call).await);
        }
        let output = tool(call.clone()).await;
        self.finish(&call, output)
    }

    pub(crate) fn blocked(&self, call: &ToolCall, blocked: Blocked) -> Blocked {
        self.shared
            .settings
            .on_block
            .iter()
            .for_each(|hook| hook(call, &blocked));
        blocked
    }

    /// Adds a cost that no tool call carries, such as the model's own.
    pub fn spend(&self, cost: f64) {
        self.ledger.spend(cost);
    }

    /// What the run has used so far.
    pub fn usage(&self) -> Usage {
        self.ledger.usage()
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run")
            .field("usage", &self.usage())
            .finish_non_exhaustive()
    }
}

type Wrapped<A, T> = dyn Fn(A) -> BoxFuture<'static, Result<T, Blocked>> + Send + Sync;

/// A function that is checked each time it is called. See [`Run::wrap`].
pub struct Guarded<A, T>(Arc<Wrapped<A, T>>);

impl<A, T> Guarded<A, T> {
    /// Checks the call, and if it is permitted runs the function.
    pub async fn call(&self, arguments: A) -> Result<T, Blocked> {
        (self.0)(arguments).await
    }
}

impl<A, T> Clone for Guarded<A, T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<A, T> fmt::Debug for Guarded<A, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guarded").finish_non_exhaustive()
    }
}
