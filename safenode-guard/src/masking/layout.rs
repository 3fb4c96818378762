//! Tells a result's data from the protocol around it, which must stay as it is.

use serde_json::{Map, Value};

/// The plain fields of an MCP result, error or notification that a client acts on.
const MESSAGE_FIELDS: &[&str] = &[
    "cacheScope",
    "elicitationId",
    "isError",
    "level",
    "method",
    "mode",
    "nextCursor",
    "progressToken",
    "requestId",
    "requestState",
    "resultType",
    "role",
];
const MESSAGE_NUMBERS: &[&str] = &["code", "maxTokens", "progress", "total", "ttlMs"];
const TASK_FIELDS: &[&str] = &[
    "createdAt",
    "lastUpdatedAt",
    "pollInterval",
    "pollIntervalMs",
    "status",
    "taskId",
    "ttl",
];
/// MCP keeps the keys of `_meta` that start so for itself.
const RESERVED_META: &str = "io.modelcontextprotocol/";

/// What a JSON value is. The items of a list have the list's layout.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Layout {
    /// The tool's own, in which no name means anything.
    #[default]
    Data,
    /// An MCP result, a JSON-RPC error or a notification's params.
    Mcp,
    /// One of those that describes a task.
    Task,
    /// The params of a request for sampling.
    Sampling,
    /// A table of requests to the client, by their ids.
    Requests,
    /// A block of content.
    Block,
    /// An image's or a sound's block.
    Media,
    /// A resource's contents.
    Resource,
    Meta,
    /// One of rig's blocks of content.
    #[cfg(feature = "rig")]
    RigBlock,
}

/// What a member of an object is.
pub(super) enum Member {
    /// The protocol's, both key and value.
    Kept,
    /// The key is the protocol's, and the value has this layout.
    Field(Layout),
    /// The tool's, both key and value.
    Data,
}

impl Layout {
    /// The exact layout of this object, which may depend on its members.
    pub(super) fn of(self, object: &Map<String, Value>) -> Self {
        let kind = || object.get("type").and_then(Value::as_str);
        match self {
            Self::Mcp if object.contains_key("taskId") => Self::Task,
            Self::Mcp if is_sampling(object) => Self::Sampling,
            Self::Block if matches!(kind(), Some("image" | "audio")) => Self::Media,
            #[cfg(feature = "rig")]
            Self::RigBlock if kind() == Some("image") => Self::Media,
            _ => self,
        }
    }

    pub(super) fn member(self, key: &str, value: &Value) -> Member {
        let is_plain = is_plain(value);
        match (self, key) {
            (Self::Data, _) => Member::Data,
            // A form is for the user, and a field of it may well be named `email`.
            (Self::Requests, _) if value["method"] == "elicitation/create" => Member::Kept,
            (Self::Requests, _) => Member::Field(Self::Mcp),
            (Self::Meta, "progressToken") if is_plain => Member::Kept,
            (Self::Meta, _) if key.starts_with(RESERVED_META) => Member::Kept,
            (Self::Meta, _) => Member::Data,
            (_, "_meta") => Member::Field(Self::Meta),
            (Self::Task, _) if is_plain && TASK_FIELDS.contains(&key) => Member::Kept,
            // In a tool's schema, `password` names a field and holds none.
            (Self::Sampling, "tools") => Member::Kept,
            (Self::Mcp | Self::Task | Self::Sampling, _) => of_message(key, value),
            (Self::Media, "data") => Member::Kept,
            (Self::Resource, "blob") if is_plain => Member::Kept,
            (_, "type" | "mimeType" | "media_type" | "size") if is_plain => Member::Kept,
            (Self::Block, "resource") => Member::Field(Self::Resource),
            (Self::Block, "content") => Member::Field(Self::Block),
            (_, "text" | "uri" | "name" | "value") => Member::Field(Self::Data),
            _ => Member::Data,
        }
    }
}

fn is_plain(value: &Value) -> bool {
    !value.is_object() && !value.is_array()
}

fn is_sampling(object: &Map<String, Value>) -> bool {
    object.contains_key("messages") && object.contains_key("maxTokens")
}

fn of_message(key: &str, value: &Value) -> Member {
    match key {
        _ if is_plain(value) && MESSAGE_FIELDS.contains(&key) => Member::Kept,
        _ if value.is_number() && MESSAGE_NUMBERS.contains(&key) => Member::Kept,
        "content" | "resources" => Member::Field(Layout::Block),
        "contents" => Member::Field(Layout::Resource),
        "inputRequests" => Member::Field(Layout::Requests),
        "error" | "messages" | "params" | "result" | "task" | "tasks" => Member::Field(Layout::Mcp),
        "data" | "message" | "statusMessage" | "structuredContent" => Member::Field(Layout::Data),
        _ => Member::Data,
    }
}

/// Whether `text` is an image or a sound, as a `data:` URL.
pub(super) fn is_media_url(text: &str) -> bool {
    if !text.starts_with("data:image/") && !text.starts_with("data:audio/") {
        return false;
    }
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    text.split_once(";base64,")
        .is_some_and(|(kind, data)| !kind.contains(' ') && data.bytes().all(is_base64))
}
