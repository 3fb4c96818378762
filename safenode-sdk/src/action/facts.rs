//! Who calls what: an action's tool, run, user, tenant and call id.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::{Action, Tool};
use crate::store::History;
use crate::{Detail, Error};

impl Action {
    /// Says which tool the action calls, where that is not its type. The first call sets the
    /// context key `tool_name`; a further call adds another spelling of the same tool, which only
    /// policies in this process, OPA and AuthZEN engines see.
    pub fn tool(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        if self.tool_names.is_empty() {
            self.set_context("tool_name".into(), name.as_str().into());
        }
        self.tool_names.push(name);
        self
    }

    /// Adds a name that the tool may have, as when a host joins a server's name and a tool's in a
    /// way that has several readings. For policies in this process, a pattern that restricts
    /// matches it, and one that permits does not.
    pub fn possibly_named(mut self, name: impl Into<String>) -> Self {
        self.possible_names.push(name.into());
        self
    }

    /// The id that the model or the client gave this call. It goes into the record.
    pub fn call_id(mut self, id: impl Into<String>) -> Self {
        self.call_id = Some(id.into()).filter(|id| !id.is_empty());
        self
    }

    /// Which SafeNode agent acts, where the API key does not say.
    pub fn agent_id(mut self, agent_id: impl Into<String>) -> Self {
        self.agent_id = Some(agent_id.into());
        self
    }

    /// Counts the action in this run, whatever the context's `session_id` is or later becomes. For
    /// most code, [`session_id`](Self::session_id) is enough.
    pub fn in_run(mut self, run: impl Into<Arc<str>>) -> Self {
        self.run = Some(run.into());
        self
    }

    /// Says which of the model's turns asked for the action. Calls that were asked for together
    /// have the same number, and none of them can wait for another's success.
    pub fn in_turn(mut self, turn: u64) -> Self {
        self.turn = Some(turn);
        self
    }

    /// The tool that the action calls. If it names none, its type is the tool's name.
    pub fn get_tool(&self) -> Tool<'_> {
        self.tool_on(self.context.get("server_name").and_then(Value::as_str))
    }

    pub(crate) fn tool_on<'a>(&'a self, server: Option<&'a str>) -> Tool<'a> {
        let aliases = self.tool_names.get(1..).unwrap_or_default();
        // A service learns the tool from the context, so that names it here too.
        let in_context = || self.context.get("tool_name").and_then(Value::as_str);
        let name = self
            .tool_names
            .first()
            .map(String::as_str)
            .or_else(in_context);
        Tool::new(name.unwrap_or(&self.name), server)
            .also_named(aliases, &self.name)
            .possibly_named(&self.possible_names)
    }

    /// The tool's name as it was given, or the action's type if it calls no tool. To compare it
    /// with a pattern, use [`get_tool`](Self::get_tool).
    pub fn tool_name(&self) -> &str {
        self.tool_names.first().unwrap_or(&self.name)
    }

    /// [`tool_name`](Self::tool_name), then the other spellings that [`tool`](Self::tool) added.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> + Clone {
        let aliases = self.tool_names.iter().skip(1).map(String::as_str);
        std::iter::once(self.tool_name()).chain(aliases)
    }

    /// The run that the action's limits and labels belong to: its `session_id`, unless
    /// [`in_run`](Self::in_run) says otherwise.
    pub fn get_run(&self) -> Option<Cow<'_, str>> {
        match &self.run {
            Some(run) => Some(Cow::Borrowed(run)),
            None => self.id_in_context("session_id"),
        }
    }

    pub(crate) fn shared_run(&self) -> Option<Arc<str>> {
        match &self.run {
            Some(run) => Some(Arc::clone(run)),
            None => self.get_run().map(Arc::from),
        }
    }

    /// The person that the agent acts for: the context's `user_id`.
    pub fn get_user(&self) -> Option<Cow<'_, str>> {
        self.id_in_context("user_id")
    }

    /// Your own customer: the context's `org_id`.
    pub fn get_tenant(&self) -> Option<Cow<'_, str>> {
        self.id_in_context("org_id")
    }

    /// The id that the model or the client gave this call.
    pub fn get_call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The number of the turn that asked for the action.
    pub fn get_turn(&self) -> Option<u64> {
        self.turn
    }

    /// Which SafeNode agent acts, if the action says.
    pub fn get_agent_id(&self) -> Option<&str> {
        self.agent_id.as_deref()
    }

    /// What the action's run has done so far, for a policy that
    /// [reads history](crate::Policy::reads_history).
    ///
    /// # Errors
    ///
    /// If no gate has read the history. Pass the error on: an unknown history is not an empty one.
    pub fn history(&self) -> Result<&History, Error> {
        self.history.as_deref().ok_or_else(|| {
            Error::Policy(Detail::new(
                "it needs the run's history, which a gate reads only when `reads_history` is true",
            ))
        })
    }

    /// A context value that can be an id: a number, or text that is not blank.
    pub(crate) fn id_in_context(&self, key: &str) -> Option<Cow<'_, str>> {
        Self::as_id(self.context.get(key)?)
    }

    pub(crate) fn as_id(value: &Value) -> Option<Cow<'_, str>> {
        match value {
            Value::String(text) if !text.trim().is_empty() => Some(text.into()),
            Value::Number(number) => Some(number.to_string().into()),
            _ => None,
        }
    }
}
