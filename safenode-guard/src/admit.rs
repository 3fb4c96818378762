//! Takes one call through its hooks, the guard's own checks and the gate, and again if an approver edits it.

use std::sync::Arc;

use safenode_sdk::{Action, Blocked, Edit, Permit};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::guard::{ActionType, Before};
use crate::{Run, ToolCall};

pub(crate) fn any_arguments(_: &Value) -> Result<(), String> {
    Ok(())
}

pub(crate) fn typed_arguments<A: DeserializeOwned>(arguments: &Value) -> Result<A, String> {
    A::deserialize(arguments).map_err(|error| {
        // serde quotes the value, which may be a secret that only its field's name gives away.
        let message = error.to_string();
        let fault = match message.rsplit_once(", expected ") {
            Some((_, expected)) if !message.starts_with("unknown field") => {
                format!("a value is not {expected}")
            }
            _ => message,
        };
        format!("its arguments do not fit the tool: {fault}")
    })
}

impl Run {
    pub(crate) async fn admit_as<A>(
        &self,
        mut call: ToolCall,
        step: u64,
        read: fn(&Value) -> Result<A, String>,
    ) -> Result<(ToolCall, A), Blocked> {
        let (own_context, mut edit) = (call.context.len(), None);
        loop {
            let arguments = self
                .prepare(&mut call)
                .await
                .and_then(|()| read(call.arguments()));
            let mut blocked = match arguments {
                Ok(arguments) => match self.check(&call, step, edit.take()).await {
                    Ok(permit) => return Ok((call.permitted(permit), arguments)),
                    Err(blocked) => blocked,
                },
                // There is nothing to run the tool with, so this blocks in observe mode too.
                Err(why) => self.shared.gate.refuse(&self.action(&call), &why),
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

    async fn prepare(&self, call: &mut ToolCall) -> Result<(), String> {
        for hook in &self.shared.settings.before {
            call.fault.clone().map_or(Ok(()), Err)?;
            let done = match hook {
                Before::Sync(hook) => hook(call),
                Before::Async(hook) => hook(call.clone()).await.map(|changed| *call = changed),
            };
            done.map_err(|error| format!("a check before it failed: {error}"))?;
        }
        match &call.fault {
            Some(fault) => Err(fault.clone()),
            None if call.arguments().is_object() => Ok(()),
            None => Err("a hook left its arguments as something other than a JSON object".into()),
        }
    }

    async fn check(
        &self,
        call: &ToolCall,
        step: u64,
        edit: Option<Edit>,
    ) -> Result<Permit, Blocked> {
        let (gate, action) = (&self.shared.gate, self.action(call));
        let action = gate.with_context(&action);
        if action.validate().is_err() {
            return gate.check(&action).await;
        }
        let hold = match self.shared.settings.checks.run(call) {
            Ok(()) => self.ledger.hold(&action, step).await,
            Err(denial) => Err(denial),
        };
        let hold = match hold {
            Ok(hold) => hold,
            Err(denial) => return gate.deny(&action, *denial).await,
        };
        let permit = match edit {
            Some(edit) => Box::pin(gate.check_edited(&action, edit)).await,
            None => gate.check(&action).await,
        }?;
        hold.spend();
        Ok(permit)
    }

    pub(crate) fn action(&self, call: &ToolCall) -> Action {
        let mut action = Action::new(match &self.shared.settings.action_type {
            ActionType::ToolName => call.name().to_owned(),
            ActionType::Prefixed(prefix) => format!("{prefix}{}", call.name()),
            ActionType::Fixed(action_type) => action_type.clone(),
        });
        action = self
            .session_id
            .iter()
            .fold(action, |action, id| action.session_id(&**id));
        action = self
            .user_id
            .iter()
            .fold(action, |action, id| action.user_id(&**id));
        action = call
            .context
            .iter()
            .fold(action, |action, (key, value)| action.context(key, value));
        action = call
            .other_name
            .iter()
            .fold(action.tool(call.name()), Action::tool);
        action.payload_json(Arc::clone(&call.arguments))
    }
}

impl ToolCall {
    fn permitted(mut self, permit: Permit) -> Self {
        self.permit = Some(permit);
        self
    }
}
