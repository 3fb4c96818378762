//! The scanner's handle, and its ways to redact text and JSON.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::config::{Config, DEFAULT_CONFIG};
use crate::counts::Counts;
use crate::depth::TooDeep;
use crate::hash::HashKey;
use crate::inert::is_inert;
use crate::output::{JsonOutput, TreeOutput};
use crate::replace;
use crate::rewrite::Rewriter;
use crate::scan::scan;
use crate::scope::Scope;
use crate::span::Span;

/// Enough room that a small payload is written without growing the buffer.
const SMALL_PAYLOAD_BYTES: usize = 2048;

/// The scanner. Cheap to make and to clone.
///
/// In JSON it also reads what a value's place says about it, such as its field's name.
///
/// ```
/// use safenode_redact::Redactor;
/// use serde_json::json;
///
/// let login = json!({ "user": "ana", "password": "swordfish" });
/// let redacted = Redactor::new().redact(&login)?;
///
/// assert_eq!(redacted.value, json!({ "user": "ana", "password": "[REDACTED:password]" }));
/// # Ok::<(), safenode_redact::TooDeep>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    custom: Option<Arc<Config>>,
}

/// A redacted copy, and what was taken out of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redacted<T> {
    /// The copy.
    pub value: T,
    /// How many values of each kind were replaced.
    pub counts: Counts,
}

impl Redactor {
    /// A scanner with every built-in detector except the one for IP addresses.
    pub const fn new() -> Self {
        Self { custom: None }
    }

    pub(crate) fn with_config(config: Config) -> Self {
        Self {
            custom: Some(Arc::new(config)),
        }
    }

    /// Whether this is the default scanner, and not one from a [builder](Self::builder).
    pub fn is_default(&self) -> bool {
        self.custom.is_none()
    }

    pub(crate) fn config(&self) -> &Config {
        self.custom.as_deref().unwrap_or(&DEFAULT_CONFIG)
    }

    /// Redacts plain text. Clean text is borrowed, not copied.
    ///
    /// ```
    /// use safenode_redact::{Kind, Redactor};
    ///
    /// let redacted = Redactor::new().redact_text("write to ana@example.org");
    ///
    /// assert_eq!(redacted.value, "write to [REDACTED:email]");
    /// assert_eq!(redacted.counts.get(Kind::Email), 1);
    /// ```
    pub fn redact_text<'a>(&self, text: &'a str) -> Redacted<Cow<'a, str>> {
        self.redact_text_in(text, Scope::Plain)
    }

    pub(crate) fn redact_text_in<'a>(&self, text: &'a str, scope: Scope) -> Redacted<Cow<'a, str>> {
        let mut counts = Counts::default();
        let needs_no_scan = self.is_default() && !scope.hides_value() && is_inert(text);
        let value = if needs_no_scan {
            Cow::Borrowed(text)
        } else {
            replace::in_text(self.config(), text, scope, &mut counts)
        };
        Redacted { value, counts }
    }

    /// A redacted copy of the same shape. A sensitive number becomes a placeholder string. Keys
    /// are redacted too, and get a suffix such as `#2` where two would become the same.
    ///
    /// ```
    /// use safenode_redact::Redactor;
    /// use serde_json::json;
    ///
    /// let redacted = Redactor::new().redact(&json!({ "pin": 1234, "tries": 3 }))?;
    ///
    /// assert_eq!(redacted.value, json!({ "pin": "[REDACTED:password]", "tries": 3 }));
    /// # Ok::<(), safenode_redact::TooDeep>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the value is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep.
    pub fn redact(&self, value: &Value) -> Result<Redacted<Value>, TooDeep> {
        let mut rewriter = Rewriter::new(self.config(), TreeOutput::default());
        rewriter.document(value)?;
        Ok(Redacted {
            value: rewriter.output.into_value(),
            counts: rewriter.counts,
        })
    }

    /// Appends the redacted JSON to `out`. This is the fast way: it builds no second tree.
    ///
    /// ```
    /// use safenode_redact::Redactor;
    /// use serde_json::json;
    ///
    /// let mut out = Vec::new();
    /// Redactor::new().write_json(&json!({ "to": "ana@example.org" }), &mut out)?;
    ///
    /// assert_eq!(out, br#"{"to":"[REDACTED:email]"}"#);
    /// # Ok::<(), safenode_redact::TooDeep>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the value is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep. `out` then ends in
    /// unfinished JSON.
    pub fn write_json(&self, value: &Value, out: &mut Vec<u8>) -> Result<Counts, TooDeep> {
        self.write_payload(value, None, out)
    }

    /// Appends JSON with the value's keys and shape, in which each leaf is its keyed hash.
    /// [`HashKey`] has an example.
    ///
    /// # Errors
    ///
    /// If the value is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep. `out` then ends in
    /// unfinished JSON.
    pub fn write_hashed(
        &self,
        value: &Value,
        key: &HashKey,
        out: &mut Vec<u8>,
    ) -> Result<Counts, TooDeep> {
        self.write_payload(value, Some(key), out)
    }

    fn write_payload(
        &self,
        value: &Value,
        hash_key: Option<&HashKey>,
        out: &mut Vec<u8>,
    ) -> Result<Counts, TooDeep> {
        out.reserve(SMALL_PAYLOAD_BYTES);
        let mut rewriter = Rewriter::new(self.config(), JsonOutput::new(out));
        rewriter.hash_key = hash_key;
        rewriter.document(value)?;
        Ok(rewriter.counts)
    }

    /// What `text` holds, in order and without overlap.
    ///
    /// ```
    /// use safenode_redact::{Kind, Redactor, Span};
    ///
    /// let spans = Redactor::new().scan_text("to ana@example.org");
    ///
    /// assert_eq!(spans, [Span { kind: Kind::Email, range: 3..18 }]);
    /// ```
    pub fn scan_text(&self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        let mut collect = |span| spans.push(span);
        scan(self.config(), text, Scope::Plain, &mut collect);
        spans
    }
}
