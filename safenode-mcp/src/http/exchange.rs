//! Takes the server's reply to one message through the session, and on to the client.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::Value;

use super::conversation::{ClientKind, Conversation, Output, Outputs};
use super::envelope::{self, Envelope};
use super::events::Event;
use super::headers::LAST_EVENT_ID;
use super::upstream::{Failure, Reply, Upstream, Whole};
use crate::session::IdFinder;
use crate::stdio::lines::make_one_line;

/// How long to wait before resuming a stream, unless the server says.
const RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
/// How many times in a row a stream may fail to open again.
const MOST_RETRIES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    ClientMessage,
    /// The client must not take its status or its event ids for those of its own request.
    GatewayRequest,
    Listening,
}

pub(super) struct Exchange<'a> {
    conversation: &'a Conversation,
    outputs: &'a Outputs,
    purpose: Purpose,
    is_modern: bool,
    is_initialize: bool,
    /// The ids of the requests that have no response yet. A batch has several.
    unanswered: Vec<Value>,
    last_event_id: Option<HeaderValue>,
    retry: Duration,
}

impl<'a> Exchange<'a> {
    pub fn listening(conversation: &'a Conversation, outputs: &'a Outputs) -> Self {
        Self {
            conversation,
            outputs,
            purpose: Purpose::Listening,
            is_modern: false,
            is_initialize: false,
            unanswered: Vec::new(),
            last_event_id: None,
            retry: RETRY,
        }
    }

    pub fn of_client(conversation: &'a Conversation, message: &[u8], outputs: &'a Outputs) -> Self {
        let read = Envelope::read(message).unwrap_or_default();
        Self {
            purpose: Purpose::ClientMessage,
            is_modern: read.is_modern(),
            is_initialize: read.has_method("initialize") && !read.is_modern(),
            unanswered: IdFinder::default().find_in(message),
            ..Self::listening(conversation, outputs)
        }
    }

    pub fn of_gateway(
        conversation: &'a Conversation,
        message: &[u8],
        outputs: &'a Outputs,
    ) -> Self {
        Self {
            purpose: Purpose::GatewayRequest,
            ..Self::of_client(conversation, message, outputs)
        }
    }

    /// Passes the reply on. Each request that it leaves unanswered gets an error.
    pub async fn finish(mut self, reply: Result<Reply, Failure>) {
        let result = match reply {
            Ok(Reply::Whole(whole)) => self.pass_whole(whole).await,
            Ok(Reply::Stream(events)) => self.follow(events).await,
            Err(failure) => Err(failure),
        };
        let Err(Failure { why, ending }) = result else {
            return;
        };
        if self.unanswered.is_empty() {
            self.conversation.gateway.note(&why);
            return self.send_whole(Whole::empty(StatusCode::BAD_GATEWAY)).await;
        }
        for id in &self.unanswered {
            if let Some(error) = self.conversation.session.fail(id, &why, ending) {
                self.send_whole(Whole::answer(error, self.is_modern)).await;
            }
        }
    }

    async fn pass_whole(&mut self, mut whole: Whole) -> Result<(), Failure> {
        let was_waiting = !self.unanswered.is_empty();
        if !whole.body.trim_ascii().is_empty() {
            whole.body = self.examine(whole.body).await.unwrap_or_default();
        }
        whole.is_answer = was_waiting && self.unanswered.is_empty();
        let is_success = whole.status.is_success();
        if whole.is_answer || (is_success && !was_waiting) {
            self.send_whole(whole).await;
            return Ok(());
        }
        let error = Envelope::read(&whole.body).and_then(|read| envelope::value(read.error));
        let detail = error.as_ref().and_then(|error| error.get("message"));
        let why = match detail.and_then(Value::as_str) {
            Some(detail) => format!("the server answered {}: {detail}", whole.status),
            None => format!("the server answered {} with no response", whole.status),
        };
        if !is_success {
            self.send_whole(whole).await;
        }
        Err(Failure::broken(why))
    }

