//! Where each host keeps its hooks, and how it wants them written.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::command::HookCommand;
use crate::hook::Host;

/// Codex and Gemini CLI have no setting to block when a hook is missing or is killed.
const OR_BLOCK: &str = " || { echo 'safenode did not permit the call' >&2; exit 2; }";

/// One item in the list of an event's hooks.
pub struct Entry {
    pub event: &'static str,
    pub value: Value,
}

pub fn settings_file(host: Host, is_users: bool) -> Result<PathBuf> {
    let file = match host {
        Host::Claude | Host::Gemini => "settings.json",
        Host::Codex | Host::Cursor => "hooks.json",
        Host::Copilot => "hooks/safenode.json",
    };
    let folder = format!(".{}", host.name());
    if !is_users {
        let folder = if host == Host::Copilot {
            ".github"
        } else {
            &folder
        };
        return Ok(PathBuf::from(folder).join(file));
    }
    let variable = |name: &str| {
        let value = std::env::var_os(name).filter(|value| !value.is_empty());
        value.map(PathBuf::from)
    };
    let moved = match host {
        Host::Claude => variable("CLAUDE_CONFIG_DIR"),
        Host::Codex => variable("CODEX_HOME"),
        Host::Copilot => variable("COPILOT_HOME"),
        Host::Gemini => variable("GEMINI_CLI_HOME").map(|home| home.join(&folder)),
        Host::Cursor => None,
    };
    let folder = moved.or_else(|| Some(dirs::home_dir()?.join(folder)));
    Ok(folder.context("there is no home folder")?.join(file))
}

pub fn allows_comments(host: Host) -> bool {
    matches!(host, Host::Gemini | Host::Cursor)
}

pub fn needs_version(host: Host) -> bool {
    matches!(host, Host::Cursor | Host::Copilot)
}

pub fn next_step(host: Host) -> &'static str {
    match host {
        Host::Codex => "Codex skips a hook until you trust it: start Codex, and do so in /hooks.",
        Host::Claude | Host::Gemini | Host::Cursor | Host::Copilot => {
            "Restart the agent. It runs a project's hooks only in a folder that you trust."
        }
    }
}

pub fn entries(host: Host, command: &HookCommand) -> Vec<Entry> {
    let mut entries = Vec::new();
    for &(event, matcher) in events(host) {
        let is_before = ["Pre", "pre", "Before", "before"]
            .iter()
            .any(|it| event.starts_with(it));
        let mut value = handler(host, command, is_before);
        if matches!(host, Host::Claude | Host::Codex | Host::Gemini) {
            value = json!({ "matcher": matcher, "hooks": [value] });
        } else if matcher != "*" {
            set(&mut value, "matcher", matcher.into());
        }
        entries.push(Entry { event, value });
    }
    entries
}

/// Each event, with the tools that it is wanted for.
fn events(host: Host) -> &'static [(&'static str, &'static str)] {
    match host {
        Host::Claude => &[
            ("PreToolUse", "*"),
            ("PostToolUse", "*"),
            ("PostToolUseFailure", "*"),
        ],
        Host::Codex => &[("PreToolUse", "*"), ("PostToolUse", "*")],
        Host::Gemini => &[("BeforeTool", "*"), ("AfterTool", "*")],
        Host::Copilot => &[
            ("preToolUse", "*"),
            ("postToolUse", "*"),
            ("postToolUseFailure", "*"),
        ],
        // Only the shell's own event can ask, and only MCP's name the server. The general events
        // leave those calls out, so that none is counted twice.
        Host::Cursor => &[
            ("beforeShellExecution", "*"),
            ("beforeMCPExecution", "*"),
            ("preToolUse", "^(?!Shell$|MCP:)"),
            ("afterMCPExecution", "*"),
            ("postToolUse", "^(?!MCP:)"),
            ("postToolUseFailure", "^(?!MCP:)"),
        ],
    }
}

fn handler(host: Host, command: &HookCommand, is_before: bool) -> Value {
    let mut handler = json!({ "type": "command", "command": command.line });
    let seconds = command.timeout.as_secs();
    match host {
        Host::Gemini => set(&mut handler, "timeout", seconds.saturating_mul(1000).into()),
        Host::Copilot => set(&mut handler, "timeoutSec", seconds.into()),
        Host::Claude | Host::Codex | Host::Cursor => set(&mut handler, "timeout", seconds.into()),
    }
    if is_before {
        match host {
            Host::Claude => set(&mut handler, "onFailure", "block".into()),
            Host::Cursor => set(&mut handler, "failClosed", true.into()),
            Host::Codex | Host::Gemini if cfg!(unix) => {
                set(
                    &mut handler,
                    "command",
                    format!("{}{OR_BLOCK}", command.line).into(),
                );
            }
            Host::Codex | Host::Gemini | Host::Copilot => {}
        }
    }
    handler
}

fn set(object: &mut Value, key: &str, value: Value) {
    if let Value::Object(object) = object {
        object.insert(key.to_owned(), value);
    }
}
