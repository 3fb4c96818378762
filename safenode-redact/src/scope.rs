//! What a value's place in a JSON document says about it.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::config::Config;
use crate::detect::command::{self, Argument};
use crate::detect::{harmless, login, message, value};
use crate::names::{self, Field};
use crate::placeholder;
use crate::randomness::{is_key, looks_generated, reads_as_words};
use crate::text::{Text, is_one_of};

/// An object with more members than this is no pair of a label and a value.
const MAX_PAIR_MEMBERS: usize = 8;
/// A longer label is not read as a name.
const MAX_LABEL_LEN: usize = 128;
/// How many items before a flag are searched for the command's name.
const MAX_EARLIER_ARGUMENTS: usize = 24;

const SECRET_HEADERS: &[&str] = &[
    "authorization",
    "proxy-authorization",
    "cookie",
    "set-cookie",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The place says nothing.
    Plain,
    /// Under a name that says what the value is.
    Named(Field),
    /// Under a name such as `token`, which may hold the secret or a record about it.
    SecretOrRecord(Field),
    /// In such a record, under a name that says nothing. What is plain stays.
    InRecord(Field),
    /// In such a record, under a name such as `amount` or `type`. A word may have a number in it.
    Fact,
    /// Under a name such as `trace_id`.
    Id,
    /// A URL's query parameters, where `key` and `sig` are credentials.
    Query,
    /// An argument that ends in a password: `user:password` after `-u`, or `-ppassword`.
    Login,
    /// An argument of one of Oracle's tools, which may be `user/password@host`.
    OracleLogin,
    /// A value that rules compare, which loses only credentials.
    Identifier,
    /// Under a field that the user wants left alone.
    Kept,
    /// A field that the user wants replaced whole.
    Stripped,
}

impl Scope {
    pub fn field(self) -> Option<Field> {
        match self {
            Self::Named(field) | Self::SecretOrRecord(field) => Some(field),
            _ => None,
        }
    }

    /// Whether this scope makes nothing sensitive, and keeps nothing from being scanned.
    #[inline]
    pub fn says_nothing(self) -> bool {
        matches!(self, Self::Plain | Self::Id)
    }

    fn is_secret(self) -> bool {
        self.field().is_some_and(Field::is_secret)
    }

    /// Whether a value can be secret for no other reason than this scope.
    pub fn hides_value(self) -> bool {
        match self {
            Self::Stripped | Self::Login | Self::OracleLogin | Self::InRecord(_) | Self::Fact => {
                true
            }
            Self::Named(Field::QueryToken | Field::Key) => true,
            _ => self.is_secret(),
        }
    }

    /// The scope of `object[key]`, where `self` is the scope of the object.
    #[inline]
    pub fn of_member(self, config: &Config, key: &str, object: &Map<String, Value>) -> Self {
        if config.strips(key) {
            return Self::Stripped;
        }
        if self == Self::Kept || config.keeps(key) {
            return Self::Kept;
        }
        match self {
            Self::SecretOrRecord(field) | Self::InRecord(field) => {
                return Self::in_record(field, key);
            }
            Self::Fact if names::classify(key).is_none() => return self,
            Self::Fact => return Self::in_record(Field::Token, key),
            Self::Id | Self::Named(Field::Key) => {
                return Self::Plain.of_member(config, key, object);
            }
            _ if self.is_secret() => return self,
            _ => {}
        }
        let is_value_key = matches!(key, "value" | "Value" | "ParameterValue" | "text");
        if is_value_key && object.len() <= MAX_PAIR_MEMBERS {
            return self.of_labelled_value(object);
        }
        self.under_name(key)
    }

    /// The scope of a member of a record about a secret, which `field` names.
    fn in_record(field: Field, key: &str) -> Self {
        let own = Self::Query.under_name(key);
        match own.field() {
            Some(Field::QueryToken | Field::Key) => Self::SecretOrRecord(field),
            None if names::is_same_value(key) => Self::SecretOrRecord(field),
            Some(_) => own,
            None if names::is_about_value(key) => Self::Fact,
            None => Self::InRecord(field),
        }
    }

    /// The scope of the value in a pair, which another member labels.
    fn of_labelled_value(self, pair: &Map<String, Value>) -> Self {
        for (key, member) in pair {
            let Some(label) = member.as_str() else {
                continue;
            };
            match key.as_str() {
                // Headers and environments often come as `{"name": …, "value": …}`.
                "name" | "key" | "Name" | "Key" | "ParameterKey"
                    if label.len() <= MAX_LABEL_LEN =>
                {
                    return self.under_name(label);
                }
                // A browser's typing comes as a target and a text.
                "selector" | "element" | "label" if is_password_box(label) => {
                    return Self::Named(Field::Password);
                }
                _ => {}
            }
        }
        self
    }

    #[inline]
    fn under_name(self, name: &str) -> Self {
        match names::classify(name) {
            Some(Field::QueryToken) if self != Self::Query => Self::Plain,
            // A key that was redacted has its kind in it, which says nothing about its value.
            Some(_) if name.contains(placeholder::OPENING) => self,
            Some(field) => Self::under_telling_name(field, name),
            None if matches!(name, "query" | "params" | "query_params") => Self::Query,
            None if self == Self::Plain && names::is_id(name) => Self::Id,
            None => self,
        }
    }

