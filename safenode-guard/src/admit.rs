//! Takes one call through its hooks and the gate, and again if an approver edits it.

use std::sync::Arc;

use safenode_sdk::{Action, Blocked, CallKind, Cause, Detail, Edit, Error, Permit, Results};
use serde_json::Value;

use crate::guard::ActionType;
use crate::masking::MaskedCall;
use crate::output::into_text;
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
        call.masked = None;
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
            let mut blocked = match self.check(turn, &mut call, edit.take()).await {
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

    /// Restores placeholders, runs the before hooks, and reads the arguments that they leave.
    async fn prepare<A>(&self, call: &mut ToolCall, read: ReadArguments<A>) -> Result<A, Error> {
        // First, since a hook may derive context from the arguments for rules to read.
        if self.shared.masking.may_hold_any() {
            Box::pin(self.restore(call)).await?;
        }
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

    /// Puts the run's values back. Whether the tool may have them is settled after the hooks, which
    /// may yet rename it.
    async fn restore(&self, call: &mut ToolCall) -> Result<(), Error> {
        let mut masked = self.masked_call(call);
        let masking = &self.shared.masking;
        if let Some(arguments) = masking.substitute(&mut masked, call.arguments()).await? {
            call.arguments = Arc::new(arguments);
            call.masked = Some(Arc::new(masked));
        }
        Ok(())
    }

    /// Whether a placeholder in this call, or a value in its result, is masking's business although
    /// no policy asks for it now.
    fn has_masked(&self, call: &ToolCall) -> bool {
        let masking = &self.shared.masking;
        call.masked.is_some()
            || (masking.may_hold_any()
                && masking.has_masked(&self.masked_run(call.context("session_id"))))
    }

    /// Blocks a placeholder that the tool may not have, and notes what to mask in the result.
    async fn vet(
        &self,
        call: &mut ToolCall,
        action: &Action,
        results: Option<Results>,
    ) -> Result<(), Error> {
        let mut masked = self.masked_call(call);
        masked.follow(results);
        let vetted = self.shared.masking.vet(&mut masked, action).await;
        call.masked = Some(Arc::new(masked));
        vetted
    }

    fn masked_call(&self, call: &ToolCall) -> MaskedCall {
        match &call.masked {
            Some(masked) => MaskedCall::clone(masked),
            None => MaskedCall::new(Some(self.masked_run(call.context("session_id")))),
        }
    }

    /// What placeholders are kept under. The guard's own run may be told a `session_id`, and then
    /// keeps each session's apart.
    pub(crate) fn masked_run(&self, session_id: Option<&Value>) -> Arc<str> {
        match (&self.key, session_id) {
            (Some(id), _) if !self.meter.has_made_up_key() => Arc::clone(id),
            (_, Some(id)) if !id.is_null() => into_text(id.clone()).into(),
            _ => Arc::clone(&self.shared.own_run),
        }
    }

    async fn check(
        &self,
        turn: &Turn,
        call: &mut ToolCall,
        edit: Option<Edit>,
    ) -> Result<Permit, Blocked> {
        let gate = &self.shared.gate;
        let mut action = gate.add_context(match &turn.number {
            Ok(number) => self.action(call).in_turn(*number),
            Err(error) => self.action(call).failed(error.clone()),
        });
        let results = gate.results(&action);
        if results.is_some() || self.has_masked(call) {
            let vetted = Box::pin(self.vet(call, &action, results)).await;
            action = hide_restored(call, action);
            vetted.map_err(|error| gate.refuse_for(&action, error))?;
        }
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
        let action = hide_restored(call, self.action(call));
        let blocked = self.shared.gate.refuse_for(&action, error);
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

fn hide_restored(call: &ToolCall, action: Action) -> Action {
    match &call.masked {
        Some(masked) => masked.hide_in(action),
        None => action,
    }
}
