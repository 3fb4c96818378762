//! Which host sent an event, and what that host can do with an answer.

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::Value;

/// The first Claude Code known to refuse a deferred call that cannot wait, such as one of several
/// in a turn. A host that ignores `defer` runs the tool.
const FIRST_SAFE_DEFER: [u32; 3] = [2, 1, 358];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Host {
    /// Claude Code
    #[value(alias = "claude-code")]
    Claude,
    /// Codex CLI
    Codex,
    /// Gemini CLI
    Gemini,
    /// Cursor
    Cursor,
    /// GitHub Copilot CLI
    Copilot,
}

impl Host {
    /// The value for `--host`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Before,
    After,
    AfterFailure,
}

/// What a host sent.
pub struct Event {
    pub host: Host,
    pub stage: Stage,
    pub fields: Value,
}

impl Event {
    /// Cursor and Copilot CLI also run the hooks in Claude Code's settings, and users copy them to
    /// Codex, so an input that only one host sends counts for more than the `stated` host.
    pub fn new(fields: Value, stated: Option<Host>) -> Result<Self> {
        let has = |field: &str| fields.get(field).is_some();
        let name = fields.get("hook_event_name");
        let stage = match name.map(|name| name.as_str().unwrap_or_default()) {
            None if has("toolResult") => Stage::After,
            None if has("toolName") && has("error") => Stage::AfterFailure,
            None => Stage::Before,
            Some(name) => stage_of(name)?,
        };
        let name = name.and_then(Value::as_str).unwrap_or_default();
        let stated = stated.filter(|host| *host != Host::Claude);
        let host = if has("toolName") {
            Host::Copilot
        } else if matches!(name, "BeforeTool" | "AfterTool") {
            Host::Gemini
        } else if name.starts_with(char::is_lowercase) {
            Host::Cursor
        } else if has("timestamp") && !has("tool_use_id") && !has("transcript_path") {
            stated.unwrap_or(Host::Copilot)
        } else if has("turn_id") {
            stated.unwrap_or(Host::Codex)
        } else {
            stated.unwrap_or(Host::Claude)
        };
        if name.contains("ToolUse")
            && name.starts_with('P')
            && matches!(host, Host::Gemini | Host::Cursor)
        {
            bail!("{} sends no {name} event; correct --host", host.name());
        }
        Ok(Self {
            host,
            stage,
            fields,
        })
    }

    /// The text at a JSON pointer, unless it is empty.
    pub fn text(&self, pointer: &str) -> Option<&str> {
        let text = self.fields.pointer(pointer)?.as_str()?;
        Some(text).filter(|text| !text.is_empty())
    }

    pub fn name(&self) -> &str {
        self.text("/hook_event_name").unwrap_or_default()
    }

    /// Whether the host puts an `ask` to its user. Elsewhere the tool would simply run.
    pub fn can_ask(&self) -> bool {
        match self.host {
            Host::Claude | Host::Copilot => true,
            Host::Cursor => self.name() == "beforeShellExecution",
            Host::Codex | Host::Gemini => false,
        }
    }

    /// Whether this is the main agent of a headless Claude Code, which can pause at a call.
    pub fn can_defer(&self) -> bool {
        let variable = |name: &str| std::env::var(name).unwrap_or_default();
        self.host == Host::Claude
            && self.text("/agent_id").is_none()
            && variable("CLAUDE_CODE_ENTRYPOINT").starts_with("sdk-")
            && variable("CLAUDE_CODE_SESSION_ATTENDED") == "0"
            && claude_version(&variable("AI_AGENT")).is_some_and(|it| *it >= FIRST_SAFE_DEFER[..])
    }
}

fn stage_of(event: &str) -> Result<Stage> {
    Ok(match event {
        "PreToolUse"
        | "BeforeTool"
        | "preToolUse"
        | "beforeShellExecution"
        | "beforeMCPExecution"
        | "beforeReadFile" => Stage::Before,
        "PostToolUse"
        | "AfterTool"
        | "postToolUse"
        | "afterShellExecution"
        | "afterMCPExecution" => Stage::After,
        "PostToolUseFailure" | "postToolUseFailure" => Stage::AfterFailure,
        _ => bail!("this hook is only for the events before and after a tool, such as PreToolUse"),
    })
}

/// The numbers in a text such as `claude-code_2-1-358_harness`.
fn claude_version(agent: &str) -> Option<Vec<u32>> {
    let version = agent.strip_prefix("claude-code_")?.split('_').next()?;
    version.split('-').map(|part| part.parse().ok()).collect()
}
