//! Writes an answer in each host's own terms.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::host::{Event, Host, Stage};

pub enum Answer {
    /// The host goes on to its own permission checks.
    Pass,
    /// As `Pass`, with a message.
    Warn(String),
    Ask(String),
    /// The host pauses, and asks again when it is resumed.
    Defer(String),
    Deny(String),
}

impl Answer {
    pub fn print(&self, event: &Event) -> io::Result<()> {
        let lines = match self {
            Self::Pass => pass(event),
            Self::Warn(message) => warn(event, message),
            Self::Ask(question) => vec![decide(event, "ask", question)],
            Self::Defer(reason) => vec![decide(event, "defer", reason)],
            Self::Deny(reason) => vec![decide(event, "deny", reason)],
        };
        let mut out = io::stdout().lock();
        for line in lines {
            writeln!(out, "{line}")?;
        }
        Ok(())
    }
}

/// To most hosts, "allow" would skip the user's own permission prompt. Cursor's does not, and it
/// takes silence for a failure.
fn pass(event: &Event) -> Vec<Value> {
    match (event.host, event.stage) {
        (Host::Cursor, Stage::Before) => vec![json!({ "permission": "allow" })],
        (Host::Cursor, _) => vec![json!({})],
        _ => Vec::new(),
    }
}

fn warn(event: &Event, message: &str) -> Vec<Value> {
    match event.host {
        Host::Claude | Host::Codex => vec![json!({
            "systemMessage": message,
            "hookSpecificOutput": { "hookEventName": "PreToolUse", "additionalContext": message },
        })],
        Host::Gemini => vec![json!({ "systemMessage": message })],
        Host::Cursor => vec![decide(event, "allow", message)],
        Host::Copilot => vec![
            json!({ "type": "progress", "message": message }),
            json!({ "additionalContext": message }),
        ],
    }
}

/// Codex runs the tool if an answer has a field that it does not know, so none has extras.
fn decide(event: &Event, decision: &str, reason: &str) -> Value {
    let nested = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    });
    match event.host {
        Host::Claude | Host::Codex => json!({ "hookSpecificOutput": nested }),
        Host::Gemini => json!({ "decision": decision, "reason": reason }),
        Host::Cursor => {
            json!({ "permission": decision, "user_message": reason, "agent_message": reason })
        }
        Host::Copilot if event.name().is_empty() => {
            json!({ "permissionDecision": decision, "permissionDecisionReason": reason })
        }
        // This input is much like Claude Code's, so the answer is one that both obey.
        Host::Copilot => json!({
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
            "hookSpecificOutput": nested,
        }),
    }
}
