//! Scans one value at a time, for code that walks a JSON document itself.

use std::fmt;

use serde_json::{Map, Number, Value};

use crate::config::Config;
use crate::kind::Kind;
use crate::redactor::Redactor;
use crate::scan::{can_skip, scan, scan_number};
use crate::scope::Scope;
use crate::span::Span;

/// A place in a JSON document, with what it says about the value there, such as that it is a
/// password.
///
/// ```
/// use safenode_redact::{Kind, Redactor, Span};
///
/// let redactor = Redactor::new();
/// let place = redactor.root().member("password", &serde_json::Map::new());
///
/// assert_eq!(place.scan_text("swordfish"), [Span { kind: Kind::Password, range: 0..9 }]);
/// ```
#[derive(Clone, Copy)]
pub struct Place<'a> {
    config: &'a Config,
    scope: Scope,
}

impl Redactor {
    /// The top of a document.
    pub fn root(&self) -> Place<'_> {
        Place {
            config: self.config(),
            scope: Scope::Plain,
        }
    }

    /// A scanner that finds the `wanted` kinds, and only those, under every field. A kind that this
    /// one has switched off is on again, and no field is kept or stripped.
    pub fn narrowed_to(&self, wanted: impl Fn(Kind) -> bool) -> Self {
        let mut config = Config::default();
        for rule in &self.config().rules {
            if wanted(rule.kind()) {
                config.rules.push(rule.clone());
            }
        }
        for kind in Kind::DETECTED {
            if !wanted(kind) {
                config.disabled_kinds.push(kind);
            }
        }
        Self::with_config(config)
    }
}

impl Place<'_> {
    /// The place of `object[key]`, where this is the object's.
    #[must_use]
    pub fn member(self, key: &str, object: &Map<String, Value>) -> Self {
        let scope = self.scope.of_member(self.config, key, object);
        Self { scope, ..self }
    }

    /// The place of `items[index]`, where this is the array's.
    #[must_use]
    pub fn item(self, items: &[Value], index: usize) -> Self {
        let scope = self.scope.of_item(items, index);
        Self { scope, ..self }
    }

    /// Whether this place says nothing about its value, which is then read as at the top.
    pub fn is_plain(self) -> bool {
        self.scope == Scope::Plain
    }

    /// What a text in this place holds, in order and without overlap.
    pub fn scan_text(self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        if !can_skip(self.config, text, self.scope) {
            scan(self.config, text, self.scope, &mut |span| spans.push(span));
        }
        spans
    }

    /// The kind of a number in this place, if it is sensitive.
    pub fn scan_number(self, number: &Number) -> Option<Kind> {
        scan_number(self.config, number, self.scope)
    }
}

impl fmt::Debug for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Place").field(&self.scope).finish()
    }
}
