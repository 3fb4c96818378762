//! What an expression gives. A call's own lists and texts are borrowed, never copied.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use serde_json::Value as Json;

use super::fault::Problem;
use super::syntax::Expr;

#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    Number(Decimal),
    Text(Text<'a>),
    List(List<'a>),
    Map(Map<'a>),
    Time(Timestamp),
    Duration(SignedDuration),
    Type(Kind),
    /// A word of a command that only the shell will know, such as `$NAME`. Reading it is an error.
    UnknownWord,
}

#[derive(Clone, Debug)]
pub(super) enum Text<'a> {
    Borrowed(&'a str),
    Made(Rc<str>),
}

#[derive(Clone, Debug)]
pub(super) enum List<'a> {
    Json(&'a [Json]),
    /// A list in the rule, each of whose items is a [constant](Value::constant).
    Constants(&'a [Expr]),
    Made(Rc<[Value<'a>]>),
}

#[derive(Clone, Debug)]
pub(super) enum Map<'a> {
    Json(&'a serde_json::Map<String, Json>),
    Made(Rc<[(Value<'a>, Value<'a>)]>),
}

/// The type of a value. JSON's numbers are one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    Text,
    List,
    Map,
    Time,
    Duration,
    Type,
}

impl<'a> Value<'a> {
    /// The value of an expression that is written out, such as `5` or `'EUR'`.
    pub fn constant(expr: &'a Expr) -> Option<Self> {
        Some(match expr {
            Expr::Null => Self::Null,
            Expr::Bool(value) => Self::Bool(*value),
            Expr::Number(number) => Self::Number(*number),
            Expr::Text(text) => Self::Text(Text::Borrowed(text)),
            Expr::Type(kind) => Self::Type(*kind),
            _ => return None,
        })
    }

    pub fn made_text(text: impl Into<Rc<str>>) -> Self {
        Self::Text(Text::Made(text.into()))
    }

    pub fn made_list(items: impl IntoIterator<Item = Value<'a>>) -> Self {
        Self::List(List::Made(items.into_iter().collect()))
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Bool,
            Self::Number(_) => Kind::Number,
            Self::Text(_) | Self::UnknownWord => Kind::Text,
            Self::List(_) => Kind::List,
            Self::Map(_) => Kind::Map,
            Self::Time(_) => Kind::Time,
            Self::Duration(_) => Kind::Duration,
            Self::Type(_) => Kind::Type,
        }
    }

    /// The problem with this value, where `wanted` is needed.
    pub fn is_not(&self, wanted: &'static str) -> Problem {
        match self {
            Self::UnknownWord => Problem::UnknownWord,
            _ => Problem::WrongKind {
                found: self.kind(),
                wanted,
            },
        }
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Made(text) => text,
        }
    }
}

impl List<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(items) => items.len(),
            Self::Constants(items) => items.len(),
            Self::Made(items) => items.len(),
        }
    }
}

impl Map<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(members) => members.len(),
            Self::Made(members) => members.len(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "true or false",
            Self::Number => "a number",
            Self::Text => "text",
            Self::List => "a list",
            Self::Map => "an object",
            Self::Time => "a time",
            Self::Duration => "a duration",
            Self::Type => "a type",
        })
    }
}
