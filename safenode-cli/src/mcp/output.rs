//! All that goes to the client: the server's lines, and the proxy's own answers.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::ChildStdout;
use std::sync::Mutex;

use safenode_guard::ToolResult;
use safenode_sdk::{Blocked, Ending, Permit};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{LONGEST_LINE, lock};
use crate::terminal;

/// Past this many unanswered calls, how further ones end is not recorded.
const MOST_RUNNING: usize = 10_000;

/// Answers each of these requests with an error. With none, the error has no id: MCP allows no
/// null.
pub fn refuse(ids: &[Value], code: i32, why: &str) {
    terminal::note(format_args!("refused a message: {why}"));
    let error = json!({ "code": code, "message": format!("Refused by the policy proxy: {why}.") });
    if ids.is_empty() {
        send(&json!({ "jsonrpc": "2.0", "error": error }));
    }
    for id in ids {
        send(&json!({ "jsonrpc": "2.0", "id": id, "error": error }));
    }
}

/// Answers a call with a tool error, which the model can read.
pub fn block(id: &Value, blocked: Blocked) {
    terminal::note(&blocked);
    let mut result = ToolResult::blocked("", blocked).mcp();
    if let Value::Object(result) = &mut result {
        // Required from protocol 2026-07-28 on, and ignored before it.
        result.insert("resultType".into(), "complete".into());
    }
    send(&json!({ "jsonrpc": "2.0", "id": id, "result": result }));
}

fn send(message: &Value) {
    // A client that has gone is noticed by the end of its input.
    let _ = writeln!(io::stdout().lock(), "{message}");
}

/// The permits of the calls that the server has yet to answer, by id, if the gate wants to know how
/// they end.
#[derive(Default)]
pub struct Running(Mutex<HashMap<String, Permit>>);

/// As much of a server's message as says how a call ended.
#[derive(Deserialize)]
struct Answer {
    id: Value,
    error: Option<IgnoredAny>,
    result: Option<CallResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallResult {
    is_error: Option<bool>,
    result_type: Option<String>,
    task: Option<IgnoredAny>,
}

impl Running {
    pub fn insert(&self, id: &Value, permit: &Permit) {
        let mut running = lock(&self.0);
        if permit.awaits_ending() && running.len() < MOST_RUNNING {
            running.insert(id.to_string(), permit.clone());
        }
    }

    pub fn remove(&self, id: &Value) -> Option<Permit> {
        lock(&self.0).remove(&id.to_string())
    }

    fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    fn note_answer(&self, line: &[u8]) {
        let Ok(answer) = serde_json::from_slice::<Answer>(line) else {
            return;
        };
        let ending = match (answer.error, answer.result) {
            // It is the server's own request.
            (None, None) => return,
            (Some(_), _) => Some(Ending::Failed),
            (None, Some(result)) => result.ending(),
        };
        if let Some(permit) = self.remove(&answer.id)
            && let Some(ending) = ending
        {
            permit.finish(ending);
        }
    }
}

impl CallResult {
    /// `None` if the call goes on, as a task or in a further round.
    fn ending(&self) -> Option<Ending> {
        let is_complete = self
            .result_type
            .as_deref()
            .is_none_or(|kind| kind == "complete");
        if !is_complete || self.task.is_some() {
            return None;
        }
        Some(if self.is_error == Some(true) {
            Ending::Failed
        } else {
            Ending::Succeeded
        })
    }
}

/// Copies the server's output. Standard output stays locked within a line, so that no answer of
/// ours lands inside one.
pub fn copy_from_server(server: ChildStdout, running: &Running) -> io::Result<()> {
    let mut server = BufReader::with_capacity(128 << 10, server);
    let mut held_output = None;
    let mut line = Vec::new();
    loop {
        let bytes = server.fill_buf()?;
        if bytes.is_empty() {
            return io::stdout().flush();
        }
        let len = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1);
        let (piece, _) = bytes.split_at(len);
        let ends_line = piece.ends_with(b"\n");

        if line.len() <= LONGEST_LINE && !running.is_empty() {
            line.extend_from_slice(piece);
        }
        // Before the client has the answer, so that its next call finds this one ended.
        if ends_line && !line.is_empty() {
            running.note_answer(&line);
            line.clear();
        }

        let mut out = held_output.take().unwrap_or_else(|| io::stdout().lock());
        out.write_all(piece)?;
        if !ends_line {
            held_output = Some(out);
        }
        server.consume(len);
    }
}
