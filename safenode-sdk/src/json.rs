//! Reads JSON so that it means one thing to the policy and to the tool.
//!
//! ```
//! use safenode_sdk::json;
//!
//! assert_eq!(json::parse(br#"{"amount": 40}"#)?["amount"], 40);
//! assert!(json::parse(br#"{"amount": 40, "amount": 9000}"#).is_err());
//! # Ok::<(), serde_json::Error>(())
//! ```

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use crate::redact::MAX_DEPTH;
use crate::scrub;

/// The most values in one document. A parsed value can take 65 times the memory of its text, so a
/// limit on bytes is not enough.
pub const MAX_VALUES: usize = 1_000_000;

/// With some of its features, serde_json reads an object with such a key as a number, or as the
/// JSON inside a string. Every other reader sees an object.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// Parses JSON. Half of a surrogate pair, which JavaScript writes when it cuts an emoji in two,
/// becomes U+FFFD.
///
/// # Errors
///
/// Beside text that is not JSON, it refuses:
///
/// - a key given twice, or one that serde_json reserves, since readers disagree on what they mean;
/// - nesting past [`MAX_DEPTH`], and more than [`MAX_VALUES`] values.
pub fn parse(bytes: &[u8]) -> Result<Value, serde_json::Error> {
    parse_wrapped(bytes, 0)
}

/// [`parse`] for a message that wraps a payload in `levels` of its own, which do not count toward
/// the limit on nesting.
///
/// # Errors
///
/// As for [`parse`].
pub fn parse_wrapped(bytes: &[u8], levels: usize) -> Result<Value, serde_json::Error> {
    let depth = MAX_DEPTH + levels.min(MAX_DEPTH);
    let result = parse_strictly(bytes, depth);
    if result.as_ref().is_err_and(serde_json::Error::is_syntax)
        && let Some(mended) = mend_surrogates(bytes)
    {
        return parse_strictly(&mended, depth);
    }
    result
}

/// A finite number, or text that holds one. Rules and ceilings must agree on what a cost is.
pub fn number(value: &Value) -> Option<f64> {
    let number = match value {
        Value::String(text) => text.trim().parse().ok()?,
        other => other.as_f64()?,
    };
    number.is_finite().then_some(number)
}

/// Whether `key` differs from `wanted` only in letter case, spaces, `_` and `-`. A tool may take
/// one for the other: Go's decoder, for one, takes `Amount` for `amount`.
pub fn is_other_spelling(key: &str, wanted: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-'))
            // Through upper case, so that `ſ` and `s` are one letter.
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase)
    }
    // The first pair of bytes that differ settles most names, far more quickly.
    let mut pairs = key.bytes().zip(wanted.bytes());
    if let Some((one, other)) = pairs.find(|(one, other)| !one.eq_ignore_ascii_case(other))
        && one.is_ascii_alphanumeric()
        && other.is_ascii_alphanumeric()
    {
        return false;
    }
    key != wanted && letters(key).eq(letters(wanted))
}

/// Roughly how many bytes of memory `value` takes, which can be 60 times the length of its text.
pub fn memory_size(value: &Value) -> usize {
    /// Even an object with one member has room for several.
    const OBJECT_BYTES: usize = 600;

    let mut bytes = size_of::<Value>();
    match value {
        Value::String(text) => bytes += text.len(),
        Value::Array(items) => bytes += items.iter().map(memory_size).sum::<usize>(),
        Value::Object(object) => {
            bytes += OBJECT_BYTES;
            for (key, member) in object {
                bytes += size_of::<String>() + key.len() + memory_size(member);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    bytes
}

/// Whether `value` has at most `levels` of arrays and objects. Never recurses further than that.
pub(crate) fn fits_depth(value: &Value, levels: usize) -> bool {
    let fits = |child: &Value| {
        let is_leaf = !child.is_array() && !child.is_object();
        is_leaf || fits_depth(child, levels - 1)
    };
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(fits),
        Value::Object(object) => levels > 0 && object.values().all(fits),
        _ => true,
    }
}

fn parse_strictly(bytes: &[u8], depth: usize) -> Result<Value, serde_json::Error> {
    let document = Document {
        text: bytes,
        values: Cell::new(0),
    };
    let root = ValueReader {
        document: &document,
        depth_left: depth,
    };
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    let value = root.deserialize(&mut reader)?;
    reader.end()?;
    Ok(value)
}

/// A copy in which each escape of a lone surrogate is `\ufffd`, or `None` if there is no such
/// escape. The length stays the same, so the places in error messages stay true.
fn mend_surrogates(bytes: &[u8]) -> Option<Vec<u8>> {
    const ESCAPE_LEN: usize = br"\ufffd".len();
    let code_unit_at = |at: usize| {
        let digits = bytes.get(at..at + ESCAPE_LEN)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = None;
    let mut at = 0;
    while let Some(distance) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += distance;
        match code_unit_at(at) {
            Some(0xd800..=0xdbff)
                if matches!(code_unit_at(at + ESCAPE_LEN), Some(0xdc00..=0xdfff)) =>
            {
                at += 2 * ESCAPE_LEN;
            }
            Some(0xd800..=0xdfff) => {
                let copy = mended.get_or_insert_with(|| bytes.to_vec());
                copy.get_mut(at..at + ESCAPE_LEN)?
                    .copy_from_slice(br"\ufffd");
                at += ESCAPE_LEN;
            }
            // The escaped character is skipped too, since it may be another backslash.
            _ => at += 2,
        }
    }
    mended
}

struct Document<'a> {
    text: &'a [u8],
    /// How many values have been read so far.
    values: Cell<usize>,
}

#[derive(Clone, Copy)]
struct ValueReader<'a> {
    document: &'a Document<'a>,
    depth_left: usize,
}

