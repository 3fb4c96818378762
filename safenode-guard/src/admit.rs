//! Takes one call through its hooks and the gate, and again if an approver edits it.

use std::sync::Arc;

use safenode_sdk::{Action, Blocked, CallKind, Cause, Detail, Edit, Error, Permit};

use crate::guard::ActionType;
use crate::policies::cost_of;
use crate::turn::Turn;
use crate::{Refusal, Run, ToolCall, typed};

/// Reads a call's arguments as the tool wants them, or says why they do not fit.
pub(crate) type ReadArguments<A> = fn(&ToolCall) -> Result<A, String>;

impl Run {
    pub(crate) async fn admit_untyped(
        &self,
        turn: &Turn,
        call: ToolCall,
    ) -> Result<ToolCall, Blocked> {
        let (call, ()) = self.admit_in(turn, call, typed::untyped).await?;
        Ok(call)
    }

    /// Checks one call of `turn`.
    pub(crate) async fn admit_in<A>(
        &self,
        turn: &Turn,
        call: ToolCall,
        read: ReadArguments<A>,
    ) -> Result<(ToolCall, A), Blocked> {
        let admitted = self.check_until_unedited(turn, call, read).await;
        match &admitted {
            Err(blocked) if blocked.cause() == Cause::Pending => turn.note_waiting(&self.meter),
            _ => turn.note_decided(&self.meter),
        }
        admitted
    }

    async fn check_until_unedited<A>(
        &self,
        turn: &Turn,
        mut call: ToolCall,
        read: ReadArguments<A>,
    ) -> Result<(ToolCall, A), Blocked> {
        call.caller = Some(self.caller.clone());
        call.permit = None;
        let own_context = call.context.len();
        // OpenAI makes such a call itself, with the arguments that it asked about.
        let fixed_arguments =
            (call.kind() == CallKind::McpApproval).then(|| Arc::clone(&call.arguments));
        let mut edit = None;
        loop {
            // With nothing to run the tool with, these block in observe mode too.
            let arguments = match self.prepare(&mut call, read).await {
                Ok(arguments) => arguments,
                Err(error) => return Err(self.refuse(&call, error)),
            };
            if fixed_arguments
                .as_ref()
                .is_some_and(|fixed| *fixed != call.arguments)
            {
                let why = "the arguments of an `mcp_approval_request` cannot be changed";
                return Err(self.refuse(&call, Error::Hook(Detail::new(why))));
            }
            let mut blocked = match self.check(turn, &call, edit.take()).await {
                Ok(permit) => {
                    call.permit = Some(permit);
                    return Ok((call, arguments));
                }
                Err(blocked) => blocked,
            };
            let Some(wanted) = blocked.take_edit() else {
                return Err(self.blocked(&call, blocked));
            };
            // What the hooks derived from the old arguments must not outlive them.
            call.context.truncate(own_context);
            call.set_arguments(wanted.payload().clone());
            edit = Some(wanted);
        }
    }

    /// Runs the before hooks, and reads the arguments that they leave.
    async fn prepare<A>(&self, call: &mut ToolCall, read: ReadArguments<A>) -> Result<A, Error> {
        match self.shared.hooks.run_before(call).await {
            Ok(()) => {}
            Err(error) if error.is::<Refusal>() => {
                return Err(Error::InvalidAction(Detail::new(error)));
            }
            Err(error) => return Err(Error::Hook(Detail::new(error))),
        }
        if let Some(fault) = &call.fault {
            return Err(Error::InvalidAction(Detail::new(fault)));
        }
        read(call).map_err(|why| Error::InvalidAction(Detail::new(why)))
    }

    async fn check(
        &self,
        turn: &Turn,
        call: &ToolCall,
        edit: Option<Edit>,
    ) -> Result<Permit, Blocked> {
        let gate = &self.shared.gate;
        let action = gate.add_context(match &turn.number {
            Ok(number) => self.action(call).in_turn(*number),
            Err(error) => self.action(call).failed(error.clone()),
        });
        let permit = match edit {
            Some(edit) => Box::pin(gate.check_edited(&action, edit)).await?,
            None => gate.check(&action).await?,
        };
        self.meter.note_call(cost_of(&action).unwrap_or_default());
        Ok(permit)
    }

    fn action(&self, call: &ToolCall) -> Action {
        let mut action = Action::new(match &self.shared.action_type {
            ActionType::ToolName => call.name().to_owned(),
            ActionType::Prefixed(prefix) => format!("{prefix}{}", call.name()),
            ActionType::Fixed(action_type) => action_type.clone(),
        });
        action = action.caller(&self.caller);
        if let Some(key) = &self.key {
            action = action.in_run(Arc::clone(key));
        }
        if self.meter.has_made_up_key() && self.shared.gate.has_queue() {
            action = action.with_made_up_run();
        }
        for (key, value) in &call.context {
            action = action.context(key, value);
        }
        action = action.tool(call.name());
        if let Some(other_name) = &call.other_name {
            action = action.tool(other_name);
        }
        action
            .call_id(call.id())
            .payload_json(Arc::clone(&call.arguments))
    }

    pub(crate) fn refuse(&self, call: &ToolCall, error: Error) -> Blocked {
        let blocked = self.shared.gate.refuse_for(&self.action(call), error);
        self.blocked(call, blocked)
    }

    /// Shows a block to the `on_block` hooks.
    pub(crate) fn blocked(&self, call: &ToolCall, blocked: Blocked) -> Blocked {
        for hook in &self.shared.hooks.on_block {
            hook(call, &blocked);
        }
        blocked
    }
}
