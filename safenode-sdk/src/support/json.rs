//! JSON that means one thing to every reader.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::scrub;
use crate::redact::Redactor;

/// The deepest nesting of arrays and objects that any part of the suite accepts.
pub const MAX_DEPTH: usize = 128;

/// Parses JSON, refusing nesting past [`MAX_DEPTH`] and any key given twice.
///
/// Readers disagree on which of two equal keys counts, so a policy could judge one value while a tool uses the other.
pub fn parse(bytes: &[u8]) -> Result<Value, serde_json::Error> {
    parse_wrapped(bytes, 0)
}

/// [`parse`] for a message that wraps a payload in `levels` of its own, which do not count toward the limit.
pub fn parse_wrapped(bytes: &[u8], levels: usize) -> Result<Value, serde_json::Error> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    let value = Strict {
        room: MAX_DEPTH + levels.min(MAX_DEPTH),
    }
    .deserialize(&mut reader)?;
    reader.end()?;
    Ok(value)
}

/// A finite number, or text that holds one. Rules and ceilings must agree on what a cost is.
pub fn number(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|number| number.is_finite())
}

/// Whether `value` has at most `levels` of arrays and objects. Never recurses further than that.
pub(crate) fn fits_depth(value: &Value, levels: usize) -> bool {
    let fits =
        |child: &Value| !(child.is_array() || child.is_object()) || fits_depth(child, levels - 1);
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(fits),
        Value::Object(object) => levels > 0 && object.values().all(fits),
        _ => true,
    }
}

/// A place in a document, kept on the stack during a walk and spelt out only when needed.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    /// The document itself.
    Root,
    /// A member of an object.
    Key(&'a Path<'a>, &'a str),
    /// An item of an array.
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    /// The JSON pointer, with its keys redacted. A key of over 256 bytes is written `…`.
    pub fn pointer(&self, redactor: &Redactor) -> String {
        match self {
            Self::Root => String::new(),
            // Spelling out a huge key for each finding under it would take quadratic time.
            Self::Key(parent, key) if key.len() > 256 => format!("{}/…", parent.pointer(redactor)),
            Self::Key(parent, key) => {
                let key = redactor
                    .redact_text(key)
                    .value
                    .replace('~', "~0")
                    .replace('/', "~1");
                format!("{}/{key}", parent.pointer(redactor))
            }
            Self::Index(parent, index) => format!("{}/{index}", parent.pointer(redactor)),
        }
    }
}

impl fmt::Debug for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pointer(&Redactor::new()).fmt(f)
    }
}

#[derive(Clone, Copy)]
struct Strict {
    room: usize,
}

impl Strict {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        let room = self
            .room
            .checked_sub(1)
            .ok_or_else(|| E::custom(format!("nested more than {MAX_DEPTH} levels deep")))?;
        Ok(Self { room })
    }
}

impl<'de> DeserializeSeed<'de> for Strict {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_leaves {
    ($($method:ident($leaf:ty)),*) => {$(
        fn $method<E>(self, leaf: $leaf) -> Result<Value, E> {
            Ok(leaf.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_leaves!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let (inner, mut items) = (self.inner()?, Vec::new());
        while let Some(item) = access.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            // Any crate in a build can switch on serde_json's `arbitrary_precision`, which sends numbers as this map.
            if key == "$serde_json::private::Number" && object.is_empty() && numbers_are_maps() {
                return access
                    .next_value::<String>()?
                    .parse()
                    .map(Value::Number)
                    .map_err(de::Error::custom);
            }
            match object.entry(key) {
                Entry::Vacant(slot) => slot.insert(access.next_value_seed(self.inner()?)?),
                Entry::Occupied(slot) => {
                    return Err(de::Error::custom(format!(
                        "the key `{}` is given twice",
                        scrub(slot.key())
                    )));
                }
            };
        }
        self.inner().map(|_| Value::Object(object))
    }
}

fn numbers_are_maps() -> bool {
    serde_json::Number::from_u128(u128::MAX).is_some()
}
