//! Redacts an action's context: the ids and values that rules compare.

use std::borrow::Cow;
use std::fmt;

use serde_json::{Map, Value};

use crate::depth::TooDeep;
use crate::kind::Kind;
use crate::output::JsonOutput;
use crate::placeholder;
use crate::redactor::Redactor;
use crate::rewrite::Rewriter;
use crate::scope::Scope;

/// Context keys that rules compare or that tie records together. They lose only credentials.
#[rustfmt::skip]
const IDENTIFIERS: &[&str] = &[
    "vendor_id", "vendor_slug",
    "cost_estimate", "spend", "cost_usd",
    "region", "cloud_region", "geo_country", "country_code",
    "org_id", "correlation_id", "session_id", "agent_id", "server_name",
    "caller_id", "object_id", "owned_objects",
];

/// The place in a payload that a context value was copied from. Its surroundings may be all that
/// shows the value to be a secret, as with `/credentials/login`.
///
/// ```
/// use safenode_redact::{Origin, Redactor};
/// use serde_json::json;
///
/// let payload = json!({ "credentials": { "login": "ana:swordfish" } });
/// let origin = Origin { payload: &payload, pointer: "/credentials/login" };
///
/// let redactor = Redactor::new();
/// assert_eq!(redactor.redact_id("ana:swordfish", Some(origin)), "[REDACTED:password]");
/// assert_eq!(redactor.redact_id("ana:swordfish", None), "ana:swordfish");
/// ```
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// The whole payload.
    pub payload: &'a Value,
    /// A JSON pointer to the value in it. If it leads nowhere, the value is replaced whole.
    pub pointer: &'a str,
}

impl fmt::Debug for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Origin").finish_non_exhaustive()
    }
}

impl Redactor {
    /// Takes only credentials out of an id, so that two different ids stay different. An id that
    /// was copied from a secret's place in a payload is a credential, as [`Origin`] shows.
    pub fn redact_id<'a>(&self, id: &'a str, origin: Option<Origin<'_>>) -> Cow<'a, str> {
        match self.scope_of_id(origin) {
            Scope::Stripped => Cow::Owned(placeholder::parts(Kind::Stripped).concat()),
            scope => self.redact_text_in(id, scope).value,
        }
    }

    pub(crate) fn scope_of_id(&self, origin: Option<Origin<'_>>) -> Scope {
        match origin.map(|origin| self.scope_at(origin)) {
            Some(scope) if scope.hides_value() => scope,
            _ => Scope::Identifier,
        }
    }

