//! What a value's place in a JSON document says about it.

use std::ops::Range;

use serde_json::{Map, Value};

use super::Config;
use super::detect::{flag, harmless, value};
use super::kind::PLACEHOLDER_START;
use super::names::{self, Field};
use super::text::{is_one_of, looks_generated};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Plain,
    /// Under a name that says what the value is.
    Named(Field),
    /// A URL's query parameters, where `key` and `sig` are credentials.
    Query,
    /// The argument after `-u`: a user's name, a colon and a password.
    Login,
    /// A value that rules compare, which loses only credentials.
    Identifier,
    Kept,
    Stripped,
}

impl Scope {
    pub fn field(self) -> Option<Field> {
        if let Self::Named(field) = self {
            Some(field)
        } else {
            None
        }
    }

    fn is_secret(self) -> bool {
        self.field().is_some_and(Field::is_secret)
    }

    /// Whether a value can be secret for no other reason than this scope.
    pub fn hides_value(self) -> bool {
        matches!(
            self,
            Self::Stripped | Self::Login | Self::Named(Field::QueryToken)
        ) || self.is_secret()
    }

    /// The scope of `object[key]`.
    #[inline]
    pub fn member(self, config: &Config, key: &str, object: &Map<String, Value>) -> Self {
        let listed = |fields: &[String]| fields.iter().any(|field| field.eq_ignore_ascii_case(key));
        if listed(&config.stripped) {
            Self::Stripped
        } else if self == Self::Kept || listed(&config.kept) {
            Self::Kept
        } else if self.is_secret() {
            self
        } else if matches!(key, "value" | "Value" | "ParameterValue" | "text") && object.len() <= 8
        {
            object
                .iter()
                .find_map(|(label_key, label)| self.labelled(label_key, label.as_str()?))
                .unwrap_or(self)
        } else {
            self.named(key)
        }
    }

    /// Headers and environments often come as `{"name": …, "value": …}`, and a browser's typing as a target and a text.
    fn labelled(self, key: &str, label: &str) -> Option<Self> {
        match key {
            "name" | "key" | "Name" | "Key" | "ParameterKey" if label.len() <= 128 => {
                Some(self.named(label))
            }
            "selector" | "element" | "label" if label.to_ascii_lowercase().contains("password") => {
                Some(Self::Named(Field::Password))
            }
            _ => None,
        }
    }

    #[inline]
    fn named(self, name: &str) -> Self {
        match names::classify(name) {
            Some(Field::QueryToken) if self != Self::Query => Self::Plain,
            // A key that was redacted has its kind in it.
            Some(_) if name.contains(PLACEHOLDER_START) => self,
            Some(field) => Self::Named(field),
            None if matches!(name, "query" | "params" | "query_params") => Self::Query,
            None => self,
        }
    }

    /// The scope of `items[index]`, which may follow a flag in an argument list or a name in a pair.
    #[inline]
    pub fn item(self, items: &[Value], index: usize) -> Self {
        let word = |index: usize| items.get(index).and_then(Value::as_str);
        let Some(previous) =
            word(index.wrapping_sub(1)).filter(|_| self != Self::Kept && !self.is_secret())
        else {
            return self;
        };
        let earlier = || (index.saturating_sub(24)..index).filter_map(word);
        let current = word(index).unwrap_or_default();
        if current.starts_with("-p") && flag::takes_glued_password(earlier()) {
            Self::Login
        } else if previous.starts_with('-') && !current.starts_with('-') {
            match flag::argument(previous, earlier) {
                Some(flag::Argument::Secret(field)) => Self::Named(field),
                Some(flag::Argument::Login) => Self::Login,
                None => self,
            }
        } else if items.len() == 2 && is_header_name(previous) {
            Self::Named(Field::Token)
        } else {
            self
        }
    }

    /// The scope in which an object's keys are scanned.
    pub fn keys(self) -> Self {
        if self == Self::Kept {
            self
        } else {
            Self::Plain
        }
    }

    /// The part of `text` that is secret for no other reason than this scope.
    #[inline]
    pub fn secret_part(self, text: &str) -> Option<Range<usize>> {
        let bytes = text.as_bytes();
        let start = match self {
            Self::Login if text.starts_with("-p") => 2,
            Self::Login => text.find(':')? + 1,
            Self::Named(Field::QueryToken) if looks_generated(bytes) => 0,
            Self::Named(Field::Code) if text.len() < 3 => return None,
            Self::Named(Field::Token | Field::Cookie) if harmless::is_version(bytes) => {
                return None;
            }
            Self::Named(Field::Token) => value::scheme_len(bytes),
            Self::Named(field) if field.is_secret() => 0,
            _ => return None,
        };
        (!harmless::is_reference(bytes.get(start..)?)).then_some(start..text.len())
    }
}

/// A list of two words is more often a list of names than a pair, so only headers count.
fn is_header_name(name: &str) -> bool {
    is_one_of(
        name.as_bytes(),
        &[
            "authorization",
            "proxy-authorization",
            "cookie",
            "set-cookie",
        ],
    ) || name.contains('-') && !name.contains(' ') && names::classify(name) == Some(Field::Token)
}
