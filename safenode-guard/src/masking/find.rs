//! Finds the values to mask in a result, without changing it.

use std::collections::BTreeMap;

use safenode_sdk::Results;
use safenode_sdk::redact::{MAX_DEPTH, Place, Redactor, Span, TooDeep, names_a_person};
use serde_json::{Map, Value};

use super::json_text;
use super::layout::{Layout, Member, is_media_url};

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
        at.layout = Layout::Data;
        // Read as JSON, a text block yields the same values as the structured form beside it.
        if let Some(documents) = json_text::documents(text) {
            for document in &documents {
                self.value(document, at)?;
            }
            return Ok(());
        }
        // The scanner knows no name in free text. Once found here, it is sought there.
        if self.finds_names {
            for object in json_text::objects_in(text) {
                self.value(&object, at)?;
            }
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
            Some(leaf) => leaf.add(spans),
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
