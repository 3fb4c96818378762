//! What a record may say of an action.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Action;
use crate::redact::{Origin, Redactor};

const LONGEST_EXCERPT: usize = 256;
/// How much of any one text an excerpt shows, so that a long one leaves room for the others.
const LONGEST_EXCERPT_TEXT: usize = 120;

/// How a log writes the id of a run, a user or a tenant.
///
/// An id that is personal data becomes a placeholder and a hash of itself, so that two such ids
/// stay different. Whoever knows or guesses the id can find its records this way.
///
/// ```
/// use safenode_sdk::log::logged_id;
///
/// assert_eq!(logged_id("run-42"), "run-42");
/// assert!(logged_id("ana@example.org").starts_with("[REDACTED:email]#"));
/// assert_ne!(logged_id("ana@example.org"), logged_id("bo@example.org"));
/// ```
pub fn logged_id(id: &str) -> String {
    Scanners::one(&Redactor::new()).id(id, None)
}

/// The gate's scanner, and the log's own if it was given one.
#[derive(Clone, Copy)]
pub(crate) struct Scanners<'a> {
    pub gate: &'a Redactor,
    pub log: Option<&'a Redactor>,
}

impl<'a> Scanners<'a> {
    pub fn one(gate: &'a Redactor) -> Self {
        Self { gate, log: None }
    }

    fn each(self) -> impl Iterator<Item = &'a Redactor> {
        std::iter::once(self.gate).chain(self.log)
    }

    /// For a text from an outcome, which the gate has scrubbed already.
    pub fn rescrub(self, text: &str) -> String {
        match self.log {
            Some(redactor) => redactor.scrub(text),
            None => text.to_owned(),
        }
    }

    pub fn scrub(self, text: &str) -> String {
        match self.log {
            // Nothing is cut short before both have seen it whole.
            Some(redactor) => redactor.scrub(&self.gate.redact_text(text).value),
            None => self.gate.scrub(text),
        }
    }

    pub fn id_in_context(self, action: &Action, key: &str) -> Option<String> {
        let id = action.id_in_context(key)?;
        Some(self.id(&id, action.origin_of(key)))
    }

    pub fn id(self, id: &str, origin: Option<Origin<'_>>) -> String {
        // Credentials go first, so that the hash says nothing of them.
        let mut id = id.to_owned();
        for redactor in self.each() {
            id = redactor.redact_id(&id, origin).into_owned();
        }
        let shown = self.scrub(&id);
        if shown == id {
            return shown;
        }
        let digest = Sha256::digest(&id);
        let short = digest.first_chunk().copied().map_or(0, u64::from_be_bytes);
        format!("{shown}#{short:016x}")
    }

    /// The start of the redacted payload, as JSON text.
    pub fn excerpt(self, payload: &Value) -> Option<String> {
        let mut redacted = self.gate.redact(payload).ok()?.value;
        if let Some(redactor) = self.log {
            redacted = redactor.redact(&redacted).ok()?.value;
        }
        shorten_texts(&mut redacted);
        let mut excerpt = redacted.to_string();
        shorten(&mut excerpt, LONGEST_EXCERPT);
        Some(excerpt)
    }
}

fn shorten_texts(value: &mut Value) {
    match value {
        Value::String(text) => shorten(text, LONGEST_EXCERPT_TEXT),
        Value::Array(items) => {
            for item in items {
                shorten_texts(item);
            }
        }
        Value::Object(object) => {
            for member in object.values_mut() {
                shorten_texts(member);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn shorten(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_excerpt_is_redacted_before_it_is_cut() {
        let redactor = Redactor::new();
        let body = format!("{} ana@example.org", "é".repeat(57));
        let payload = json!({ "body": body, "path": "notes.md", "rows": vec![1; 500] });
        let excerpt = Scanners::one(&redactor).excerpt(&payload).unwrap();
        assert!(
            excerpt.contains(r#" [REDA…","path":"notes.md""#),
            "{excerpt}"
        );
        assert_eq!(excerpt.len(), LONGEST_EXCERPT + '…'.len_utf8());
    }

    #[test]
    fn ids_that_are_cut_short_stay_different() {
        let long = |end: &str| logged_id(&("x".repeat(3000) + end));
        assert_ne!(long("a"), long("b"));
    }
}
