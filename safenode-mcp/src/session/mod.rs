//! One client's exchange with the server, whatever carries the messages.
//!
//! A transport gives each message to [`Session::from_client`] or [`Session::from_server`], and
//! delivers what comes out. This file has the client's side for all that needs no verdict.

mod actions;
mod call;
mod catalog;
mod frame;
mod held;
mod ids;
mod listing;
mod open;
mod question;
mod replies;
mod request;
mod results;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::{Arc, Mutex};

use safenode_sdk::{Ending, Error, Id};
use serde_json::Value;

use self::actions::Actions;
use self::catalog::Catalog;
use self::frame::{Frame, Members};
pub(crate) use self::frame::{INVALID_REQUEST, PARSE_ERROR};
pub(crate) use self::held::Held;
pub(crate) use self::ids::IdFinder;
use self::open::{Open, OpenRequests};
use self::question::Prompts;
use crate::gateway::Shared;
use crate::{Gateway, RunName, lock};

/// Takes what one message from the client causes. Each method only enqueues, and never blocks.
pub(crate) trait Link: Send + Sync {
    /// The client's message, for the server. `is_changed` says that its parameters were rewritten.
    fn forward(&self, message: Vec<u8>, is_changed: bool);
    /// The gateway's own answer to the client.
    fn answer(&self, message: Vec<u8>);
    /// The gateway's own request or notification to the client.
    fn tell_client(&self, message: Vec<u8>);
    /// The gateway's own request to the server. Its reply goes to [`Session::from_server`].
    fn ask_server(&self, message: Vec<u8>);
}

/// One space of JSON-RPC ids. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Session {
    gateway: Gateway,
    conversation: Arc<Conversation>,
    open: Arc<OpenRequests>,
}

/// What a session shares with its forks.
struct Conversation {
    id: Id,
    actions: Actions,
    catalog: Catalog,
    prompts: Prompts,
    handshake: Mutex<Handshake>,
}

/// What `initialize` settled, in the revisions that have it.
#[derive(Default)]
struct Handshake {
    shows_forms: bool,
    /// The revision that the server chose.
    revision: Option<String>,
}

#[allow(
    clippy::wrong_self_convention,
    reason = "`from` is where a message comes from"
)]
impl Session {
    pub fn new(gateway: Gateway, run: RunName) -> Self {
        let conversation = Conversation {
            id: Id::unique(),
            actions: Actions::new(&gateway.0, run),
            catalog: Catalog::default(),
            prompts: Prompts::default(),
            handshake: Mutex::default(),
        };
        Self {
            gateway,
            conversation: Arc::new(conversation),
            open: Arc::default(),
        }
    }

    /// A new space of ids, with the same run, tools, tasks and open questions.
    #[cfg_attr(not(feature = "http"), allow(dead_code))]
    pub fn fork(&self) -> Self {
        Self {
            open: Arc::default(),
            ..self.clone()
        }
    }

    /// Done once the message is forwarded, answered or swallowed. Poll it once before you take the
    /// next message. Dropping it cancels the call.
    pub async fn from_client(&self, message: Vec<u8>, link: &dyn Link) {
        match frame::read(&message) {
            Frame::Refused(refusal) => self.refuse(&message, refusal.code, &refusal.why, link),
            Frame::Call(call) => self.take_call(*call, message, link).await,
            Frame::Unjudged(messages) => self.pass_on(messages, message, link),
        }
    }

    /// Says that no answer to a question can come any more.
    pub fn client_gone(&self) {
        self.conversation.prompts.close();
    }

    /// Answers each request in a message that cannot be checked with an error, and records that.
    pub fn refuse(&self, message: &[u8], code: i32, why: &str, link: &dyn Link) {
        self.refuse_ids(&IdFinder::default().find_in(message), code, why, link);
    }

    /// [`refuse`](Self::refuse) for a message that is too long to hold.
    pub fn refuse_unread(&self, ids: &[Value], why: &str, link: &dyn Link) {
        self.refuse_ids(ids, INVALID_REQUEST, why, link);
    }

    /// The error for a request that the server cannot answer. `None` if it was the gateway's own.
    pub fn fail(&self, id: &Value, why: &str, ending: Ending) -> Option<Vec<u8>> {
        self.gateway.note(format_args!("a request failed: {why}"));
        match self.open.remove_answered(id) {
            Some(Open::OwnToolList(_)) => return None,
            Some(Open::Running { permit, .. }) => permit.finish(ending),
            _ => {}
        }
        let message = format!("The gateway has no answer from the server: {why}.");
        Some(wire::error(Some(id), wire::INTERNAL_ERROR, &message))
    }

