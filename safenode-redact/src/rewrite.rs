//! Walks a JSON document, and hands its redacted parts to an [`Output`].

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::config::Config;
use crate::counts::Counts;
use crate::depth::{TooDeep, descend};
use crate::hash::HashKey;
use crate::kind::Kind;
use crate::output::Output;
use crate::replace;
use crate::scan::{can_skip, scan, scan_number};
use crate::scope::Scope;

pub(crate) struct Rewriter<'a, O> {
    config: &'a Config,
    pub output: O,
    pub counts: Counts,
    /// With a key, every leaf becomes its keyed hash.
    pub hash_key: Option<&'a HashKey>,
}

impl<'a, O: Output> Rewriter<'a, O> {
    pub fn new(config: &'a Config, output: O) -> Self {
        Self {
            config,
            output,
            counts: Counts::default(),
            hash_key: None,
        }
    }

    pub fn document(&mut self, value: &Value) -> Result<(), TooDeep> {
        self.value(value, Scope::Plain, 0)
    }

    /// A document that is an object, in which `scope_of` gives the scope of each key's value.
    pub fn document_with_scopes(
        &mut self,
        object: &Map<String, Value>,
        scope_of: impl Fn(&str) -> Scope,
    ) -> Result<(), TooDeep> {
        self.object(object, Scope::Plain, scope_of, 0)
    }

    fn value(&mut self, value: &Value, scope: Scope, depth: usize) -> Result<(), TooDeep> {
        if scope == Scope::Stripped {
            self.replace_whole(Kind::Stripped);
            return Ok(());
        }
        match value {
            Value::Object(object) => {
                let config = self.config;
                let scope_of = |key: &str| scope.of_member(config, key, object);
                self.object(object, scope.of_keys(), scope_of, depth)?;
            }
            Value::Array(items) => self.array(items, scope, depth)?,
            leaf if let Some(key) = self.hash_key => self.hash(leaf, scope, key),
            Value::String(text) => self.string(text, scope),
            Value::Number(number) => match scan_number(self.config, number, scope) {
                Some(kind) => self.replace_whole(kind),
                None => self.output.number(number),
            },
            Value::Bool(value) => self.output.bool(*value),
            Value::Null => self.output.null(),
        }
        Ok(())
    }

    #[inline]
    fn array(&mut self, items: &[Value], scope: Scope, depth: usize) -> Result<(), TooDeep> {
        let item_depth = descend(depth)?;
        self.output.start_array();
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.output.separator();
            }
            self.value(item, scope.of_item(items, index), item_depth)?;
        }
        self.output.end_array();
        Ok(())
    }

    #[inline]
    fn object(
        &mut self,
        object: &Map<String, Value>,
        key_scope: Scope,
        scope_of: impl Fn(&str) -> Scope,
        depth: usize,
    ) -> Result<(), TooDeep> {
        let member_depth = descend(depth)?;
        // Few objects have a key to redact, so the set is made only when one turns up.
        let mut new_keys = None;
        self.output.start_object();
        for (index, (key, member)) in object.iter().enumerate() {
            if index > 0 {
                self.output.separator();
            }
            if can_skip(self.config, key, key_scope) {
                self.output.inert_string(key);
            } else {
                let mut key = replace::in_text(self.config, key, key_scope, &mut self.counts);
                if let Cow::Owned(redacted) = &mut key {
                    make_unique(redacted, index, object, new_keys.get_or_insert_default());
                }
                self.output.start_string(key.len());
                self.output.end_string(&key);
            }
            self.output.end_key();
            self.value(member, scope_of(key), member_depth)?;
        }
        self.output.end_object();
        Ok(())
    }

    #[inline]
    fn string(&mut self, text: &str, scope: Scope) {
        if can_skip(self.config, text, scope) {
            self.output.inert_string(text);
            return;
        }
        self.output.start_string(text.len());
        let write = |clean: &str, kind| {
            self.output.push_text(clean);
            self.output.push_placeholder(kind);
        };
        let rest = replace::split_at_findings(self.config, text, scope, &mut self.counts, write);
        self.output.end_string(rest);
    }

    fn replace_whole(&mut self, kind: Kind) {
        self.counts.add(kind, 1);
        self.output.start_string(0);
        self.output.push_placeholder(kind);
        self.output.end_string("");
    }

    /// Writes the leaf's hash, and still counts what the leaf holds.
    fn hash(&mut self, leaf: &Value, scope: Scope, key: &HashKey) {
        if let Value::String(text) = leaf {
            scan(self.config, text, scope, &mut |span| {
                self.counts.add(span.kind, 1);
            });
        } else if let Value::Number(number) = leaf
            && let Some(kind) = scan_number(self.config, number, scope)
        {
            self.counts.add(kind, 1);
        }
        self.output.inert_display(key.hash(leaf));
    }
}

/// Adds the member's position to its redacted `key` until no other member has that key. Two emails
/// would otherwise become the same placeholder, and a reader would keep only one's value.
pub(crate) fn make_unique(
    key: &mut String,
    index: usize,
    object: &Map<String, Value>,
    new_keys: &mut HashSet<String>,
) {
    while object.contains_key(key) || new_keys.contains(key) {
        *key = format!("{key}#{}", index + 1);
    }
    new_keys.insert(key.clone());
}
