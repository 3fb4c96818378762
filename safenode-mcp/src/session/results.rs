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
    content: Option<IgnoredAny>,
    contents: Option<IgnoredAny>,
    structured_content: Option<IgnoredAny>,
}

impl Shape {
    pub fn has_tools(&self) -> bool {
        self.tools.is_some()
    }

    pub fn has_contents(&self) -> bool {
        self.content.is_some() || self.contents.is_some() || self.structured_content.is_some()
    }

    fn task_id(&self) -> Option<&str> {
        match self.result_type.as_deref() {
            Some("task") => self.task_id.as_deref(),
            _ => wire::text_at(self.task.as_ref()?, "/taskId"),
        }
    }
}

/// The call that a message from the server is about.
pub(super) struct Answered {
    permit: Permit,
    /// `None` if the call goes on.
    ending: Option<Ending>,
    /// Where the message has the tool's result, as a JSON pointer.
    result_at: String,
}

impl Answered {
    fn warning(&self) -> Option<String> {
        self.permit.warning().filter(|_| self.ending.is_some())
    }

    /// Says whether it changed the message.
    fn add_warning(&self, message: &mut Value) -> bool {
        let Some(warning) = self.warning() else {
            return false;
        };
        let result = message.pointer_mut(&self.result_at);
        let Some(Value::Array(content)) = result.and_then(|result| result.get_mut("content"))
        else {
            return false;
        };
        content.push(wire::text_block(&warning));
        true
    }

    /// Comes before the client has the answer, so that its next call finds this one ended.
    fn finish(&self) {
        if let Some(ending) = self.ending {
            self.permit.finish(ending);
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
        let call = Answered {
            permit,
            ending,
            result_at: "/result".into(),
        };
        if call.warning().is_none() && !self.masks_results() {
            call.finish();
            return Delivery::Same;
        }
        let Some(message) = parse(bytes) else {
            if self.masks_results() {
                call.permit.finish(Ending::Withheld);
            }
            return self.unreadable(id.as_ref());
        };
        self.deliver(id.as_ref(), message, Some(call), false).await
    }

    /// Adds any warning to a message, masks it, and only then reports how its call ended. `id` is
    /// that of the request which it answers, and `is_changed` says that it was changed already.
    pub(super) async fn deliver(
        &self,
        id: Option<&Value>,
        mut message: Value,
        call: Option<Answered>,
        mut is_changed: bool,
    ) -> Delivery {
        if let Some(call) = &call {
            is_changed |= call.add_warning(&mut message);
        }
        match self.mask(&mut message).await {
            Ok(is_masked) => {
                if let Some(call) = call {
                    call.finish();
                }
                Delivery::of(&message, is_changed || is_masked)
            }
            Err(error) => {
                if let Some(call) = call {
                    call.permit.finish(Ending::Withheld);
                }
                self.withheld(id, &error)
            }
        }
    }

    /// How the call ended, or `None` if it goes on. Where there is no room to remember it, a
    /// further round is judged anew, and a task never counts as a success.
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

    /// The call that ends with the task's status, which is at this JSON pointer in `message`.
    pub(super) fn ended_by_status(&self, message: &Value, status_at: &str) -> Option<Answered> {
        let status = message.pointer(status_at)?;
        let ending = match wire::text_at(status, "/status")? {
            // Before 2026-07-28 the result is fetched by itself, and may yet be an error.
            "completed" => ending_for(status.get("result")?.get("isError")),
            "failed" | "cancelled" => Ending::Failed,
            _ => return None,
        };
        Some(Answered {
            permit: self.permit_of_task(wire::text_at(status, "/taskId")?)?,
            ending: Some(ending),
            result_at: format!("{status_at}/result"),
        })
    }

    /// The call that ends with this answer to `tasks/result`.
    pub(super) fn ended_by_result(&self, task: &str, answer: &Value) -> Option<Answered> {
        let ending = match &answer["result"] {
            Value::Null => Ending::Failed,
            result => ending_for(result.get("isError")),
        };
        Some(Answered {
            permit: self.permit_of_task(task)?,
            ending: Some(ending),
            result_at: "/result".into(),
        })
    }

    fn permit_of_task(&self, id: &str) -> Option<Permit> {
        let tasks = &self.shared().held.tasks;
        let task = tasks.take(|task| task.conversation == self.conversation.id && task.id == id)?;
        let permit = task.permit.clone();
        // The client may fetch the result after it has heard of the end.
        if permit.warning().is_some() {
            tasks.keep(task);
        }
        Some(permit)
    }

    /// Masks all that a message carries, and says whether that changed it.
    async fn mask(&self, message: &mut Value) -> Result<bool, Error> {
        let masking = &self.shared().masking;
        let run = &self.conversation.actions.of_run;
        let mut is_changed = false;
        for part in ["result", "error", "params"] {
            if let Some(part) = message.get_mut(part) {
                is_changed |= masking.mask_mcp(run, part).await?;
            }
        }
        Ok(is_changed)
    }

    /// In place of a message that could not be masked.
    fn withheld(&self, id: Option<&Value>, error: &Error) -> Delivery {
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

fn ending_for(is_error: Option<&Value>) -> Ending {
    match is_error {
        None | Some(Value::Null | Value::Bool(false)) => Ending::Succeeded,
        Some(_) => Ending::Failed,
    }
}