    fn under_telling_name(field: Field, name: &str) -> Self {
        if field.is_secret() && names::may_hold_record(name) {
            Self::SecretOrRecord(field)
        } else if field.is_secret() && names::holds_only_secrets(name) {
            Self::Named(Field::Password)
        } else {
            Self::Named(field)
        }
    }

    /// The scope of `items[index]`, where `self` is the scope of the array. The item may follow a
    /// flag in an argument list, or a header's name in a pair.
    #[inline]
    pub fn of_item(self, items: &[Value], index: usize) -> Self {
        if index == 0 || self == Self::Kept || self.is_secret() {
            return self;
        }
        let word_at = |index: usize| items.get(index).and_then(Value::as_str);
        let Some(previous) = word_at(index - 1) else {
            return self;
        };
        let current = word_at(index).unwrap_or_default();
        let first_earlier = index.saturating_sub(MAX_EARLIER_ARGUMENTS);
        let earlier_words = || (first_earlier..index).filter_map(word_at);

        if current.starts_with("-p") && command::takes_glued_password(earlier_words()) {
            return Self::Login;
        }
        if index + 1 == items.len() && ends_in_password(items) {
            return Self::Named(Field::Password);
        }
        if word_at(0).is_some_and(|tool| command::ORACLE_TOOLS.contains(&tool)) {
            return Self::OracleLogin;
        }
        let follows_flag = previous.starts_with('-') && !current.starts_with('-');
        if follows_flag {
            return match command::argument_of(previous, earlier_words) {
                Some(Argument::Secret(field)) => Self::Named(field),
                Some(Argument::Login) => Self::Login,
                Some(Argument::SambaLogin) => Self::Named(Field::Password),
                None => self,
            };
        }
        // A list of two words is more often a list of names than a pair, so only headers count.
        if items.len() == 2 && is_secret_header(previous) {
            return Self::Named(Field::Token);
        }
        self
    }

    /// The scope in which an object's keys are scanned, where `self` is the scope of the object.
    pub fn of_keys(self) -> Self {
        match self {
            Self::Kept => Self::Kept,
            _ => Self::Plain,
        }
    }

    /// The part of `text` that is secret for no other reason than this scope.
    #[inline]
    pub fn secret_part(self, text: &str) -> Option<Range<usize>> {
        if self.says_nothing() {
            return None;
        }
        self.hidden_part(text)
    }

    fn hidden_part(self, text: &str) -> Option<Range<usize>> {
        let start = match self {
            Self::OracleLogin => return login::oracle_password(Text::new(text), 0),
            Self::Login if text.starts_with("-p") => "-p".len(),
            Self::Login => text.find(':')? + 1,
            Self::InRecord(_) | Self::Fact if message::is_plain(text) => return None,
            Self::Fact if reads_as_words(text.as_bytes()) && !text.contains(':') => return None,
            Self::InRecord(_) | Self::Fact => 0,
            _ => start_of_secret(self.field()?, text)?,
        };
        let value = text.as_bytes().get(start..)?;
        if harmless::is_reference(value) && !harmless::may_be_no_variable(value) {
            return None;
        }
        Some(start..text.len())
    }
}

/// Where the secret starts in a whole value that has this field's name, if it is one.
fn start_of_secret(field: Field, text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let is_secret = match field {
        Field::QueryToken => looks_generated(bytes),
        Field::Key => is_key(bytes),
        Field::Code => text.len() >= names::MIN_CODE_LEN,
        Field::Token if value::scheme_len(bytes) > 0 => return Some(value::scheme_len(bytes)),
        Field::Token | Field::Cookie if harmless::is_version(bytes) => false,
        Field::Token | Field::Cookie | Field::Password => !message::is_message(text, field),
        Field::Card | Field::Ssn | Field::Phone => false,
    };
    is_secret.then_some(0)
}

/// Whether the list is a command such as `htpasswd -b users ana hunter2`.
fn ends_in_password(items: &[Value]) -> bool {
    let Some((Value::String(tool), rest)) = items.split_first() else {
        return false;
    };
    if !command::may_take_password_last(tool) {
        return false;
    }
    let arguments: Vec<&str> = rest.iter().filter_map(Value::as_str).collect();
    command::takes_password_last(tool, &arguments)
}

fn is_password_box(target: &str) -> bool {
    target.to_ascii_lowercase().contains("password")
}

fn is_secret_header(name: &str) -> bool {
    if is_one_of(name.as_bytes(), SECRET_HEADERS) {
        return true;
    }
    let is_header_name = name.contains('-') && !name.contains(' ');
    is_header_name && names::classify(name) == Some(Field::Token)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope_of_last(words: &[&str]) -> Scope {
        let items: Vec<Value> = words.iter().copied().map(Value::from).collect();
        Scope::Plain.of_item(&items, items.len() - 1)
    }

    #[test]
    fn an_argument_gets_its_scope_from_its_flag_and_command() {
        assert_eq!(scope_of_last(&["curl", "-u", "ana:x"]), Scope::Login);
        assert_eq!(scope_of_last(&["mysql", "-px"]), Scope::Login);
        assert_eq!(scope_of_last(&["docker", "-u", "0:0"]), Scope::Plain);
        assert_eq!(scope_of_last(&["tool", "--token", "-v"]), Scope::Plain);
    }

    #[test]
    fn only_a_header_makes_a_pair_of_two_words() {
        let token = Scope::Named(Field::Token);
        assert_eq!(scope_of_last(&["X-Api-Key", "abc"]), token);
        assert_eq!(scope_of_last(&["password", "email"]), Scope::Plain);
    }
}
