//! Redacts an action's context: the ids and values that rules compare.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::scope::Scope;
use crate::write::Writer;
use crate::{Counts, Redactor, TooDeep};

/// Context keys that rules compare or that tie records together. They lose only credentials.
const IDENTIFIERS: &[&str] = &[
    "vendor_id",
    "vendor_slug",
    "cost_estimate",
    "spend",
    "cost_usd",
    "region",
    "cloud_region",
    "geo_country",
    "country_code",
    "org_id",
    "correlation_id",
    "session_id",
    "agent_id",
    "server_name",
    "caller_id",
    "object_id",
    "owned_objects",
];

/// The place in a payload that a context value was copied from. Its surroundings may be all that
/// shows the value to be a secret, as with `/credentials/login`.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// The whole payload.
    pub payload: &'a Value,
    /// A JSON pointer to the value in it.
    pub pointer: &'a str,
}

impl std::fmt::Debug for Origin<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Origin").finish_non_exhaustive()
    }
}

impl Redactor {
    /// Takes only credentials out of an id, so that two different ids stay different. An id that
    /// was copied from a secret's place in a payload is a credential.
    pub fn redact_id<'a>(&self, id: &'a str, origin: Option<Origin<'_>>) -> Cow<'a, str> {
        match origin.map(|origin| self.scope_at(origin)) {
            Some(Scope::Stripped) => crate::Kind::Stripped.placeholder().concat().into(),
            Some(scope) if scope.hides_value() => self.redact_text_in(id, scope).value,
            _ => self.redact_text_in(id, Scope::Identifier).value,
        }
    }

    /// Appends the redacted context to `out`, as JSON. Ids such as `session_id` lose only
    /// credentials. A value for which `origin_of` gives a place is redacted as it is there.
    ///
    /// # Errors
    ///
    /// If the context is nested too deeply.
    pub fn write_context<'a>(
        &self,
        context: &Map<String, Value>,
        origin_of: impl Fn(&str) -> Option<Origin<'a>>,
        out: &mut Vec<u8>,
    ) -> Result<(), TooDeep> {
        let scope_of = |writer: &Writer<'_>, key: &str| {
            let by_key = Scope::Plain.member(writer.config, key, context);
            let by_origin = origin_of(key).map(|origin| self.scope_at(origin));
            match (by_key, by_origin) {
                (Scope::Stripped, _) => Scope::Stripped,
                (_, Some(scope)) if scope.hides_value() => scope,
                (Scope::Plain, Some(scope)) => scope,
                (Scope::Plain, None) if IDENTIFIERS.contains(&key) => Scope::Identifier,
                _ => by_key,
            }
        };
        let mut writer = Writer {
            config: self.config(),
            out,
            counts: Counts::default(),
            hasher: None,
        };
        writer.object(context, 0, scope_of, Scope::Plain)
    }

    /// The scope that a walk of the whole payload has when it reaches the origin.
    fn scope_at(&self, origin: Origin<'_>) -> Scope {
        let mut scope = Scope::Plain;
        let mut value = origin.payload;
        for segment in origin.pointer.split('/').skip(1) {
            let key = segment.replace("~1", "/").replace("~0", "~");
            let child = match (value, key.parse()) {
                (Value::Object(object), _) => {
                    scope = scope.member(self.config(), &key, object);
                    object.get(&key)
                }
                (Value::Array(items), Ok(index)) => {
                    scope = scope.item(items, index);
                    items.get(index)
                }
                _ => None,
            };
            match child {
                Some(child) if scope != Scope::Stripped => value = child,
                // Either the field is stripped, or nothing says that the value is safe.
                _ => return Scope::Stripped,
            }
        }
        scope
    }
}
