//! Reports what a JSON document holds, and where, without rewriting it.

use serde_json::Value;

use super::scan::{scan, scan_number};
use super::scope::Scope;
use super::triggers::is_inert;
use super::{Config, Kind, TooDeep};
use crate::{MAX_DEPTH, Path};

/// A sensitive value in a JSON document: its kind and its place, never its text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What was found.
    pub kind: Kind,
    /// A JSON pointer to the value, or to the member whose key holds it. Keys in it are redacted.
    pub pointer: String,
}

pub(super) struct Finder<'a, F> {
    pub config: &'a Config,
    pub found: F,
}

impl<F: FnMut(Kind, &Path<'_>)> Finder<'_, F> {
    pub fn value(
        &mut self,
        value: &Value,
        scope: Scope,
        path: &Path<'_>,
        depth: usize,
    ) -> Result<(), TooDeep> {
        match value {
            _ if scope == Scope::Stripped => (self.found)(Kind::Stripped, path),
            Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => return Err(TooDeep),
            Value::Object(object) => {
                for (key, member) in object {
                    let path = Path::Key(path, key);
                    self.string(key, scope.keys(), &path);
                    self.value(
                        member,
                        scope.member(self.config, key, object),
                        &path,
                        depth + 1,
                    )?;
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.value(
                        item,
                        scope.item(items, index),
                        &Path::Index(path, index),
                        depth + 1,
                    )?;
                }
            }
            Value::String(text) => self.string(text, scope, path),
            Value::Number(number) => {
                scan_number(self.config, number, scope)
                    .into_iter()
                    .for_each(|kind| (self.found)(kind, path));
            }
            Value::Bool(_) | Value::Null => {}
        }
        Ok(())
    }

    fn string(&mut self, text: &str, scope: Scope, path: &Path<'_>) {
        if scope != Scope::Plain || !self.config.rules.is_empty() || !is_inert(text) {
            scan(self.config, text, scope, &mut |span| {
                (self.found)(span.kind, path)
            });
        }
    }
}
