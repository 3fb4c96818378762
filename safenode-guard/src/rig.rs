//! Gates every tool call of a rig agent.
//!
//! ```no_run
//! # fn demo(agent: rig_agent::agent::AgentBuilder, guard: safenode_guard::Guard) {
//! // Last, because a later hook could rewrite the arguments after they were checked.
//! let agent = agent.add_hook(safenode_guard::rig::GuardHook::new(guard)).build();
//! # }
//! ```

use std::collections::HashMap;
use std::sync::Arc;

use rig_agent::agent::{
    AgentHook, DispatchAction, DispatchEvent, HookContext, OutcomeAction, OutcomeEvent,
};
use rig_core::effect::EffectId;
use rig_core::error::ErrorReport;
use rig_core::message::ToolResultContent;
use rig_core::tool::ToolOutput as RigOutput;
use safenode_sdk::Ending;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::masking::Layout;
use crate::output::{Rendered, into_text};
use crate::turn::Turn;
use crate::{Run, ToolCall};

/// A rig hook that skips a blocked call, and tells the model why.
#[derive(Clone, Debug)]
pub struct GuardHook(Run);

/// It lives in rig's own run, so a cancelled one leaves nothing behind.
#[derive(Clone, Default)]
struct State {
    /// rig's number for the latest turn that called a tool.
    turn: usize,
    /// That turn as a step of our run, counted by whichever of its calls comes first.
    step: Arc<OnceCell<Turn>>,
    running: HashMap<EffectId, ToolCall>,
}

impl State {
    fn step_of(&mut self, turn: usize) -> Arc<OnceCell<Turn>> {
        if turn != self.turn {
            self.turn = turn;
            self.step = Arc::default();
        }
        Arc::clone(&self.step)
    }
}

impl GuardHook {
    /// A hook over a [`Guard`](crate::Guard) or a [`Run`].
    pub fn new(run: impl Into<Run>) -> Self {
        Self(run.into())
    }

    /// rig tells the model the message of a tool's dispatch that failed.
    async fn masked_report(&self, call: &ToolCall, report: &ErrorReport) -> ErrorReport {
        let message = Rendered {
            value: report.message.as_str().into(),
            succeeded: false,
            layout: Layout::Data,
        };
        let mut masked = report.clone();
        masked.source_chain.clear();
        masked.message = match self.0.finish_async(call, message).await {
            Ok(message) => into_text(message.value),
            Err(blocked) => blocked.for_model(),
        };
        masked
    }
}

impl AgentHook for GuardHook {
    async fn on_dispatch(&self, context: &HookContext, event: DispatchEvent<'_>) -> DispatchAction {
        // Calls to the model pass through here too.
        let Some(name) = event.tool_name() else {
            return DispatchAction::Proceed;
        };
        let mut call = ToolCall::from_json(name, event.tool_args().unwrap_or_default());
        if let Some(id) = event.call_id {
            call = call.with_id(id.to_string());
        }
        let step = context
            .scratchpad()
            .update(|state: &mut State| state.step_of(event.turn));
        let turn = step.get_or_init(|| self.0.meter.step()).await;
        match self.0.admit_untyped(turn, call).await {
            Ok(call) => {
                let checked =
                    DispatchAction::rewrite_tool_args(event.kind, call.arguments().clone());
                context
                    .scratchpad()
                    .update(|state: &mut State| state.running.insert(event.id, call));
                checked
            }
            Err(blocked) => DispatchAction::skip(blocked.for_model()),
        }
    }

    async fn on_outcome(&self, context: &HookContext, event: OutcomeEvent<'_>) -> OutcomeAction {
        let call = context
            .scratchpad()
            .update(|state: &mut State| state.running.remove(&event.id));
        let Some(call) = call else {
            return OutcomeAction::Proceed;
        };
        let Some(result) = event.tool_result() else {
            if let Err(report) = event.outcome
                && call.masked.is_some()
            {
                return OutcomeAction::replace(Err(self.masked_report(&call, report).await));
            }
            if let Some(permit) = call.permit() {
                permit.finish(Ending::Failed);
            }
            return OutcomeAction::Proceed;
        };
        let given = Rendered {
            value: to_json(result.output()),
            succeeded: result.is_success(),
            layout: layout_of(result.output()),
        };
        let original = given.value.clone();
        let inspected = match self.0.finish_async(&call, given).await {
            Ok(inspected) => inspected.value,
            Err(blocked) => return OutcomeAction::rewrite_tool_result(&event, blocked.for_model()),
        };
        let warning = call.permit().and_then(|permit| permit.warning());
        let mut blocks = if inspected != original {
            from_json(result.output(), inspected)
        } else if warning.is_some() {
            result.output().as_content().to_vec()
        } else {
            return OutcomeAction::Proceed;
        };
        blocks.extend(warning.map(ToolResultContent::text));
        match RigOutput::content(blocks) {
            Ok(output) => OutcomeAction::rewrite_tool_output(&event, output),
            // A hook took every block out.
            Err(_) => OutcomeAction::rewrite_tool_result(&event, ""),
        }
    }
}

/// What the after hooks see: the one text or JSON value, or else the list of blocks.
fn to_json(output: &RigOutput) -> Value {
    if let Some(text) = output.as_text() {
        return text.into();
    }
    if let Some(value) = output.as_json() {
        return value.clone();
    }
    serde_json::to_value(output.as_content()).unwrap_or_default()
}

fn layout_of(output: &RigOutput) -> Layout {
    if output.as_text().is_some() || output.as_json().is_some() {
        Layout::Data
    } else {
        Layout::RigBlock
    }
}

/// The blocks for what the after hooks made of `original`.
fn from_json(original: &RigOutput, value: Value) -> Vec<ToolResultContent> {
    if original.as_json().is_some() {
        return vec![ToolResultContent::Json { value }];
    }
    if original.as_text().is_none()
        && let Ok(blocks) = serde::Deserialize::deserialize(&value)
    {
        return blocks;
    }
    vec![ToolResultContent::text(into_text(value))]
}
