//! Writes an action's parts as the payload mode says, each within its size limit.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::redact::{Counts, HashKey, Redactor};
use crate::{Action, ConfigError, Detail, Error};
use crate::{MAX_PART_BYTES, PayloadMode};

/// What a client adds to, and takes out of, each action.
#[derive(Clone)]
pub(crate) struct Privacy {
    pub redactor: Redactor,
    pub hasher: HashKey,
    pub context: Map<String, Value>,
    pub agent_id: Option<String>,
}

/// With no key given, a random one: an unkeyed hash gives up a PIN to whoever tries all of them.
pub(crate) fn hasher(key: Option<&[u8]>) -> Result<HashKey, ConfigError> {
    let mut random = [0; 32];
    if key.is_none() {
        getrandom::fill(&mut random)
            .map_err(|error| ConfigError::new(format_args!("no random hash key: {error}")))?;
    }
    HashKey::new(key.unwrap_or(&random)).ok_or_else(|| {
        ConfigError::new("the hash key is short enough to guess; give at least 16 random bytes")
    })
}

fn write_string(out: &mut Vec<u8>, text: &str) {
    // Writing text to a `Vec` cannot fail.
    let _ = serde_json::to_writer(out, text);
}

/// A request body being written.
pub(crate) struct Body<'a> {
    pub out: Vec<u8>,
    pub privacy: &'a Privacy,
    pub mode: PayloadMode,
}

impl<'a> Body<'a> {
    pub fn new(privacy: &'a Privacy, mode: PayloadMode) -> Self {
        Self {
            out: Vec::with_capacity(2560),
            privacy,
            mode,
        }
    }

    pub fn into_text(self) -> String {
        // Only JSON is ever written.
        String::from_utf8(self.out).unwrap_or_default()
    }

    pub fn raw(&mut self, json: &str) -> &mut Self {
        self.out.extend_from_slice(json.as_bytes());
        self
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<&mut Self, Error> {
        serde_json::to_writer(&mut self.out, value)
            .map_err(|error| Error::InvalidAction(Detail::new(error)))?;
        Ok(self)
    }

    pub fn name(&mut self, name: &str) -> &mut Self {
        let name = if self.mode == PayloadMode::Full {
            name.into()
        } else {
            self.privacy.redactor.redact_text(name).value
        };
        write_string(&mut self.out, &name);
        self
    }

    pub fn id(&mut self, id: &str) -> &mut Self {
        let id = if self.mode == PayloadMode::Full {
            id.into()
        } else {
            self.privacy.redactor.redact_id(id, None)
        };
        write_string(&mut self.out, &id);
        self
    }

    pub fn payload(&mut self, payload: &Value) -> Result<Counts, Error> {
        let Privacy {
            redactor, hasher, ..
        } = self.privacy;
        self.limited("payload", |body| match body.mode {
            PayloadMode::Full => body.json(payload).map(|_| Counts::default()),
            PayloadMode::Redacted => Ok(redactor.write_json(payload, &mut body.out)?),
            PayloadMode::MetadataOnly => {
                Ok(redactor.write_hashed(payload, hasher, &mut body.out)?)
            }
        })
    }

    pub fn context(&mut self, context: &Map<String, Value>, of: &Action) -> Result<(), Error> {
        self.limited("context", |body| match body.mode {
            PayloadMode::Full => body.json(context).map(drop),
            _ => Ok(body.privacy.redactor.write_context(
                context,
                |key| of.origin_of(key),
                &mut body.out,
            )?),
        })
    }

    /// Adds members to the object just written.
    pub fn reopen(&mut self) -> &mut Self {
        self.out.pop();
        if self.out.last() == Some(&b'{') {
            self
        } else {
            self.raw(",")
        }
    }

    pub fn limited<T>(
        &mut self,
        part: &str,
        write: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let start = self.out.len();
        let result = write(self)?;
        match self.out.len() - start {
            ..=MAX_PART_BYTES => Ok(result),
            len => Err(Error::PayloadTooLarge(Detail::new(format_args!(
                "its {part} is {len} bytes, over the limit of 256 KiB"
            )))),
        }
    }
}

impl Privacy {
    /// The action's context over the client's static one.
    pub fn context_of<'a>(&self, action: &'a Action) -> Cow<'a, Map<String, Value>> {
        let mut context = Cow::Borrowed(action.get_context());
        // Before the static context too, whose default cost must not mask the action's own.
        promote_cost(&mut context);
        for (key, value) in &self.context {
            if !context.contains_key(key) {
                context.to_mut().insert(key.clone(), value.clone());
            }
        }
        promote_cost(&mut context);
        context
    }
}

/// No rule reads `cost_usd`, so on its own it would switch a spend rule off.
fn promote_cost(context: &mut Cow<'_, Map<String, Value>>) {
    let is_read = || context.contains_key("cost_estimate") || context.contains_key("spend");
    if let Some(cost) = context.get("cost_usd").filter(|_| !is_read()).cloned() {
        context.to_mut().insert("cost_estimate".into(), cost);
    }
}
