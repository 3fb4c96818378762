//! What makes two actions the same call, to which an approval in the queue is bound.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Action;
use crate::{Detail, Error};

/// What an adapter knows about a call beside what the action holds.
#[derive(Clone, Default)]
pub(super) struct Binding {
    has_made_up_run: bool,
    unseen_parts: Vec<[u8; 32]>,
    for_approvers: Vec<(String, Value)>,
    why_not_queued: Option<Detail>,
}

impl Action {
    /// Says that the action's run id was made up for this process or this attempt. The same call
    /// under another made-up id is then the same call to the
    /// [queue of approvals](crate::approvals).
    pub fn with_made_up_run(mut self) -> Self {
        self.binding.get_or_insert_default().has_made_up_run = true;
        self
    }

    /// Binds an approval in the queue to a part of the call that the payload leaves out, such as an
    /// HTTP request's exact body. Only a digest is kept.
    pub fn bound_to(mut self, part: impl AsRef<[u8]>) -> Self {
        let binding = self.binding.get_or_insert_default();
        binding.unseen_parts.push(Sha256::digest(part).into());
        self
    }

    /// Shows `value` to approvers, as the argument `key`. No policy or record sees it.
    /// It binds nothing, so also give what it was made from to [`bound_to`](Self::bound_to).
    pub fn showing_approvers(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let binding = self.binding.get_or_insert_default();
        binding.for_approvers.push((key.into(), value.into()));
        self
    }

    /// Says that no approval can be bound to this call, as when its body is a stream. It runs if it
    /// needs no review, and is otherwise blocked with an [`Error::InvalidAction`], never queued.
    pub fn never_queued(mut self, why: impl std::fmt::Display) -> Self {
        let why = format_args!("it needs approval, and cannot be queued: {why}");
        self.binding.get_or_insert_default().why_not_queued = Some(Detail::new(why));
        self
    }

    pub(crate) fn check_fit_for_queue(&self) -> Result<(), Error> {
        let binding = self.binding.as_deref();
        match binding.and_then(|binding| binding.why_not_queued.clone()) {
            Some(why) => Err(Error::InvalidAction(why)),
            None => Ok(()),
        }
    }

    /// The payload, with what only approvers are shown.
    pub(crate) fn arguments_for_approvers(&self) -> Value {
        let mut arguments = self.get_payload().clone();
        if let Some(binding) = &self.binding
            && let Some(members) = arguments.as_object_mut()
        {
            members.extend(binding.for_approvers.iter().cloned());
        }
        arguments
    }

    /// The run, unless it was made up. A `session_id` beside a made-up run is the caller's own, and
    /// still tells one conversation from another.
    fn lasting_run(&self) -> Option<Cow<'_, str>> {
        let run = self.get_run();
        let binding = self.binding.as_deref();
        if !binding.is_some_and(|binding| binding.has_made_up_run) {
            return run;
        }
        let session = self.id_in_context("session_id");
        session.filter(|session| Some(session) != run.as_ref())
    }

    /// A digest of the tool, the arguments, the run and the context. It has a key, so that a stored
    /// one does not give away a short secret to whoever tries them all.
    pub(crate) fn call_digest(&self, key: &[u8; 64]) -> [u8; 32] {
        let binding = self.binding.as_deref();
        let mut digest = CallDigest(Hmac::new(key.into()));
        let tool = self.get_tool();
        digest.text(self.name());
        digest.text(tool.server().unwrap_or_default());
        digest.text(tool.name());
        digest.text(self.get_agent_id().unwrap_or_default());
        digest.text(&self.lasting_run().unwrap_or_default());
        digest.value(self.get_payload());

        // The run and the tool are in already, and an adapter may or may not repeat them here.
        let is_left_out = |key: &str| {
            matches!(key, "session_id" | "correlation_id" | "server_name")
                || (key == "tool_name"
                    && self
                        .context
                        .get(key)
                        .is_some_and(|name| name == tool.name()))
        };
        digest.members(self.context.iter().filter(|(key, _)| !is_left_out(key)));
        for part in binding.iter().flat_map(|binding| &binding.unseen_parts) {
            digest.0.update(part);
        }
        digest.0.finalize().into_bytes().into()
    }
}

/// Each piece goes in with its kind and length, so that no two calls give the same bytes.
struct CallDigest(Hmac<Sha256>);

impl CallDigest {
    fn header(&mut self, kind: u8, len: usize) {
        self.0.update(&[kind]);
        self.0.update(&(len as u64).to_be_bytes());
    }

    fn text(&mut self, text: &str) {
        self.header(b'"', text.len());
        self.0.update(text.as_bytes());
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                self.header(b'[', items.len());
                for item in items {
                    self.value(item);
                }
            }
            Value::Object(object) => self.members(object.iter()),
            Value::Null | Value::Bool(_) | Value::Number(_) => {
                self.header(b'=', 0);
                self.text(&value.to_string());
            }
        }
    }

    /// A model may write the same members in another order.
    fn members<'a>(&mut self, members: impl Iterator<Item = (&'a String, &'a Value)>) {
        let sorted: BTreeMap<_, _> = members.collect();
        self.header(b'{', sorted.len());
        for (key, member) in sorted {
            self.text(key);
            self.value(member);
        }
    }
}
