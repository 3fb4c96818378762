//! Gates every tool call of a rig agent.
//!
//! ```no_run
//! # fn demo(agent: rig_agent::agent::AgentBuilder, guard: safenode_guard::Guard) {
//! // Last, because a later hook could rewrite the arguments after they were checked.
//! let agent = agent.add_hook(safenode_guard::rig::GuardHook::new(guard)).build();
//! # }
//! ```

use std::collections::HashMap;

use rig_agent::agent::{
    AgentHook, DispatchAction, DispatchEvent, HookContext, OutcomeAction, OutcomeEvent,
};
use rig_core::effect::EffectId;
use serde_json::Value;

use crate::output::text;
use crate::{Run, ToolCall};

/// A rig hook that skips a blocked call, and tells the model why.
#[derive(Clone, Debug)]
pub struct GuardHook(Run);

/// The calls that are running. It lives in rig's own run, so a cancelled one leaves nothing behind.
#[derive(Clone, Default)]
struct Running(HashMap<EffectId, ToolCall>);

impl GuardHook {
    /// A hook over a [`Guard`](crate::Guard) or a [`Run`].
    pub fn new(run: impl Into<Run>) -> Self {
        Self(run.into())
    }
}

impl AgentHook for GuardHook {
    async fn on_dispatch(&self, context: &HookContext, event: DispatchEvent<'_>) -> DispatchAction {
        // Calls to the model pass through here too.
        let Some(name) = event.tool_name() else {
            return DispatchAction::Proceed;
        };
        match self
            .0
            .admit(ToolCall::from_json(
                name,
                event.tool_args().unwrap_or_default(),
            ))
            .await
        {
            Ok(call) => {
                let checked =
                    DispatchAction::rewrite_tool_args(event.kind, call.arguments().clone());
                context
                    .scratchpad()
                    .update(|running: &mut Running| running.0.insert(event.id, call));
                checked
            }
            Err(blocked) => DispatchAction::skip(blocked.for_model()),
        }
    }

    async fn on_outcome(&self, context: &HookContext, event: OutcomeEvent<'_>) -> OutcomeAction {
        let call = context
            .scratchpad()
            .update(|running: &mut Running| running.0.remove(&event.id));
        let (Some(call), Some(result)) = (call, event.tool_result()) else {
            return OutcomeAction::Proceed;
        };
        let given = result
            .output()
            .as_json()
            .cloned()
            .unwrap_or_else(|| Value::String(result.output().render()));
        let output = if result.is_success() {
            Ok(given.clone())
        } else {
            Err(given.clone())
        };
        let warning = call
            .permit()
            .and_then(|permit| permit.warning())
            .map(|warning| format!("\n{warning}"));
        let shown = match self.0.finish(&call, output) {
            Ok(Ok(output) | Err(output)) if output == given && warning.is_none() => {
                return OutcomeAction::Proceed;
            }
            Ok(Ok(output) | Err(output)) => text(output) + &warning.unwrap_or_default(),
            Err(blocked) => blocked.for_model(),
        };
        OutcomeAction::rewrite_tool_result(&event, shown)
    }
}
