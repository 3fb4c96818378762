//! Makes an action of each host's way to spell a call. Names and arguments stay the host's own.

use anyhow::{Result, bail};
use safenode_sdk::{Action, Gate, ModelCall};
use serde_json::{Value, json};

use super::folders;
use super::host::{Event, Host};

/// Stands for the server where a host says only that there is one.
const UNNAMED_SERVER: &str = "unknown";
/// Hosts keep a joined name to 64 characters. This bounds the work of splitting one.
const MAX_JOINED_NAME: usize = 256;

/// Fails if the event does not say what is called.
pub fn check_fields(event: &Event) -> Result<()> {
    let needed: &[&str] = match event.name() {
        "beforeShellExecution" | "afterShellExecution" => &["command"],
        "beforeReadFile" => &["file_path"],
        _ if event.fields.get("toolName").is_some() => &["toolName", "toolArgs"],
        _ => &["tool_name", "tool_input"],
    };
    for field in needed {
        if event.fields.get(field).is_none() {
            bail!("the hook's input has no `{field}`");
        }
    }
    Ok(())
}

/// The event's call, with its context. The arguments are moved out of the event.
pub fn take(event: &mut Event, gate: &Gate) -> Action {
    let cwd = folders::cwd(event);
    let workspace = folders::workspace(event);
    let mut action = match take_arguments(event) {
        Ok(arguments) => tool(event).payload_json(arguments),
        Err(why) => tool(event).invalid(why),
    };
    // Cursor gives a shell call an id in some of its events only.
    if !(event.host == Host::Cursor && action.name() == "Shell") {
        action = action.call_id(event.text("/tool_use_id").unwrap_or_default());
    }
    let session_fields = ["/conversation_id", "/session_id", "/sessionId"];
    if let Some(session) = session_fields.iter().find_map(|field| event.text(field)) {
        action = action.session_id(session);
    }
    if let Some(cwd) = cwd {
        action = action.context("cwd", cwd);
    }
    // A workspace on the command line comes first.
    action = gate.add_context(action);
    match workspace {
        Some(folder) if action.lacks_context("workspace") => action.context("workspace", folder),
        _ => action,
    }
}

fn take_arguments(event: &mut Event) -> Result<Value, String> {
    let only_field = match event.name() {
        "beforeShellExecution" | "afterShellExecution" => Some("command"),
        "beforeReadFile" => Some("file_path"),
        _ => None,
    };
    let mut take = |field: &str| event.fields.get_mut(field).map(Value::take);
    if let Some(field) = only_field {
        return match take(field) {
            Some(Value::String(text)) => Ok(json!({ field: text })),
            _ => Err(format!("its `{field}` is not text")),
        };
    }
    match take("toolArgs").or_else(|| take("tool_input")) {
        // A patch tool takes plain text.
        Some(Value::String(text)) if text.trim_start().starts_with("*** Begin Patch") => {
            Ok(json!({ "input": text }))
        }
        arguments => ModelCall::read_arguments(arguments.unwrap_or_default()),
    }
}

fn tool(event: &Event) -> Action {
    let name = event.text("/toolName").or(event.text("/tool_name"));
    let name = name.unwrap_or_default();
    match event.host {
        Host::Claude | Host::Codex => qualified(name, event.fields.get("mcp_server")),
        Host::Gemini => gemini_tool(event, name),
        Host::Cursor => cursor_tool(event, name),
        // None of Copilot's own tools has a dash in its name.
        Host::Copilot if name.contains('-') && !name.starts_with("mcp__") => {
            joined(name, name, '-')
        }
        Host::Copilot => qualified(name, None),
    }
}

fn gemini_tool(event: &Event, name: &str) -> Action {
    if let Some(server) = event.text("/mcp_context/server_name")
        && let Some(tool) = event.text("/mcp_context/tool_name")
    {
        return on_server(server, tool).possibly_named(name);
    }
    match name.strip_prefix("mcp_") {
        Some(rest) if !rest.starts_with('_') => joined(name, rest, '_'),
        _ => qualified(name, None),
    }
}

fn cursor_tool(event: &Event, name: &str) -> Action {
    let server = event.text("/mcp_server_name").unwrap_or(UNNAMED_SERVER);
    match (event.name(), name.strip_prefix("MCP:")) {
        ("beforeShellExecution" | "afterShellExecution", _) => qualified("Shell", None),
        ("beforeReadFile", _) => qualified("Read", None),
        (_, Some(tool)) => on_server(server, tool).possibly_named(name),
        ("beforeMCPExecution" | "afterMCPExecution", None) if !name.starts_with("mcp__") => {
            on_server(server, name).possibly_named(format!("MCP:{name}"))
        }
        _ => qualified(name, None),
    }
}

/// A host's own tool, or one named as `mcp__server__tool`.
fn qualified(name: &str, server: Option<&Value>) -> Action {
    Action::from_json(json!({ "tool_name": name, "tool_input": {}, "mcp_server": server }))
}

fn on_server(server: &str, tool: &str) -> Action {
    Action::new(tool).tool(tool).server(server)
}

/// A server's name and a tool's, with a `separator` that either may hold too. The likeliest split
/// names the tool, and a pattern that restricts matches every other.
fn joined(name: &str, server_and_tool: &str, separator: char) -> Action {
    if name.len() > MAX_JOINED_NAME {
        return Action::new("").invalid("its tool's name is over 256 bytes");
    }
    // A name such as `get_issue` or `getIssue` has no dashes, so those before it are the server's.
    let has_own_style = |tool: &str| tool.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    let last = server_and_tool.rsplit_once(separator);
    let last = last.filter(|(_, tool)| separator == '-' && has_own_style(tool));
    let Some((server, tool)) = last.or(server_and_tool.split_once(separator)) else {
        return qualified(name, None);
    };
    let mut action = on_server(server, tool).possibly_named(name);
    for (at, _) in server_and_tool.match_indices(separator) {
        let (server, rest) = server_and_tool.split_at(at);
        let tool = rest.strip_prefix(separator).unwrap_or(rest);
        action = action.possibly_named(tool);
        action = action.possibly_named(format!("mcp__{server}__{tool}"));
    }
    action
}
