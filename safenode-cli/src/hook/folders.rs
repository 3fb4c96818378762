//! Where a call runs, and the project that the host has open.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::host::{Event, Host};

/// The most that is read of a Codex transcript's first line, which holds its instructions too.
const MAX_SESSION_HEADER: u64 = 1 << 20;

/// The folder in which the call's relative paths start. A folder that the model picks in a shell's
/// arguments is one of those paths, and `[workspace]` follows it from here.
pub fn cwd(event: &Event) -> Option<String> {
    let given = event.text("/cwd");
    if event.host != Host::Cursor {
        return given.map(String::from);
    }
    // Cursor may give no folder, a relative one, or a copy of the one in the arguments.
    let given = given.filter(|folder| {
        Path::new(folder).has_root() || Some(*folder) != event.text("/tool_input/cwd")
    });
    let root = event.text("/workspace_roots/0");
    match (root, given) {
        (Some(root), Some(folder)) => Some(Path::new(root).join(folder).to_str()?.to_owned()),
        _ => given.or(root).map(String::from),
    }
}

/// The host's project folder. Unlike `cwd`, the agent cannot move it.
pub fn workspace(event: &Event) -> Option<String> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    match event.host {
        Host::Claude => variable("CLAUDE_PROJECT_DIR"),
        Host::Copilot => variable("COPILOT_PROJECT_DIR"),
        Host::Gemini => variable("GEMINI_PROJECT_DIR").or(event.text("/cwd").map(String::from)),
        Host::Cursor => cursor_root(event),
        Host::Codex => codex_start(event),
    }
}

/// The open folder that holds the call's own, or else the first.
fn cursor_root(event: &Event) -> Option<String> {
    let mut folder = PathBuf::from(cwd(event).unwrap_or_default());
    folder.extend(event.text("/tool_input/cwd"));
    let roots = event.fields.get("workspace_roots")?.as_array()?;
    let mut roots = roots.iter().filter_map(Value::as_str);
    let first = roots.clone().next();
    let holder = roots.find(|root| folder.starts_with(root));
    holder.or(first).map(String::from)
}

/// Codex's `cwd` is wherever the model runs a command. Only the transcript has the session's own.
fn codex_start(event: &Event) -> Option<String> {
    let transcript = Path::new(event.text("/transcript_path")?);
    if !transcript.is_file() {
        return None;
    }
    let mut line = String::new();
    let start = File::open(transcript).ok()?.take(MAX_SESSION_HEADER);
    BufReader::new(start).read_line(&mut line).ok()?;
    let header: Value = serde_json::from_str(&line).ok()?;
    Some(header.pointer("/payload/cwd")?.as_str()?.to_owned())
}
