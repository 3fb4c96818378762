//! Takes a client's message through the session, and carries out what the session decides.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use http::{HeaderMap, StatusCode};
use serde_json::Value;
use tokio::sync::{Notify, SetOnce, mpsc, watch};

use super::envelope::Envelope;
use super::events::Event;
use super::exchange::Exchange;
use super::headers;
use super::upstream::{Reply, Upstream, Whole};
use crate::Gateway;
use crate::lock;
use crate::session::{Link, Session};

/// What goes to the client.
pub(super) enum Output {
    /// The server has opened a stream.
    Opened,
    Event(Event),
    /// A response that is complete. Events after it are for a client that cannot be given it.
    Whole(Whole),
}

pub(super) type Outputs = mpsc::Sender<Output>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClientKind {
    Stdio,
    Http,
}

/// One space of request ids between a client and the server: a client on stdio, a legacy session,
/// or one POST of 2026-07-28.
pub(super) struct Conversation {
    pub gateway: Gateway,
    pub session: Session,
    pub upstream: Upstream,
    pub client: ClientKind,
    /// The requests that the server has, by id.
    forwarded: Mutex<HashMap<String, Forwarded>>,
    /// Each message that waits for its verdict holds a receiver.
    waiting: watch::Sender<()>,
    has_ended: SetOnce<()>,
}

struct Forwarded {
    cancelled: Arc<Notify>,
    is_modern: bool,
}

enum Step {
    Forward { message: Vec<u8>, is_changed: bool },
    Answer(Vec<u8>),
    TellClient(Vec<u8>),
    AskServer(Vec<u8>),
}

struct Steps(mpsc::UnboundedSender<Step>);

impl Output {
    pub fn message(message: Vec<u8>) -> Self {
        Self::Event(Event::message(message))
    }

    /// What a client can be given of it where there is no room for a status.
    pub fn into_event(self) -> Option<Event> {
        match self {
            Self::Opened => None,
            Self::Event(event) => Some(event),
            Self::Whole(whole) => {
                let is_error = !whole.status.is_success() && !whole.is_answer;
                (!is_error && !whole.body.is_empty()).then(|| Event::message(whole.body))
            }
        }
    }
}

impl Conversation {
    pub fn new(
        gateway: &Gateway,
        session: Session,
        upstream: Upstream,
        client: ClientKind,
    ) -> Self {
        Self {
            gateway: gateway.clone(),
            session,
            upstream,
            client,
            forwarded: Mutex::default(),
            waiting: watch::Sender::new(()),
            has_ended: SetOnce::new(),
        }
    }

    /// Deals with one message, until the client has all that it causes. `headers` are those of the
    /// client's that the server may see.
    pub async fn handle(&self, message: Vec<u8>, headers: HeaderMap, outputs: &Outputs) {
        let is_modern = Envelope::read(&message).is_some_and(|read| read.is_modern());
        let (sender, mut steps) = mpsc::unbounded_channel();
        let judging = async {
            let _waiting = self.waiting.subscribe();
            self.session.from_client(message, &Steps(sender)).await;
        };
        let mut judging = pin!(judging.fuse());
        let mut asking = FuturesUnordered::new();
        let mut forward = None;
        loop {
            let step = tokio::select! {
                biased;
                () = &mut judging => continue,
                step = steps.recv() => step,
                Some(()) = asking.next() => continue,
            };
            let output = match step {
                None => break,
                Some(Step::Forward {
                    message,
                    is_changed,
                }) => {
                    forward = Some(self.forward(message, headers.clone(), is_changed, outputs));
                    continue;
                }
                Some(Step::AskServer(message)) => {
                    asking.push(self.ask(message, outputs));
                    continue;
                }
                Some(Step::Answer(message)) => Output::Whole(Whole::answer(message, is_modern)),
                Some(Step::TellClient(message)) => Output::message(message),
            };
            // A client that has gone has not cancelled, unless its transport says so.
            let _ = outputs.send(output).await;
        }
        drop(asking);
        if let Some(forward) = forward {
            forward.await;
        }
    }

