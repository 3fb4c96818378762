//! Builds a document as a [`Value`].
//!
//! Parsing written JSON would not do. With its `raw_value` or `arbitrary_precision` feature, which
//! any crate in a build can switch on, serde_json gives some keys a meaning of their own.

use std::fmt::Display;
use std::mem;

use serde_json::{Map, Number, Value};

use super::Output;
use crate::kind::Kind;
use crate::placeholder;

#[derive(Default)]
pub(crate) struct TreeOutput {
    /// The arrays and objects that have started and not ended, outermost first.
    open: Vec<Container>,
    /// The string that is arriving in pieces.
    string: String,
    /// The latest complete value. What comes next tells where it belongs.
    latest: Option<Value>,
}

enum Container {
    Array(Vec<Value>),
    Object {
        members: Map<String, Value>,
        next_key: String,
    },
}

impl TreeOutput {
    pub fn into_value(self) -> Value {
        self.latest.unwrap_or_default()
    }

    /// Moves the latest value into the innermost open container.
    fn store_latest(&mut self) {
        let Some(value) = self.latest.take() else {
            return;
        };
        match self.open.last_mut() {
            Some(Container::Array(items)) => items.push(value),
            Some(Container::Object { members, next_key }) => {
                members.insert(mem::take(next_key), value);
            }
            None => {}
        }
    }

    fn end_container(&mut self) {
        self.store_latest();
        self.latest = self.open.pop().map(|container| match container {
            Container::Array(items) => Value::Array(items),
            Container::Object { members, .. } => Value::Object(members),
        });
    }
}

impl Output for TreeOutput {
    fn null(&mut self) {
        self.latest = Some(Value::Null);
    }

    fn bool(&mut self, value: bool) {
        self.latest = Some(Value::Bool(value));
    }

    fn number(&mut self, number: &Number) {
        self.latest = Some(Value::Number(number.clone()));
    }

    fn inert_string(&mut self, text: &str) {
        self.latest = Some(Value::String(text.to_owned()));
    }

    fn inert_display(&mut self, value: impl Display) {
        self.latest = Some(Value::String(value.to_string()));
    }

    fn start_string(&mut self, expected_len: usize) {
        self.string = String::with_capacity(expected_len);
    }

    fn push_text(&mut self, text: &str) {
        self.string.push_str(text);
    }

    fn push_placeholder(&mut self, kind: Kind) {
        self.string.extend(placeholder::parts(kind));
    }

    fn end_string(&mut self, rest: &str) {
        self.string.push_str(rest);
        self.latest = Some(Value::String(mem::take(&mut self.string)));
    }

    fn end_key(&mut self) {
        if let Some(Value::String(key)) = self.latest.take()
            && let Some(Container::Object { next_key, .. }) = self.open.last_mut()
        {
            *next_key = key;
        }
    }

    fn separator(&mut self) {
        self.store_latest();
    }

    fn start_array(&mut self) {
        self.open.push(Container::Array(Vec::new()));
    }

    fn end_array(&mut self) {
        self.end_container();
    }

    fn start_object(&mut self) {
        self.open.push(Container::Object {
            members: Map::new(),
            next_key: String::new(),
        });
    }

    fn end_object(&mut self) {
        self.end_container();
    }
}
