//! Carries the client's lines to the server, and holds each tool call until it has its verdict.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::ChildStdin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use futures_util::FutureExt;
use safenode_sdk::{Action, Blocked, Ending, Gate, Permit, json};
use serde_json::{Map, Value};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::frame::{self, Frame, INVALID_REQUEST};
use super::ids::IdFinder;
use super::output::{self, Running};
use super::{LONGEST_LINE, lock};
use crate::gate::UNREADABLE;
use crate::terminal;

const MOST_WAITING: usize = 1024;
const MOST_WAITING_BYTES: usize = 128 << 20;

/// What every call through this proxy has in common.
pub struct Session {
    /// In place of each tool's name.
    pub action_type: Option<String>,
    pub context: Map<String, Value>,
    /// Whether the run's id lasts only as long as this process.
    pub has_made_up_run: bool,
    /// The server's command line, unless it was given a name. Many servers are run by `npx`, and an
    /// approval for one must not serve for another.
    pub server_command: Vec<u8>,
}

pub struct Relay {
    gate: Gate,
    session: Session,
    /// Writing to it can block for as long as the server is busy, so the runtime's thread never
    /// takes this lock: the checks would stall.
    server: Mutex<Option<ChildStdin>>,
    waiting: Mutex<Vec<Waiting>>,
    settled: Condvar,
    /// The memory that unfinished checks hold. A cancelled call's check goes on until its verdict.
    held_bytes: AtomicUsize,
    pub running: Running,
}

/// A call that has no verdict yet.
struct Waiting {
    /// The number of its line, since a client may use an id twice.
    serial: u64,
    id: Value,
    line: Vec<u8>,
}

impl Session {
    fn action(&self, id: &Value, name: String, arguments: Value) -> Action {
        let mut context = self.context.clone();
        let mut fields = Map::new();
        if let Some(action_type) = &self.action_type {
            context.insert("tool_name".into(), name.into());
            fields.insert("action_type".into(), action_type.as_str().into());
            fields.insert("payload".into(), arguments);
        } else {
            fields.insert("name".into(), name.into());
            fields.insert("arguments".into(), arguments);
        }
        fields.insert("context".into(), context.into());
        let call_id = id.as_str().map_or_else(|| id.to_string(), String::from);
        let action = Action::from_json(fields.into()).call_id(call_id);
        if self.has_made_up_run {
            action.with_made_up_run()
        } else {
            action
        }
    }
}

impl Relay {
    pub fn new(gate: Gate, session: Session, server: Option<ChildStdin>) -> Arc<Self> {
        Arc::new(Self {
            gate,
            session,
            server: Mutex::new(server),
            waiting: Mutex::default(),
            settled: Condvar::new(),
            held_bytes: AtomicUsize::new(0),
            running: Running::default(),
        })
    }

    /// Relays the client's lines until they end and every call has its verdict. Then closes the
    /// server's input.
    pub fn copy_from_client(self: &Arc<Self>, runtime: &Handle) {
        let _entered = runtime.enter();
        let mut input = BufReader::with_capacity(128 << 10, io::stdin());
        let mut line = Vec::new();
        for serial in 0.. {
            if !read_line(&mut input, &mut line) {
                break;
            }
            if line.len() <= LONGEST_LINE {
                self.handle(serial, &mut line);
            } else {
                self.refuse_long_line(&mut input, &mut line);
            }
        }
        let all_settled = self
            .settled
            .wait_while(lock(&self.waiting), |waiting| !waiting.is_empty());
        drop(all_settled);
        *lock(&self.server) = None;
    }

    fn handle(self: &Arc<Self>, serial: u64, line: &mut Vec<u8>) {
        // A last line without its end could run into a call that was still waiting.
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        match frame::read(line) {
            Frame::Refused { code, why } => {
                let mut ids = IdFinder::default();
                ids.feed(line);
                self.refuse(&ids.finish(), code, &why);
            }
            Frame::Other { cancels } => {
                lock(&self.waiting).retain(|call| !cancels.contains(&call.id));
                for id in &cancels {
                    self.running.remove(id);
                }
                forward(&mut lock(&self.server), line);
            }
            Frame::Call {
                id,
                name,
                arguments,
                more,
            } => {
                let mut action = self.session.action(&id, name, arguments);
                if self.gate.has_queue() {
                    action = action.bound_to(&self.session.server_command);
                    action = action.bound_to(Value::Object(more).to_string());
                }
                let line = std::mem::take(line);
                let line_len = line.len();
                if self.hold(Waiting { serial, id, line }) {
                    self.check(serial, action, line_len);
                }
            }
        }
    }

