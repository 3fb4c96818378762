//! Reports what a JSON document holds, and where, without rewriting it.

use serde_json::Value;

use crate::config::Config;
use crate::depth::{TooDeep, descend};
use crate::kind::Kind;
use crate::path::Path;
use crate::redactor::Redactor;
use crate::scan::{can_skip, scan, scan_number};
use crate::scope::Scope;

/// A sensitive value in a JSON document: its kind and its place, never its text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What was found.
    pub kind: Kind,
    /// A JSON pointer to the value, or to the member whose key holds it. Keys in it are redacted.
    pub pointer: String,
}

impl Redactor {
    /// What `value` holds, in its strings, numbers and keys.
    ///
    /// ```
    /// use safenode_redact::{Kind, Redactor};
    /// use serde_json::json;
    ///
    /// let findings = Redactor::new().scan(&json!({ "cc": ["ana@example.org"] }))?;
    ///
    /// assert_eq!(findings[0].kind, Kind::Email);
    /// assert_eq!(findings[0].pointer, "/cc/0");
    /// # Ok::<(), safenode_redact::TooDeep>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the value is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep.
    pub fn scan(&self, value: &Value) -> Result<Vec<Finding>, TooDeep> {
        let mut findings = Vec::new();
        self.for_each(value, |kind, path| {
            let pointer = path.pointer(self);
            findings.push(Finding { kind, pointer });
        })?;
        Ok(findings)
    }

    /// Calls `found` for each finding. Unlike [`scan`](Self::scan), it builds no list, and spells
    /// out a place only if you ask for its [pointer](Path::pointer).
    ///
    /// ```
    /// use safenode_redact::Redactor;
    /// use serde_json::json;
    ///
    /// let redactor = Redactor::new();
    /// let login = json!({ "user": "ana@example.org", "password": "swordfish" });
    ///
    /// let mut credentials = Vec::new();
    /// redactor.for_each(&login, |kind, path| {
    ///     if kind.is_credential() {
    ///         credentials.push(path.pointer(&redactor));
    ///     }
    /// })?;
    ///
    /// assert_eq!(credentials, ["/password"]);
    /// # Ok::<(), safenode_redact::TooDeep>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the value is nested more than [`MAX_DEPTH`](crate::MAX_DEPTH) deep. `found` may have
    /// been called by then.
    pub fn for_each(
        &self,
        value: &Value,
        mut found: impl FnMut(Kind, &Path<'_>),
    ) -> Result<(), TooDeep> {
        self.for_each_with_text(value, |kind, _, path| found(kind, path))
    }

    /// [`for_each`](Self::for_each), which also gives the sensitive text itself. That is empty for
    /// a number and for a stripped field.
    ///
    /// # Errors
    ///
    /// As for `for_each`.
    pub fn for_each_with_text(
        &self,
        value: &Value,
        found: impl FnMut(Kind, &str, &Path<'_>),
    ) -> Result<(), TooDeep> {
        let mut finder = Finder {
            config: self.config(),
            report: found,
        };
        finder.value(value, Scope::Plain, &Path::Root, 0)
    }
}

struct Finder<'a, F> {
    config: &'a Config,
    report: F,
}

impl<F: FnMut(Kind, &str, &Path<'_>)> Finder<'_, F> {
    fn value(
        &mut self,
        value: &Value,
        scope: Scope,
        path: &Path<'_>,
        depth: usize,
    ) -> Result<(), TooDeep> {
        if scope == Scope::Stripped {
            (self.report)(Kind::Stripped, "", path);
            return Ok(());
        }
        match value {
            Value::Object(object) => {
                let member_depth = descend(depth)?;
                for (key, member) in object {
                    let member_path = Path::Key(path, key);
                    self.string(key, scope.of_keys(), &member_path);
                    let member_scope = scope.of_member(self.config, key, object);
                    self.value(member, member_scope, &member_path, member_depth)?;
                }
            }
            Value::Array(items) => {
                let item_depth = descend(depth)?;
                for (index, item) in items.iter().enumerate() {
                    let item_scope = scope.of_item(items, index);
                    self.value(item, item_scope, &Path::Index(path, index), item_depth)?;
                }
            }
            Value::String(text) => self.string(text, scope, path),
            Value::Number(number) => {
                if let Some(kind) = scan_number(self.config, number, scope) {
                    (self.report)(kind, "", path);
                }
            }
            Value::Bool(_) | Value::Null => {}
        }
        Ok(())
    }

    fn string(&mut self, text: &str, scope: Scope, path: &Path<'_>) {
        if can_skip(self.config, text, scope) {
            return;
        }
        scan(self.config, text, scope, &mut |span| {
            (self.report)(span.kind, text.get(span.range).unwrap_or_default(), path);
        });
    }
}
