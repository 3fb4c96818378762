//! Carries lines between the client and the server, each direction on its own thread.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use safenode_guard::{Run, ToolCall, ToolResult};
use safenode_sdk::Blocked;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::frame::{self, Frame, INVALID_REQUEST};
use crate::gate::Gated;
use crate::terminal;

const LONGEST_LINE: usize = 16 << 20;
const MOST_WAITING: usize = 1024;
const MOST_WAITING_BYTES: usize = 128 << 20;

pub struct Relay {
    gated: Gated,
    run: Run,
    /// One lock for both, so that a cancellation either stops a call or reaches the server after it.
    state: Mutex<State>,
    settled: Condvar,
}

struct State {
    server: Option<ChildStdin>,
    waiting: Vec<Waiting>,
}

/// A call that has no verdict yet.
struct Waiting {
    serial: u64,
    id: Value,
    line: Vec<u8>,
}

impl State {
    fn forward(&mut self, line: &[u8]) {
        // A server that has gone is noticed by its exit.
        let _ = self.server.as_mut().map(|server| server.write_all(line));
    }
}

fn answer(id: &Value, field: &str, body: Value) {
    let _ = writeln!(io::stdout().lock(), "{}", json!({ "jsonrpc": "2.0", "id": id, field: body }));
}

fn refuse(id: &Value, code: i32, why: &str) {
    terminal::note(format_args!("refused a message: {why}"));
    answer(id, "error", json!({ "code": code, "message": format!("Refused by the policy proxy: {why}.") }));
}

impl Relay {
    pub fn new(gated: Gated, run: Run, server: Option<ChildStdin>) -> Arc<Self> {
        Arc::new(Self { gated, run, state: Mutex::new(State { server, waiting: Vec::new() }), settled: Condvar::new() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Relays the client's lines until they end and every call has its verdict. Then closes the server's input.
    pub fn client_to_server(self: &Arc<Self>, runtime: &Handle) {
        let (_entered, mut input, mut line) =
            (runtime.enter(), BufReader::with_capacity(128 << 10, io::stdin()), Vec::new());
        for serial in 0.. {
            line.clear();
            match input.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line) {
                Ok(0) | Err(_) => break,
                Ok(..=LONGEST_LINE) => self.handle(serial, &mut line),
                Ok(_) => {
                    refuse(&Value::Null, INVALID_REQUEST, "the line is over 16 MiB");
                    if !line.ends_with(b"\n") && input.skip_until(b'\n').is_err() {
                        break;
                    }
                }
            }
        }
        let state = self.settled.wait_while(self.state(), |state| !state.waiting.is_empty());
        state.unwrap_or_else(PoisonError::into_inner).server = None;
    }

    fn handle(self: &Arc<Self>, serial: u64, line: &mut Vec<u8>) {
        // A last line without its end could run into a call that was still waiting.
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        match frame::read(line) {
            Frame::Refused { id, code, why } => refuse(&id, code, &why),
            Frame::Other { cancels } => {
                let mut state = self.state();
                state.waiting.retain(|call| !cancels.contains(&call.id));
                state.forward(line);
            }
            Frame::Call { id, name, arguments } => {
                let mut state = self.state();
                if state.waiting.len() >= MOST_WAITING
                    || state.waiting.iter().map(|call| call.line.len()).sum::<usize>() > MOST_WAITING_BYTES
                {
                    drop(state);
                    return refuse(&id, INVALID_REQUEST, "too many calls are waiting for their verdicts");
                }
                state.waiting.push(Waiting { serial, id, line: std::mem::take(line) });
                drop(state);
                let relay = Arc::clone(self);
                let mut check =
                    Box::pin(
                        async move { relay.settle(serial, relay.run.admit(ToolCall::new(name, arguments)).await) },
                    );
                // A local policy answers at once, which saves waking another thread.
                if (&mut check).now_or_never().is_none() {
                    tokio::spawn(check);
                }
            }
        }
    }

    fn settle(&self, serial: u64, verdict: Result<ToolCall, Blocked>) {
        let mut state = self.state();
        let Some(index) = state.waiting.iter().position(|call| call.serial == serial) else { return };
        let Waiting { id, line, .. } = state.waiting.remove(index);
        match (verdict, self.gated.ensure_logged()) {
            (Ok(call), Ok(())) => {
                state.forward(&line);
                call.permit().and_then(|permit| permit.warning()).into_iter().for_each(terminal::note);
            }
            (Ok(_), Err(error)) => refuse(&id, INVALID_REQUEST, &error.to_string()),
            (Err(blocked), _) => {
                terminal::note(&blocked);
                let mut result = ToolResult::blocked("", blocked).mcp();
                // Required from protocol 2026-07-28 on, and ignored before it.
                result.as_object_mut().map(|result| result.insert("resultType".into(), "complete".into()));
                answer(&id, "result", result);
            }
        }
        self.settled.notify_all();
    }
}

/// Copies the server's output. Standard output stays locked within a line, so that no answer of ours lands inside one.
pub fn server_to_client(server: ChildStdout) -> io::Result<()> {
    let (mut server, mut mid_line) = (BufReader::with_capacity(128 << 10, server), None);
    loop {
        let bytes = server.fill_buf()?;
        let len = memchr::memrchr(b'\n', bytes).map_or(bytes.len(), |last| last + 1);
        let (mut out, bytes) =
            (mid_line.take().unwrap_or_else(|| io::stdout().lock()), bytes.get(..len).unwrap_or_default());
        out.write_all(bytes)?;
        match bytes.last() {
            None => return out.flush(),
            Some(b'\n') => {}
            Some(_) => mid_line = Some(out),
        }
        server.consume(len);
    }
}
