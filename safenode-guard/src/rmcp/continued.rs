//! Calls that go on in a later request: a further round, or the fetching of a task's result.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, TaskPayload};
use safenode_sdk::{Caller, Ending};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::interim::any_call;
use super::{end, finish};
use crate::{Run, ToolCall, Unfinished};

const MINUTE: Duration = Duration::from_secs(60);

/// It belongs to the guard, since rmcp may make a new server for each request.
pub(crate) struct Continued {
    rounds: Unfinished<Round>,
    running_tasks: Unfinished<Task>,
    /// A client may fetch a result twice.
    ended_tasks: Unfinished<Task>,
}

/// A call as the client made it, before any hook.
#[derive(PartialEq)]
pub(super) struct Asked {
    by: Caller,
    tool: Arc<str>,
    arguments: Option<JsonObject>,
}

struct Round {
    asked: Asked,
    state: Option<String>,
    call: ToolCall,
}

struct Task {
    by: Caller,
    id: String,
    call: ToolCall,
}

impl Default for Continued {
    fn default() -> Self {
        Self {
            rounds: Unfinished::new(1024, 10 * MINUTE),
            running_tasks: Unfinished::new(10_000, 24 * 60 * MINUTE),
            ended_tasks: Unfinished::new(10_000, 10 * MINUTE),
        }
    }
}

impl Asked {
    pub fn new(run: &Run, request: &CallToolRequestParams) -> Self {
        Self {
            by: run.caller.clone(),
            tool: Arc::from(&*request.name),
            arguments: request.arguments.clone(),
        }
    }
}

impl Continued {
    /// Lets exactly the same call be made once more with `state`, under the permit that it has.
    pub(super) fn expect_round(&self, asked: Asked, state: Option<String>, call: ToolCall) {
        self.rounds.keep(Round { asked, state, call });
    }

    /// The admitted call that this request goes on with, if the server asked for that.
    pub(super) fn earlier_round(
        &self,
        asked: &Asked,
        request: &CallToolRequestParams,
    ) -> Option<ToolCall> {
        if request.request_state.is_none() && request.input_responses.is_none() {
            return None;
        }
        let is_this_one =
            |round: &Round| round.state == request.request_state && round.asked == *asked;
        Some(self.rounds.take(is_this_one)?.call)
    }

    pub(super) fn expect_task(&self, run: &Run, id: String, call: ToolCall) {
        let by = run.caller.clone();
        self.running_tasks.keep(Task { by, id, call });
    }

    /// Treats a task's outcome as [`finish`] treats a result that came at once.
    pub(super) async fn finish_task(
        &self,
        run: &Run,
        id: &str,
        payload: TaskPayload,
    ) -> Result<TaskPayload, ErrorData> {
        let Some(call) = self.end_task(run, id) else {
            if payload != TaskPayload::Cancelled && inspects_results(run) {
                let why = "the task's result is withheld, since the guard does not know its call";
                return Err(ErrorData::internal_error(why, None));
            }
            return Ok(payload);
        };
        let answer: Result<CallToolResult, ErrorData> = match payload {
            TaskPayload::Completed { result } => Ok(from_object(result)?),
            TaskPayload::Failed { error } => Err(from_object(error)?),
            other => {
                end(&call, Ending::Failed);
                return Ok(other);
            }
        };
        Ok(match finish(run, &call, answer).await {
            Ok(result) => TaskPayload::Completed {
                result: to_object(result)?,
            },
            Err(error) => TaskPayload::Failed {
                error: to_object(error)?,
            },
        })
    }

    fn end_task(&self, run: &Run, id: &str) -> Option<ToolCall> {
        let is_this_one = |task: &Task| task.id == id && task.by == run.caller;
        let running = self.running_tasks.take(is_this_one);
        let task = running.or_else(|| self.ended_tasks.take(is_this_one))?;
        let call = task.call.clone();
        self.ended_tasks.keep(task);
        Some(call)
    }
}

fn inspects_results(run: &Run) -> bool {
    !run.shared.hooks.after.is_empty() || run.shared.masking.applies(&any_call(run))
}

fn from_object<T: DeserializeOwned>(object: JsonObject) -> Result<T, ErrorData> {
    // The parser's own message could quote the result.
    serde_json::from_value(object.into()).map_err(|_| unreadable())
}

fn to_object(value: impl Serialize) -> Result<JsonObject, ErrorData> {
    match serde_json::to_value(value) {
        Ok(Value::Object(object)) => Ok(object),
        _ => Err(unreadable()),
    }
}

fn unreadable() -> ErrorData {
    ErrorData::internal_error(
        "the task's outcome is not a tool's result or an error",
        None,
    )
}