    /// Appends the redacted context to `out`, as JSON. Ids such as `session_id` lose only
    /// credentials. A value for which `origin_of` gives a place is redacted as it is there.
    ///
    /// ```
    /// use safenode_redact::Redactor;
    /// use serde_json::Map;
    ///
    /// let mut context = Map::new();
    /// context.insert("note".into(), "ana@example.org".into());
    /// context.insert("session_id".into(), "ana@example.org".into());
    ///
    /// let mut out = Vec::new();
    /// Redactor::new().write_context(&context, |_key| None, &mut out)?;
    ///
    /// assert_eq!(out, br#"{"note":"[REDACTED:email]","session_id":"ana@example.org"}"#);
    /// # Ok::<(), safenode_redact::TooDeep>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the context is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep. `out` then ends in
    /// unfinished JSON.
    pub fn write_context<'a>(
        &self,
        context: &Map<String, Value>,
        origin_of: impl Fn(&str) -> Option<Origin<'a>>,
        out: &mut Vec<u8>,
    ) -> Result<(), TooDeep> {
        let scope_of = |key: &str| self.scope_in_context(context, key, origin_of(key));
        let mut rewriter = Rewriter::new(self.config(), JsonOutput::new(out));
        rewriter.document_with_scopes(context, scope_of)
    }

    /// The scope of `context[key]`, from what its key says and from where its value was copied.
    pub(crate) fn scope_in_context(
        &self,
        context: &Map<String, Value>,
        key: &str,
        origin: Option<Origin<'_>>,
    ) -> Scope {
        let key_scope = Scope::Plain.of_member(self.config(), key, context);
        if key_scope == Scope::Stripped {
            return Scope::Stripped;
        }

        let key_says_nothing = key_scope.says_nothing();
        if let Some(origin) = origin {
            let origin_scope = self.scope_at(origin);
            if key_says_nothing || origin_scope.hides_value() {
                return origin_scope;
            }
        } else if key_says_nothing && IDENTIFIERS.contains(&key) {
            return Scope::Identifier;
        }
        key_scope
    }

    /// The scope that a walk of the whole payload has when it reaches the origin.
    fn scope_at(&self, origin: Origin<'_>) -> Scope {
        let mut scope = Scope::Plain;
        let mut value = origin.payload;
        for segment in origin.pointer.split('/').skip(1) {
            let key = segment.replace("~1", "/").replace("~0", "~");
            let Some((child, child_scope)) = self.step_into(value, scope, &key) else {
                // The pointer leads nowhere, so nothing says that the value is safe.
                return Scope::Stripped;
            };
            if child_scope == Scope::Stripped {
                return Scope::Stripped;
            }
            value = child;
            scope = child_scope;
        }
        scope
    }

    /// The member or item of `parent` that `key` names, and its scope.
    fn step_into<'a>(
        &self,
        parent: &'a Value,
        scope: Scope,
        key: &str,
    ) -> Option<(&'a Value, Scope)> {
        match parent {
            Value::Object(object) => {
                let member = object.get(key)?;
                Some((member, scope.of_member(self.config(), key, object)))
            }
            Value::Array(items) => {
                let index: usize = key.parse().ok()?;
                let item = items.get(index)?;
                Some((item, scope.of_item(items, index)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PASSWORD: &str = "[REDACTED:password]";
    const STRIPPED: &str = "[REDACTED:key]";
    const EMAIL: &str = "ana@example.org";

    /// What `value` becomes as the context's `key`.
    fn in_context(redactor: &Redactor, key: &str, value: &str, origin: Option<Origin>) -> Value {
        let mut context = Map::new();
        context.insert(key.into(), value.into());
        let mut out = Vec::new();
        redactor
            .write_context(&context, |_| origin, &mut out)
            .unwrap();
        let written: Value = serde_json::from_slice(&out).unwrap();
        written[key].clone()
    }

    /// What the string at `pointer` becomes when it is copied to the context's `key`.
    fn copied(redactor: &Redactor, payload: &Value, pointer: &str, key: &str) -> Value {
        let value = payload.pointer(pointer).unwrap().as_str().unwrap();
        in_context(redactor, key, value, Some(Origin { payload, pointer }))
    }

    /// Payloads in which only its place shows `secret` to be one, with a pointer to it.
    fn secret_places(secret: &str) -> [(Value, &'static str); 4] {
        let credentials = json!({ "credentials": { "login": secret } });
        let environment = json!({ "env": [{ "name": "DB_PASSWORD", "value": secret }] });
        let command = json!({ "argv": ["tool", "--password", secret] });
        let odd_key = json!({ "a/b~c": { "password": secret } });
        [
            (credentials, "/credentials/login"),
            (environment, "/env/0/value"),
            (command, "/argv/2"),
            (odd_key, "/a~1b~0c/password"),
        ]
    }

    #[test]
    fn a_value_copied_from_a_secrets_place_is_hidden() {
        for (payload, pointer) in secret_places("swordfish") {
            let value = copied(&Redactor::new(), &payload, pointer, "vendor_id");
            assert_eq!(value, PASSWORD, "{pointer}");
        }
    }

    #[test]
    fn an_id_copied_from_a_secrets_place_is_hidden_however_short() {
        for secret in ["x", "swordfish", "hunter2", "correct horse battery staple"] {
            for (payload, pointer) in secret_places(secret) {
                let payload = &payload;
                let id = Redactor::new().redact_id(secret, Some(Origin { payload, pointer }));
                assert_eq!(id, PASSWORD, "{secret} at {pointer}");
            }
        }
    }

    #[test]
    fn a_value_copied_from_an_ordinary_place_stays() {
        let redactor = Redactor::new();
        let payload = json!({
            "env": [{ "name": "VENDOR", "value": "acme" }],
            "argv": ["tool", "--vendor", "acme"],
        });
        for pointer in ["/env/0/value", "/argv/2"] {
            assert_eq!(copied(&redactor, &payload, pointer, "vendor_id"), "acme");
        }
    }

    #[test]
    fn an_identifier_loses_only_credentials() {
        let redactor = Redactor::new();
        let api_key = format!("sk-{}", "q7Zm2XkD".repeat(4));

        assert_eq!(in_context(&redactor, "session_id", EMAIL, None), EMAIL);
        assert_eq!(redactor.redact_id(EMAIL, None), EMAIL);

        let hidden = "[REDACTED:api_key]";
        assert_eq!(in_context(&redactor, "session_id", &api_key, None), hidden);
        assert_eq!(redactor.redact_id(&api_key, None), hidden);
    }

    #[test]
    fn personal_data_from_the_payload_is_hidden_even_under_an_identifiers_key() {
        let payload = json!({ "to": EMAIL });
        let value = copied(&Redactor::new(), &payload, "/to", "vendor_id");
        assert_eq!(value, "[REDACTED:email]");
    }

    #[test]
    fn a_value_from_or_to_a_stripped_field_is_stripped() {
        let redactor = Redactor::builder().strip_fields(["notes"]).build();
        let payload = &json!({ "notes": { "token": "acme" }, "vendor": "acme" });
        let pointer = "/notes/token";

        assert_eq!(copied(&redactor, payload, pointer, "vendor_id"), STRIPPED);
        assert_eq!(copied(&redactor, payload, "/vendor", "notes"), STRIPPED);
        let origin = Origin { payload, pointer };
        assert_eq!(redactor.redact_id("acme", Some(origin)), STRIPPED);
    }

    #[test]
    fn a_value_from_or_to_a_kept_field_stays_unless_its_other_place_is_secret() {
        let redactor = Redactor::builder().keep_fields(["from"]).build();
        let payload = json!({
            "from": { "name": "Ana", "address": EMAIL },
            "to": EMAIL,
            "password": "swordfish",
        });

        assert_eq!(
            copied(&redactor, &payload, "/from/address", "sender"),
            EMAIL
        );
        assert_eq!(copied(&redactor, &payload, "/to", "from"), EMAIL);
        assert_eq!(copied(&redactor, &payload, "/password", "from"), PASSWORD);
        assert_eq!(
            copied(&redactor, &payload, "/from/name", "password"),
            PASSWORD
        );
    }

    #[test]
    fn a_value_whose_origin_leads_nowhere_is_stripped() {
        let payload = &json!({ "list": ["acme"] });
        for pointer in ["/absent", "/list/1", "/list/first", "/list/0/name"] {
            let origin = Some(Origin { payload, pointer });
            let value = in_context(&Redactor::new(), "vendor_id", "acme", origin);
            assert_eq!(value, STRIPPED, "{pointer}");
        }
    }
}
