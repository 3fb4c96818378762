//! A server on stdio, made to answer as a streamable HTTP server would.

use std::io::{self, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use futures_util::{StreamExt, stream};
use http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use super::envelope::{self, Envelope};
use super::events::Event;
use super::routes::{Delivery, Routes, Stream};
use super::upstream::{Failure, Reply, Whole};
use crate::lock;
use crate::stdio::lines::{self, DROPPED, Line, TOO_LONG};
use crate::{Gateway, ServerCommand};

/// How many messages that belong to no request are kept for a client that is not listening.
const MOST_UNHEARD: usize = 16;
const LEFT: &str = "the server has exited";

/// Dropping it ends the server's input.
pub(super) struct Child {
    gateway: Gateway,
    is_modern: bool,
    /// `None` once the server's input or output has ended.
    input: Mutex<Option<mpsc::Sender<Vec<u8>>>>,
    routes: Mutex<Routes>,
    unheard: Mutex<Vec<Vec<u8>>>,
    /// A legacy session's GET stream.
    listener: Mutex<Option<Stream>>,
    /// Dropped with the input, which starts the time that the server has to leave.
    is_wanted: Mutex<Option<oneshot::Sender<()>>>,
}

/// Closes its route when the reply is dropped.
struct OpenRequest {
    child: Arc<Child>,
    serial: u64,
    deliveries: mpsc::Receiver<Result<Delivery, Failure>>,
}

impl Child {
    /// The server is stopped when `stopping` changes, which is held until it has exited.
    pub fn start(
        gateway: &Gateway,
        command: &ServerCommand,
        is_modern: bool,
        mut stopping: watch::Receiver<()>,
    ) -> io::Result<Arc<Self>> {
        let server = command.start()?;
        let (input, to_write) = mpsc::channel(1);
        let (is_wanted, unwanted) = oneshot::channel();
        let child = Arc::new(Self {
            gateway: gateway.clone(),
            is_modern,
            input: Mutex::new(Some(input)),
            routes: Mutex::default(),
            unheard: Mutex::default(),
            listener: Mutex::default(),
            is_wanted: Mutex::new(Some(is_wanted)),
        });
        let gateway = gateway.clone();
        tokio::spawn(async move {
            let ended = async { drop(unwanted.await) };
            let stop_request = async { drop(stopping.changed().await) };
            server.process.wait(&gateway, ended, stop_request).await
        });
        let reader = Arc::downgrade(&child);
        thread::Builder::new().spawn(move || write_all(server.input, to_write))?;
        thread::Builder::new().spawn(move || read_all(server.output, &reader))?;
        Ok(child)
    }

    pub async fn send(self: &Arc<Self>, message: Vec<u8>) -> Result<Reply, Failure> {
        let read = Envelope::read(&message).unwrap_or_default();
        if read.request_id().is_none() {
            // A client's cancellation could only name some other request, now that ids are changed.
            if !self.is_modern || read.cancelled_id().is_none() {
                self.write(message).await?;
            }
            return Ok(Reply::Whole(Whole::empty(StatusCode::ACCEPTED)));
        }
        let (stream, deliveries) = mpsc::channel(1);
        let opened = lock(&self.routes).open(&message, &read, stream);
        let (serial, message) = opened.ok_or(Failure::unsent("the request's id is in use"))?;
        let mut request = OpenRequest {
            child: Arc::clone(self),
            serial,
            deliveries,
        };
        self.write(message).await?;

        // In 2026-07-28 the status depends on the response, so it waits for the first message.
        let mut first = None;
        if self.is_modern {
            let delivery = request.next().await.ok_or(Failure::broken(LEFT))??;
            if delivery.is_last {
                return Ok(Reply::Whole(Whole::answer(delivery.message, true)));
            }
            first = Some(Ok(delivery));
        }
        let rest = stream::unfold(request, async |mut request| {
            Some((request.next().await?, request))
        });
        Ok(reply(stream::iter(first).chain(rest)))
    }

    /// Takes the place of any earlier listener.
    pub fn listen(&self) -> Reply {
        let (stream, mut deliveries) = mpsc::channel(1);
        let mut listener = lock(&self.listener);
        *listener = Some(stream).filter(|_| !self.has_ended());
        let unheard = std::mem::take(&mut *lock(&self.unheard));
        let unheard = stream::iter(unheard).map(|message| Ok(passing(message)));
        reply(unheard.chain(stream::poll_fn(move |context| {
            deliveries.poll_recv(context)
        })))
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.input).is_none()
    }

    pub fn end(&self) {
        *lock(&self.input) = None;
        *lock(&self.is_wanted) = None;
        *lock(&self.listener) = None;
        lock(&self.routes).close_all();
    }

    async fn write(&self, message: Vec<u8>) -> Result<(), Failure> {
        let input = lock(&self.input).clone().ok_or(Failure::unsent(LEFT))?;
        input.send(message).await.map_err(|_| Failure::unsent(LEFT))
    }

    /// Blocks until the message's stream has room, which holds the server to its client's pace.
    fn deliver(&self, message: &[u8]) {
        let Some(read) = Envelope::read(message) else {
            return self
                .gateway
                .note("dropped a line of the server's that is no JSON-RPC message");
        };
        // It is how a server on stdio ends a subscription.
        if self.is_modern
            && let Some(id) = read.cancelled_id()
        {
            return drop(self.close(&id));
        }
        let named = lock(&self.routes).for_named(message, &read);
        if let Some((stream, delivery)) = named {
            let _ = stream.blocking_send(Ok(delivery));
        } else if read.method.is_some()
            && let Some(stream) = self.choose_stream(message, &read)
        {
            let _ = stream.blocking_send(Ok(passing(message.to_vec())));
        }
    }

    /// For a request or a notification that names no open request. With no stream, a legacy
    /// session's message is kept for the next listener.
    fn choose_stream(&self, message: &[u8], read: &Envelope) -> Option<Stream> {
        let is_log = read.has_method("notifications/message");
        let routes = lock(&self.routes);
        let mut working = routes.working().cloned();
        let newest = working.next();
        if self.is_modern {
            // A message may go only on the stream of its own request.
            return newest.filter(|_| is_log && working.next().is_none());
        }
        let listener = lock(&self.listener);
        let listening = listener.clone().filter(|stream| !stream.is_closed());
        let is_likely_for_request = is_log || read.id.is_some();
        let stream = if is_likely_for_request {
            newest.or(listening)
        } else {
            listening.or(newest)
        };
        let mut unheard = lock(&self.unheard);
        if stream.is_none() && unheard.len() < MOST_UNHEARD {
            unheard.push(message.to_vec());
        }
        stream
    }

    fn fail_too_long(&self, ids: &[Value]) {
        self.gateway.note(DROPPED);
        for id in ids {
            if let Some(stream) = self.close(id) {
                let _ = stream.blocking_send(Err(Failure::broken(TOO_LONG)));
            }
        }
    }

    fn close(&self, id: &Value) -> Option<Stream> {
        let mut routes = lock(&self.routes);
        let serial = routes.find(id)?;
        routes.close(serial)
    }
}

