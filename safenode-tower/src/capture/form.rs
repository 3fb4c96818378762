//! Reads a query or a form body. Names nest as Stripe, Rails and PHP read them: `a[b]=1` is
//! `{"a": {"b": "1"}}`, and `a[]=1` and `a[0]=1` are lists.

use std::collections::{BTreeMap, HashSet};

use safenode_sdk::{Detail, Error};
use serde_json::{Map, Value};

use super::one_or_all;

/// A name with more levels than this is not split.
const MOST_LEVELS: usize = 16;
/// Each level of a name costs hundreds of times its bytes, so a limit on bytes is not enough.
const MOST_KEYS: usize = 20_000;

#[derive(Default)]
pub(super) struct Form {
    root: Field,
    /// Names that some servers would find in the text and others would not.
    doubtful: HashSet<String>,
}

/// Everything that was given under one name.
#[derive(Default)]
struct Field {
    /// From `a=`.
    values: Vec<String>,
    /// From `a[]`.
    items: Vec<Field>,
    /// From `a[b]`.
    members: BTreeMap<String, Field>,
}

impl Form {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut form = Self::default();
        let mut key_count = 0;
        for (name, value) in form_urlencoded::parse(bytes) {
            let keys = match split_name(&name) {
                Some(keys) => keys,
                None => {
                    form.doubt(&name);
                    vec![&*name]
                }
            };
            key_count += keys.len();
            if key_count > MOST_KEYS {
                let why = format!("its form or query has over {MOST_KEYS} keys");
                return Err(Error::PayloadTooLarge(Detail::new(why)));
            }
            form.root.insert(&keys, value.into_owned());
        }
        // Older servers also start a new field at a semicolon.
        for after_semicolon in bytes.split(|byte| *byte == b';').skip(1) {
            if let Some((name, _)) = form_urlencoded::parse(after_semicolon).next() {
                form.doubt(&name);
            }
        }
        Ok(form)
    }

    fn doubt(&mut self, name: &str) {
        if let Some(first) = name.split(is_special).find(|key| !key.is_empty()) {
            self.doubtful.insert(first.trim().to_owned());
        }
    }

    pub fn to_value(&self) -> Value {
        self.root.members_to_object()
    }

    /// Whether every server finds the same value at `keys`, or every server finds none.
    pub fn is_clear_at(&self, keys: &[String]) -> bool {
        let is_doubtful = keys.first().is_some_and(|key| self.doubtful.contains(key));
        let is_given_with_dots = keys.len() > 1 && self.root.members.contains_key(&keys.join("."));
        if is_doubtful || is_given_with_dots {
            return false;
        }
        let mut field = &self.root;
        for key in keys {
            let index = key.parse::<usize>().ok();
            // Some servers close the gaps in `a[1]=…&a[5]=…`, and others keep them.
            let has_gaps = index.is_some() && !field.members.is_empty() && !field.is_numbered();
            if field.is_ambiguous() || has_gaps {
                return false;
            }
            let item = index.and_then(|index| field.items.get(index));
            match field.members.get(key).or(item) {
                Some(child) => field = child,
                None => return true,
            }
        }
        field.is_clear_throughout()
    }
}

fn is_special(c: char) -> bool {
    matches!(c, '[' | ']') || c.is_control()
}

/// The keys of a well-formed name: `a[b][]` gives `a`, `b` and an empty one.
fn split_name(name: &str) -> Option<Vec<&str>> {
    let mut keys = Vec::new();
    match name.split_once('[') {
        None => keys.push(name),
        Some((first, rest)) => {
            keys.push(first);
            keys.extend(rest.strip_suffix(']')?.split("]["));
        }
    }
    let has_stray_character = keys.iter().any(|key| key.contains(is_special));
    let is_well_formed = !name.starts_with('[') && !has_stray_character;
    (is_well_formed && keys.len() <= MOST_LEVELS).then_some(keys)
}

impl Field {
    fn insert(&mut self, keys: &[&str], value: String) {
        let Some((key, rest)) = keys.split_first() else {
            self.values.push(value);
            return;
        };
        let member = self.members.entry((*key).to_owned()).or_default();
        if let Some((&"", item_keys)) = rest.split_first() {
            let mut item = Self::default();
            item.insert(item_keys, value);
            member.items.push(item);
        } else {
            member.insert(rest, value);
        }
    }

