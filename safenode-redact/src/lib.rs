#![doc = include_str!("../README.md")]

mod context;
mod detect;
mod find;
mod kind;
mod message;
mod names;
mod path;
mod rule;
mod scan;
mod scope;
mod text;
mod triggers;
mod write;

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

pub use self::context::Origin;
use self::find::Finder;
pub use self::find::Finding;
pub use self::kind::{Counts, Kind};
pub use self::message::{printable, words};
pub use self::path::Path;
pub use self::rule::{Rule, RuleError};
pub use self::scan::Span;
use self::scope::Scope;
pub use self::write::HashKey;
use self::write::{Hasher, Writer};

/// The deepest nesting of arrays and objects that is accepted.
pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Debug, Default)]
struct Config {
    rules: Vec<Rule>,
    disabled: Vec<Kind>,
    kept: Vec<String>,
    stripped: Vec<String>,
}

static DEFAULT: Config = Config {
    rules: Vec::new(),
    disabled: Vec::new(),
    kept: Vec::new(),
    stripped: Vec::new(),
};

/// The scanner. Cheap to make and to clone.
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

/// A value's arrays and objects are nested more than 128 deep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the value is nested more than {MAX_DEPTH} levels deep; flatten it")]
pub struct TooDeep;

impl Redactor {
    /// Every built-in detector but IP addresses.
    pub const fn new() -> Self {
        Self { custom: None }
    }

    /// Starts from the defaults.
    pub fn builder() -> RedactorBuilder {
        RedactorBuilder::default()
    }

    /// Whether this is the default scanner, and not one from a [builder](Self::builder).
    pub fn is_default(&self) -> bool {
        self.custom.is_none()
    }

    fn config(&self) -> &Config {
        self.custom.as_deref().unwrap_or(&DEFAULT)
    }

    /// Redacts plain text. Clean text is borrowed, not copied.
    pub fn redact_text<'a>(&self, text: &'a str) -> Redacted<Cow<'a, str>> {
        self.redact_text_in(text, Scope::Plain)
    }

    fn redact_text_in<'a>(&self, text: &'a str, scope: Scope) -> Redacted<Cow<'a, str>> {
        let (mut out, mut counts, mut copied) = (String::new(), Counts::default(), 0);
        if self.custom.is_some() || !triggers::is_inert(text) {
            scan::scan(self.config(), text, scope, &mut |span| {
                if copied == 0 {
                    out.reserve(text.len() + 32);
                }
                out.push_str(text.get(copied..span.range.start).unwrap_or_default());
                out.extend(span.kind.placeholder());
                counts.add(span.kind, 1);
                copied = span.range.end;
            });
        }
        let value = if copied == 0 {
            text.into()
        } else {
            (out + text.get(copied..).unwrap_or_default()).into()
        };
        Redacted { value, counts }
    }

    /// A redacted copy of the same shape. A sensitive number becomes a placeholder string.
    pub fn redact(&self, value: &Value) -> Result<Redacted<Value>, TooDeep> {
        let mut out = Vec::new();
        let counts = self.write_json(value, &mut out)?;
        // The writer's output is valid and has no duplicate keys, so only depth could be refused.
        let mut reader = serde_json::Deserializer::from_slice(&out);
        reader.disable_recursion_limit();
        let value = Value::deserialize(&mut reader).map_err(|_| TooDeep)?;
        Ok(Redacted { value, counts })
    }

    /// Appends the redacted JSON to `out`. This is the fast way: it builds no second tree.
    pub fn write_json(&self, value: &Value, out: &mut Vec<u8>) -> Result<Counts, TooDeep> {
        self.write_payload(value, None, out)
    }

    /// Appends JSON with the value's keys and shape, in which each leaf is its keyed hash.
    pub fn write_hashed(
        &self,
        value: &Value,
        key: &HashKey,
        out: &mut Vec<u8>,
    ) -> Result<Counts, TooDeep> {
        self.write_payload(value, Some(&key.0), out)
    }

    fn write_payload(
        &self,
        value: &Value,
        hasher: Option<&Hasher>,
        out: &mut Vec<u8>,
    ) -> Result<Counts, TooDeep> {
        // Enough that a small payload is written without growing.
        out.reserve(2048);
        let mut writer = Writer {
            config: self.config(),
            out,
            counts: Counts::default(),
            hasher,
        };
        writer.value(value, Scope::Plain, 0)?;
        Ok(writer.counts)
    }

    /// What `text` holds, in order and without overlap.
    pub fn scan_text(&self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        scan::scan(self.config(), text, Scope::Plain, &mut |span| {
            spans.push(span)
        });
        spans
    }

    /// What `value` holds, in its strings, numbers and keys.
    pub fn scan(&self, value: &Value) -> Result<Vec<Finding>, TooDeep> {
        let mut findings = Vec::new();
        self.for_each(value, |kind, path| {
            findings.push(Finding {
                kind,
                pointer: path.pointer(self),
            })
        })?;
        Ok(findings)
    }

    /// [`scan`](Self::scan) without the list, for a caller that wants few of the places spelt out.
    pub fn for_each(
        &self,
        value: &Value,
        found: impl FnMut(Kind, &Path<'_>),
    ) -> Result<(), TooDeep> {
        Finder {
            config: self.config(),
            found,
        }
        .value(value, Scope::Plain, &Path::Root, 0)
    }
}

/// Builds a [`Redactor`]. Field names match at any depth, ignoring ASCII case.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RedactorBuilder {
    config: Config,
}

impl RedactorBuilder {
    /// Adds a pattern of your own.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.config.rules.push(rule);
        self
    }

    /// Leaves values of this kind as they are.
    pub fn disable(mut self, kind: Kind) -> Self {
        self.config.disabled.push(kind);
        self
    }

    /// Also finds IPv4 and IPv6 addresses.
    pub fn ip_addresses(mut self) -> Self {
        self.config.rules.extend(Rule::ip_addresses());
        self
    }

    /// Never redacts under these fields, in the payload or the context.
    pub fn keep_fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config.kept.extend(names.into_iter().map(Into::into));
        self
    }

    /// Always replaces these fields' whole values with `[REDACTED:key]`, even under a kept field.
    pub fn strip_fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config
            .stripped
            .extend(names.into_iter().map(Into::into));
        self
    }

    /// The finished scanner.
    pub fn build(self) -> Redactor {
        Redactor {
            custom: Some(Arc::new(self.config)),
        }
    }
}
