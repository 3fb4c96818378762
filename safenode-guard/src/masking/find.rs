//! Finds the values to mask in a result, without changing it.

use std::collections::BTreeMap;

use safenode_sdk::redact::{MAX_DEPTH, Place, Redactor, Span, TooDeep, names_a_person};
use safenode_sdk::{Results, json};
use serde_json::{Map, Value};

use super::layout::{Layout, Member, is_media_url, may_be_json};

/// Beside one of these, a bare `name` is a person's.
const PERSONAL_FIELDS: &[&str] = &["email", "email_address", "emailAddress", "phone"];

/// What the scanner found in one result.
pub(crate) struct Findings {
    /// The scanner, narrowed to the kinds that are masked.
    pub(super) scanner: Redactor,
    /// By the whole text of each string, key and number that holds something.
    pub(super) leaves: BTreeMap<String, Leaf>,
}

pub(super) struct Leaf {
    pub spans: Vec<Span>,
    pub is_number: bool,
}

pub(super) fn find(
    scanner: Redactor,
    results: &Results,
    layout: Layout,
    value: &Value,
) -> Result<Findings, TooDeep> {
    let mut finder = Finder {
        root: scanner.root(),
        finds_names: results.masks(Results::NAME),
        leaves: BTreeMap::new(),
    };
    let top = Position {
        place: finder.root,
        layout,
        field: "",
        holds_name: false,
        depth: 0,
    };
    finder.value(value, top)?;
    let leaves = finder.leaves;
    Ok(Findings { scanner, leaves })
}

struct Finder<'a> {
    root: Place<'a>,
    finds_names: bool,
    leaves: BTreeMap<String, Leaf>,
}

#[derive(Clone, Copy)]
struct Position<'a> {
    place: Place<'a>,
    layout: Layout,
    /// The nearest key above.
    field: &'a str,
    holds_name: bool,
    depth: usize,
}

impl Finder<'_> {
    fn value(&mut self, value: &Value, mut at: Position<'_>) -> Result<(), TooDeep> {
        if at.depth > MAX_DEPTH {
            return Err(TooDeep);
        }
        at.depth += 1;
        match value {
            Value::Object(object) => self.object(object, at)?,
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let place = at.place.item(items, index);
                    self.value(item, Position { place, ..at })?;
                }
            }
            Value::String(text) => self.text(text, at)?,
            Value::Number(number) => {
                if let Some(kind) = at.place.scan_number(number) {
                    let text = number.to_string();
                    let range = 0..text.len();
                    self.note(&text, vec![Span { kind, range }], true);
                }
            }
            Value::Bool(_) | Value::Null => {}
        }
        Ok(())
    }

    fn object(&mut self, object: &Map<String, Value>, at: Position<'_>) -> Result<(), TooDeep> {
        let layout = at.layout.of(object);
        for (key, member) in object {
            let mut inner = Position {
                place: self.root,
                layout: Layout::Data,
                field: key,
                holds_name: false,
                depth: at.depth,
            };
            match layout.member(key, member) {
                Member::Kept => continue,
                Member::Field(layout) => inner.layout = layout,
                Member::Data => {
                    let in_key = self.root.scan_text(key);
                    self.note(key, in_key, false);
                    inner.place = at.place.member(key, object);
                    inner.holds_name = self.finds_names && is_name_field(at.field, key, object);
                }
            }
            self.value(member, inner)?;
        }
        Ok(())
    }

    fn text(&mut self, text: &str, mut at: Position<'_>) -> Result<(), TooDeep> {
        if is_media_url(text) {
            return Ok(());
        }
        // Read as JSON, a text block yields the same values as the structured form beside it.
        if may_be_json(text)
            && let Ok(parsed) = json::parse(text.as_bytes())
        {
            at.layout = Layout::Data;
            return self.value(&parsed, at);
        }
        let mut spans = at.place.scan_text(text);
        if at.holds_name && text.contains(char::is_alphabetic) {
            let start = text.len() - text.trim_start().len();
            spans.push(Span {
                kind: Results::NAME,
                range: start..text.trim_end().len(),
            });
        }
        self.note(text, spans, false);
        Ok(())
    }

    fn note(&mut self, text: &str, spans: Vec<Span>, is_number: bool) {
        if spans.is_empty() {
            return;
        }
        match self.leaves.get_mut(text) {
            Some(leaf) if leaf.spans.ends_with(&spans) => {}
            Some(leaf) => leaf.spans.extend(spans),
            None => {
                self.leaves.insert(text.into(), Leaf { spans, is_number });
            }
        }
    }
}

/// Whether `object[key]` is a person's name, where the object is under `parent`.
fn is_name_field(parent: &str, key: &str, object: &Map<String, Value>) -> bool {
    let qualifies = |word: &str| names_a_person(&format!("{} name", word.trim_end_matches('s')));
    if key.eq_ignore_ascii_case("name") {
        let mut personal = PERSONAL_FIELDS.iter();
        return qualifies(parent) || personal.any(|field| object.contains_key(*field));
    }
    names_a_person(key) || (parent.eq_ignore_ascii_case("name") && qualifies(key))
}
