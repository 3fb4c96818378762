//! Makes the actions that the gate judges.

use std::sync::Arc;

use safenode_sdk::{Action, Gate, Id};
use serde_json::{Value, json};
use url::Url;

use super::frame::Members;
use super::request::Request;
use super::wire::id_text;
use crate::RunName;
use crate::gateway::Shared;

/// What every action of one conversation has in common.
pub(super) struct Actions {
    gate: Gate,
    action_type: Option<String>,
    context: Members,
    has_made_up_run: bool,
    /// Stands for the run where there is no call, as when a notification is masked.
    pub of_run: Action,
}

impl Actions {
    pub fn new(shared: &Shared, run: RunName) -> Self {
        let given = shared.gate.add_context(Action::new("mcp"));
        let mut context = Members::new();
        let server_name = shared.server_name.as_deref().map(Value::from);
        if let Some(name) = server_name.or_else(|| given.get_context().get("server_name").cloned())
        {
            context.insert("server_name".into(), name);
        }
        let lasting_run = match run {
            RunName::Lasting(run) => Some(run),
            RunName::MadeUp => given.get_run().map(String::from),
        };
        let has_made_up_run = lasting_run.is_none();
        let run = lasting_run.unwrap_or_else(|| format!("mcp-{}", Id::unique()));
        context.insert("session_id".into(), run.into());

        let mut actions = Self {
            gate: shared.gate.clone(),
            action_type: shared.action_type.clone(),
            context,
            has_made_up_run,
            of_run: given,
        };
        actions.of_run = actions.of_tool("mcp");
        actions
    }

    /// A call of the tool with no arguments, as the policies would see it.
    pub fn of_tool(&self, name: &str) -> Action {
        self.gate.add_context(self.bare(name))
    }

    /// What a message that could not be read as a call is recorded as.
    pub fn unreadable(&self) -> Action {
        self.bare("(unreadable)")
    }

    /// `server_identity` tells the server from others, to the queue of approvals.
    pub fn of_request(&self, request: &Request, server_identity: &[u8]) -> Action {
        let target = &request.target;
        let mut action = if target.is_tool_call() {
            let arguments = Arc::clone(request.arguments());
            self.bare(&target.name).payload_json(arguments)
        } else {
            reading(self.bare(target.method), &target.name)
        };
        action = action.call_id(id_text(&request.id));
        let meta = request.meta.as_ref();
        if let Some(Value::String(parent)) = meta.and_then(|meta| meta.get("traceparent")) {
            action = action.traceparent(parent);
        }
        if self.gate.has_queue() {
            let input = &request.input;
            let unjudged = json!([target.more, input.state, input.responses]);
            action = action.bound_to(server_identity);
            action = action.bound_to(unjudged.to_string());
        }
        self.gate.add_context(action)
    }

    fn bare(&self, name: &str) -> Action {
        let mut context = self.context.clone();
        let mut fields = Members::new();
        if let Some(action_type) = &self.action_type {
            context.insert("tool_name".into(), name.into());
            fields.insert("action_type".into(), action_type.as_str().into());
        } else {
            fields.insert("name".into(), name.into());
            fields.insert("arguments".into(), Value::Null);
        }
        fields.insert("context".into(), context.into());
        let action = Action::from_json(fields.into());
        if self.has_made_up_run {
            action.with_made_up_run()
        } else {
            action
        }
    }
}

/// `action` as a read of this resource.
pub(super) fn reading(action: Action, uri: &str) -> Action {
    match arguments_of_read(uri) {
        Ok(arguments) => action.payload_json(arguments),
        Err(why) => action.invalid(why),
    }
}

/// What a policy sees of a read: `uri`, and for a file also `path`, for the rules on paths.
fn arguments_of_read(uri: &str) -> Result<Value, &'static str> {
    let url = match Url::parse(uri) {
        Ok(url) if url.scheme() == "file" => url,
        // Some servers take a bare path.
        Err(url::ParseError::RelativeUrlWithoutBase) => {
            return Ok(json!({ "uri": uri, "path": uri }));
        }
        Err(_) if uri.trim().to_ascii_lowercase().starts_with("file:") => return Err(UNCLEAR_FILE),
        _ => return Ok(json!({ "uri": uri })),
    };
    // A server that only cuts off the scheme would read these as a part of the path.
    let is_unclear = uri.contains(|c: char| matches!(c, '?' | '#' | '\\') || c.is_control());
    match url.to_file_path() {
        Ok(path) if !is_unclear => Ok(json!({ "uri": uri, "path": path.to_string_lossy() })),
        _ => Err(UNCLEAR_FILE),
    }
}

const UNCLEAR_FILE: &str =
    "the URI does not name one clear file; write it as file:///folder/name, with no `?` or `#`";
