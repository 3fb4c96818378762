//! A call's answer in the shape that each model API wants.

use std::fmt;

use safenode_sdk::{Blocked, CallKind, Cause};
use serde_json::{Value, json};

use crate::output::{Rendered, into_text};
use crate::{ToolCall, ToolOutput};

/// One transparent pixel. A computer call must be answered with an image, even if it did not run.
const BLANK_SCREENSHOT: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ\
                                AAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";

/// The call that a [`ToolResult`] answers. Make one from a `&ToolCall`, or for a plain function
/// call from its id.
#[derive(Clone)]
pub struct ReplyTo {
    id: String,
    kind: CallKind,
    namespace: Option<String>,
}

impl<Id: Into<String>> From<Id> for ReplyTo {
    fn from(id: Id) -> Self {
        Self {
            id: id.into(),
            kind: CallKind::Function,
            namespace: None,
        }
    }
}

impl From<&ToolCall> for ReplyTo {
    fn from(call: &ToolCall) -> Self {
        Self {
            id: call.id().to_owned(),
            kind: call.kind(),
            namespace: call.namespace().map(String::from),
        }
    }
}

/// The answer to one tool call, whether it ran or was blocked.
///
/// ```
/// use safenode_guard::ToolResult;
/// use serde_json::json;
///
/// let message = ToolResult::new("call_1", "paid").openai();
/// assert_eq!(message, json!({ "role": "tool", "tool_call_id": "call_1", "content": "paid" }));
/// ```
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call that it answers.
    pub id: String,
    /// What the model is told: the tool's output with any policy warning, or why the call was
    /// blocked.
    pub content: String,
    /// Whether the call was blocked, or the tool failed.
    pub is_error: bool,
    /// The block, if there was one.
    pub blocked: Option<Blocked>,
    call: ReplyTo,
    /// The warning that `content` ends in.
    warning: Option<String>,
}

impl ToolResult {
    /// The answer to a call that ran. It is an error if `output` is an `Err`.
    pub fn new<Kind>(call: impl Into<ReplyTo>, output: impl ToolOutput<Kind>) -> Self {
        Self::ran(call.into(), Rendered::of(output), None)
    }

    /// The answer to a blocked call.
    pub fn blocked(call: impl Into<ReplyTo>, blocked: Blocked) -> Self {
        let call = call.into();
        Self {
            id: call.id.clone(),
            content: blocked.for_model(),
            is_error: true,
            blocked: Some(blocked),
            call,
            warning: None,
        }
    }

    pub(crate) fn ran(call: ReplyTo, output: Rendered, warning: Option<String>) -> Self {
        let mut content = into_text(output.value);
        // Anthropic refuses an error with no text.
        if !output.succeeded && content.trim().is_empty() {
            content = "The tool failed.".into();
        }
        if let Some(warning) = &warning {
            content.push('\n');
            content.push_str(warning);
        }
        Self {
            id: call.id.clone(),
            content,
            is_error: !output.succeeded,
            blocked: None,
            call,
            warning,
        }
    }

    /// Whether the call waits in the queue of approvals. Nothing is wrong with it, but it has not
    /// run, so [`is_error`](Self::is_error) is true too.
    pub fn is_pending(&self) -> bool {
        self.blocked.as_ref().map(Blocked::cause) == Some(Cause::Pending)
    }

    /// A message for OpenAI's Chat Completions API.
    pub fn openai(&self) -> Value {
        json!({ "role": "tool", "tool_call_id": self.id, "content": self.content })
    }

