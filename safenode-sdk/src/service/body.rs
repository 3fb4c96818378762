//! Writes a request as JSON: an action's parts as the payload mode says, each within its limit.
//!
//! The redactor writes straight into the request's bytes, which spares a second tree of values.
//! So a request is written member by member instead of being serialised from a struct.

use serde::Serialize;
use serde_json::{Map, Value};

use super::privacy::Privacy;
use crate::redact::{Counts, Redactor};
use crate::{Action, Detail, Error, MAX_PART_BYTES, PayloadMode};

/// Enough that a small request is written without growing.
const INITIAL_CAPACITY: usize = 2560;

/// A request body being written. [`key`](Self::key) starts a member of the open object, and each
/// of the other methods writes one value.
pub(crate) struct Body<'a> {
    out: Vec<u8>,
    pub privacy: &'a Privacy,
    pub redactor: Redactor,
    pub mode: PayloadMode,
}

impl<'a> Body<'a> {
    pub fn new(privacy: &'a Privacy, mode: PayloadMode) -> Self {
        Self {
            out: Vec::with_capacity(INITIAL_CAPACITY),
            privacy,
            redactor: privacy.redactor.clone(),
            mode,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.out
    }

    pub fn into_text(self) -> String {
        // Only JSON is ever written.
        String::from_utf8(self.out).unwrap_or_default()
    }

    /// An object, whose members `members` writes.
    pub fn object(
        &mut self,
        members: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.out.push(b'{');
        members(self)?;
        self.out.push(b'}');
        Ok(())
    }

    /// Starts a member of the open object.
    pub fn key(&mut self, key: &str) -> &mut Self {
        let is_first = self.out.last() == Some(&b'{');
        if !is_first {
            self.out.push(b',');
        }
        self.string(key);
        self.out.push(b':');
        self
    }

    /// A value as it is, without redaction.
    pub fn value(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        serde_json::to_writer(&mut self.out, value)
            .map_err(|error| Error::InvalidAction(Detail::new(error)))
    }

    /// The name of an action or a tool.
    pub fn name(&mut self, name: &str) {
        if self.mode == PayloadMode::Full {
            self.string(name);
        } else {
            self.string(&self.redactor.redact_text(name).value);
        }
    }

    /// An id, which loses only credentials.
    pub fn id(&mut self, id: &str) {
        if self.mode == PayloadMode::Full {
            self.string(id);
        } else {
            self.string(&self.redactor.redact_id(id, None));
        }
    }

    /// A payload. Returns how many values of each kind were redacted.
    pub fn payload(&mut self, payload: &Value) -> Result<Counts, Error> {
        let redactor = self.redactor.clone();
        let hasher = &self.privacy.hasher;
        self.limited("payload", |body| match body.mode {
            PayloadMode::Full => {
                body.value(payload)?;
                Ok(Counts::default())
            }
            PayloadMode::Redacted => Ok(redactor.write_json(payload, &mut body.out)?),
            PayloadMode::MetadataOnly => {
                Ok(redactor.write_hashed(payload, hasher, &mut body.out)?)
            }
        })
    }

    /// An object with the tool's `name` and its `arguments`.
    #[cfg(any(feature = "checkpoint", feature = "decisionnode"))]
    pub fn tool_call(&mut self, action: &Action) -> Result<(), Error> {
        self.object(|body| {
            body.key("name").name(action.tool_name());
            body.key("arguments").payload(action.get_payload())?;
            Ok(())
        })
    }

    /// The context of `action`.
    pub fn context(&mut self, context: &Map<String, Value>, action: &Action) -> Result<(), Error> {
        self.limited("context", |body| {
            if body.mode == PayloadMode::Full {
                return body.value(context);
            }
            let redactor = &body.redactor;
            Ok(redactor.write_context(context, |key| action.origin_of(key), &mut body.out)?)
        })
    }

    /// What [`context`](Self::context) would write.
    #[cfg(any(feature = "authzen", feature = "opa"))]
    pub fn context_as_sent(
        &self,
        context: &Map<String, Value>,
        action: &Action,
    ) -> Result<Map<String, Value>, Error> {
        let mut scratch = Self {
            out: Vec::new(),
            redactor: self.redactor.clone(),
            ..*self
        };
        scratch.context(context, action)?;
        let mut sent = crate::json::parse(&scratch.out)
            .map_err(|error| Error::InvalidAction(Detail::new(error)))?;
        Ok(sent.as_object_mut().map(std::mem::take).unwrap_or_default())
    }

    /// One object with the members of the context, and then those that `more` writes.
    pub fn context_with(
        &mut self,
        context: &Map<String, Value>,
        action: &Action,
        more: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.context(context, action)?;
        let closing_brace = self.out.pop();
        more(self)?;
        self.out.extend(closing_brace);
        Ok(())
    }

    /// Fails if `write` writes more than one part of a request may hold.
    pub fn limited<T>(
        &mut self,
        part: &str,
        write: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let start = self.out.len();
        let result = write(self)?;
        let len = self.out.len() - start;
        if len > MAX_PART_BYTES {
            let why = format!("its {part} is {len} bytes, over the limit of 256 KiB");
            return Err(Error::PayloadTooLarge(Detail::new(why)));
        }
        Ok(result)
    }

    fn string(&mut self, text: &str) {
        // Writing text to a `Vec` cannot fail.
        let _ = serde_json::to_writer(&mut self.out, text);
    }
}