impl ValueReader<'_> {
    /// The reader for what an array or an object holds.
    fn nested<E: de::Error>(self) -> Result<Self, E> {
        match self.depth_left.checked_sub(1) {
            Some(depth_left) => Ok(Self { depth_left, ..self }),
            None => Err(E::custom(format_args!(
                "nested more than {MAX_DEPTH} levels deep"
            ))),
        }
    }
}

impl<'de> DeserializeSeed<'de> for ValueReader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let values = &self.document.values;
        values.set(values.get() + 1);
        if values.get() > MAX_VALUES {
            return Err(de::Error::custom(format_args!(
                "it holds more than {MAX_VALUES} values"
            )));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueReader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let item_reader = self.nested()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(item_reader)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = access.next_key_seed(KeyReader(self.document))? {
            let Key::Written(key) = key else {
                let digits: String = access.next_value()?;
                return digits.parse().map(Value::Number).map_err(de::Error::custom);
            };
            match object.entry(key) {
                Entry::Vacant(slot) => slot.insert(access.next_value_seed(self.nested()?)?),
                Entry::Occupied(slot) => {
                    let key = scrub(slot.key());
                    return Err(de::Error::custom(format_args!(
                        "the key `{key}` is given twice"
                    )));
                }
            };
        }
        // An empty object is a level too.
        self.nested()?;
        Ok(Value::Object(object))
    }
}

enum Key {
    /// A key that the document has.
    Written(String),
    /// Any crate in a build can switch on serde_json's `arbitrary_precision`. It then hands over a
    /// number as a map, under a reserved key that is not part of the document's text.
    NumberMarker,
}

struct KeyReader<'a>(&'a Document<'a>);

impl<'de> DeserializeSeed<'de> for KeyReader<'_> {
    type Value = Key;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Key, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for KeyReader<'_> {
    type Value = Key;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_str<E: de::Error>(self, key: &'de str) -> Result<Key, E> {
        let is_in_document = self.0.text.as_ptr_range().contains(&key.as_ptr());
        if !is_in_document && key.starts_with(RESERVED_KEYS) {
            return Ok(Key::NumberMarker);
        }
        self.visit_str(key)
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Key, E> {
        if key.starts_with(RESERVED_KEYS) {
            return Err(E::custom(format_args!(
                "a key starts with `{RESERVED_KEYS}`, which some readers take for another value"
            )));
        }
        Ok(Key::Written(key.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(text: &str) -> String {
        parse(text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn half_an_emoji_becomes_a_replacement_character() {
        let text = br#"["a\ud83d", "\ude00b", "\ud83d\ude00", "\ud83d\ud83d\ude00", "\\ud83d", "\uD83D\n"]"#;
        let expected = json!([
            "a\u{fffd}",
            "\u{fffd}b",
            "😀",
            "\u{fffd}😀",
            "\\ud83d",
            "\u{fffd}\n"
        ]);
        assert_eq!(parse(text).unwrap(), expected);
    }

    #[test]
    fn keys_that_differ_only_in_half_an_emoji_are_one_key() {
        assert!(refusal(r#"{"a\ud83d": 1, "a\ud83e": 2}"#).contains("given twice"));
    }

    #[test]
    fn an_object_cannot_pose_as_another_value() {
        for text in [
            r#"{"amount": {"$serde_json::private::Number": "1"}}"#,
            r#"{"amount": {"\u0024serde_json::private::Number": "1"}}"#,
            r#"{"$serde_json::private::RawValue": "{\"amount\": 9000}"}"#,
        ] {
            assert!(refusal(text).contains("another value"), "{text}");
        }
        assert_eq!(parse(br#"{"": 1.5}"#).unwrap(), json!({ "": 1.5 }));
    }

    #[test]
    fn the_number_of_values_is_bounded() {
        let list = |items: usize| format!("[{}null]", "null,".repeat(items - 1));
        assert!(parse(list(MAX_VALUES - 1).as_bytes()).is_ok());
        assert!(refusal(&list(MAX_VALUES)).contains("more than 1000000 values"));
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = |levels: usize| "[".repeat(levels - 1) + "{}" + &"]".repeat(levels - 1);
        assert!(parse(nested(MAX_DEPTH).as_bytes()).is_ok());
        assert!(refusal(&nested(MAX_DEPTH + 1)).contains("128 levels"));
        assert!(parse_wrapped(nested(MAX_DEPTH + 1).as_bytes(), 1).is_ok());
    }
}
