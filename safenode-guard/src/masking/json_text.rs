//! Finds the JSON that a text holds.

use safenode_sdk::json;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

/// The objects and lists that `text` consists of: one, or one to a line.
pub(super) fn documents(text: &str) -> Option<Vec<Value>> {
    let text = without_mark(text);
    if !has_brackets(text) {
        return None;
    }
    if let Ok(whole) = json::parse(text.as_bytes()) {
        return Some(vec![whole]);
    }
    let mut documents = Vec::new();
    for line in text.lines() {
        if has_brackets(line) {
            documents.push(json::parse(line.as_bytes()).ok()?);
        } else if !line.trim_ascii().is_empty() {
            return None;
        }
    }
    Some(documents)
}

/// Whether `text` is nothing but JSON. It is true of every text that has [`documents`].
pub(super) fn is_json(text: &str) -> bool {
    let mut values = Deserializer::from_str(without_mark(text)).into_iter::<IgnoredAny>();
    has_brackets(text) && values.all(|value| value.is_ok())
}

/// Whether `text` starts and ends as an object or a list does.
pub(super) fn has_brackets(text: &str) -> bool {
    let text = without_mark(text).trim_ascii();
    text.starts_with(['{', '[']) && text.ends_with(['}', ']'])
}

/// `text` without the byte order mark that some editors start a file with.
fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The outermost whole objects that stand amid other text.
///
/// The parser gives up at 128 levels, which bounds how often a byte of broken JSON is read.
pub(super) fn objects_in(mut prose: &str) -> impl Iterator<Item = Value> {
    std::iter::from_fn(move || {
        loop {
            let candidate = prose.get(prose.find('{')?..)?;
            let mut values = Deserializer::from_str(candidate).into_iter();
            if let Some(Ok(object)) = values.next() {
                prose = candidate.get(values.byte_offset()..)?;
                return Some(object);
            }
            prose = candidate.get(1..)?;
        }
    })
}