    /// Whether the members are `0`, `1` and so on, with no gap.
    fn is_numbered(&self) -> bool {
        (0..self.members.len()).all(|index| self.members.contains_key(&index.to_string()))
    }

    /// Whether the name is given twice, or in two shapes. Servers also disagree on which of
    /// `a[][x]` and `a[][y]` belong to one item.
    fn is_ambiguous(&self) -> bool {
        let readings = self.values.len()
            + usize::from(!self.items.is_empty())
            + usize::from(!self.members.is_empty());
        readings > 1 || self.items.iter().any(|item| item.values.is_empty())
    }

    fn is_clear_throughout(&self) -> bool {
        !self.is_ambiguous() && self.members.values().all(Self::is_clear_throughout)
    }

    fn to_value(&self) -> Value {
        let mut readings: Vec<Value> = self
            .values
            .iter()
            .map(|value| value.as_str().into())
            .collect();
        if !self.items.is_empty() {
            readings.push(self.items.iter().map(Self::to_value).collect());
        }
        if !self.members.is_empty() {
            readings.push(self.members_to_value());
        }
        one_or_all(readings).unwrap_or_default()
    }

    fn members_to_value(&self) -> Value {
        if !self.is_numbered() {
            return self.members_to_object();
        }
        let indexes = 0..self.members.len();
        let in_order = indexes.filter_map(|index| self.members.get(&index.to_string()));
        in_order.map(Self::to_value).collect()
    }

    fn members_to_object(&self) -> Value {
        let mut object = Map::new();
        for (key, member) in &self.members {
            object.insert(key.clone(), member.to_value());
        }
        object.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_nest_and_no_value_is_lost() {
        for (text, expected) in [
            ("a=1+2&b=%C3%A9", json!({ "a": "1 2", "b": "é" })),
            ("a%5Bb%5D=1&a[c]=2", json!({ "a": { "b": "1", "c": "2" } })),
            (
                "a[]=1&b[1]=y&b[0]=x",
                json!({ "a": ["1"], "b": ["x", "y"] }),
            ),
            ("a[0][n]=1", json!({ "a": [{ "n": "1" }] })),
            ("a=1&a=2&a[b]=3", json!({ "a": ["1", "2", { "b": "3" }] })),
            ("a[=1&0=2", json!({ "a[": "1", "0": "2" })),
        ] {
            assert_eq!(Form::parse(text.as_bytes()).unwrap().to_value(), expected);
        }
    }

    #[test]
    fn a_value_that_servers_would_read_differently_is_not_clear() {
        for (text, place, expected) in [
            ("a=1&b=1&b=2", "a", true),
            ("b=1;c", "a", true),
            ("a[]=1&a[]=2", "a", true),
            ("a[0][n]=1&a[1][n]=2", "a/1/n", true),
            ("a=1&%61=2", "a", false),
            ("a=1&a[]=2", "a", false),
            ("a=1&a[b]=2", "a/b", false),
            ("a[b]=1&a[b]=2", "a", false),
            ("a=1&[a]=2", "a", false),
            ("a=1&a]=2", "a", false),
            ("a=1&a%00x=2", "a", false),
            ("a=1&b=1;a=2", "a", false),
            ("a.b=2", "a/b", false),
            ("a[5]=2", "a/0", false),
            ("a[][x]=1&a[][y]=2", "a/0/y", false),
        ] {
            let keys: Vec<String> = place.split('/').map(String::from).collect();
            let form = Form::parse(text.as_bytes()).unwrap();
            assert_eq!(form.is_clear_at(&keys), expected, "{place} in {text}");
        }
    }

    #[test]
    fn depth_and_size_are_bounded() {
        let deep = format!("a{}", "[b]".repeat(50_000));
        let form = Form::parse(format!("{deep}=1").as_bytes()).unwrap();
        assert_eq!(form.to_value()[&deep], "1");

        let wide = "a[b]=1&".repeat(MOST_KEYS);
        assert!(matches!(
            Form::parse(wide.as_bytes()),
            Err(Error::PayloadTooLarge(_))
        ));
    }
}
