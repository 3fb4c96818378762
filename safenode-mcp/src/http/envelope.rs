//! As much of a message as a transport needs in order to route it. Judging it is the session's job.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Its raw values point into the message, so that [`replace`] can change them and nothing else.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Envelope<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    pub method: Option<String>,
    #[serde(borrow)]
    pub params: Option<Params<'a>>,
    #[serde(borrow)]
    pub result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Params<'a> {
    #[serde(borrow)]
    pub name: Option<&'a RawValue>,
    pub uri: Option<&'a RawValue>,
    pub task_id: Option<&'a RawValue>,
    pub arguments: Option<&'a RawValue>,
    pub request_id: Option<&'a RawValue>,
    pub progress_token: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    pub meta: Option<Meta<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    pub version: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub capabilities: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
    pub subscription_id: Option<&'a RawValue>,
    #[serde(rename = "progressToken")]
    pub progress_token: Option<&'a RawValue>,
}

impl<'a> Envelope<'a> {
    /// `None` for a batch, and for what is no message.
    pub fn read(message: &'a [u8]) -> Option<Self> {
        // Serde would also fill a struct from an array.
        if !message.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        serde_json::from_slice(message).ok()
    }

    pub fn params(&self) -> Params<'a> {
        self.params.unwrap_or_default()
    }

    pub fn meta(&self) -> Meta<'a> {
        self.params().meta.unwrap_or_default()
    }

    /// The `_meta` of a response's result.
    pub fn result_meta(&self) -> Option<Meta<'a>> {
        serde_json::from_str::<Params>(self.result?.get())
            .ok()?
            .meta
    }

    pub fn has_method(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// The id, if this is a request.
    pub fn request_id(&self) -> Option<Value> {
        self.method.as_ref().and(value(self.id))
    }

    /// The id of the request that this cancels.
    pub fn cancelled_id(&self) -> Option<Value> {
        value(self.params().request_id).filter(|_| self.has_method("notifications/cancelled"))
    }

    /// Whether it belongs to revision 2026-07-28 or a later one.
    pub fn is_modern(&self) -> bool {
        self.meta().version.is_some()
    }

    pub fn error_code(&self) -> Option<i64> {
        value(self.error)?.get("code")?.as_i64()
    }
}

pub(super) fn value(raw: Option<&RawValue>) -> Option<Value> {
    safenode_sdk::json::parse(raw?.get().as_bytes()).ok()
}

pub(super) fn text(raw: Option<&RawValue>) -> Option<String> {
    value(raw)?.as_str().map(String::from)
}

/// The messages in a batch. `None` if it is no batch.
pub(super) fn split_batch(body: &[u8]) -> Option<Vec<&[u8]>> {
    let messages: Vec<&RawValue> = serde_json::from_slice(body).ok()?;
    Some(messages.iter().map(|raw| raw.get().as_bytes()).collect())
}

/// `message` with other JSON in place of values that were read from it.
pub(super) fn replace(message: &[u8], mut changes: Vec<(&RawValue, &str)>) -> Vec<u8> {
    changes.sort_by_key(|(old, _)| old.get().as_ptr());
    let mut changed = Vec::with_capacity(message.len());
    let mut copied = 0;
    for (old, new) in changes {
        let start = old.get().as_ptr().addr() - message.as_ptr().addr();
        changed.extend_from_slice(message.get(copied..start).unwrap_or_default());
        changed.extend_from_slice(new.as_bytes());
        copied = start + old.get().len();
    }
    changed.extend_from_slice(message.get(copied..).unwrap_or_default());
    changed
}