    /// Passes a stream on, and resumes it for a client that cannot.
    async fn follow(
        &mut self,
        mut events: BoxStream<'static, Result<Event, Failure>>,
    ) -> Result<(), Failure> {
        if self.is_for_client() {
            self.send(Output::Opened).await;
        }
        let is_listening = self.purpose == Purpose::Listening;
        let client_resumes = self.is_for_client() && self.conversation.client == ClientKind::Http;
        loop {
            while is_listening || !self.unanswered.is_empty() {
                // The client will ask for the rest, which must not have been taken by then.
                let may_stop = client_resumes && self.last_event_id.is_some();
                let event = tokio::select! {
                    event = events.next() => event,
                    () = self.outputs.closed(), if may_stop => None,
                };
                match event {
                    Some(event) => self.pass_event(event?).await,
                    None => break,
                }
            }
            if !is_listening && self.unanswered.is_empty() {
                return Ok(());
            }
            if !is_listening && self.last_event_id.is_none() {
                return Err(Failure::broken("the server stopped without answering"));
            }
            if client_resumes {
                return Ok(());
            }
            events = self.resume().await?;
        }
    }

    async fn resume(&self) -> Result<BoxStream<'static, Result<Event, Failure>>, Failure> {
        let mut headers = HeaderMap::new();
        if let Some(id) = &self.last_event_id {
            headers.insert(LAST_EVENT_ID, id.clone());
        }
        for _ in 0..MOST_RETRIES {
            tokio::time::sleep(self.retry).await;
            match self.conversation.upstream.listen(headers.clone()).await {
                Ok(Reply::Stream(events)) => return Ok(events),
                Ok(Reply::Whole(whole)) if !whole.status.is_server_error() => break,
                _ => {}
            }
        }
        Err(Failure::broken("the server's stream cannot be resumed"))
    }

    async fn pass_event(&mut self, mut event: Event) {
        if let Some(id) = event.id.as_ref().filter(|_| !self.is_modern) {
            self.last_event_id = id.try_into().ok().filter(|_| !id.is_empty());
        }
        if let Some(retry) = event.retry {
            self.retry = Duration::from_millis(retry).max(SHORTEST_RETRY);
        }
        if let Some(message) = event.data.take_if(|data| !data.trim_ascii().is_empty()) {
            event.data = self.examine(message).await;
        }
        if self.is_for_client() {
            self.send(Output::Event(event)).await;
        } else if let Some(message) = event.data.filter(|data| !data.is_empty()) {
            self.send(Output::message(message)).await;
        }
    }

    /// What the session makes of a message of the server's. It is the only way to the client.
    async fn examine(&mut self, mut message: Vec<u8>) -> Option<Vec<u8>> {
        if self.conversation.client == ClientKind::Stdio {
            make_one_line(&mut message);
        }
        if self.is_initialize {
            self.note_version(&message);
        }
        if !self.unanswered.is_empty() && is_json(&message) {
            let answered = IdFinder::of_answers().find_in(&message);
            self.unanswered.retain(|id| !answered.contains(id));
        }
        self.conversation.session.from_server(message).await
    }

    /// A legacy server wants the revision that it chose in a header of each later request.
    fn note_version(&self, message: &[u8]) {
        let result = Envelope::read(message).and_then(|read| envelope::value(read.result));
        if let Upstream::Remote(remote) = &self.conversation.upstream
            && let Some(result) = result
            && let Some(Value::String(version)) = result.get("protocolVersion")
        {
            remote.set_version(version);
        }
    }

    fn is_for_client(&self) -> bool {
        self.purpose != Purpose::GatewayRequest
    }

    async fn send_whole(&self, whole: Whole) {
        if self.is_for_client() {
            self.send(Output::Whole(whole)).await;
        }
    }

    async fn send(&self, output: Output) {
        // Without a client, the reply is still read, so that the session learns how a call ended.
        let _ = self.outputs.send(output).await;
    }
}

fn is_json(message: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(message).is_ok()
}
