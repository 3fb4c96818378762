//! A call's answer in the shape that each model API wants.

use std::fmt;

use safenode_sdk::{Blocked, Permit};
use serde_json::{Value, json};

use crate::output::{ToolOutput, text};

/// The answer to one tool call, whether it ran or was blocked.
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call that it answers.
    pub id: String,
    /// What the model is told: the tool's output with any policy warning, or why the call was blocked.
    pub content: String,
    /// Whether the call was blocked, or the tool failed.
    pub is_error: bool,
    /// The block, if there was one.
    pub blocked: Option<Blocked>,
}

impl ToolResult {
    /// The answer to a blocked call.
    pub fn blocked(id: impl Into<String>, blocked: Blocked) -> Self {
        Self {
            id: id.into(),
            content: blocked.for_model(),
            is_error: true,
            blocked: Some(blocked),
        }
    }

    pub(crate) fn ran(id: String, output: impl ToolOutput, permit: Option<&Permit>) -> Self {
        let (mut content, mut is_error) = (None, !output.succeeded());
        // Only the JSON form is wanted here, so what becomes of the output afterwards does not matter.
        let _ = output.inspect(&mut |value| {
            content = Some(text(value.take()));
            Ok(())
        });
        is_error |= content.is_none();
        let mut content = content
            .unwrap_or_else(|| "The tool ran, and its result cannot be written as JSON.".into());
        content.extend(
            permit
                .and_then(Permit::warning)
                .map(|warning| format!("\n{warning}")),
        );
        Self {
            id,
            content,
            is_error,
            blocked: None,
        }
    }

    /// A message for OpenAI's Chat Completions API.
    pub fn openai(&self) -> Value {
        json!({ "role": "tool", "tool_call_id": self.id, "content": self.content })
    }

    /// An input item for OpenAI's Responses API.
    pub fn openai_responses(&self) -> Value {
        json!({ "type": "function_call_output", "call_id": self.id, "output": self.content })
    }

    /// A `tool_result` block for Anthropic's Messages API.
    pub fn anthropic(&self) -> Value {
        json!({ "type": "tool_result", "tool_use_id": self.id, "content": self.content, "is_error": self.is_error })
    }

    /// The `result` of an MCP `tools/call`.
    pub fn mcp(&self) -> Value {
        json!({ "content": [{ "type": "text", "text": self.content }], "isError": self.is_error })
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