    /// Passes on a legacy session's stream of messages that belong to no request, or a stream that
    /// the client resumes.
    pub async fn listen(&self, headers: HeaderMap, outputs: &Outputs) {
        let is_resuming = headers.contains_key(headers::LAST_EVENT_ID);
        let reply = self.upstream.listen(headers).await;
        if let Ok(Reply::Whole(whole)) = &reply
            && whole.status == StatusCode::METHOD_NOT_ALLOWED
            && !is_resuming
        {
            // The server has no such stream, but the gateway has notices of its own.
            let _ = outputs.send(Output::Opened).await;
            return std::future::pending().await;
        }
        Exchange::listening(self, outputs).finish(reply).await;
    }

    /// Sends the gateway's own notices. It never ends.
    pub async fn notices(&self, outputs: &Outputs) {
        let (sender, mut steps) = mpsc::unbounded_channel();
        let link = Steps(sender);
        let passing = async {
            while let Some(Step::TellClient(message)) = steps.recv().await {
                let _ = outputs.send(Output::message(message)).await;
            }
        };
        tokio::join!(self.session.notices(&link), passing);
    }

    /// Finishes once no message waits for its verdict.
    pub async fn all_judged(&self) {
        self.waiting.closed().await;
    }

    /// Ends a legacy session, with all that is open in it.
    pub async fn end(&self) {
        let _ = self.has_ended.set(());
        self.session.client_gone();
        self.upstream.end().await;
    }

    pub async fn ended(&self) {
        self.has_ended.wait().await;
    }

    async fn ask(&self, message: Vec<u8>, outputs: &Outputs) {
        let read = Envelope::read(&message).unwrap_or_default();
        let mut headers = HeaderMap::new();
        if read.is_modern() {
            headers::mirror(&mut headers, &read, &self.session, false);
        }
        let exchange = Exchange::of_gateway(self, &message, outputs);
        let reply = self.upstream.send(message, headers).await;
        exchange.finish(reply).await;
    }

    async fn forward(
        &self,
        message: Vec<u8>,
        mut headers: HeaderMap,
        is_changed: bool,
        outputs: &Outputs,
    ) {
        let read = Envelope::read(&message).unwrap_or_default();
        let is_modern = read.is_modern();
        if let Some(id) = read.cancelled_id()
            && self.cancel(&id)
        {
            return;
        }
        if is_modern {
            headers::mirror(&mut headers, &read, &self.session, is_changed);
        }
        let key = read.request_id().as_ref().map(Value::to_string);
        let cancelled = Arc::new(Notify::new());
        if let Some(key) = key.clone() {
            let forwarded = Forwarded {
                cancelled: Arc::clone(&cancelled),
                is_modern,
            };
            lock(&self.forwarded).insert(key, forwarded);
        }

        let exchange = Exchange::of_client(self, &message, outputs);
        let exchanging = async {
            let reply = self.upstream.send(message, headers).await;
            exchange.finish(reply).await;
        };
        tokio::select! {
            () = exchanging => {}
            () = cancelled.notified() => {}
        }
        if let Some(key) = key {
            lock(&self.forwarded).remove(&key);
        }
    }

    /// Stops waiting for a request's response. True if that is all the server needs, as it is in
    /// 2026-07-28.
    fn cancel(&self, id: &Value) -> bool {
        let Some(request) = lock(&self.forwarded).remove(&id.to_string()) else {
            return false;
        };
        request.cancelled.notify_one();
        request.is_modern
    }
}

/// Gives the errors that the session has for the client when `refuse` runs.
pub(super) fn errors_of(refuse: impl FnOnce(&dyn Link)) -> Vec<Vec<u8>> {
    let (sender, mut steps) = mpsc::unbounded_channel();
    refuse(&Steps(sender));
    let mut errors = Vec::new();
    while let Ok(Step::Answer(error)) = steps.try_recv() {
        errors.push(error);
    }
    errors
}

impl Steps {
    fn add(&self, step: Step) {
        // The receiver is dropped only together with the session's future.
        let _ = self.0.send(step);
    }
}

impl Link for Steps {
    fn forward(&self, message: Vec<u8>, is_changed: bool) {
        self.add(Step::Forward {
            message,
            is_changed,
        });
    }

    fn answer(&self, message: Vec<u8>) {
        self.add(Step::Answer(message));
    }

    fn tell_client(&self, message: Vec<u8>) {
        self.add(Step::TellClient(message));
    }

    fn ask_server(&self, message: Vec<u8>) {
        self.add(Step::AskServer(message));
    }
}
