//! Finds the values to mask in a result, without changing it.

use std::collections::BTreeMap;
use std::ops::Range;

use safenode_sdk::Results;
use safenode_sdk::redact::{MAX_DEPTH, Place, Redactor, Span, TooDeep};
use serde_json::{Map, Value};

use super::columns::{Grid, for_each_grid};
use super::layout::{Layout, Member, is_media_url};
use super::names::{PERSONAL_FIELDS, can_be_name, is_name_field, is_personal_field, qualifies};
use super::{fields, json_text};

/// A text is compared with a few long ones before it is scanned.
const SHORTEST_REMEMBERED: usize = 1024;
const MOST_REMEMBERED: usize = 16;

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

impl Leaf {
    /// Adds what the same text holds in another place. A part keeps the kind that it had first.
    fn add(&mut self, spans: Vec<Span>) {
        self.spans.extend(spans);
        self.spans
            .sort_by_key(|span| (span.range.start, span.range.end));
        self.spans
            .dedup_by(|span, earlier| span.range == earlier.range);
    }
}

pub(super) fn find(
    scanner: Redactor,
    results: &Results,
    layout: Layout,
    value: &Value,
) -> Result<Findings, TooDeep> {
    let mut leaves = BTreeMap::new();
    let mut finder = Finder {
        root: scanner.root(),
        finds_names: results.masks(Results::NAME),
        leaves: &mut leaves,
        long_texts: Vec::new(),
    };
    let top = Position {
        place: finder.root,
        layout,
        field: "",
        holds_name: false,
        depth: 0,
    };
    finder.value(value, top)?;
    Ok(Findings { scanner, leaves })
}

struct Finder<'a> {
    root: Place<'a>,
    finds_names: bool,
    leaves: &'a mut BTreeMap<String, Leaf>,
    /// Those that were read in a place that says nothing about them.
    long_texts: Vec<&'a str>,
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

