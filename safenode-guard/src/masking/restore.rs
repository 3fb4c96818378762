//! Puts values back in a call's arguments, and blocks a call that may not have them.

use std::collections::{BTreeMap, HashMap};

use regex::Regex;
use safenode_sdk::redact::Kind;
use safenode_sdk::{Action, Detail, Error, Results};
use serde_json::{Number, Value};

use super::layout::Layout;
use super::placeholder;
use super::rewrite::{Replace, Spliced, rewrite};
use super::table::{Entry, Table};

/// A short placeholder that is repeated could otherwise stand for a payload of any size.
const MOST_ADDED_BYTES: usize = 16 << 20;
/// Stands in for a kind that the call's policies do not mask.
const UNLISTED: Kind = Kind::Custom("masked");

/// The values that were put back in one call, by their placeholders.
#[derive(Clone, Default)]
pub(crate) struct Restored(BTreeMap<String, Entry>);

impl Restored {
    /// Puts back each value whose placeholder `table` knows, and leaves the others. It says
    /// whether there was any.
    pub(super) fn substitute(
        &mut self,
        table: &mut Table,
        value: &mut Value,
    ) -> Result<bool, Error> {
        let mut restorer = Restorer {
            pattern: &placeholder::patterns()?.whole,
            table,
            restored: self,
            added: 0,
        };
        let has_changed = rewrite(value, Layout::Data, &mut restorer)?;
        for entry in self.0.values() {
            table.seek(&entry.value);
        }
        Ok(has_changed)
    }

    /// Tells the gate of the values, so that it keeps them out of all that it writes.
    pub fn hide_in(&self, mut action: Action, results: &Results) -> Action {
        let mut by_kind: HashMap<Kind, Vec<&str>> = HashMap::new();
        for entry in self.0.values() {
            let kind = kind_of(entry, results).unwrap_or(UNLISTED);
            by_kind.entry(kind).or_default().push(&entry.value);
        }
        for (kind, values) in by_kind {
            action = action.hiding(kind, values);
        }
        action
    }

    /// Checks that the action's tool may have these values, and that no placeholder is left.
    pub(super) fn vet(&self, action: &Action, results: &Results) -> Result<(), Error> {
        for entry in self.0.values() {
            let kind = kind_of(entry, results);
            if !kind.is_some_and(|kind| results.restores(action.get_tool(), kind)) {
                return Err(refusal(format_args!(
                    "{} stands for a masked value that this tool may not receive; leave it out, \
                     and do not make up a value for it",
                    entry.placeholder
                )));
            }
        }
        match first_placeholder(action.get_payload(), results)? {
            Some(unknown) => Err(refusal(format_args!(
                "{unknown} is no placeholder of this run; copy it exactly as a result gave it, \
                 brackets included, or look the value up again"
            ))),
            None => Ok(()),
        }
    }
}

fn kind_of(entry: &Entry, results: &Results) -> Option<Kind> {
    results.masked().find(|kind| kind.name() == entry.kind)
}

fn refusal(why: std::fmt::Arguments<'_>) -> Error {
    Error::InvalidAction(Detail::new(why))
}

/// The first text in `value` that is a placeholder, or was meant as one.
pub(super) fn first_placeholder<'a>(
    value: &'a Value,
    results: &Results,
) -> Result<Option<&'a str>, Error> {
    let patterns = placeholder::patterns()?;
    let mut waiting = vec![value];
    while let Some(value) = waiting.pop() {
        let found = match value {
            Value::String(text) => patterns.find_any(text, results),
            Value::Array(items) => {
                waiting.extend(items);
                None
            }
            Value::Object(object) => {
                waiting.extend(object.values());
                object
                    .keys()
                    .find_map(|key| patterns.find_any(key, results))
            }
            _ => None,
        };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

struct Restorer<'a> {
    pattern: &'a Regex,
    table: &'a Table,
    restored: &'a mut Restored,
    added: usize,
}

impl Replace for Restorer<'_> {
    fn looks_inside(&self, text: &str) -> bool {
        self.pattern.is_match(text)
    }

    fn text(&mut self, text: &str) -> Result<Option<Value>, Error> {
        let mut spliced = Spliced::new(text);
        for found in self.pattern.find_iter(text) {
            let Some(entry) = self.table.of_placeholder(found.as_str()) else {
                continue;
            };
            let noted = self.restored.0.entry(entry.placeholder.clone());
            noted.or_insert_with(|| entry.clone());
            if entry.is_number
                && found.len() == text.len()
                && let Ok(number) = entry.value.parse()
            {
                return Ok(Some(Value::Number(number)));
            }
            self.added += entry.value.len();
            if self.added > MOST_ADDED_BYTES {
                let why = "its placeholders stand for over 16 MiB";
                return Err(Error::PayloadTooLarge(Detail::new(why)));
            }
            spliced.put(found.range(), &entry.value);
        }
        Ok(spliced.finish().map(Value::String))
    }

    fn number(&mut self, _: &Number) -> Result<Option<Value>, Error> {
        Ok(None)
    }
}
