//! Decides what one message from the server is, and reads no more of it than that needs.

use std::borrow::Cow;

use safenode_sdk::{Ending, json};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::listing::TOOLS_CHANGED;
use super::open::Open;
use super::results::Shape;
use super::{Session, wire};
use crate::lock;

/// A server's message, without its contents.
#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<Value>,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    result: Option<Shape>,
    error: Option<IgnoredAny>,
}

/// What the client gets in place of a message.
pub(super) enum Delivery {
    Same,
    Changed(Vec<u8>),
    Nothing,
}

impl Delivery {
    pub fn of(message: &Value, is_changed: bool) -> Self {
        if is_changed {
            Self::Changed(wire::bytes(message))
        } else {
            Self::Same
        }
    }
}

#[allow(
    clippy::wrong_self_convention,
    reason = "`from` is where a message comes from"
)]
impl Session {
    /// What the client gets for a message from the server: the same bytes, unless something in them
    /// had to change. Await each before the next.
    pub async fn from_server(&self, message: Vec<u8>) -> Option<Vec<u8>> {
        // Of the notifications that matter in any case, only a task's can be long.
        let may_matter = message.len() < 4096
            || !self.open.is_empty()
            || !self.shared().held.tasks.is_empty()
            || self.vets_everything();
        if !may_matter {
            return Some(message);
        }
        let delivery = if message.trim_ascii_start().starts_with(b"[") {
            self.take_batch(&message).await
        } else {
            self.take_message(&message).await
        };
        match delivery {
            Delivery::Same => Some(message),
            Delivery::Changed(message) => Some(message),
            Delivery::Nothing => None,
        }
    }

    /// Whether a message that cannot be read could carry something past us.
    fn vets_everything(&self) -> bool {
        self.masks_results() || self.shared().pins.is_some()
    }

    async fn take_batch(&self, batch: &[u8]) -> Delivery {
        let Ok(messages) = serde_json::from_slice::<Vec<&RawValue>>(batch) else {
            return self.unreadable(None);
        };
        let mut delivered = Vec::new();
        let mut is_changed = false;
        for message in messages {
            let message = message.get().as_bytes();
            let delivery = self.take_message(message).await;
            is_changed |= !matches!(delivery, Delivery::Same);
            match delivery {
                Delivery::Same => delivered.push(message.to_vec()),
                Delivery::Changed(message) => delivered.push(message),
                Delivery::Nothing => {}
            }
        }
        if !is_changed {
            return Delivery::Same;
        }
        if delivered.is_empty() {
            return Delivery::Nothing;
        }
        Delivery::Changed([b"[", &delivered.join(&b',')[..], b"]"].concat())
    }

    async fn take_message(&self, bytes: &[u8]) -> Delivery {
        let is_object = bytes.trim_ascii_start().starts_with(b"{");
        let envelope = serde_json::from_slice::<Envelope<'_>>(bytes).ok();
        let Some(envelope) = envelope.filter(|_| is_object) else {
            return self.unreadable(id_of_answer(bytes).as_ref());
        };
        let is_answer = envelope.result.is_some() || envelope.error.is_some();
        match envelope.method {
            Some(method) if !is_answer => self.take_notice(&method, bytes).await,
            _ => {
                let shape = envelope.result.filter(|_| envelope.error.is_none());
                self.take_answer(envelope.id, shape, bytes).await
            }
        }
    }

