//! Puts placeholders in place of values that a table already has.

use std::cmp::Reverse;

use safenode_sdk::{Detail, Error};
use serde_json::{Number, Value};

use super::find::Findings;
use super::layout::{Layout, is_media_url};
use super::rewrite::{Replace, Spliced, rewrite};
use super::table::Table;

/// Says whether it changed anything.
pub(super) fn mask(
    table: &mut Table,
    findings: &Findings,
    layout: Layout,
    value: &mut Value,
) -> Result<bool, Error> {
    table.update_seeker()?;
    if table.seeker().is_empty() && findings.leaves.is_empty() {
        return Ok(false);
    }
    let mut masker = Masker { table, findings };
    rewrite(value, layout, &mut masker)
}

struct Masker<'a> {
    table: &'a Table,
    findings: &'a Findings,
}

impl Replace for Masker<'_> {
    fn looks_inside(&self, text: &str) -> bool {
        let leaves = &self.findings.leaves;
        if leaves.is_empty() {
            // Without an escape, a known value is in the text just as it is.
            return text.contains('\\') || self.table.seeker().find_all(text).next().is_some();
        }
        // A text that the finder could not read as JSON has findings of its own.
        !leaves.contains_key(text)
    }

    fn text(&mut self, text: &str) -> Result<Option<Value>, Error> {
        if is_media_url(text) {
            return Ok(None);
        }
        let mut parts = Vec::new();
        let leaf = self.findings.leaves.get(text);
        for span in leaf.iter().flat_map(|leaf| &leaf.spans) {
            let value = text.get(span.range.clone()).unwrap_or(text);
            if !self.table.is_placeholder(value) {
                parts.push((span.range.clone(), self.table.of_value(value)));
            }
        }
        for sighting in self.table.seeker().find_all(text) {
            let spelling = text.get(sighting.range.clone()).unwrap_or_default();
            let exact = self.table.of_value(spelling);
            let entry = exact.or(self.table.entries().get(sighting.entry));
            parts.push((sighting.range, entry));
        }
        parts.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));

        let mut spliced = Spliced::new(text);
        for (range, entry) in parts {
            let Some(entry) = entry else {
                return Err(Error::Store(Detail::new("the run ended during the call")));
            };
            spliced.put(range, &entry.placeholder);
        }
        Ok(spliced.finish().map(Value::String))
    }

    fn number(&mut self, number: &Number) -> Result<Option<Value>, Error> {
        self.text(&number.to_string())
    }
}
