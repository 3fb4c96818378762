//! Writes redacted JSON while walking the value, so that no copy of the tree is made.

use std::collections::HashSet;
use std::io::Write;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Map, Number, Value};
use sha2::Sha256;

use super::scan::{scan, scan_number};
use super::scope::Scope;
use super::triggers::is_inert;
use super::{Config, Counts, Kind, TooDeep};
use crate::MAX_DEPTH;

pub(crate) type Hasher = Hmac<Sha256>;

/// The key for [`Redactor::write_hashed`](crate::Redactor::write_hashed). An unkeyed hash would give
/// up a PIN to whoever tries all of them.
#[derive(Clone)]
pub struct HashKey(pub(crate) Hasher);

impl HashKey {
    /// A key made of these bytes, or `None` if there are under 16, which could be guessed.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        if bytes.len() < 16 {
            return None;
        }
        Hasher::new_from_slice(bytes).ok().map(Self)
    }
}

impl std::fmt::Debug for HashKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HashKey").finish_non_exhaustive()
    }
}

pub(super) struct Writer<'a> {
    pub config: &'a Config,
    pub out: &'a mut Vec<u8>,
    pub counts: Counts,
    /// Present in metadata-only mode, where every leaf becomes its keyed hash.
    pub hasher: Option<&'a Hasher>,
}

impl Writer<'_> {
    pub fn value(&mut self, value: &Value, scope: Scope, depth: usize) -> Result<(), TooDeep> {
        match value {
            _ if scope == Scope::Stripped => self.whole(Kind::Stripped),
            Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => return Err(TooDeep),
            Value::Object(object) => {
                self.object(
                    object,
                    depth,
                    |writer, key| scope.member(writer.config, key, object),
                    scope.keys(),
                )?;
            }
            Value::Array(items) => {
                self.out.push(b'[');
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.out.push(b',');
                    }
                    self.value(item, scope.item(items, index), depth + 1)?;
                }
                self.out.push(b']');
            }
            leaf if let Some(hasher) = self.hasher => self.hashed(hasher.clone(), leaf, scope),
            Value::String(text) => drop(self.string(text, scope)),
            Value::Number(number) => self.number(number, scope),
            Value::Bool(true) => self.out.extend_from_slice(b"true"),
            Value::Bool(false) => self.out.extend_from_slice(b"false"),
            Value::Null => self.out.extend_from_slice(b"null"),
        }
        Ok(())
    }

    #[inline]
    pub fn object(
        &mut self,
        object: &Map<String, Value>,
        depth: usize,
        scope_of: impl Fn(&Self, &str) -> Scope,
        key_scope: Scope,
    ) -> Result<(), TooDeep> {
        let mut redacted_keys = None;
        self.out.push(b'{');
        for (index, (key, value)) in object.iter().enumerate() {
            if index > 0 {
                self.out.push(b',');
            }
            let start = self.out.len();
            if self.string(key, key_scope) {
                self.make_key_unique(start, index, object, redacted_keys.get_or_insert_default());
            }
            self.out.push(b':');
            self.value(value, scope_of(self, key), depth + 1)?;
        }
        self.out.push(b'}');
        Ok(())
    }

    /// Two emails as keys would both become the same placeholder, and a reader would keep only one's value.
    fn make_key_unique(
        &mut self,
        start: usize,
        index: usize,
        object: &Map<String, Value>,
        used: &mut HashSet<String>,
    ) {
        let written = self.out.split_off(start);
        let mut key: String = serde_json::from_slice(&written).unwrap_or_default();
        while object.contains_key(&key) || used.contains(&key) {
            key = format!("{key}#{}", index + 1);
        }
        write_string(self.out, &key);
        used.insert(key);
    }

    /// Returns whether anything was replaced.
    #[inline]
    fn string(&mut self, text: &str, scope: Scope) -> bool {
        self.out.push(b'"');
        let mut copied = 0;
        if scope == Scope::Plain && self.config.rules.is_empty() && is_inert(text) {
            self.out.extend_from_slice(text.as_bytes());
        } else {
            let Self {
                config,
                out,
                counts,
                ..
            } = self;
            out.reserve(text.len() + text.len() / 8);
            scan(config, text, scope, &mut |span| {
                append_escaped(out, text.get(copied..span.range.start).unwrap_or_default());
                span.kind
                    .placeholder()
                    .iter()
                    .for_each(|part| out.extend_from_slice(part.as_bytes()));
                counts.add(span.kind, 1);
                copied = span.range.end;
            });
            append_escaped(out, text.get(copied..).unwrap_or_default());
        }
        self.out.push(b'"');
        copied > 0
    }

    fn number(&mut self, number: &Number, scope: Scope) {
        match scan_number(self.config, number, scope) {
            Some(kind) => self.whole(kind),
            // Writing to a `Vec` cannot fail.
            None => drop(serde_json::to_writer(&mut *self.out, number)),
        }
    }

    fn whole(&mut self, kind: Kind) {
        self.counts.add(kind, 1);
        write_string(self.out, &kind.placeholder().concat());
    }

    fn hashed(&mut self, mut hasher: Hasher, leaf: &Value, scope: Scope) {
        let Self { config, counts, .. } = self;
        match leaf {
            Value::String(text) => scan(config, text, scope, &mut |span| counts.add(span.kind, 1)),
            Value::Number(number) => scan_number(config, number, scope)
                .into_iter()
                .for_each(|kind| counts.add(kind, 1)),
            _ => {}
        }
        match leaf {
            // The quote keeps "1" apart from 1.
            Value::String(text) => hasher = hasher.chain_update(b"\"").chain_update(text),
            other => hasher.update(other.to_string().as_bytes()),
        }
        let digest = hasher.finalize().into_bytes();
        let short = digest.first_chunk().copied().map_or(0, u64::from_be_bytes);
        let _ = write!(self.out, "\"sha256:{short:016x}\"");
    }
}

fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    append_escaped(out, text);
    out.push(b'"');
}

/// Appends `text` to a JSON string that is already open.
fn append_escaped(out: &mut Vec<u8>, mut text: &str) {
    while !text.is_empty() {
        // The library reserves six times its input, so it gets a piece at a time.
        let (piece, rest) = text.split_at(text.floor_char_boundary(2048));
        // It also adds quotes. The opening one lands on the last byte written, which is then put back.
        let Some(last) = out.pop() else { return };
        let seam = out.len();
        json_escape_simd::escape_into(piece, out);
        out.pop();
        if let Some(quote) = out.get_mut(seam) {
            *quote = last;
        }
        text = rest;
    }
}