    /// The schema that the server last declared for a tool's arguments.
    #[cfg_attr(not(feature = "http"), allow(dead_code))]
    pub fn input_schema(&self, tool: &str) -> Option<Arc<Value>> {
        let tool = self.conversation.catalog.get(tool)?;
        tool.definition.get("inputSchema").cloned().map(Arc::new)
    }

    /// Says that a new process now serves the session, whose tools may differ.
    #[cfg(feature = "http")]
    pub fn server_restarted(&self) {
        self.conversation.catalog.clear();
    }

    fn shared(&self) -> &Shared {
        &self.gateway.0
    }

    /// Gives the text for the error.
    fn record_refusal(&self, why: &str) -> String {
        let unreadable = self.conversation.actions.unreadable();
        let _ = self.shared().gate.refuse(&unreadable, why);
        self.gateway.note(format_args!("refused a message: {why}"));
        format!("Refused by the policy proxy: {why}.")
    }

    fn refuse_ids(&self, ids: &[Value], code: i32, why: &str, link: &dyn Link) {
        let message = self.record_refusal(why);
        if ids.is_empty() {
            link.answer(wire::error(None, code, &message));
        }
        for id in ids {
            link.answer(wire::error(Some(id), code, &message));
        }
    }

    fn pass_on(&self, messages: Vec<Members>, bytes: Vec<u8>, link: &dyn Link) {
        let messages: Vec<Value> = messages.into_iter().map(Value::Object).collect();
        // The server never asked the gateway's questions.
        if let [message] = &messages[..]
            && self.conversation.prompts.take_answer(message)
        {
            return;
        }
        if let Err(error) = self.vet_inputs(&messages) {
            return self.refuse_inputs(&messages, &error, link);
        }
        let mut remembered = Vec::new();
        for message in &messages {
            let Some((id, open)) = self.note_message(message) else {
                continue;
            };
            if let Err(why) = self.open.insert(id, open) {
                for id in remembered {
                    self.open.remove(id);
                }
                return self.refuse(&bytes, INVALID_REQUEST, why, link);
            }
            remembered.push(id);
        }
        link.forward(bytes, false);
    }

    /// Checks the client's answers to what the server has asked of it.
    fn vet_inputs(&self, messages: &[Value]) -> Result<(), Error> {
        let run = &self.conversation.actions.of_run;
        for message in messages {
            let responses = message.pointer("/params/inputResponses");
            if let Some(input) = responses.or(message.get("result")) {
                self.shared().masking.vet_input(run, input)?;
            }
        }
        Ok(())
    }

    /// Gives an error to whichever side waits for each of these messages.
    fn refuse_inputs(&self, messages: &[Value], error: &Error, link: &dyn Link) {
        let text = self.record_refusal(&error.to_string());
        for message in messages {
            let Some(id) = message.get("id") else {
                continue;
            };
            let refusal = wire::error(Some(id), wire::BLOCKED, &text);
            if message.get("method").is_some() {
                link.answer(refusal);
            } else {
                link.forward(refusal, true);
            }
        }
    }

    /// Takes note of what a message says, and gives what to remember about it until its answer.
    fn note_message<'a>(&self, message: &'a Value) -> Option<(&'a Value, Open)> {
        let method = wire::text_at(message, "/method")?;
        if method == "notifications/cancelled" {
            self.open.remove(message.pointer("/params/requestId")?);
            return None;
        }
        let id = message.get("id")?;
        let open = match method {
            "initialize" => {
                let capabilities = message.pointer("/params/capabilities");
                lock(&self.conversation.handshake).shows_forms =
                    question::shows_forms(capabilities);
                Open::Initialize
            }
            "tools/list" => Open::ToolList,
            "server/discover" | "prompts/list" | "resources/templates/list" => Open::Description,
            "subscriptions/listen" if wants_tool_changes(message) => Open::Listening {
                id: id.clone(),
                is_acknowledged: false,
            },
            "tasks/get" | "tasks/cancel" => Open::TaskStatus,
            "tasks/result" => Open::TaskResult {
                task: wire::text_at(message, "/params/taskId")?.to_owned(),
            },
            _ => return None,
        };
        Some((id, open))
    }
}

fn wants_tool_changes(listen: &Value) -> bool {
    listen.pointer("/params/notifications/toolsListChanged") == Some(&Value::Bool(true))
}