    /// Keeps a call until its verdict, or refuses it if there is no room.
    fn hold(&self, call: Waiting) -> bool {
        let mut waiting = lock(&self.waiting);
        let bytes = self.held_bytes.load(Ordering::Relaxed);
        if waiting.len() < MOST_WAITING && bytes <= MOST_WAITING_BYTES {
            waiting.push(call);
            return true;
        }
        drop(waiting);
        self.refuse(
            &[call.id],
            INVALID_REQUEST,
            "too many calls are waiting for their verdicts",
        );
        false
    }

    /// Answers a line that cannot be checked with an error, and records that.
    fn refuse(&self, ids: &[Value], code: i32, why: &str) {
        let unreadable = self
            .session
            .action(&Value::from(""), UNREADABLE.into(), Value::Null);
        let _ = self.gate.refuse(&unreadable, why);
        output::refuse(ids, code, why);
    }

    /// Reads on to the line's end, where some clients put the id.
    fn refuse_long_line(&self, input: &mut impl BufRead, line: &mut Vec<u8>) {
        let mut ids = IdFinder::default();
        ids.feed(line);
        while !line.ends_with(b"\n") && read_line(input, line) {
            ids.feed(line);
        }
        self.refuse(&ids.finish(), INVALID_REQUEST, "the line is over 16 MiB");
    }

    fn check(self: &Arc<Self>, serial: u64, action: Action, line_len: usize) {
        let bytes = line_len + json::memory_size(action.get_payload());
        let gate = self.gate.clone();
        let action = gate.add_context(action);
        let mut check = Box::pin(async move { gate.check(&action).await });
        // A local policy answers at once, which saves waking another thread.
        if let Some(verdict) = (&mut check).now_or_never() {
            return self.settle(serial, verdict);
        }
        let relay = Arc::clone(self);
        relay.held_bytes.fetch_add(bytes, Ordering::Relaxed);
        tokio::spawn(async move {
            let verdict = check.await;
            relay.held_bytes.fetch_sub(bytes, Ordering::Relaxed);
            spawn_blocking(move || relay.settle(serial, verdict));
        });
    }

    fn settle(&self, serial: u64, verdict: Result<Permit, Blocked>) {
        match verdict {
            Ok(permit) => self.let_through(serial, &permit),
            Err(blocked) => {
                // Kept locked until the client has its answer, so that the proxy cannot end first.
                let mut waiting = lock(&self.waiting);
                if let Some(call) = take(&mut waiting, serial) {
                    output::block(&call.id, blocked);
                }
            }
        }
        self.settled.notify_all();
    }

    fn let_through(&self, serial: u64, permit: &Permit) {
        // Taken first, so that a cancellation either stops the call or reaches the server after it.
        let mut server = lock(&self.server);
        let Some(call) = take(&mut lock(&self.waiting), serial) else {
            return permit.finish(Ending::NotRun);
        };
        self.running.insert(&call.id, permit);
        forward(&mut server, &call.line);
        drop(server);

        if let Some(cause) = permit.would_block() {
            terminal::note(format_args!(
                "`{}` would have been blocked: {cause}",
                permit.action()
            ));
        } else if let Some(warning) = permit.warning() {
            terminal::note(warning);
        }
    }
}

/// The waiting call with this serial, unless it was cancelled.
fn take(waiting: &mut Vec<Waiting>, serial: u64) -> Option<Waiting> {
    let index = waiting.iter().position(|call| call.serial == serial)?;
    Some(waiting.remove(index))
}

fn forward(server: &mut Option<ChildStdin>, line: &[u8]) {
    if let Some(server) = server {
        // A server that has gone is noticed by its exit.
        let _ = server.write_all(line);
    }
}

/// Reads a line, or just over the longest one's worth of it. False at the end of the input.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> bool {
    line.clear();
    let mut bounded = input.take(LONGEST_LINE as u64 + 1);
    bounded.read_until(b'\n', line).is_ok_and(|len| len > 0)
}