    /// An input item for OpenAI's Responses API, of the type that answers the call.
    ///
    /// | call | the tool returns |
    /// |---|---|
    /// | `shell_call` | text, or a list of `{"stdout", "stderr", "outcome"}` |
    /// | `computer_call` | a screenshot's URL |
    /// | `tool_search_call` | a list of tool definitions |
    /// | `mcp_approval_request` | anything: the call is approved unless it is an error |
    ///
    /// The answers to a `computer_call` and a `tool_search_call` have no place for text, so on an
    /// error, send [`content`](Self::content) as a message too.
    pub fn openai_responses(&self) -> Value {
        let Self { id, content, .. } = self;
        match self.call.kind {
            CallKind::Custom => {
                json!({ "type": "custom_tool_call_output", "call_id": id, "output": content })
            }
            CallKind::Shell => {
                json!({ "type": "shell_call_output", "call_id": id, "output": self.shell_output() })
            }
            CallKind::LocalShell => {
                json!({ "type": "local_shell_call_output", "id": id, "output": content })
            }
            CallKind::ApplyPatch => {
                let status = if self.is_error { "failed" } else { "completed" };
                json!({
                    "type": "apply_patch_call_output",
                    "call_id": id,
                    "status": status,
                    "output": content,
                })
            }
            CallKind::Computer => {
                let url = if self.is_error {
                    BLANK_SCREENSHOT
                } else {
                    self.output()
                };
                let screenshot = json!({ "type": "computer_screenshot", "image_url": url });
                json!({ "type": "computer_call_output", "call_id": id, "output": screenshot })
            }
            CallKind::ToolSearch => {
                let tools = self.output_list().unwrap_or_default();
                json!({
                    "type": "tool_search_output",
                    "call_id": id,
                    "execution": "client",
                    "tools": tools,
                })
            }
            CallKind::McpApproval => {
                let mut item = json!({
                    "type": "mcp_approval_response",
                    "approval_request_id": id,
                    "approve": !self.is_error,
                });
                if self.is_error {
                    set(&mut item, "reason", content);
                }
                item
            }
            _ => json!({ "type": "function_call_output", "call_id": id, "output": content }),
        }
    }

    /// A `tool_result` block for Anthropic's Messages API.
    pub fn anthropic(&self) -> Value {
        let mut block = json!({
            "type": "tool_result",
            "tool_use_id": self.id,
            "content": self.content,
            "is_error": self.is_error,
        });
        if let Some(toolset) = &self.call.namespace {
            set(&mut block, "toolset_name", toolset);
        }
        block
    }

    /// The `result` of an MCP `tools/call`.
    pub fn mcp(&self) -> Value {
        json!({ "content": [{ "type": "text", "text": self.content }], "isError": self.is_error })
    }

    /// The content without the policy's warning.
    fn output(&self) -> &str {
        let Some(warning) = &self.warning else {
            return &self.content;
        };
        let without_warning = self.content.strip_suffix(warning);
        without_warning.unwrap_or(&self.content).trim_end()
    }

    fn output_list(&self) -> Option<Vec<Value>> {
        serde_json::from_str(self.output()).ok()
    }

    fn shell_output(&self) -> Vec<Value> {
        let exited = |stdout: &str, stderr: &str, code: u8| {
            json!({
                "stdout": stdout,
                "stderr": stderr,
                "outcome": { "type": "exit", "exit_code": code },
            })
        };
        let mut outputs = self.output_list().unwrap_or_default();
        let is_well_formed =
            !outputs.is_empty() && outputs.iter().all(|output| output.get("outcome").is_some());
        if !is_well_formed && self.is_error {
            return vec![exited("", &self.content, 1)];
        }
        if !is_well_formed {
            outputs = vec![exited(self.output(), "", 0)];
        }
        if let Some(warning) = &self.warning
            && let Some(last) = outputs.last_mut()
        {
            let stderr = last
                .get("stderr")
                .and_then(Value::as_str)
                .unwrap_or_default();
            let stderr = format!("{stderr}\n{warning}");
            set(last, "stderr", stderr.trim_start());
        }
        outputs
    }
}

fn set(object: &mut Value, field: &str, text: &str) {
    if let Value::Object(object) = object {
        object.insert(field.to_owned(), text.into());
    }
}

impl fmt::Debug for ReplyTo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyTo")
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ToolResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolResult")
            .field("is_error", &self.is_error)
            .field("blocked", &self.blocked)
            .finish_non_exhaustive()
    }
}
