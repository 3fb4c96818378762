//! Carries lines between the client and the server, each direction on its own thread.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use safenode_guard::{Run, ToolCall, ToolResult};
use safenode_sdk::{Blocked, Permit};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::frame::{self, Frame, INVALID_REQUEST};
use crate::gate::Gated;
use crate::terminal;

const LONGEST_LINE: usize = 16 << 20;
const MOST_WAITING: usize = 1024;
const MOST_WAITING_BYTES: usize = 128 << 20;

pub struct Relay {
    gated: Gated,
    run: Run,
    /// Writing to it can block for as long as the server is busy, so the runtime's thread never takes this lock: the
    /// checks' deadlines would pass unsent, and read as an outage.
    server: Mutex<Option<ChildStdin>>,
    waiting: Mutex<Vec<Waiting>>,
    settled: Condvar,
}

/// A call that has no verdict yet.
struct Waiting {
    serial: u64,
    id: Value,
    line: Vec<u8>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn forward(server: &mut Option<ChildStdin>, line: &[u8]) {
    // A server that has gone is noticed by its exit.
    let _ = server.as_mut().map(|server| server.write_all(line));
}

fn answer(id: &Value, field: &str, body: Value) {
    let _ = writeln!(
        io::stdout().lock(),
        "{}",
        json!({ "jsonrpc": "2.0", "id": id, field: body })
    );
}

fn refuse(id: &Value, code: i32, why: &str) {
    terminal::note(format_args!("refused a message: {why}"));
    answer(
        id,
        "error",
        json!({ "code": code, "message": format!("Refused by the policy proxy: {why}.") }),
    );
}

impl Relay {
    pub fn new(gated: Gated, run: Run, server: Option<ChildStdin>) -> Arc<Self> {
        Arc::new(Self {
            gated,
            run,
            server: Mutex::new(server),
            waiting: Mutex::default(),
            settled: Condvar::new(),
        })
    }

    /// Relays the client's lines until they end and every call has its verdict. Then closes the server's input.
    pub fn client_to_server(self: &Arc<Self>, runtime: &Handle) {
        let (_entered, mut input, mut line) = (
            runtime.enter(),
            BufReader::with_capacity(128 << 10, io::stdin()),
            Vec::new(),
        );
        for serial in 0.. {
            line.clear();
            match input
                .by_ref()
                .take(LONGEST_LINE as u64 + 1)
                .read_until(b'\n', &mut line)
            {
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
        drop(
            self.settled
                .wait_while(lock(&self.waiting), |waiting| !waiting.is_empty()),
        );
        *lock(&self.server) = None;
    }

    fn handle(self: &Arc<Self>, serial: u64, line: &mut Vec<u8>) {
        // A last line without its end could run into a call that was still waiting.
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        match frame::read(line) {
            Frame::Refused { id, code, why } => refuse(&id, code, &why),
            Frame::Other { cancels } => {
                lock(&self.waiting).retain(|call| !cancels.contains(&call.id));
                forward(&mut lock(&self.server), line);
            }
            Frame::Call {
                id,
                name,
                arguments,
            } => {
                let mut waiting = lock(&self.waiting);
                if waiting.len() >= MOST_WAITING
                    || waiting.iter().map(|call| call.line.len()).sum::<usize>()
                        > MOST_WAITING_BYTES
                {
                    drop(waiting);
                    return refuse(
                        &id,
                        INVALID_REQUEST,
                        "too many calls are waiting for their verdicts",
                    );
                }
                waiting.push(Waiting {
                    serial,
                    id,
                    line: std::mem::take(line),
                });
                drop(waiting);
                let (run, relay) = (self.run.clone(), Arc::clone(self));
                let mut check =
                    Box::pin(async move { run.admit(ToolCall::new(name, arguments)).await });
                // A local policy answers at once, which saves waking another thread.
                match (&mut check).now_or_never() {
                    Some(verdict) => self.settle(serial, verdict),
                    None => drop(tokio::spawn(check.then(move |verdict| {
                        spawn_blocking(move || relay.settle(serial, verdict))
                    }))),
                }
            }
        }
    }

    fn settle(&self, serial: u64, verdict: Result<ToolCall, Blocked>) {
        // Taken first, so that a cancellation either stops the call or reaches the server after it.
        let server = verdict.is_ok().then(|| lock(&self.server));
        let mut waiting = lock(&self.waiting);
        let Some(index) = waiting.iter().position(|call| call.serial == serial) else {
            return;
        };
        let Waiting { id, line, .. } = waiting.remove(index);
        match (verdict, self.gated.ensure_logged()) {
            (Ok(call), Ok(())) => {
                drop(waiting);
                server
                    .into_iter()
                    .for_each(|mut server| forward(&mut server, &line));
                let would_block = |permit: &Permit| {
                    permit.would_block().map(|cause| {
                        format!("`{}` would have been blocked: {cause}", permit.action())
                    })
                };
                call.permit()
                    .and_then(|permit| would_block(permit).or_else(|| permit.warning()))
                    .into_iter()
                    .for_each(terminal::note);
            }
            (Ok(_), Err(error)) => refuse(&id, INVALID_REQUEST, &error.to_string()),
            (Err(blocked), _) => {
                terminal::note(&blocked);
                let mut result = ToolResult::blocked("", blocked).mcp();
                // Required from protocol 2026-07-28 on, and ignored before it.
                result
                    .as_object_mut()
                    .map(|result| result.insert("resultType".into(), "complete".into()));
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
        let (mut out, bytes) = (
            mid_line.take().unwrap_or_else(|| io::stdout().lock()),
            bytes.get(..len).unwrap_or_default(),
        );
        out.write_all(bytes)?;
        match bytes.last() {
            None => return out.flush(),
            Some(b'\n') => {}
            Some(_) => mid_line = Some(out),
        }
        server.consume(len);
    }
}