impl<'a> Finder<'a> {
    fn value(&mut self, value: &'a Value, mut at: Position<'_>) -> Result<(), TooDeep> {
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

    fn object(&mut self, object: &'a Map<String, Value>, at: Position<'_>) -> Result<(), TooDeep> {
        let layout = at.layout.of(object);
        let is_personal = || {
            PERSONAL_FIELDS
                .iter()
                .any(|field| object.contains_key(*field))
        };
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
                    inner.holds_name =
                        self.finds_names && is_name_field(at.field, key, is_personal);
                }
            }
            self.value(member, inner)?;
        }
        Ok(())
    }

    /// Reads JSON that was parsed from a text, and so does not last as long as the result.
    fn document(&mut self, document: &Value, at: Position<'_>) -> Result<(), TooDeep> {
        let mut finder = Finder {
            root: self.root,
            finds_names: self.finds_names,
            leaves: self.leaves,
            long_texts: Vec::new(),
        };
        finder.value(document, at)
    }

    /// Whether reading `text` would find nothing new. Servers send one text both as a block and in
    /// the structured content.
    fn is_repeat(&mut self, text: &'a str, at: Position<'_>) -> bool {
        if text.len() < SHORTEST_REMEMBERED || !at.place.is_plain() || at.holds_name {
            return false;
        }
        if self.finds_names && (qualifies(at.field) || at.field.eq_ignore_ascii_case("name")) {
            return false;
        }
        if self.long_texts.contains(&text) {
            return true;
        }
        if self.long_texts.len() < MOST_REMEMBERED {
            self.long_texts.push(text);
        }
        false
    }

    fn text(&mut self, text: &'a str, mut at: Position<'_>) -> Result<(), TooDeep> {
        if self.is_repeat(text, at) || is_media_url(text) {
            return Ok(());
        }
        at.layout = Layout::Data;
        // Read as JSON, a text block yields the same values as the structured form beside it.
        if let Some(documents) = json_text::documents(text) {
            for document in &documents {
                self.document(document, at)?;
            }
            return Ok(());
        }
        let mut spans = at.place.scan_text(text);
        let in_urls = self.addresses_in_urls(text, &spans);
        spans.extend(in_urls);
        if at.holds_name && text.contains(char::is_alphabetic) {
            let start = text.len() - text.trim_start().len();
            spans.push(name_at(start..text.trim_end().len()));
        }
        for_each_grid(text, |grid| self.grid(text, grid, &mut spans));
        // The scanner knows no name in free text. Once found here, it is sought there.
        if self.finds_names {
            for object in json_text::objects_in(text) {
                self.document(&object, at)?;
            }
            for range in fields::names_in(text) {
                self.note_unescaped(text.get(range.clone()).unwrap_or_default());
                spans.push(name_at(range));
            }
        }
        self.note(text, spans, false);
        Ok(())
    }

    /// The scanner takes `crm://nora@example.org` for a user at a host, but it shows an address.
    /// `known` is what the scanner found, in order.
    fn addresses_in_urls(&self, text: &str, known: &[Span]) -> Vec<Span> {
        let is_in_address = |byte: &u8| !byte.is_ascii_whitespace() && !b"/:?#".contains(byte);
        let mut spans = Vec::new();
        for at in memchr::memchr_iter(b':', text.as_bytes()) {
            let Some(rest) = text.get(at..).and_then(|rest| rest.strip_prefix("://")) else {
                continue;
            };
            let start = text.len() - rest.len();
            let part = start..start + rest.bytes().take_while(is_in_address).count();
            let next = known.partition_point(|span| span.range.end <= part.start);
            let is_known = known
                .get(next)
                .is_some_and(|span| span.range.start < part.end);
            let has_user = text
                .get(part.clone())
                .is_some_and(|part| part.contains('@'));
            if has_user && !is_known && !rest.starts_with("git@") {
                spans.extend(scan_part(self.root, text, part));
            }
        }
        spans
    }

    /// Reads each cell as if its column's label were its field.
    fn grid(&self, text: &str, grid: &mut Grid<'_>, spans: &mut Vec<Span>) {
        let is_personal = grid.labels.iter().any(|label| is_personal_field(label));
        let mut places = Vec::new();
        let mut hold_names = Vec::new();
        for label in &grid.labels {
            places.push(self.root.member(label, &Map::new()));
            hold_names.push(self.finds_names && is_name_field("", label, || is_personal));
        }
        // Prose may pass for a header, and must not hide a table that comes after it.
        if places.iter().all(|place| place.is_plain()) && !hold_names.contains(&true) {
            return;
        }
        while let Some(row) = grid.next_row() {
            for ((cell, place), &holds_name) in row.into_iter().zip(&places).zip(&hold_names) {
                if holds_name && text.get(cell.clone()).is_some_and(can_be_name) {
                    spans.push(name_at(cell));
                } else if !place.is_plain() {
                    spans.extend(scan_part(*place, text, cell));
                }
            }
        }
    }

    /// A name that was written with escapes is sought without them too.
    fn note_unescaped(&mut self, name: &str) {
        if name.contains('\\')
            && let Ok(plain) = serde_json::from_str::<String>(&format!("\"{name}\""))
        {
            self.note(&plain, vec![name_at(0..plain.len())], false);
        }
    }

    fn note(&mut self, text: &str, spans: Vec<Span>, is_number: bool) {
        if spans.is_empty() {
            return;
        }
        match self.leaves.get_mut(text) {
            Some(leaf) => leaf.add(spans),
            None => {
                self.leaves.insert(text.into(), Leaf { spans, is_number });
            }
        }
    }
}

/// What the scanner finds in one part of `text`, as spans of the whole.
fn scan_part(place: Place<'_>, text: &str, part: Range<usize>) -> Vec<Span> {
    let mut spans = place.scan_text(text.get(part.clone()).unwrap_or_default());
    for span in &mut spans {
        span.range = part.start + span.range.start..part.start + span.range.end;
    }
    spans
}

fn name_at(range: Range<usize>) -> Span {
    let kind = Results::NAME;
    Span { kind, range }
}

#[cfg(test)]
mod tests {
    use safenode_sdk::redact::Kind;
    use serde_json::json;

    use super::*;

    /// Each occurrence of a text is masked with all of its spans, so they must not pile up.
    #[test]
    fn a_text_in_many_fields_has_each_span_once() {
        let address = "nora.vik@example.org";
        let rows = json!(vec![json!({ "email": address, "full_name": address }); 100]);
        let results = Results::new().mask([Kind::Email, Results::NAME]);
        let findings = find(Redactor::default(), &results, Layout::Data, &rows).unwrap();
        assert_eq!(findings.leaves[address].spans.len(), 1);
    }
}