impl OpenRequest {
    async fn next(&mut self) -> Option<Result<Delivery, Failure>> {
        self.deliveries.recv().await
    }
}

impl Drop for OpenRequest {
    /// In 2026-07-28, closing a stream is how HTTP cancels, and a notification is how stdio does.
    fn drop(&mut self) {
        let was_open = lock(&self.child.routes).close(self.serial).is_some();
        if was_open
            && self.child.is_modern
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let cancellation = json!({
                "jsonrpc": "2.0",
                "method": "notifications/cancelled",
                "params": { "requestId": self.serial },
            });
            let child = Arc::clone(&self.child);
            runtime.spawn(async move { child.write(cancellation.to_string().into()).await });
        }
    }
}

fn passing(message: Vec<u8>) -> Delivery {
    Delivery {
        message,
        is_last: false,
    }
}

fn reply(
    deliveries: impl stream::Stream<Item = Result<Delivery, Failure>> + Send + 'static,
) -> Reply {
    let events = deliveries.map(|delivery| Ok(Event::message(delivery?.message)));
    Reply::Stream(events.boxed())
}

fn write_all(mut input: ChildStdin, mut messages: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    while let Some(mut message) = messages.blocking_recv() {
        lines::make_one_line(&mut message);
        input.write_all(&message)?;
    }
    Ok(())
}

fn read_all(output: ChildStdout, child: &Weak<Child>) {
    for line in lines::from_server(output) {
        // The rest is still read, so that the server can leave in its own way.
        let Some(child) = child.upgrade() else {
            continue;
        };
        match line {
            Line::Message(line) => {
                for message in envelope::split_batch(&line).unwrap_or(vec![&line]) {
                    child.deliver(message);
                }
            }
            Line::TooLong(ids) => child.fail_too_long(&ids),
        }
    }
    if let Some(child) = child.upgrade() {
        child.end();
    }
}
