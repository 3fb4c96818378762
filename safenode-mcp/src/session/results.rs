//! What happens to a call's result: it ends the call, gains any warning, and is masked. A result
//! that comes later, as a task's, is treated the same.

use std::sync::Arc;

use safenode_sdk::{Ending, Error, Permit};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::held::{Round, Task};
use super::replies::{Delivery, parse};
use super::request::Target;
use super::{Session, wire};

/// As much of a result as says what kind it is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Shape {
    is_error: Option<Value>,
    result_type: Option<String>,
    request_state: Option<Value>,
    /// A task, in 2026-07-28.
    task_id: Option<String>,
    /// A task, in 2025-11-25.
    task: Option<Value>,
    tools: Option<IgnoredAny>,
}

impl Shape {
    pub fn has_tools(&self) -> bool {
        self.tools.is_some()
    }

    fn task_id(&self) -> Option<&str> {
        match self.result_type.as_deref() {
            Some("task") => self.task_id.as_deref(),
            _ => wire::text_at(self.task.as_ref()?, "/taskId"),
        }
    }
}

impl Session {
    pub(super) fn masks_results(&self) -> bool {
        let run = &self.conversation.actions.of_run;
        self.shared().masking.applies(run)
    }

    /// Takes the server's answer to a call. `shape` is `None` for an error.
    pub(super) async fn end_round(
        &self,
        id: Option<Value>,
        permit: Permit,
        target: Arc<Target>,
        shape: Option<Shape>,
        bytes: &[u8],
    ) -> Delivery {
        let ending = match shape {
            Some(shape) => self.ending_or_keep(shape, &permit, target),
            None => Some(Ending::Failed),
        };
        let warning = permit.warning().filter(|_| ending.is_some());

        let mut delivery = Delivery::Same;
        if warning.is_some() || self.masks_results() {
            let Some(mut message) = parse(bytes) else {
                if self.masks_results() {
                    permit.finish(Ending::Withheld);
                }
                return self.unreadable(id.as_ref());
            };
            let result = message.get_mut("result");
            let has_warning = result.is_some_and(|result| add_warning(result, &permit));
            match self.mask_answer(&mut message).await {
                Ok(is_masked) => delivery = Delivery::of(&message, is_masked || has_warning),
                Err(error) => {
                    permit.finish(Ending::Withheld);
                    return self.withheld(id.as_ref(), &error);
                }
            }
        }
        // Before the client has the answer, so that its next call finds this one ended.
        if let Some(ending) = ending {
            permit.finish(ending);
        }
        delivery
    }

    /// How the call ended, or `None` if it goes on. Where there is no room to remember it, a further
    /// round is judged anew, and a task never counts as a success.
    fn ending_or_keep(&self, shape: Shape, permit: &Permit, target: Arc<Target>) -> Option<Ending> {
        let held = &self.shared().held;
        if let Some(task) = shape.task_id() {
            held.tasks.keep(Task {
                conversation: self.conversation.id,
                id: task.to_owned(),
                permit: permit.clone(),
            });
            return None;
        }
        match shape.result_type.as_deref() {
            None | Some("complete") => Some(ending_for(shape.is_error.as_ref())),
            Some("input_required") => {
                held.rounds.keep(Round {
                    target,
                    state: shape.request_state,
                    permit: permit.clone(),
                });
                None
            }
            Some(_) => None,
        }
    }

    /// Takes a task's status, which from 2026-07-28 on holds its result. Says whether it changed it.
    pub(super) fn note_task_status(&self, status: &mut Value) -> bool {
        let ending = match wire::text_at(status, "/status") {
            Some("completed") => ending_for(status.pointer("/result/isError")),
            Some("failed" | "cancelled") => Ending::Failed,
            _ => return false,
        };
        let task = wire::text_at(status, "/taskId").unwrap_or_default();
        let Some(permit) = self.end_task(task, ending) else {
            return false;
        };
        let result = status.get_mut("result");
        result.is_some_and(|result| add_warning(result, &permit))
    }

    /// Takes the answer to `tasks/result`, which is null for an error. Says whether it changed it.
    pub(super) fn note_task_result(&self, task: &str, result: &mut Value) -> bool {
        let ending = match result {
            Value::Null => Ending::Failed,
            _ => ending_for(result.get("isError")),
        };
        let permit = self.end_task(task, ending);
        permit.is_some_and(|permit| add_warning(result, &permit))
    }

    fn end_task(&self, id: &str, ending: Ending) -> Option<Permit> {
        let tasks = &self.shared().held.tasks;
        let task = tasks.take(|task| task.conversation == self.conversation.id && task.id == id)?;
        let permit = task.permit.clone();
        permit.finish(ending);
        // The client may fetch the result after it has heard of the end.
        if permit.warning().is_some() {
            tasks.keep(task);
        }
        Some(permit)
    }

    /// Masks the result or the error in a message, and says whether that changed it.
    pub(super) async fn mask_answer(&self, message: &mut Value) -> Result<bool, Error> {
        let mut is_changed = false;
        for part in ["result", "error"] {
            if let Some(part) = message.get_mut(part) {
                is_changed |= self.mask(part).await?;
            }
        }
        Ok(is_changed)
    }

    pub(super) async fn mask(&self, value: &mut Value) -> Result<bool, Error> {
        if !self.masks_results() {
            return Ok(false);
        }
        // A form is for the user, and a field of it may well be named `email`.
        let mut forms = Vec::new();
        for form in forms_in(value) {
            forms.push(form.take());
        }
        let run = &self.conversation.actions.of_run;
        let is_changed = self.shared().masking.mask_mcp(run, value).await?;
        for (place, form) in forms_in(value).zip(forms) {
            *place = form;
        }
        Ok(is_changed)
    }

    /// In place of a message that could not be masked.
    pub(super) fn withheld(&self, id: Option<&Value>, error: &Error) -> Delivery {
        self.gateway
            .note(format_args!("a result was withheld: {error}"));
        if id.is_none() {
            return Delivery::Nothing;
        }
        let text = "The call ran, but its result could not be masked and was withheld. Do not call \
                    it again to see the result.";
        Delivery::Changed(wire::error(id, wire::BLOCKED, text))
    }
}

/// The parameters of each elicitation that a result asks for.
fn forms_in(result: &mut Value) -> impl Iterator<Item = &mut Value> {
    let requests = result
        .get_mut("inputRequests")
        .and_then(Value::as_object_mut);
    requests
        .into_iter()
        .flat_map(|requests| requests.values_mut())
        .filter(|request| wire::text_at(request, "/method") == Some("elicitation/create"))
        .filter_map(|request| request.get_mut("params"))
}

fn ending_for(is_error: Option<&Value>) -> Ending {
    match is_error {
        None | Some(Value::Null | Value::Bool(false)) => Ending::Succeeded,
        Some(_) => Ending::Failed,
    }
}

/// Adds the permit's warning to a tool's result, and says whether it did.
fn add_warning(result: &mut Value, permit: &Permit) -> bool {
    let Some(warning) = permit.warning() else {
        return false;
    };
    let Some(Value::Array(content)) = result.get_mut("content") else {
        return false;
    };
    content.push(wire::text_block(&warning));
    true
}