    /// `shape` is `None` for an error.
    async fn take_answer(&self, id: Option<Value>, shape: Option<Shape>, bytes: &[u8]) -> Delivery {
        let open = id.as_ref().and_then(|id| self.open.remove_answered(id));
        // Told by what it holds too, since a client may match an id that we do not.
        let has_tools = shape.as_ref().is_some_and(Shape::has_tools);
        // A cancelled call may be answered after its id has gone to a request for a list.
        let may_be_result = shape.as_ref().is_none_or(Shape::has_contents);
        let open = match open {
            Some(Open::Description | Open::Listening { .. } | Open::ToolList) if may_be_result => {
                None
            }
            open => open,
        };
        match open {
            Some(Open::Running { permit, target }) => {
                self.end_round(id, permit, target, shape, bytes).await
            }
            Some(Open::OwnToolList(send_page)) => {
                let mut page = parse(bytes).and_then(|mut all| Some(all.get_mut("result")?.take()));
                if let Some(page) = &mut page {
                    self.filter_tools(page);
                }
                let _ = send_page.send(page);
                Delivery::Nothing
            }
            Some(Open::Description | Open::Listening { .. }) => Delivery::Same,
            Some(Open::ToolList) if !has_tools => Delivery::Same,
            None if !has_tools && !self.masks_results() => Delivery::Same,
            open => match parse(bytes) {
                Some(message) => self.change_answer(id.as_ref(), open, message).await,
                None => self.unreadable(id.as_ref()),
            },
        }
    }

    async fn change_answer(
        &self,
        id: Option<&Value>,
        open: Option<Open>,
        mut message: Value,
    ) -> Delivery {
        let mut nothing = Value::Null;
        let result = message.get_mut("result").unwrap_or(&mut nothing);
        let mut is_changed = false;
        let mut ended = None;
        match open {
            Some(Open::Initialize) => {
                is_changed = self.take_handshake(result);
                return Delivery::of(&message, is_changed);
            }
            Some(Open::ToolList) => {
                is_changed = self.filter_tools(result);
                return Delivery::of(&message, is_changed);
            }
            Some(Open::TaskStatus) => ended = self.ended_by_status(&message, "/result"),
            Some(Open::TaskResult { task }) => ended = self.ended_by_result(&task, &message),
            _ => is_changed = self.filter_tools(result),
        }
        self.deliver(id, message, ended, is_changed).await
    }

    fn take_handshake(&self, result: &mut Value) -> bool {
        let revision = wire::text_at(result, "/protocolVersion").map(String::from);
        lock(&self.conversation.handshake).revision = revision;
        // A client listens for changes only if it is told that there may be some.
        wire::set_at(result, "/capabilities/tools", "listChanged", true.into())
    }

    /// Takes a notification, or a request of the server's own.
    async fn take_notice(&self, method: &str, bytes: &[u8]) -> Delivery {
        const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
        let is_about_task = matches!(method, "notifications/tasks" | "notifications/tasks/status");
        match method {
            TOOLS_CHANGED => {
                self.conversation.catalog.clear();
                return Delivery::Same;
            }
            // These are for the user or the client, and never reach the model.
            "elicitation/create"
            | "notifications/cancelled"
            | "notifications/resources/updated" => {
                return Delivery::Same;
            }
            ACKNOWLEDGED => {}
            _ if is_about_task || self.masks_results() => {}
            _ => return Delivery::Same,
        }
        let Some(mut message) = parse(bytes) else {
            return self.unreadable(None);
        };
        if method == ACKNOWLEDGED {
            let params = message.get_mut("params");
            let is_changed = params.is_some_and(|params| self.acknowledge(params));
            return Delivery::of(&message, is_changed);
        }
        let mut ended = None;
        if is_about_task {
            ended = self.ended_by_status(&message, "/params");
        }
        self.deliver(None, message, ended, false).await
    }

    /// For a message that cannot be read. `id` is that of the request which it answers.
    pub(super) fn unreadable(&self, id: Option<&Value>) -> Delivery {
        if !self.vets_everything() {
            if let Some(id) = id {
                self.open.remove_answered(id);
            }
            return Delivery::Same;
        }
        let why = "its message is not JSON that can be checked, and was withheld";
        let Some(id) = id else {
            self.gateway.note(format_args!("the server: {why}"));
            return Delivery::Nothing;
        };
        let error = self.fail(id, why, Ending::Withheld);
        error.map_or(Delivery::Nothing, Delivery::Changed)
    }
}

pub(super) fn parse(message: &[u8]) -> Option<Value> {
    json::parse_wrapped(message, 4).ok()
}

fn id_of_answer(message: &[u8]) -> Option<Value> {
    super::IdFinder::of_answers().find_in(message).pop()
}
