//! The lines on their way to one peer.
//!
//! A write blocks for as long as the peer is busy, so the runtime's thread never makes one: the
//! checks would stall. It leaves its lines to the outbox's own thread. A thread that may block
//! writes for itself, which saves waking another.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Condvar, Mutex};

use super::lines::make_one_line;
use crate::lock;

/// Past this many queued bytes, no more of the client's lines are read.
const MOST_QUEUED: usize = 1 << 20;

pub(super) struct Outbox {
    /// Taken before a line leaves the queue, so that lines stay in order. `None` once closed.
    peer: Mutex<Option<Box<dyn Write + Send>>>,
    queue: Mutex<Queue>,
    has_work: Condvar,
    has_room: Condvar,
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<Vec<u8>>,
    bytes: usize,
    /// Whether a thread has promised to write what is queued.
    is_attended: bool,
    is_closed: bool,
}

impl Outbox {
    pub fn start(peer: impl Write + Send + 'static) -> Arc<Self> {
        let outbox = Arc::new(Self {
            peer: Mutex::new(Some(Box::new(peer))),
            queue: Mutex::default(),
            has_work: Condvar::new(),
            has_room: Condvar::new(),
        });
        let writer = Arc::clone(&outbox);
        tokio::task::spawn_blocking(move || {
            while writer.wait_for_work() {
                writer.write_queued();
            }
        });
        outbox
    }

    /// Queues a message, without blocking.
    pub fn push(&self, message: Vec<u8>) {
        let mut queue = lock(&self.queue);
        queue.push(message);
        if !queue.is_attended {
            self.has_work.notify_one();
        }
    }

    /// Writes a message on this thread, after those that are queued.
    pub fn write(&self, message: Vec<u8>) {
        lock(&self.queue).push(message);
        self.write_queued();
    }

    /// Runs `step`, and then writes on this thread what was queued meanwhile.
    pub fn attend<T>(&self, step: impl FnOnce() -> T) -> T {
        lock(&self.queue).is_attended = true;
        let result = step();
        let mut queue = lock(&self.queue);
        queue.is_attended = false;
        let has_lines = !queue.lines.is_empty();
        drop(queue);
        if has_lines {
            self.write_queued();
        }
        result
    }

    pub fn wait_for_room(&self) {
        let queue = lock(&self.queue);
        let has_room = self
            .has_room
            .wait_while(queue, |queue| queue.bytes > MOST_QUEUED);
        drop(has_room);
    }

    /// Writes what is queued, and closes the peer's input.
    pub fn close(&self) {
        lock(&self.queue).is_closed = true;
        self.has_work.notify_one();
        self.write_queued();
        *lock(&self.peer) = None;
    }

    /// False once the outbox is closed.
    fn wait_for_work(&self) -> bool {
        let is_idle = |queue: &mut Queue| queue.lines.is_empty() && !queue.is_closed;
        let queue = self.has_work.wait_while(lock(&self.queue), is_idle);
        queue.is_ok_and(|queue| !queue.is_closed)
    }

    fn write_queued(&self) {
        let mut peer = lock(&self.peer);
        while let Some(line) = self.pop() {
            if let Some(peer) = peer.as_mut() {
                // A peer that has gone is noticed by the end of its own output.
                let _ = peer.write_all(&line);
            }
        }
    }

    fn pop(&self) -> Option<Vec<u8>> {
        let mut queue = lock(&self.queue);
        let line = queue.lines.pop_front()?;
        if queue.bytes > MOST_QUEUED {
            self.has_room.notify_all();
        }
        queue.bytes -= line.len();
        Some(line)
    }
}

impl Queue {
    fn push(&mut self, mut message: Vec<u8>) {
        make_one_line(&mut message);
        self.bytes += message.len();
        self.lines.push_back(message);
    }
}
