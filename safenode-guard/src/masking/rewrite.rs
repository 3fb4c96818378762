//! Replaces a document's strings, keys and numbers in place, in JSON that a string holds too.

use std::borrow::Cow;
use std::ops::Range;

use safenode_sdk::redact::{MAX_DEPTH, TooDeep};
use safenode_sdk::{Detail, Error};
use serde_json::{Map, Number, Value};

use super::json_text::{has_brackets, is_json};
use super::layout::{Layout, Member};

pub(super) trait Replace {
    /// Whether `text`, if it is JSON, should be taken apart.
    fn looks_inside(&self, text: &str) -> bool;

    /// What to put in place of a string or a key.
    fn text(&mut self, text: &str) -> Result<Option<Value>, Error>;

    /// What to put in place of a number.
    fn number(&mut self, number: &Number) -> Result<Option<Value>, Error>;
}

/// Says whether it changed anything.
pub(super) fn rewrite(
    value: &mut Value,
    layout: Layout,
    replace: &mut impl Replace,
) -> Result<bool, Error> {
    let mut rewriter = Rewriter {
        replace,
        has_changed: false,
    };
    rewriter.value(value, layout, 0)?;
    Ok(rewriter.has_changed)
}

struct Rewriter<'a, R> {
    replace: &'a mut R,
    has_changed: bool,
}

impl<R: Replace> Rewriter<'_, R> {
    fn value(&mut self, value: &mut Value, layout: Layout, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(TooDeep.into());
        }
        let replacement = match value {
            Value::Object(object) => return self.object(object, layout, depth + 1),
            Value::Array(items) => {
                for item in items {
                    self.value(item, layout, depth + 1)?;
                }
                None
            }
            Value::String(text) => self.text(text, depth)?,
            Value::Number(number) => self.replace.number(number)?,
            Value::Bool(_) | Value::Null => None,
        };
        if let Some(replacement) = replacement {
            *value = replacement;
            self.has_changed = true;
        }
        Ok(())
    }

    fn object(
        &mut self,
        object: &mut Map<String, Value>,
        layout: Layout,
        depth: usize,
    ) -> Result<(), Error> {
        let layout = layout.of(object);
        let mut renamed = Vec::new();
        for (key, member) in object.iter_mut() {
            match layout.member(key, member) {
                Member::Kept => {}
                Member::Field(inner) => self.value(member, inner, depth)?,
                Member::Data => {
                    self.value(member, Layout::Data, depth)?;
                    if let Some(new_key) = self.key(key)? {
                        renamed.push((key.clone(), new_key));
                    }
                }
            }
        }
        for (old_key, new_key) in renamed {
            let member = object.remove(&old_key).unwrap_or_default();
            if object.insert(new_key, member).is_some() {
                let why = "two keys of one object stand for the same value";
                return Err(Error::InvalidAction(Detail::new(why)));
            }
            self.has_changed = true;
        }
        Ok(())
    }

    fn key(&mut self, key: &str) -> Result<Option<String>, Error> {
        Ok(self.replace.text(key)?.map(crate::output::into_text))
    }

    fn text(&mut self, text: &str, depth: usize) -> Result<Option<Value>, Error> {
        if depth > MAX_DEPTH {
            return Err(TooDeep.into());
        }
        if has_brackets(text) && self.replace.looks_inside(text) && is_json(text) {
            return Ok(self.json_text(text, depth + 1)?.map(Value::String));
        }
        self.replace.text(text)
    }

    /// Goes token by token, so that the layout, the keys' order and long numbers stay as written.
    fn json_text(&mut self, json: &str, depth: usize) -> Result<Option<String>, Error> {
        let mut spliced = Spliced::new(json);
        let mut position = 0;
        while let Some(range) = next_token(json.as_bytes(), position) {
            position = range.end;
            let token = json.get(range.clone()).unwrap_or_default();
            let after = json.get(position..).unwrap_or_default();
            let replacement = if let Some(number) = parse_number(token) {
                self.replace.number(&number)?
            } else if after.trim_ascii_start().starts_with(':') {
                self.key(&unquote(token))?.map(Value::String)
            } else {
                self.text(&unquote(token), depth)?
            };
            if let Some(replacement) = replacement {
                spliced.put(range, &replacement.to_string());
            }
        }
        Ok(spliced.finish())
    }
}

fn parse_number(token: &str) -> Option<Number> {
    if token.starts_with('"') {
        return None;
    }
    token.parse().ok()
}

/// The text of a string token, read as the finder read it.
fn unquote(token: &str) -> Cow<'_, str> {
    if token.contains('\\')
        && let Ok(Value::String(text)) = safenode_sdk::json::parse(token.as_bytes())
    {
        return Cow::Owned(text);
    }
    Cow::Borrowed(token.trim_matches('"'))
}

/// The next string or number in valid JSON.
fn next_token(json: &[u8], from: usize) -> Option<Range<usize>> {
    let starts_token = |byte: &u8| matches!(byte, b'"' | b'-' | b'0'..=b'9');
    let start = from + json.get(from..)?.iter().position(starts_token)?;
    let mut end = start + 1;
    if json.get(start) != Some(&b'"') {
        let ends_number =
            |byte: &u8| !matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
        end += json.get(end..)?.iter().position(ends_number)?;
        return Some(start..end);
    }
    loop {
        end += memchr::memchr2(b'"', b'\\', json.get(end..)?)?;
        if json.get(end) == Some(&b'"') {
            return Some(start..end + 1);
        }
        end += 2;
    }
}

/// A text with some parts replaced, which is copied only once there is one.
pub(super) struct Spliced<'a> {
    original: &'a str,
    copy: Option<String>,
    /// How much of the original is dealt with.
    done: usize,
}

impl<'a> Spliced<'a> {
    pub fn new(original: &'a str) -> Self {
        Self {
            original,
            copy: None,
            done: 0,
        }
    }

    /// Ranges come in the order of their starts. One that is covered already is passed over.
    pub fn put(&mut self, range: Range<usize>, replacement: &str) {
        if range.end <= self.done {
            return;
        }
        // With room to spare, later replacements seldom make it move.
        let capacity = self.original.len() + self.original.len() / 16 + replacement.len();
        let copy = self
            .copy
            .get_or_insert_with(|| String::with_capacity(capacity));
        let before = self.original.get(self.done..range.start);
        copy.push_str(before.unwrap_or_default());
        copy.push_str(replacement);
        self.done = range.end;
    }

    pub fn finish(self) -> Option<String> {
        let mut copy = self.copy?;
        copy.push_str(self.original.get(self.done..).unwrap_or_default());
        Some(copy)
    }
}
